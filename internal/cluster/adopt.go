package cluster

import (
	"fmt"
	"slices"
)

// Adopt makes a node that plain kubeadm set up one of Pando's. It restarts nothing.
const Adopt Action = "adopt"

// Adoption marks a host that is yet to be adopted. The rest of its state is then as the Adopt step
// would leave it, so that the plan also shows all that follows from that step.
type Adoption struct {
	// Blockers forbid it. They name no host, so that those of many hosts can be told as one.
	Blockers []Problem
	// LostSettings has a line for each setting of the host that the spec cannot express.
	LostSettings []string
}

func (m *machine) unadopted() bool { return m.Adoption != nil }

// objections lists all that keeps the hosts from being adopted, each cause once.
func (s *snapshot) objections() []Problem {
	if !s.any((*machine).unadopted) {
		return nil
	}
	var grouped groupedProblems
	for _, m := range s.machines {
		for _, cause := range s.objectionsTo(m) {
			grouped.add(m.Name, cause.Reason, cause.Remedy)
		}
	}
	causes := grouped.list()
	if !s.state.Available {
		return append(causes, Problem{Reason: "the cluster does not answer: " + s.state.UnavailableReason, Remedy: "only one that works can be adopted"})
	}
	for _, name := range s.unlisted {
		if s.state.Nodes[name].ControlPlane {
			causes = append(causes, Problem{Host: name, Reason: "it is a control plane of the cluster, but not in the file", Remedy: "list it"})
		}
	}
	return append(causes, s.state.AdoptionBlockers...)
}

func (s *snapshot) objectionsTo(m *machine) []Problem {
	if m.wanted() && m.Reach == Unreachable && m.node != nil {
		return []Problem{{Reason: "it cannot be adopted while it does not answer", Remedy: "bring it back"}}
	}
	if !m.unadopted() {
		return nil
	}
	causes := slices.Clone(m.Adoption.Blockers)
	switch {
	case m.Record.ControlPlane && !m.ControlPlane:
		causes = append(causes, Problem{Reason: "it runs a control plane", Remedy: "add control-plane to its roles"})
	case !m.Record.ControlPlane && m.ControlPlane:
		causes = append(causes, Problem{Reason: "it runs no control plane", Remedy: "take control-plane out of its roles"})
	}
	switch {
	case !s.state.Available:
	case m.node == nil:
		causes = append(causes, Problem{Reason: "the cluster has no Node of this name", Remedy: "name each host as `kubectl get nodes` does"})
	case m.node.IP != m.IP:
		causes = append(causes, Problem{Reason: fmt.Sprintf("its Node is at %s", m.node.IP), Remedy: "make that its internalAddress"})
	case m.node.Version != s.spec.Version:
		causes = append(causes, Problem{Reason: "its kubelet is at " + m.node.Version + ", and spec.version is " + s.spec.Version,
			Remedy: "adopt a cluster at the one version that all its nodes run, and upgrade afterwards"})
	}
	return causes
}

// adopt takes all hosts at once.
func (s *snapshot) adopt() Decision {
	var d Decision
	for _, m := range s.machines {
		if m.unadopted() && !m.busy() {
			step := m.step(Adopt, "kubeadm made it a node, without Pando")
			step.Record, step.Revisions, step.Changes = m.Record, s.state.Revisions, m.Adoption.LostSettings
			step.Destroys = "its own units and configuration of containerd and the kubelet, of which a copy is kept"
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}
