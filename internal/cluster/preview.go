package cluster

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// Plan is all that a run would do, in order.
type Plan struct {
	Steps []Step `json:"steps"`
	// Blockers need a person. A run that would come to one does not start.
	Blockers []Problem `json:"holds,omitempty"`
	// Waits are what is wrong now, and should pass by itself.
	Waits    []Problem `json:"waits,omitempty"`
	Warnings []Problem `json:"notes,omitempty"`
	// Partial says that the cluster does not answer, so that more steps may follow once it does.
	Partial bool `json:"partial,omitempty"`
}

// Destructive returns the steps that need consent.
func (p Plan) Destructive() []Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s Step) bool { return s.Destroys == "" })
}

// maxPlannedRepeats ends a preview in which a step is decided again and again. No sound plan comes near it.
const maxPlannedRepeats = 16

// Preview returns the plan that leads from state to spec if every step succeeds.
// Steps under way must have ended: their outcome is not guessed.
func Preview(spec Spec, op Operation, state State) Plan { return preview(spec, op, state, Decide) }

func preview(spec Spec, op Operation, state State, decide func(Spec, Operation, State) Decision) Plan {
	// Batches change neither the steps nor their order, and a round for each would make large plans slow.
	state, spec.MaxUnavailable = state.clone(), len(spec.Hosts)
	decision := decide(spec, op, state)
	plan := Plan{Steps: []Step{}, Warnings: decision.Warnings, Waits: decision.Waits}
	repeats := map[string]int{}
	for settled := false; ; decision = decide(spec, op, state) {
		switch {
		case len(decision.Steps) > 0:
			for _, step := range decision.Steps {
				if repeats[step.String()]++; !state.apply(step) || repeats[step.String()] > maxPlannedRepeats {
					plan.Blockers = []Problem{{Reason: "the effect of the step " + step.String() + " cannot be predicted",
						Remedy: "this is a bug in Pando; please report it"}}
					return plan
				}
			}
			plan.Steps, settled = append(plan.Steps, decision.Steps...), false
		case len(decision.Waits) > 0 && state.Available && !settled:
			state.settle()
			settled = true
		default:
			if plan.Blockers, plan.Partial = decision.Blockers, len(decision.Waits) > 0; plan.Partial {
				plan.Waits = decision.Waits
			}
			plan.Warnings = append(plan.Warnings, budgetNotes(state, plan.Steps)...)
			return plan
		}
	}
}

// Predict returns the state that a step leaves when it succeeds.
func Predict(state State, step Step) State {
	state = state.clone()
	state.apply(step)
	return state
}

// apply changes the state as a step does, and reports whether it knows the step's action.
func (s *State) apply(step Step) bool {
	host := s.Hosts[step.Host]
	switch step.Action {
	case Install:
		host.Record, host.Installed = step.Record, nil // the bundle brings the wanted versions
		fallthrough
	case Configure:
		host.MissingArtifacts, host.StaleFiles, host.StoppedServices, host.Restarts, host.Backends = nil, nil, nil, nil, step.Backends
		host.Drifted = without(host.Drifted, step.Components)
	case Adopt:
		host.Adoption = nil
	case Init, JoinControlPlane, JoinWorker:
		s.enter(&host, step)
	case RegisterNode:
		s.Nodes[step.Host] = Node{IP: host.IP, ControlPlane: host.Record.ControlPlane}
		s.label(step)
	case UpdateProxyBackends:
		host.Backends = step.Backends
	case UpdateRoutes:
		host.Subnet, host.Routes = step.Subnet, step.Routes.Digest
	case UpdateLabels:
		s.label(step)
	case ReissueAPIServerCertificate:
		host.CertSANs = step.HostSpec.CertSANs
	case RenewCertificates:
		s.reissue(&host, ComponentCertificate, step.CertificateLife)
	case RenewKubeletCertificate:
		s.reissue(&host, KubeletCertificate, TemporaryKubeletCertificateLife)
	case SetAside:
		s.setAside(&host, step)
	case Restore:
		s.restore(&host, step)
	case ApplyAddon:
		s.Addons[step.Addon] = AddonState{Current: true}
		return true
	case StageArtifacts:
		host.Staged, host.StagedVersions = step.Version, step.Versions
	case SnapshotEtcd:
		host.SnapshotVersion = step.Version
	case UpdateControlPlane, UpdateNode:
		host.Revisions, host.Drifted, host.Update = host.Revisions.with(step.Revisions), without(host.Drifted, step.Components), UpdateInProgress{}
		if step.Action == UpdateControlPlane {
			break
		}
		host.Installed, host.StagedVersions = step.Versions, step.Versions
		if _, exists := s.Nodes[step.Host]; exists {
			s.label(step)
		}
	case UploadConfig, RollOut:
		s.Revisions = s.Revisions.with(step.Revisions)
	case Drain:
		node := s.Nodes[step.Host]
		node.Cordoned, node.Drained = true, true
		s.Nodes[step.Host] = node
	case RemoveMember:
		s.Members = slices.DeleteFunc(s.Members, func(m Member) bool { return m.ID == step.MemberID })
		host.APIServerReady = false
	case UndoJoin:
		host.vacate(HostRecord{Format: HostRecordFormat, Cluster: host.Record.Cluster, Node: host.Record.Node, Phase: Reserved})
		delete(s.Nodes, step.Host)
	case Reset:
		host.vacate(HostRecord{})
		host.Backends, host.Facts.DiskBytes = nil, max(host.Facts.DiskBytes, minDiskBytes)
	case DeleteNode:
		delete(s.Nodes, step.Host)
	default:
		return false
	}
	host.KubeletConfigLost = host.KubeletConfigLost && slices.Contains(host.Drifted, Kubelet)
	s.Hosts[step.Host] = host
	return true
}

