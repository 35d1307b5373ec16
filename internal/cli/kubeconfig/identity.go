package kubeconfig

import (
	"bytes"
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pando-k8s/pando/internal/cluster/host"
)

// identityExtension is the extension of a cluster entry that tells which cluster it is, when its CA no longer does.
const identityExtension = "pando.dev/cluster"

type identity struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

// Identify records in a config's cluster entries the fingerprint of the cluster's first CA, if that has been rotated.
// Merge then knows the entries from before a rotation for the same cluster's.
func Identify(config *clientcmdapi.Config, id string) {
	text, _ := json.Marshal(identity{Format: 1, ID: id}) // it holds nothing that could fail
	for _, cluster := range config.Clusters {
		if host.Fingerprint(cluster.CertificateAuthorityData) != id {
			cluster.Extensions = map[string]runtime.Object{identityExtension: &runtime.Unknown{Raw: text}}
		}
	}
}

func sameCluster(a, b *clientcmdapi.Cluster) bool {
	id := idOf(a)
	return id != "" && id == idOf(b) || bytes.Equal(a.CertificateAuthorityData, b.CertificateAuthorityData)
}

func idOf(cluster *clientcmdapi.Cluster) string {
	var recorded identity
	if extension, ok := cluster.Extensions[identityExtension].(*runtime.Unknown); ok {
		_ = json.Unmarshal(extension.Raw, &recorded) // a damaged one counts as none
	}
	return cmp.Or(recorded.ID, host.Fingerprint(cluster.CertificateAuthorityData))
}
