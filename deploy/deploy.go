// Package deploy contains the operator's manifests. The folder is also a kustomize base.
package deploy

import "embed"

// Files contains the manifests.
//
//go:embed *.yaml crds/*.yaml
var Files embed.FS
