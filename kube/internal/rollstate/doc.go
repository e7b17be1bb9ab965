// Package rollstate decides what a rollout does next and what its status is, and has the
// record that it keeps on its owner. It is pure: package roll reads the facts, calls
// [Next], and carries out what that says.
package rollstate
