package cluster

import (
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// awaitAPI waits for the cluster to answer, and blocks if too few of etcd's members are left for that.
func awaitAPI(s *snapshot) Decision {
	if s.state.Available {
		return Decision{}
	}
	isUp := func(h *hostView) bool {
		return h.Record.HasStaticPods() && (h.joined() || h.Record.Phase == Joining) && !h.EtcdLost
	}
	up, down := s.names(func(h *hostView) bool { return isUp(h) && h.Record.EtcdDir != "" }), lostVoters(s)
	problem := Problem{
		Reason: "the cluster does not answer: " + s.state.UnavailableReason,
		Remedy: "see `journalctl -u kubelet` and /var/log/pods on " + shorten.List(s.names(isUp)),
	}
	voters := "the control planes"
	if hasSeparateEtcd(s) {
		voters = "etcd's members"
	}
	switch {
	case len(down) > 0:
		problem.Remedy = "a majority of " + voters + " must be up: bring back " + shorten.List(down) +
			", or else run `pando cluster restore`"
	case len(up) == 0 && hasSeparateEtcd(s):
		problem.Remedy = "list etcd's hosts in spec.hosts, with state: absent if it is to move off them, and make " +
			"sure that they answer; or else run `pando cluster restore`"
	}
	return blockOrWait(s.spec.ManagesEtcd() && len(down) >= len(up), problem)
}

// lostVoters names the hosts that should have a member of etcd, and cannot run it.
// With an external etcd, it names such control planes.
func lostVoters(s *snapshot) []string {
	var backends []netip.Addr
	if i := slices.IndexFunc(s.hosts, (*hostView).joined); i >= 0 {
		backends = s.hosts[i].Backends
	}
	return s.names(func(h *hostView) bool {
		if !h.wantsMember() && (s.spec.ManagesEtcd() || !h.wanted() || !h.ControlPlane) {
			return false
		}
		// The other nodes' proxies, or the API servers, still list a host that has been wiped.
		wiped := h.fresh() && (slices.Contains(backends, h.IP) ||
			s.any(func(other *hostView) bool { return other.usesMemberAt(h.IP) }))
		return !h.reached() || h.Record.Phase == Leaving || h.EtcdLost && !h.Record.EtcdJoining || wiped
	})
}

// awaitHealth waits for every reachable node to work.
func awaitHealth(s *snapshot) Decision {
	var d Decision
	for _, h := range s.hosts {
		switch {
		case !h.idleNode():
		case h.member != nil && !h.member.Healthy:
			d.add(waitFor(h.problem("its etcd member is not healthy", "see /var/log/pods/kube-system_etcd-* there")))
		case h.ControlPlane && !h.APIServerReady:
			d.add(waitFor(apiServerNotReady(h)))
		case !h.node.Ready && s.podNetwork:
			d.add(waitFor(nodeNotReady(h)))
		}
	}
	return d
}

var noAPIServerReady = Problem{Reason: "none of the remaining API servers is ready"}

func apiServerNotReady(h *hostView) Problem {
	return h.problem("its API server is not ready", "see /var/log/pods/kube-system_kube-apiserver-* there")
}

func nodeNotReady(h *hostView) Problem {
	return h.problem("its Node is not Ready: "+h.node.NotReadyReason, "see `journalctl -u kubelet` there")
}
