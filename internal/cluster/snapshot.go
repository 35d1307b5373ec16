package cluster

import (
	"net/netip"
	"slices"
)

// snapshot is a read-only view of the inputs of a decision, matched up host by host.
// It decides nothing: stages, checks and healing are functions of it.
type snapshot struct {
	spec  Spec
	op    Operation
	state State
	hosts []*hostView
	// unlisted are the Nodes that the spec does not name, sorted.
	unlisted []string
	// backends are the API servers that belong behind each node's proxy.
	backends []netip.Addr
	// podNetwork says that the cluster has or is getting a pod network, without which no Node becomes Ready.
	podNetwork bool
	// updateBlockers forbid any change of versions or settings.
	updateBlockers []Problem

	byName     map[string]*hostView
	inProgress map[Action]bool
}

func newSnapshot(spec Spec, op Operation, state State) *snapshot {
	s := &snapshot{
		spec: spec, op: op, state: state, podNetwork: HasPodNetwork(spec, state),
		byName:     make(map[string]*hostView, len(spec.Hosts)),
		inProgress: map[Action]bool{ApplyAddon: state.ApplyingAddon != ""},
	}
	for i := range spec.Hosts {
		h := newHostView(&s.spec, &spec.Hosts[i], &state)
		h.matchEtcdService(&state)
		s.hosts, s.byName[h.Name] = append(s.hosts, h), h
		if h.busy() {
			s.inProgress[h.Running] = true
		}
	}
	for name := range state.Nodes {
		if state.Available && s.host(name) == nil {
			s.unlisted = append(s.unlisted, name)
		}
	}
	slices.Sort(s.unlisted)
	for _, h := range s.hosts {
		if h.joinedControlPlane() {
			h.declared = h.declared.withEtcdServers(declaredEtcdServers(s, h))
		}
	}
	s.backends, s.updateBlockers = proxyBackends(s), updateBlockers(s)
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

// host returns the host of that name, or nil.
func (s *snapshot) host(name string) *hostView { return s.byName[name] }

func (s *snapshot) any(test func(*hostView) bool) bool { return slices.ContainsFunc(s.hosts, test) }

func (s *snapshot) names(test func(*hostView) bool) []string {
	var names []string
	for _, h := range s.hosts {
		if test(h) {
			names = append(names, h.Name)
		}
	}
	return names
}

func (s *snapshot) unlistedControlPlanes() []string {
	isWorker := func(name string) bool { return !s.state.Nodes[name].ControlPlane }
	return slices.DeleteFunc(slices.Clone(s.unlisted), isWorker)
}

// running reports whether a step with one of the actions is in progress.
func (s *snapshot) running(actions ...Action) bool {
	return slices.ContainsFunc(actions, func(a Action) bool { return s.inProgress[a] })
}

// initialized reports whether some reachable control plane has joined.
func (s *snapshot) initialized() bool { return s.any((*hostView).joinedControlPlane) }

func (s *snapshot) adopting() bool { return s.running(Adopt) || s.any((*hostView).unadopted) }

// restoring reports whether a restore is requested and has not brought a control plane back yet.
func (s *snapshot) restoring() bool {
	restored := func(h *hostView) bool { return h.joined() && h.Record.Restore == s.op.Restore.ID }
	return s.op.Restore != nil && (s.running(Restore) || !s.any(restored))
}
