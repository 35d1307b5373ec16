package cluster

import (
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// awaitAPI waits for the cluster to answer, and blocks if too few control planes are left for that.
func awaitAPI(s *snapshot) Decision {
	if s.state.Available {
		return Decision{}
	}
	up := s.names(func(h *hostView) bool {
		return h.Record.ControlPlane && (h.joined() || h.Record.Phase == Joining) && !h.EtcdLost
	})
	var backends []netip.Addr
	if i := slices.IndexFunc(s.hosts, (*hostView).joined); i >= 0 {
		backends = s.hosts[i].Backends
	}
	down := s.names(func(h *hostView) bool {
		wiped := h.fresh() && slices.Contains(backends, h.IP) // the other nodes' proxies still list it
		return h.ControlPlane && h.wanted() && (!h.reached() || h.Record.Phase == Leaving || h.EtcdLost || wiped)
	})
	problem := Problem{
		Reason: "the cluster does not answer: " + s.state.UnavailableReason,
		Remedy: "see `journalctl -u kubelet` and /var/log/pods on " + shorten.List(up),
	}
	if len(down) > 0 {
		problem.Remedy = "a majority of the control planes must be up: bring back " + shorten.List(down) +
			", or else run `pando cluster restore`"
	}
	return blockOrWait(s.spec.StackedEtcd() && len(down) >= len(up), problem)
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
