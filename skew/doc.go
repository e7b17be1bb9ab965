// Package skew says which Kubernetes versions may run together, and in which
// order a cluster reaches a target version.
//
// Describe what runs as a [Cluster] and what can be installed as an [Offer].
// A [Policy] then lists the violations ([Policy.Check]), plans the upgrade
// ([Policy.Plan]) or replays a plan made elsewhere ([Policy.Verify]).
//
// For GKE, [ServerConfig.Offer] reads a release channel, and
// [Offer.ResolveControlPlane] and [Offer.ResolveNode] turn an alias such as
// "latest" or "1.30" into a version.
package skew
