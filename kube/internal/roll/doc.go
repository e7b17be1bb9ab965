// Package roll carries out rollouts: it reads, runs the hooks and deletes.
package roll
