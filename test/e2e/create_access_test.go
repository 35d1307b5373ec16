//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// TestAccess builds a cluster the way that many sites must: as a user with sudo, through a bastion, by
// DNS names, with the nodes on a second network. It passes no bundle, so it also installs what the
// downloads hold: containerd 2, compressed layers, and an addon's image that is named by its digest.
// Its kube-proxy is in iptables mode.
func TestAccess(t *testing.T) {
	s := newCluster(t, 1, 1)
	bastion := s.lab.Host(3)
	s.must(bastion.Start())
	s.Spec.SSH = v1alpha1.SSH{User: "ops", Bastion: &v1alpha1.Bastion{Address: bastion.Address, User: "ops"}}
	for n := 1; n <= 2; n++ {
		s.host(n).Address, s.host(n).InternalAddress = s.lab.Host(n).Name+".lab", s.lab.Host(n).InternalAddress
		s.on(n, `echo 'AllowUsers ops@`+bastion.Address+`' >/etc/ssh/sshd_config.d/only.conf; systemctl restart ssh`)
	}
	mirror := s.lab.StartMirror(t, s.Spec.Version)
	s.bundle = ""
	s.Spec.Network.ProxyMode = "iptables"
	s.Spec.Addons = []v1alpha1.ClusterAddon{
		{Name: "agent", Manifests: strings.ReplaceAll(agent, "IMAGE", mirror.PinnedImage)},
	}

	s.run(0, "apply", mirror.Flags...)
	s.contains(s.on(2, "containerd --version"), " 2.3.")
	s.run(0, "plan")
	s.login()
	s.checkNodes("h1", "h2")
	if got := s.kubectl("get", "nodes",
		"-o", `jsonpath={..addresses[?(@.type=="InternalIP")].address}`); got != "10.78.0.11 10.78.0.12" {
		t.Errorf("the Nodes are at %s", got)
	}
	s.kubectl("-n", "kube-system", "rollout", "status", "daemonset/agent", "--timeout", "3m")
	s.checkTraffic("h1", "h2")
	s.contains(s.on(2, "iptables-save -t nat"), "default/web-h1 cluster IP")

	s.run(0, "delete", "--yes")
	s.checkBare(1)
	s.checkBare(2)
	s.checkBare(3)
}

const agent = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: agent, image: "IMAGE"}]
`
