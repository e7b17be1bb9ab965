// Package channel records which version of an addon is installed, in an
// annotation, and decides whether a candidate replaces it.
//
// Read the installed [Record] with [Prefix.Get], ask [Policy.Decide], apply the
// manifest if [Decision.ShouldApply], and then store [Decision.Record] with
// [Prefix.Patch]. If the patch meets a conflict, read and decide again.
//
// The format is that of kops, from 2016 to today. Other projects can use it
// under their own [Prefix]. Package addons reads addon files and plans a whole
// set of addons.
package channel
