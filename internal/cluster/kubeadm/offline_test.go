package kubeadm

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

// Given no version, kubeadm asks the internet for the latest, and offline waits ten seconds for the answer.
func TestConfigurationsNameTheVersion(t *testing.T) {
	config, _ := New(&v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{Version: "v1.34.3"}})
	host, ip := &cluster.Host{Name: "h1"}, netip.MustParseAddr("127.0.0.1")
	for _, text := range [][]byte{config.Init(host, ip, netip.Addr{}, Tags{}), config.Certificates(host, ip, PKIDir),
		config.User(host, ip)} {
		if !strings.Contains(string(text), `"kubernetesVersion":"v1.34.3"`) {
			t.Errorf("no version in:\n%s", text)
		}
	}
}
