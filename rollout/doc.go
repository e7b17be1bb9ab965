// Package rollout decides which members of a stateful cluster may restart now,
// and says why each of the others may not.
//
// Describe the pods as [Member] values and the rules as a [Policy] of guards, such
// as a [Budget] and a [Quorum]. In each reconcile call [Policy.Plan], and restart
// what it names. The plan depends only on what is observed, so there is no state to
// keep.
//
// Package rollouttest searches a policy for deadlocks and outages in a unit test.
package rollout
