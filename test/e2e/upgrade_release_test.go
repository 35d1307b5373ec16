//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// TestUpgradeFromTheFirstRelease takes a cluster that the released Pando built through every later minor version.
func TestUpgradeFromTheFirstRelease(t *testing.T) {
	const gates = `
featureGates: {WaitForAllControlPlaneComponents: true}
apiServer: {extraArgs: [{name: runtime-config, value: networking.k8s.io/v1beta1=true}]}
scheduler: {extraArgs: [{name: feature-gates, value: ComponentSLIs=true}]}`
	s := newReadyClusterAt(t, parts.V134, 3, 1, builtByRelease, func(s *testCluster) {
		s.Spec.Kubeadm.ClusterConfiguration = s.merged(nil, gates)
	})
	nodes := []string{"h1", "h2", "h3", "h4"}

	t.Log("a newer Pando has nothing to do, with the old bundle or with none")
	s.contains(s.run(0, "plan").stdout, "end of life", "containerd 1.6.20 is older than")
	s.bundle = ""
	s.run(0, "plan")

	t.Log("the plan says all that the next release would not start with")
	sound := s.Spec.Kubeadm.KubeletConfiguration
	s.Spec.Version, s.bundle = parts.V135, lab.Bundle(t, parts.V135)
	s.Spec.Kubeadm.KubeletConfiguration = s.merged(sound, "failCgroupV1: null")
	before := s.footprint(1)
	blockers := []string{"WaitForAllControlPlaneComponents was removed in v1.35", "ComponentSLIs was removed in v1.35",
		"nothing was changed"}
	if s.on(1, "stat -fc %T /sys/fs/cgroup") != "cgroup2fs" {
		blockers = append(blockers, "it uses cgroup v1")
	}
	s.refused("apply", blockers...)
	if after := s.footprint(1); after != before {
		t.Errorf("h1 changed from\n%s\nto\n%s", before, after)
	}
	s.Spec.Kubeadm.KubeletConfiguration = sound
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(s.Spec.Kubeadm.ClusterConfiguration,
		"{featureGates: null, scheduler: null}")
	s.contains(s.run(1, "plan").stdout, "etcd: image: 3.6.5-0 -> 3.6.", "containerd: version: 1.6.20 -> 2.3.",
		"runc: version: 1.1.5 -> 1.5.")

	stopWriter := s.keepWriting(4)
	for _, version := range []string{parts.V135, parts.V136, parts.V137} {
		s.Spec.Version, s.bundle = version, lab.Bundle(t, version)
		if version == parts.V137 {
			s.kubectl("get", "--raw", "/apis/networking.k8s.io/v1beta1/servicecidrs")
			s.contains(s.run(1, "plan").stdout,
				"clients still call servicecidrs.v1beta1.networking.k8s.io, which is removed in v1.37")
			s.Spec.Kubeadm.ClusterConfiguration = nil
		}
		s.apply("--timeout", "5m") // three control planes on one machine start slowly
		s.checkUpgraded(nodes...)
	}
	stopWriter()
	runtimes := strings.Fields(s.kubectl("get", "nodes", "-o", "jsonpath={..containerRuntimeVersion}"))
	if len(runtimes) != len(nodes) || slices.ContainsFunc(runtimes, func(r string) bool {
		return !strings.HasPrefix(r, "containerd://2.3.")
	}) {
		t.Errorf("the nodes run %q", runtimes)
	}
	s.contains(s.on(1, `cd /etc/kubernetes/pki/etcd &&
		curl -sS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key https://127.0.0.1:2379/version`), `"etcdcluster":"3.7.`)
	s.checkTraffic("h4")
}
