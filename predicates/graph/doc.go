// Package graph looks at a package's whole upgrade graph: [Path] and [Nearest]
// find the hops to a version, [Lint] finds the versions that a catalog strands
// and other faults, and [Mermaid] draws it.
package graph
