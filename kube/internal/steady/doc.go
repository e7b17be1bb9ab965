// Package steady keeps a status message from changing on each reconcile.
package steady
