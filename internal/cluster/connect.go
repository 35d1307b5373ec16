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

// connect keeps each node's proxy, routes, labels and certificate names in step with the rest.
func (s *snapshot) connect() Decision {
	var d Decision
	var routes *RouteTable
	if s.spec.Bridge {
		if routes, d.Waits = s.routeTable(); len(d.Waits) > 0 {
			return d
		}
	}
	for _, m := range s.machines {
		if !m.settled() {
			continue
		}
		if step, needed := s.connection(m, routes); needed {
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

func (s *snapshot) connection(m *machine, routes *RouteTable) (step Step, needed bool) {
	if routes != nil && (m.Subnet != m.node.PodCIDR || m.Routes != routes.Digest) {
		step = m.step(UpdateRoutes, "its routes do not match the cluster's nodes")
		if !m.Subnet.IsValid() {
			step.Reason = "it has no pod network yet"
		}
		step.Subnet, step.Routes = m.node.PodCIDR, routes
		return step, true
	}
	if !slices.Equal(m.Backends, s.backends) {
		step = m.step(UpdateProxyBackends, "its proxy does not list the cluster's control planes")
		step.Backends = s.backends
		return step, true
	}
	if changes := labelChanges(m.Host, m.node); len(changes) > 0 {
		return m.step(UpdateLabels, shorten.List(changes)), true
	}
	changes := slices.Concat(m.namesBeyond("add ", m.Host.CertSANs, m.HostState.CertSANs),
		m.namesBeyond("remove ", m.HostState.CertSANs, m.Host.CertSANs))
	return m.step(ReissueAPIServerCertificate, "the names of its API server have changed: "+shorten.List(changes)), len(changes) > 0
}

// namesBeyond lists the names that others lacks. The node's own name and address are in its certificate anyway.
func (m *machine) namesBeyond(prefix string, names, others []string) []string {
	var beyond []string
	for _, name := range names {
		if !slices.Contains(others, name) && name != m.Name && name != m.IP.String() {
			beyond = append(beyond, prefix+name)
		}
	}
	return beyond
}

// apiServers lists the control planes that belong behind each node's proxy, sorted. Those yet to join are
// among them, since the proxy checks health. Those marked absent go once every host has joined.
func (s *snapshot) apiServers() []netip.Addr {
	relieved := s.any(func(m *machine) bool { return m.wanted() && m.joined() && m.Record.ControlPlane }) &&
		!s.any(func(m *machine) bool { return m.wanted() && m.reached() && !m.joined() })
	var servers []netip.Addr
	for _, m := range s.machines {
		if m.wanted() && m.ControlPlane || !relieved && m.joined() && m.Record.ControlPlane {
			servers = append(servers, m.address())
		}
	}
	for _, name := range s.unlisted {
		if node := s.state.Nodes[name]; node.ControlPlane {
			servers = append(servers, node.IP)
		}
	}
	servers = slices.DeleteFunc(servers, func(ip netip.Addr) bool { return !ip.IsValid() })
	slices.SortFunc(servers, netip.Addr.Compare)
	return slices.Compact(servers)
}

// RouteTable says through which node each pod range is reached. It is the same on every host.
type RouteTable struct {
	// Text has a line "RANGE ADDRESS" for each node.
	Text string
	// Digest is the SHA-256 of Text.
	Digest string
}

// routeTable returns the routes that nodes should have, or what is not known yet.
// Nodes on their way out keep theirs until the last of them is drained.
func (s *snapshot) routeTable() (*RouteTable, []Problem) {
	var lines []string
	var waits []Problem
	add := func(node Node) bool {
		known := node.PodCIDR.IsValid() && node.IP.IsValid()
		if known {
			lines = append(lines, fmt.Sprintln(node.PodCIDR, node.IP))
		}
		return known
	}
	draining := s.running[Drain] || s.any((*machine).needsDrain)
	for _, m := range s.machines {
		if m.node == nil || m.absent() && !draining {
			continue
		}
		if !add(*m.node) && m.settled() {
			waits = append(waits, m.problem("its Node has no pod range yet",
				"see that kube-controller-manager runs, and that spec.network.podCIDR has room"))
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
