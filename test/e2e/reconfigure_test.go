//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// restarts runs change, which must restart just these programs of host n.
func (s *testCluster) restarts(n int, change func(), want ...string) {
	s.Helper()
	before := strings.Split(s.processes(n), "\n")
	change()
	var got []string
	for line := range strings.SplitSeq(s.processes(n), "\n") {
		if !slices.Contains(before, line) {
			got = append(got, strings.Fields(line)[0])
		}
	}
	if !slices.Equal(got, want) {
		s.Fatalf("h%d restarted %q, want %q; it ran %q, and runs:\n%s\n%s", n, got, want, before, s.processes(n),
			s.on(n, "tail -n 5 /var/log/pods/*/*/*.log; journalctl -u containerd -u kubelet -n 60 --no-pager"))
	}
}

// emptyChains takes the rules out of the chains that kube-proxy on host n keeps for a Service's endpoints.
func (s *testCluster) emptyChains(n int, service string) {
	s.Helper()
	s.on(n, `for chain in $(nft list chains ip | grep -o 'endpoint-[A-Z0-9]*-`+service+
		`/[^ ]*'); do nft flush chain ip kube-proxy $chain; done
		test -n "$chain"`)
}

func TestReconfigureAndRepair(t *testing.T) {
	// From v1.36 on, kube-proxy lacks the endpoint chains that this scenario empties.
	s := newClusterAt(t, parts.V135, 1, 0)
	apply := func() { s.apply() }
	s.apply()
	s.login()

	t.Log("only what changed restarts")
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(nil, `scheduler: {extraArgs: [{name: v, value: "2"}]}`)
	s.contains(s.run(1, "plan").stdout, "kube-scheduler: --v: (unset) -> 2", "[restarts kube-scheduler]")
	s.restarts(1, apply, "kube-scheduler")
	s.contains(s.on(1, "ps -o args= -C kube-scheduler"), "--v=2")

	s.Spec.Kubeadm.KubeletConfiguration = s.merged(s.Spec.Kubeadm.KubeletConfiguration, "maxPods: 77")
	s.Spec.Kubeadm.KubeProxyConfiguration = s.merged(s.Spec.Kubeadm.KubeProxyConfiguration, "logging: {verbosity: 1}")
	s.Spec.Proxy.HTTPS = "http://user:hidden@10.77.0.1:3128"
	s.restarts(1, apply, "containerd", "kube-proxy", "kubelet")
	s.contains(s.kubectl("get", "node", "h1", "-o", "jsonpath={.status.capacity.pods}"), "77")
	s.contains(s.on(1, `tr '\0' ' ' </proc/$(pgrep -x containerd)/environ`), "HTTPS_PROXY="+s.Spec.Proxy.HTTPS)

	t.Log("what does not work is rolled back")
	sound := s.Spec.DeepCopy()
	s.Spec.Kubeadm.KubeletConfiguration = s.merged(s.Spec.Kubeadm.KubeletConfiguration,
		"featureGates: {NoSuchGate: true}")
	s.refused("apply", "unrecognized feature gate: NoSuchGate", "h1 was rolled back")
	s.Spec = *sound.DeepCopy()
	s.Spec.Kubeadm.KubeProxyConfiguration = s.merged(s.Spec.Kubeadm.KubeProxyConfiguration, "bindAddress: nowhere")
	s.refused("apply", "nowhere", "kube-proxy was rolled back")
	s.killWhen("apply", "h1: roll-out ...", 1,
		"kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system get configmap kube-proxy -o "+
			"yaml | grep -q nowhere")
	s.refused("apply", "nowhere", "kube-proxy was rolled back")
	if config := s.kubectl("-n", "kube-system", "get", "configmap", "kube-proxy",
		"-o", "yaml"); strings.Contains(config, "nowhere") {
		t.Errorf("after a kill, the rollback restored the configuration that does not work:\n%s", config)
	}
	s.Spec = *sound.DeepCopy()
	s.run(0, "plan")
	s.Spec.Files = []v1alpha1.File{{Path: "/etc/audit.yaml", Content: "not a policy"}}
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(s.Spec.Kubeadm.ClusterConfiguration,
		"apiServer: {extraArgs: [{name: audit-policy-file, value: /etc/audit.yaml}]}")
	s.refused("apply", "loading audit policy file", "h1 was rolled back")
	s.Spec.Files[0].Content = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n"
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(s.Spec.Kubeadm.ClusterConfiguration,
		`etcd: {local: {extraArgs: [{name: quota-backend-bytes, value: "4000000000"}]}}`)
	s.apply()
	s.contains(s.on(1, "ps -o args= -C etcd,kube-apiserver"), "--quota-backend-bytes=4000000000", "--audit-policy-file")

	s.Spec.Network.PodCIDR = "10.200.0.0/16"
	s.refused("apply", "spec.network.podCIDR", "set it back to 10.244.0.0/16")
	s.Spec.Network.PodCIDR = ""

	t.Log("drift and damage are put right")
	s.on(1, "sed -i s/--v=2/--v=9/ /etc/kubernetes/manifests/kube-scheduler.yaml")
	s.contains(s.run(1, "plan").stdout, "drift: the configuration of kube-scheduler")
	s.on(1, `rm /etc/kubernetes/manifests/kube-apiserver.yaml /usr/local/bin/kubelet; systemctl stop kubelet containerd
		systemctl kill -s KILL kubepods.slice; echo '# mine' | tee -a /etc/containerd/config.toml /etc/pando/haproxy/haproxy.cfg`)
	s.emptyChains(1, "default/kubernetes") // as kube-proxy does, if it lives to see the API server stop
	s.apply()
	s.contains(s.on(1, "cat /etc/kubernetes/manifests/kube-scheduler.yaml"), "--v=2")
	s.checkNodes("h1")
	s.checkTraffic("h1")

	t.Log("a kube-proxy that trusts empty chains is named, with a remedy that works")
	s.emptyChains(1, "kube-system/kube-dns")
	const remedy = "nft delete table ip kube-proxy; pkill -x kube-proxy"
	s.contains(s.run(1, "apply", "--timeout", "3s").stderr, "kube-proxy sends traffic to empty chains", remedy,
		"kube-system/kube-dns/")
	s.on(1, remedy)
	s.run(0, "apply")

	t.Log("a lost etcd is not made anew")
	s.on(1, "systemctl stop kubelet; systemctl kill -s KILL kubepods.slice; rm -rf /var/lib/etcd")
	s.refused("apply", "pando cluster restore")
}
