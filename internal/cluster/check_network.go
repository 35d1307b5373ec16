package cluster

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// checkNetwork finds the hosts on which the declared network cannot work. It covers nodes too, since most of
// spec.network can be added to a running cluster.
func checkNetwork(s *snapshot) []Problem {
	var all groupedProblems
	for _, h := range s.hosts {
		if !h.wanted() || h.busy() || !h.fresh() && !h.joined() {
			continue
		}
		if s.spec.Network.Overlay && h.Network.NoVXLAN {
			all.add(h.Name, "its kernel lacks vxlan, which spec.network.plugin needs", h.Facts.OS.howToGetModules())
		}
		if s.spec.Network.Policy && h.Network.NoQueue {
			all.add(h.Name, "its kernel lacks nft_queue, without which spec.network.policy would enforce nothing",
				h.Facts.OS.howToGetModules())
		}
		checkIPv6(s, h, &all)
		checkAnnouncedAddresses(s, h, &all)
	}
	return all.list()
}

func checkIPv6(s *snapshot, h *hostView, all *groupedProblems) {
	network, ip := s.spec.Network, h.Network.IPv6
	switch {
	case !network.DualStack() || !h.IP.IsValid():
		return
	case h.joined() && h.Record.IPv6.IsValid() && h.Record.IPv6 != ip:
		all.add(h.Name, fmt.Sprintf("it joined with %s, and no longer has that address", h.Record.IPv6),
			"give it back; or remove the host with state: absent, and then add it again")
	case h.joined():
		return
	case !ip.IsValid():
		all.add(h.Name, "spec.network.ipv6 needs an IPv6 address on the device that has its IPv4 one",
			"give it one that does not change, and is not link-local")
	}
	for _, own := range h.Network.Networks {
		for _, r := range []netip.Prefix{network.IPv6PodCIDR, network.IPv6ServiceCIDR} {
			if h.fresh() && own.Overlaps(r) {
				all.add(h.Name, fmt.Sprintf("its network %s overlaps %s of spec.network.ipv6", own.Masked(), r),
					"choose another range")
			}
		}
	}
}

func checkAnnouncedAddresses(s *snapshot, h *hostView, all *groupedProblems) {
	const remedy = "choose addresses that no machine has"
	floating := s.spec.Network.APIAddress
	for _, own := range h.ownNetworks() {
		if own.Addr() == floating {
			all.add(h.Name, fmt.Sprintf("spec.network.apiAddress %s is its own address", floating), remedy)
		}
		for _, r := range s.spec.Network.LoadBalancer {
			if r.Contains(own.Addr()) {
				all.add(h.Name, fmt.Sprintf("spec.network.loadBalancer has its own address in %s", r), remedy)
			}
		}
	}
	if !floating.IsValid() || !h.ControlPlane {
		return
	}
	if !h.neighbours(floating) {
		all.add(h.Name, fmt.Sprintf("spec.network.apiAddress %s is on none of its networks", floating),
			"choose an address on a network that all control planes share, or use a controlPlaneEndpoint")
	}
	if h.Record.Phase == NoRecord && slices.Contains(h.Facts.Listening, APIAddressPort) {
		all.add(h.Name, fmt.Sprintf("port %d is in use, which spec.network.apiAddress needs", APIAddressPort),
			"stop what listens there")
	}
}

// ownNetworks leaves out single addresses that are not the node's, as kube-proxy's ipvs mode adds for each Service.
func (h *hostView) ownNetworks() []netip.Prefix {
	return slices.DeleteFunc(slices.Concat(h.Facts.Networks, h.Network.Networks), func(n netip.Prefix) bool {
		return n.IsSingleIP() && n.Addr() != h.IP && n.Addr() != h.Network.IPv6
	})
}

// neighbours reports whether ip is on one of the host's networks.
func (h *hostView) neighbours(ip netip.Addr) bool {
	return slices.ContainsFunc(h.ownNetworks(), func(n netip.Prefix) bool { return n.Contains(ip) })
}

// networkWarnings warns of policies, addresses and certificate requests that have no effect.
func networkWarnings(s *snapshot) []Problem {
	var all groupedProblems
	for _, h := range s.hosts {
		if !h.wanted() || !h.reached() || h.foreign {
			continue
		}
		if requested, own := pendingRequest(s, h); requested != nil && !own {
			all.add(h.Name, "its kubelet asks for a serving certificate for "+shorten.List(requested)+
				", and Pando approves only the Node's name and its host's addresses",
				"if those are its own, approve the request with `kubectl certificate approve`")
		}
		for _, r := range s.spec.Network.LoadBalancer {
			if h.Worker && !h.neighbours(r.First) {
				all.add(h.Name, fmt.Sprintf("%s of spec.network.loadBalancer is on none of its networks, "+
					"so clients may not reach a Service that it announces", r),
					"give it the label node.kubernetes.io/exclude-from-external-load-balancers")
			}
		}
	}
	problems := all.list()
	if policy := s.state.Network.UnenforcedPolicy; policy != "" && !s.spec.Network.Policy {
		problems = append(problems, Problem{
			Reason: "the cluster has NetworkPolicies, such as " +
				policy + ", and Pando finds nothing that enforces them",
			Remedy: "set spec.network.policy to true",
		})
	}
	return problems
}
