//go:build e2e

package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

const guardedPod = `
apiVersion: v1
kind: Pod
metadata: {name: guarded, labels: {app: guarded}}
spec: {nodeName: h2, terminationGracePeriodSeconds: 0, containers: [{name: pause, image: IMAGE}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: guard}
spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}
`

// TestScaleAndKeepInStep grows one node to two, edits what can be edited, reboots, and shrinks again.
func TestScaleAndKeepInStep(t *testing.T) {
	const hostile = `/etc/audit/it's $(touch pwned) "x".yaml`
	s := newCluster(t, 1, 0)
	s.Spec.Files = []v1alpha1.File{
		{Path: "/etc/kubernetes/audit.yaml",
			Content: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [create]}]\n"},
		{Path: hostile, Content: "`touch /pwned`\n", Mode: "0644"},
	}
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(nil, `apiServer:
  extraArgs: [{name: audit-policy-file, value: /etc/kubernetes/audit.yaml}, {name: audit-log-path, value: "-"}]`)
	s.Spec.Kubeadm.KubeletConfiguration = s.merged(s.Spec.Kubeadm.KubeletConfiguration, "maxPods: 77")
	s.apply()
	s.login()
	s.contains(s.kubectl("logs", "-n", "kube-system", "kube-apiserver-h1", "--tail", "200"),
		`"apiVersion":"audit.k8s.io/v1"`)
	s.contains(s.on(1, `cat /etc/audit/*; ls /etc/audit`), "`touch /pwned`", "$(touch pwned)")
	if ran := s.on(1, "find / -xdev -name pwned"); ran != "" {
		t.Errorf("text of the spec was run, and made %s", ran)
	}

	t.Log("a new worker restarts nothing")
	before := s.processes(1)
	s.add(2, v1alpha1.RoleWorker)
	s.host(2).Labels = map[string]string{"disk": "ssd", "zone": "a"}
	s.host(2).Taints = []v1alpha1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	s.apply()
	node := func(name string) string {
		return s.kubectl("get", "node", name,
			"-o", "jsonpath={.metadata.labels} {.spec.taints} {.status.capacity.pods}")
	}
	s.contains(node("h2"), `"disk":"ssd"`, `"zone":"a"`, `"key":"gpu"`, " 77")

	t.Log("labels, taints, names and registries follow the spec")
	s.kubectl("label", "node", "h2", "theirs=kept")
	s.host(2).Labels, s.host(2).Taints = map[string]string{"disk": "nvme"}, nil
	s.host(1).Roles, s.host(1).Address = []v1alpha1.Role{v1alpha1.RoleControlPlane}, "h1.lab"
	s.Spec.Registries = []v1alpha1.Registry{{Name: "docker.io", Mirrors: []string{"https://mirror.lab"}}}
	s.apply()
	if got := node("h2"); strings.Contains(got, "zone") || strings.Contains(got, "gpu") {
		t.Errorf("h2 kept what left the spec: %s", got)
	}
	s.contains(node("h2")+node("h1"), `"disk":"nvme"`, `"theirs":"kept"`,
		`"key":"node-role.kubernetes.io/control-plane"`)
	s.contains(s.on(2, "cat /etc/containerd/certs.d/docker.io/hosts.toml"), "https://mirror.lab")
	s.login()
	s.contains(s.kubectl("config", "view", "--minify"), "https://h1.lab:6443")
	s.eventually("the API server has its new name", func() error {
		_, err := s.tryKubectl("", "get", "--raw", "/readyz")
		return err
	})
	if after := s.processes(1); after != before {
		t.Errorf("h1 ran\n%s\nand now runs\n%s", before, after)
	}

	t.Log("a node that is missing from the file is left alone")
	all := s.Spec.Hosts
	s.Spec.Hosts = all[:1]
	s.contains(s.run(0, "apply", "--yes").stderr, "h2: left alone")
	s.Spec.Hosts = all

	t.Log("all works after a reboot, without Pando")
	for _, power := range []func() error{s.lab.Host(1).Stop, s.lab.Host(2).Stop, s.lab.Host(1).Start,
		s.lab.Host(2).Start} {
		s.must(power())
	}
	s.checkTraffic("h1", "h2")
	s.run(0, "plan")

	t.Log("a drain respects a disruption budget, and can be called off")
	s.create(guardedPod)
	s.kubectl("wait", "pod/guarded", "--for", "condition=Ready", "--timeout", "2m")
	s.host(2).State = v1alpha1.StateAbsent
	s.contains(s.run(1, "apply", "--yes", "--timeout", "5s").stderr,
		"default/guarded (blocked by PodDisruptionBudget guard)")
	s.host(2).State = v1alpha1.StatePresent
	s.apply()
	s.checkNodes("h1", "h2")

	t.Log("removal deletes nothing across a mount")
	s.kubectl("delete", "pdb", "guard")
	s.on(2, `mkdir -p /var/precious /var/lib/kubelet/plugins/csi/volume "/var/lib/kubelet/a disk" && echo kept >/var/precious/file &&
		mount --bind /var/precious /var/lib/kubelet/plugins/csi/volume && mount --bind /var/precious "/var/lib/kubelet/a disk"`)
	s.host(2).State = v1alpha1.StateAbsent
	s.apply()
	s.checkNodes("h1")
	s.checkBare(2)
	s.contains(s.on(2, "cat /var/precious/file"), "kept")

	t.Log("the host is fit for reuse")
	s.host(2).State = v1alpha1.StatePresent
	s.apply()
	s.checkNodes("h1", "h2")

	t.Log("a lost control plane is not made anew")
	s.must(s.lab.Host(1).Wipe())
	s.refused("apply", "has existed (on h2)")
	s.checkBare(1)
}
