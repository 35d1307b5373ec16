package cluster

import (
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// snapshot is a Spec and a State, matched up host by host.
type snapshot struct {
	spec     Spec
	op       Operation
	state    State
	machines []*machine
	// unlisted are the Nodes that the spec does not name, sorted.
	unlisted []string
	running  map[Action]bool
	// founded says that some reached control plane has joined.
	founded  bool
	backends []netip.Addr
	// podNetwork says that the cluster has or is getting a pod network, without which no Node becomes Ready.
	podNetwork bool
	// incomplete says that a host which should be a node cannot be reached, or that a control plane is leaving or unlisted.
	incomplete bool
}

// machine is one host: as declared, as seen, and as the cluster knows it.
type machine struct {
	*Host
	HostState
	version string // the declared one
	node    *Node
	member  *Member
	// foreign hosts belong to someone else. Their Mark is blanked, and kept in claim.
	foreign bool
	claim   HostRecord
}

func newSurvey(spec Spec, op Operation, state State) *snapshot {
	s := &snapshot{spec: spec, op: op, state: state, running: map[Action]bool{ApplyAddon: state.ApplyingAddon != ""}}
	listed := make(map[string]bool, len(spec.Hosts))
	for i := range spec.Hosts {
		m := s.match(&spec.Hosts[i])
		s.machines = append(s.machines, m)
		listed[m.Name] = true
		if m.busy() {
			s.running[m.Running] = true
		}
		s.founded = s.founded || m.joined() && m.Record.ControlPlane
	}
	for name := range state.Nodes {
		if state.Available && !listed[name] {
			s.unlisted = append(s.unlisted, name)
		}
	}
	slices.Sort(s.unlisted)
	if spec.LocalProxy {
		s.backends = s.apiServers()
	}
	s.podNetwork, s.incomplete = HasPodNetwork(spec, state), len(s.absentees()) > 0
	return s
}

// HasPodNetwork reports whether the spec brings a pod network, or the cluster has one from elsewhere.
func HasPodNetwork(spec Spec, state State) bool {
	found := spec.Bridge || slices.ContainsFunc(spec.Addons, func(a Addon) bool { return a.PodNetwork })
	for _, host := range state.Hosts {
		found = found || host.PodNetwork && host.Record.Phase == Joined
	}
	for _, node := range state.Nodes {
		found = found || node.Ready
	}
	return found
}

func (s *snapshot) match(host *Host) *machine {
	m := &machine{Host: host, HostState: s.state.Hosts[host.Name], version: s.spec.Version}
	if m.foreign = m.BelongsElsewhere(s.spec.Name, host.Name); m.foreign {
		m.claim, m.Record, m.Running = m.Record, HostRecord{}, ""
	}
	if !s.state.Available {
		return m
	}
	if node, ok := s.state.Nodes[host.Name]; ok {
		m.node = &node
	}
	// A member that never started has no name, so its address counts too.
	for i, member := range s.state.Members {
		if member.Name == host.Name || member.Name == "" && member.IP == m.address() {
			m.member = &s.state.Members[i]
		}
	}
	return m
}

// BelongsElsewhere reports whether the host is something other than this node of this cluster, or free.
func (h HostState) BelongsElsewhere(cluster, node string) bool {
	if h.Record.Format == 0 {
		return h.CA != ""
	}
	return h.Record.Format > HostRecordFormat || h.Record.Cluster != cluster || h.Record.Node != node
}

func (m *machine) reached() bool { return m.Reach == Reached }
func (m *machine) busy() bool    { return m.Running != "" }
func (m *machine) joined() bool  { return m.reached() && m.Record.Phase == Joined }
func (m *machine) absent() bool  { return m.State == v1alpha1.StateAbsent }

// wanted reports whether the host should be a node. A spare should, once something has brought it in.
func (m *machine) wanted() bool {
	if m.State == v1alpha1.StateSpare {
		return m.node != nil || m.Record.Phase == Joining || m.Record.Phase == Joined
	}
	return !m.absent()
}

// fresh reports whether the host was reached and has not begun to join.
func (m *machine) fresh() bool {
	return m.reached() && !m.foreign && (m.Record.Phase == NoRecord || m.Record.Phase == Reserved)
}

// settled reports whether the host is a node that should stay, with no step under way.
func (m *machine) settled() bool { return m.wanted() && m.joined() && !m.busy() }

// address is the host's address on the nodes' network, as far as anything tells it.
func (m *machine) address() netip.Addr {
	switch {
	case m.Record.IP.IsValid():
		return m.Record.IP
	case m.node != nil && m.node.IP.IsValid():
		return m.node.IP
	case m.IP.IsValid():
		return m.IP
	case m.InternalAddress != "":
		ip, _ := netip.ParseAddr(m.InternalAddress)
		return ip
	}
	ip, _ := netip.ParseAddr(m.Address)
	return ip
}

func (m *machine) step(action Action, reason string) Step {
	return Step{Action: action, Host: m.Name, Reason: reason, HostSpec: m.Host, Version: m.version}
}

func (m *machine) problem(reason, remedy string) Problem {
	return Problem{Host: m.Name, Reason: reason, Remedy: remedy}
}

func (s *snapshot) anyRunning(actions ...Action) bool {
	return slices.ContainsFunc(actions, func(a Action) bool { return s.running[a] })
}

func (s *snapshot) any(test func(*machine) bool) bool { return slices.ContainsFunc(s.machines, test) }

func (s *snapshot) names(test func(*machine) bool) []string {
	var names []string
	for _, m := range s.machines {
		if test(m) {
			names = append(names, m.Name)
		}
	}
	return names
}
