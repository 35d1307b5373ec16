package kubeadm

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func TestEtcdV2MustGoBeforeTheUpgrade(t *testing.T) {
	const document = `{"etcd": {"local": {"extraArgs": [{"name": "enable-v2", "value": %q}]}}}`
	for value, want := range map[string]string{"true": "first apply the versions", "false": "in 3.6; remove it"} {
		config, _ := New(&v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{Version: "v1.34.3", Kubeadm: v1alpha1.Kubeadm{
			ClusterConfiguration: &runtime.RawExtension{Raw: fmt.Appendf(nil, document, value)},
		}}})
		if got := config.Rejected().Error(); !strings.Contains(got, want) {
			t.Errorf("enable-v2=%s: got %q, want %q", value, got, want)
		}
	}
}
