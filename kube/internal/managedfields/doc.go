// Package managedfields says who owns which field of an object, and rewrites
// metadata.managedFields. It is pure.
package managedfields
