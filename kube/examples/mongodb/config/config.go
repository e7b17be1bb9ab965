// Package config has the manifests that install the operator.
package config

import "embed"

// Files has crd.yaml, role.yaml and webhook.yaml.
//
//go:embed *.yaml
var Files embed.FS
