package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// syncNodes keeps each node's routes, proxy backends, labels and certificate SANs up to date.
func syncNodes(s *snapshot) Decision {
	var d Decision
	var routes *RouteTable
	if s.spec.Bridge {
		if routes, d.Waits = routeTable(s); len(d.Waits) > 0 {
			return d
		}
	}
	for _, h := range s.hosts {
		if !h.idleNode() {
			continue
		}
		if step, needed := syncStep(s, h, routes); needed {
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

func syncStep(s *snapshot, h *hostView, routes *RouteTable) (step Step, needed bool) {
	moved := h.Subnet != h.node.PodCIDR || h.Network.IPv6Subnet != h.node.IPv6PodCIDR
	if routes != nil && (moved || h.Routes != routes.Digest) {
		step = h.step(UpdateRoutes, "its routes do not match the cluster's nodes")
		if !h.Subnet.IsValid() {
			step.Reason = "it has no pod network yet"
		}
		step.Subnet, step.IPv6Subnet, step.Routes = h.node.PodCIDR, h.node.IPv6PodCIDR, routes
		return step, true
	}
	if !slices.Equal(h.Backends, s.backends) {
		step = h.step(UpdateProxyBackends, "its proxy does not list the cluster's control planes")
		step.Backends = s.backends
		return step, true
	}
	if changes := labelChanges(h.Host, h.node); len(changes) > 0 && !awaitsReboot(s, h) {
		return h.step(UpdateLabels, shorten.List(changes)), true
	}
	// A name that only has to go may be that of an earlier endpoint, so it is left to retireEndpoint.
	return reissueStep(h, certSANChanges(h)), lacksCertSAN(h)
}

func certSANChanges(h *hostView) (changes []string) {
	for _, name := range certSANsBeyond(h, h.Host.CertSANs, h.HostState.CertSANs) {
		changes = append(changes, "add "+name)
	}
	for _, name := range certSANsBeyond(h, h.HostState.CertSANs, h.Host.CertSANs) {
		changes = append(changes, "remove "+name)
	}
	return changes
}

func lacksCertSAN(h *hostView) bool {
	return len(certSANsBeyond(h, h.Host.CertSANs, h.HostState.CertSANs)) > 0
}

// certSANsBeyond ignores the node's own name and address, which are in its certificate anyway.
func certSANsBeyond(h *hostView, names, except []string) []string {
	return slices.DeleteFunc(without(names, except), func(name string) bool {
		return name == h.Name || name == h.IP.String()
	})
}

// proxyBackends lists the control planes that belong behind each node's proxy, sorted. Those yet to join are
// among them, since the proxy checks health. Those marked absent stay until every other host has joined.
func proxyBackends(s *snapshot) []netip.Addr {
	if !s.spec.LocalProxy {
		return nil
	}
	allJoined := s.any((*hostView).remainingControlPlane) &&
		!s.any(func(h *hostView) bool { return h.wanted() && h.reached() && !h.joined() })
	var servers []netip.Addr
	for _, h := range s.hosts {
		if h.wanted() && h.ControlPlane || !allJoined && h.joinedControlPlane() {
			servers = append(servers, h.address())
		}
	}
	for _, name := range s.unlistedControlPlanes() {
		servers = append(servers, s.state.Nodes[name].IP)
	}
	servers = slices.DeleteFunc(servers, func(ip netip.Addr) bool { return !ip.IsValid() })
	slices.SortFunc(servers, netip.Addr.Compare)
	return slices.Compact(servers)
}

// RouteTable says through which node each pod CIDR is reached. It is the same on every host.
type RouteTable struct {
	// Text has a line "CIDR ADDRESS" for each node and family. With an overlay it is empty.
	Text string
	// Digest is the SHA-256 of Text.
	Digest string
}

// routeTable returns the routes that nodes should have, and waits for what is not known yet.
// Nodes that are being removed keep their routes until the last of them is drained.
func routeTable(s *snapshot) (routes *RouteTable, waits []Problem) {
	var lines []string
	add := func(node Node) bool {
		known := node.PodCIDR.IsValid() && node.IP.IsValid()
		dualStack := s.spec.Network.DualStack()
		known = known && (!dualStack || node.IPv6PodCIDR.IsValid() && node.IPv6.IsValid())
		if known && !s.spec.Network.Overlay {
			if lines = append(lines, fmt.Sprintln(node.PodCIDR, node.IP)); dualStack {
				lines = append(lines, fmt.Sprintln(node.IPv6PodCIDR, node.IPv6))
			}
		}
		return known
	}
	draining := s.running(Drain) || s.any((*hostView).needsDrain)
	for _, h := range s.hosts {
		if h.node == nil || h.absent() && !draining {
			continue
		}
		if !add(*h.node) && h.idleNode() {
			waits = append(waits, h.problem("its Node has no pod CIDR yet",
				"check that kube-controller-manager runs, and that spec.network.podCIDR has room"))
		}
	}
	for _, name := range s.unlisted {
		add(s.state.Nodes[name])
	}
	slices.Sort(lines)
	text := strings.Join(lines, "")
	sum := sha256.Sum256([]byte(text))
	return &RouteTable{Text: text, Digest: hex.EncodeToString(sum[:])}, waits
}
