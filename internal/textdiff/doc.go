// Package textdiff shows people how two values differ: [YAML] renders a value,
// and [Lines] compares two renderings.
package textdiff
