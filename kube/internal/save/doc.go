// Package save writes a migrated object: a dry run, the write, a check of the reply,
// and an undo if that shows a loss.
package save
