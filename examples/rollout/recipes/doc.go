// Package recipes has rollout policies for five kinds of cluster. Each comes with
// a [Model]: a small cluster and the invariants that the policy keeps on it.
//
// They are examples to copy and adapt, and no part of the library's API.
package recipes
