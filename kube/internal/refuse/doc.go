// Package refuse has the refusals that all of kube shares.
package refuse
