// Package setrules decides which changes to a StatefulSet and its claims are safe. It is pure.
package setrules
