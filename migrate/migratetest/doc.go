// Package migratetest proves a [migrate.Registry] in an operator's own unit
// tests.
//
// A [Suite] holds sample objects, the past releases and a set-up function. Each
// of its checks returns an error that shows the smallest failing case, so the
// package works with any test framework.
//
// [Store] keeps an object in memory, with conflicts and injected faults, and
// [TestStore] checks any other [migrate.Store].
package migratetest
