package kubeadm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

func checkExisting(t *testing.T, existing Existing, settings cluster.Settings, blocker string) {
	t.Helper()
	if got := fmt.Sprint(existing.Blockers); (blocker == "") != (len(existing.Blockers) == 0) ||
		!strings.Contains(got, blocker) {
		t.Errorf("the blockers are %s, want %q", got, blocker)
	}
	if diff := cmp.Diff(settings, existing.Settings); blocker == "" && diff != "" {
		t.Error(diff)
	}
}

func TestFindPod(t *testing.T) {
	const rendered = `spec: {containers: [{image: "registry.k8s.io/server:v1.34.3",
  command: [server, --secure-port=6443, --profiling=false, --initial-cluster=a,
    --service-cluster-ip-range=10.96.0.0/12]}]}`
	tests := []struct {
		name, old, new string
		want           cluster.Settings
		blocker        string
	}{
		{name: "as declared", want: cluster.Settings{"--profiling": "false"}},
		{name: "as a member that joined", old: "cluster=a", new: "cluster=b",
			want: cluster.Settings{"--profiling": "false"}},
		{name: "a flag added manually", old: "server, ", new: "server, --v, '3', --token=hush, ",
			want: cluster.Settings{"--profiling": "false", "--v": "3", "--token": cluster.Digest("hush")}},
		{name: "a declared flag is missing", old: "--profiling=false, ", want: cluster.Settings{}},
		{name: "a volume", old: "spec: {", new: "spec: {volumes: [{name: audit, hostPath: {path: /audit}}], ",
			want: cluster.Settings{"--profiling": "false", "volume audit": "/audit", "manifest": "not kubeadm's"}},
		{name: "a mirror", old: "registry.k8s.io", new: "mirror:5000",
			want: cluster.Settings{"--profiling": "false", "image": "mirror:5000/server"}},
		{name: "another version", old: "v1.34.3", new: "v1.34.1", blocker: "is at v1.34.1; set spec.version"},
		{name: "another range", old: "10.96.0.0/12", new: "10.0.0.0/24",
			blocker: "=10.0.0.0/24; set spec.network.serviceCIDR"},
		{name: "its own encryption", old: "server, ", new: "server, --encryption-provider-config=/e, ",
			blocker: "put that flag in"},
		{name: "no manifest", old: rendered, blocker: "no readable"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			live := strings.Replace(rendered, test.old, test.new, 1)
			checkExisting(t, InspectPod(cluster.APIServer, cluster.Settings{"--profiling": "false"}, []byte(live),
				[]byte(rendered)), test.want, test.blocker)
		})
	}
}

func TestFindConfigs(t *testing.T) {
	config, _ := New(&v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{
		Version: "v1.34.3", Kubeadm: v1alpha1.Kubeadm{
			KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"readOnlyPort": 0}`)},
		},
	}})
	const kubelet = "kind: KubeletConfiguration\ncgroupDriver: systemd\nstaticPodPath: /etc/kubernetes/manifests\n" +
		"clusterDNS: [10.96.0.10]\n"
	const proxy = "kind: KubeProxyConfiguration\nbindAddress: 0.0.0.0\n"
	defaults, declared := []byte(kubelet+"---\n"+proxy), config.Revisions(nil)
	findKubelet := func(live string) Existing {
		return config.InspectKubelet(declared[cluster.Kubelet], []byte(live), defaults)
	}
	findProxy := func(live string) Existing {
		return config.InspectKubeProxy(declared[cluster.KubeProxy], []byte(live), defaults)
	}

	checkExisting(t, findKubelet(kubelet), declared[cluster.Kubelet], "")
	const socket = "containerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock"
	checkExisting(t, findKubelet(kubelet+socket), declared[cluster.Kubelet], "")
	checkExisting(t, findKubelet(strings.Replace(kubelet, "10.96.0.10", "169.254.20.10", 1)+"maxPods: 50"),
		cluster.Settings{"version": "v1.34.3", "cgroupDriver": "systemd", "readOnlyPort": "0", "maxPods": "50",
			"clusterDNS": `["169.254.20.10"]`}, "")
	checkExisting(t, findKubelet(strings.Replace(kubelet, "systemd", "cgroupfs", 1)), nil, "the cgroup driver cgroupfs")
	checkExisting(t, findProxy(proxy+"mode: nftables\nclusterCIDR: 10.244.0.0/16"), declared[cluster.KubeProxy], "")
	checkExisting(t, findProxy(proxy+"mode: nftables\nhostnameOverride: h1"), declared[cluster.KubeProxy], "")
	checkExisting(t, findProxy(proxy), nil, "mode iptables; set spec.network.proxyMode")
	checkExisting(t, findProxy(""), nil, "has no kube-proxy")
}
