// Package storageversion rewrites the objects of a CRD in its storage version.
package storageversion
