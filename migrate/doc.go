// Package migrate brings an object from the version that last handled it to the
// running one, through a registry of ordered steps.
//
// Build a [Registry] once with [New]. In a controller, call [Registry.Apply]
// and save the result, or let [Registry.Run] save through a [Store], with
// checkpoints and retries. Progress is a [Marker], which is stored on the object
// and written together with it. So after a crash at any point, each pure step is
// committed exactly once, and each effect has run at least once.
//
// Package migratetest proves a registry in an operator's own unit tests.
package migrate
