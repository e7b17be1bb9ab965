// Package addons reads "kind: Addons" files, as kops writes them, selects the
// entry of each addon for a Kubernetes version, and plans the changes to what is
// installed.
//
// One bad entry or annotation is an error for that addon alone. It never turns
// into an install, a downgrade or an orphan.
package addons
