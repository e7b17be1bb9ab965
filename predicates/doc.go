// Package predicates chooses the operator bundle to install next, by the rules of
// the Operator Lifecycle Manager (OLM), and says why not each of the others.
//
// Start with [Resolve], which answers a [Query]. Package fbc reads catalogs, graph
// plans several upgrades ahead, and bundletest builds catalogs for tests.
//
// A [Predicate] is a filter that accepts by returning nil, and otherwise returns the
// reason. Pass one as Query.Require, or combine them with [And], [Or] and [Filter].
// [FitsWith] checks the dependencies between packages; there is no solver for them.
//
// # Terms
//
//   - A bundle is one version of an operator, and a package is all of its versions.
//   - An entry is a bundle's listing in a channel.
//   - An edge leads to an entry from each bundle that its replaces or skips names, or
//     whose version its skipRange contains. That bundle need not be in the catalog.
//   - A successor is a bundle that an edge leads to from the installed one.
//   - The head of a channel is the one entry that nothing replaces or skips.
//   - The chain is what replaces leads to from the head, without the entries that
//     any entry skips.
//
// # Differences from OLM
//
// These come from OLM's documentation and source, not from running it. Both OLMs let another
// package's bundle take a skipRange, which [Resolve] refuses. OLM v1 fails if the bundle that
// it chose has dependencies; for that answer, call FitsWith() on the result. OLM v0 installs
// dependencies, and differs from [PolicyReplacesChain] in these cases:
//
//   - If all successors are further from the head than the installed bundle, it goes back, and
//     we stay.
//   - If the installed bundle has left the channel and has no successor, it stays, and we
//     refuse.
//   - It ignores a cycle of replaces that the head does not lead to, and we refuse.
//   - For a first install of one version it takes any entry, and we only the chain.
//   - Of several catalogs it uses the subscription's, and we compare their best bundles.
//   - It never installs a bundle with the property olm.deprecated, which we ignore.
//   - It refuses two operators that provide one API, which we do not check.
package predicates
