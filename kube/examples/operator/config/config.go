// Package config holds the example operator's manifests.
package config

import _ "embed" // for go:embed

// CRD is the definition of an Ensemble, as YAML.
//
//go:embed crd.yaml
var CRD []byte

// Role is all that the operator may do: a ClusterRole and a Role, as YAML.
//
//go:embed role.yaml
var Role []byte
