// Package workflow runs a product's whole upgrade as ordered phases, with a way back
// until one of them commits.
//
// A pod that is evicted comes back on whatever its template says, so no restart order can
// keep versions in order. Here a workload's template names the new version only once its
// turn has come: take it from [State.Version], and never from the spec.
//
// [Workflow.Step] does one thing, and returns the [State] to save. [Workflow.Check] answers
// an admission webhook. Package workflowtest proves a workflow, and kube.Upgrader runs it
// on a cluster.
package workflow
