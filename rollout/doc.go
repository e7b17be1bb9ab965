// Package rollout decides which pods of a stateful cluster may restart now without
// losing a quorum or the last copy of a shard, and says why the others may not.
//
// Describe the pods as [Member] values and the rules as a [Policy]. In each
// reconcile call [Policy.Plan], and restart what it names. The plan depends only on
// what you pass, so the package keeps no state.
//
// # Terms
//
//   - A member is a pod, or anything else that restarts as one. It is outdated
//     until it runs the wanted revision, and then updated.
//   - A [Guard] is one rule, such as a [Budget] or a [Quorum].
//   - A [Hold] is a guard's reason to keep a member waiting.
//   - A member is picked if this plan restarts it. The picked ones are the batch.
//   - A repair is the restart of a member that is Down. If that is still running, it is a disruption too.
//   - A member is prepared once its drain starts, and released when that is undone.
//   - A member is live if it is Up and not lagging, prepared or picked.
//
// Package rollouttest searches a policy for deadlocks and outages in a unit test,
// and kube.Roller carries out plans on a cluster.
package rollout
