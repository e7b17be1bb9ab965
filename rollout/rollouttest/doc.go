// Package rollouttest finds the unlucky order of events in which a rollout policy
// loses a quorum or deadlocks. It runs on a model of a small cluster, in an
// operator's own unit tests.
//
// Describe the members (the pods), the function that plans and what may go wrong in
// a [Scenario], and call [Check]. It searches every run, and returns the shortest
// that breaks an [Invariant], a rule that must always hold. The result is an error,
// so the package works with any test framework. [Simulate] plays a single run, one
// plan or [Wave] at a time.
//
// # The model
//
// Check tries these events in every order, with a new plan after each. They are
// guaranteed to happen eventually:
//
//   - Any part of the plan's batch is restarted, since a delete can fail.
//   - A picked member that serves and is in [Scenario.Drains] is prepared instead.
//     Anything may happen during its drain, and it is restarted only if a later
//     plan picks it again.
//   - Any part of the plan's Release is put back into service.
//   - A Gone member becomes Starting, on the current revision.
//   - A Leaving member disappears.
//   - A Starting member comes Up, perhaps lagging, or goes Down if the revision
//     breaks it.
//   - A lagging member catches up.
//   - While none leads, a member that is Up and in sync is elected, even a
//     prepared one.
//   - A bad spec is fixed, which makes every member outdated.
//   - A Down member stops being MayRecover.
//   - Once the spec is good, a member that is updated and Down is restarted by hand,
//     since a [rollout.Policy] never restarts it. So is a Running one below an Ordered
//     member that is Gone, or Down and not Running.
//
// These may happen, or never:
//
//   - A member that is Up and in sync takes over as leader.
//   - A member crashes. It is Starting and recovers, or stays Down until it is
//     restarted, or is evicted and comes back on the current revision.
//   - One in [Scenario.Unready] is Down and Running, or MayRecover, or both. While it
//     is Running it serves, but does not lead.
//   - A member that is MayRecover comes Up.
//
// # What the model leaves out
//
// A plan sees the cluster as it is, and its restarts happen at once: there is no
// stale cache and no clock. A drain, a release or a delete may be delayed, but never
// fails for good, and a member is never half drained.
//
// Members recover whatever the state of the others, except that an Ordered one is
// not created before the lower ones are Up.
//
// A Gone member keeps its Outdated until it is created, as a terminating pod does,
// while kube.Roller sees a missing pod as updated. The built-in guards treat both
// alike, and yours should too.
package rollouttest