func (s *State) enter(host *HostState, step Step) {
	host.Record, host.Staged, host.Revisions = step.Record, step.Version, step.Revisions
	if step.Action == Init {
		s.Available, s.Revisions = true, step.Revisions
	}
	s.Nodes[step.Host] = Node{IP: host.IP, ControlPlane: step.Record.ControlPlane}
	s.label(step)
	if step.Record.ControlPlane {
		host.APIServerReady, host.CertSANs = true, step.HostSpec.CertSANs
	}
	if step.Record.EtcdDir != "" {
		// The real ID is etcd's to choose. The address tells members apart just as well.
		ip := host.IP.As16()
		s.Members = append(s.Members, Member{ID: binary.BigEndian.Uint64(ip[8:]), Name: step.Host, IP: host.IP, Healthy: true})
	}
}

func (s *State) label(step Step) {
	node := s.Nodes[step.Host]
	node.Labels, node.Taints, node.Managed = step.HostSpec.Labels, step.HostSpec.Taints, step.HostSpec.ManagedLabels()
	node.Cordoned, node.Drained = false, false
	s.Nodes[step.Host] = node
}

func without(components, removed []Component) []Component {
	return slices.DeleteFunc(slices.Clone(components), func(c Component) bool { return slices.Contains(removed, c) })
}

// vacate takes Kubernetes off the host, with the ports and the networks that it used.
func (h *HostState) vacate(mark HostRecord) {
	h.Record, h.CA, h.APIServerReady, h.Subnet, h.Routes = mark, "", false, netip.Prefix{}, ""
	h.Revisions, h.Drifted, h.Update, h.EtcdTag, h.EtcdLost = nil, nil, UpdateInProgress{}, "", false
	h.Facts.Listening, h.Facts.ConflictingPaths, h.Certificates, h.KubeletFlags = nil, nil, nil, nil
	h.Facts.Networks = slices.DeleteFunc(slices.Clone(h.Facts.Networks), func(n netip.Prefix) bool { return n.Addr() != h.IP })
}

// settle lets time pass: what is starting on a running node comes up, and Nodes get their pod ranges.
func (s *State) settle() {
	for name, host := range s.Hosts {
		if host.Reach != Reached || host.Record.Phase != Joined {
			continue
		}
		host.APIServerReady = host.Record.ControlPlane
		s.Hosts[name] = host
		if node, ok := s.Nodes[name]; ok {
			node.Ready, node.IP = true, host.IP
			if !node.PodCIDR.IsValid() {
				// The real range is the controller's to choose. All that matters here is that it is new.
				node.PodCIDR = netip.PrefixFrom(host.IP, host.IP.BitLen())
			}
			s.Nodes[name] = node
		}
	}
	for i, member := range s.Members {
		if s.Hosts[member.Name].APIServerReady {
			s.Members[i].Healthy = true
		}
	}
}
