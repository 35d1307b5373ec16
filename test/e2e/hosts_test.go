//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// TestIsolatedHosts builds a cluster on hosts with no default route and no nameserver, once their firewall is open.
func TestIsolatedHosts(t *testing.T) {
	s := newCluster(t, 1, 1)
	s.on(1, "ip route delete default; echo 'search lab' >/etc/resolv.conf")
	s.on(2, "ip route delete default; rm /etc/resolv.conf")

	t.Log("preflight names each port that a firewall drops or rejects")
	s.on(1, `nft 'add table inet guard; add chain inet guard input { type filter hook input priority 0; }; add rule inet guard input tcp dport 6443 drop'`)
	s.on(2, `nft 'add table inet wall; add chain inet wall input { type filter hook input priority 0; }; add rule inet wall input tcp dport 10250 reject'`)
	before := s.footprint(1) + s.footprint(2)
	s.refused("apply",
		"h1: h2 cannot reach its TCP port 6443 (the API server) at 10.77.0.11: the connection times out",
		"the firewall on h1 (nftables table inet guard)",
		"h2: h1 cannot reach its TCP port 10250 (the kubelet) at 10.77.0.12: the connection is refused",
		"nftables table inet wall",
		"nothing was changed")
	if after := s.footprint(1) + s.footprint(2) + s.on(1, "pgrep -f socket-activat[e] || true"); after != before {
		t.Errorf("the hosts changed from\n%s\nto\n%s", before, after)
	}
	s.on(1, "nft delete table inet guard")
	s.on(2, "nft delete table inet wall")

	t.Log("a failed step starts with its cause")
	sound := s.Spec.Kubeadm.KubeletConfiguration
	s.Spec.Kubeadm.KubeletConfiguration = s.merged(sound, "featureGates: {NoSuchGate: true}")
	_, failure, _ := strings.Cut(s.refused("apply").stderr, "init h1: ")
	cause, _, _ := strings.Cut(failure, "\n")
	s.contains(cause, "the kubelet keeps crashing", "NoSuchGate")
	s.Spec.Kubeadm.KubeletConfiguration = sound

	s.apply()
	s.login()
	s.checkNodes("h1", "h2")
	s.checkTraffic("h1", "h2")

	t.Log("kubeadm updates the nodes without a route, and kube-proxy changes its mode")
	s.Spec.Kubeadm.KubeletConfiguration = s.merged(sound, "maxPods: 77")
	s.Spec.Network.ProxyMode = "iptables"
	s.apply()
	s.checkTraffic("h2", "h1")
	if rules := s.on(2, "nft list tables; iptables -t nat -S KUBE-SERVICES"); strings.Contains(rules, "kube-proxy") ||
		!strings.Contains(rules, "default/web-h1") {
		t.Errorf("h2 has the rules:\n%s", rules)
	}

	t.Log("a host that gets a nameserver hands it to its pods")
	s.on(2, "echo 'nameserver 10.77.0.1' >/etc/resolv.conf")
	s.restarts(2, func() { s.apply() }, "kubelet")
	s.on(2, "! ps -o args= -C kubelet | grep resolv-conf")

	s.run(0, "delete", "--yes")
	s.checkBare(1)
	if left := s.on(1,
		"ip route show proto 81; ls -d /opt/pando /etc/systemd/system/pando* 2>/dev/null || true"); left != "" {
		t.Errorf("h1 still has:\n%s", left)
	}
}
