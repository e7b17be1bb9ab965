// Package statefulset recreates a StatefulSet and grows its claims, as package
// setrules allows.
package statefulset
