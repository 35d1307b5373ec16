package cluster

import (
	"net/netip"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Status is a cluster as it is, for people and scripts.
type Status struct {
	Name    string `json:"name"`
	Version string `json:"version"` // as declared
	// Reached counts the hosts that could be looked at. Exists says that any of them has the cluster.
	Reached int  `json:"reached"`
	Exists  bool `json:"exists"`
	// Ready says that the cluster is as declared, and that every node of it works.
	Ready bool         `json:"ready"`
	Hosts []HostStatus `json:"hosts"`
	// Pending counts the steps of the plan.
	Pending  int       `json:"pending"`
	Blockers []Problem `json:"holds,omitempty"`
	Waits    []Problem `json:"waits,omitempty"`
	Warnings []Problem `json:"notes,omitempty"`
}

// HostStatus is one host, or one Node that the spec does not list.
type HostStatus struct {
	Name    string          `json:"name"`
	Address string          `json:"address,omitempty"`
	NodeIP  netip.Addr      `json:"nodeIP,omitzero"`
	Roles   []v1alpha1.Role `json:"roles,omitempty"`
	State   HostCondition   `json:"state"`
	Version string          `json:"version,omitempty"` // the kubelet's
	Etcd    MemberCondition `json:"etcd,omitempty"`
	Running Action          `json:"running,omitempty"`

	Certificates []Certificate `json:"certificates,omitempty"`
}

// HostCondition sums up a host in one word.
type HostCondition string

const (
	HostReady       HostCondition = "Ready"
	HostNotReady    HostCondition = "NotReady"
	HostUnknown     HostCondition = "Unknown" // it has joined, but its Node cannot be seen
	HostUnreachable HostCondition = "Unreachable"
	HostRefused     HostCondition = "Refused"   // it answers, but the login fails
	HostForeign     HostCondition = "Foreign"   // it belongs to another cluster
	HostNew         HostCondition = "New"       // Pando has not touched it
	HostInstalled   HostCondition = "Installed" // it has the programs, and has not begun to join
	HostJoining     HostCondition = "Joining"
	HostLeaving     HostCondition = "Leaving"
	HostAbsent      HostCondition = "Absent"   // it is declared absent, and is gone
	HostSpare       HostCondition = "Spare"    // a spare that has not joined
	HostUnlisted    HostCondition = "Unlisted" // a Node that the spec does not list
)

// ShouldBeNode reports whether a host in this condition is meant to be a working node.
func (c HostCondition) ShouldBeNode() bool {
	return c != HostAbsent && c != HostSpare && c != HostUnlisted
}

// MemberCondition sums up a host's etcd member in one word. It is empty for a host without one.
type MemberCondition string

const (
	MemberHealthy MemberCondition = "Healthy"
	MemberLearner MemberCondition = "Learner"
	MemberDown    MemberCondition = "Down"
)

// Describe returns the status of a cluster.
func Describe(spec Spec, op Operation, state State) Status {
	s, plan := newSurvey(spec, op, state), Preview(spec, op, state)
	status := Status{
		Name: spec.Name, Version: spec.Version, Reached: len(s.names((*machine).reached)), Exists: s.any((*machine).sawCluster),
		Ready:   state.Available && len(plan.Steps)+len(plan.Blockers)+len(plan.Waits) == 0,
		Pending: len(plan.Steps), Blockers: plan.Blockers, Waits: plan.Waits, Warnings: plan.Warnings,
	}
	for _, m := range s.machines {
		host := m.status()
		status.Hosts = append(status.Hosts, host)
		status.Ready = status.Ready && !m.busy() && (!m.wanted() || host.State == HostReady)
	}
	for _, name := range s.unlisted {
		status.Hosts = append(status.Hosts, HostStatus{Name: name, NodeIP: state.Nodes[name].IP, State: HostUnlisted, Version: state.Nodes[name].Version})
	}
	return status
}

func (m *machine) status() HostStatus {
	status := HostStatus{Name: m.Name, Address: m.Address, State: m.condition(), Running: m.Running, Certificates: m.Certificates}
	if m.ControlPlane {
		status.Roles = append(status.Roles, v1alpha1.RoleControlPlane)
	}
	if m.Worker {
		status.Roles = append(status.Roles, v1alpha1.RoleWorker)
	}
	if m.node != nil {
		status.NodeIP, status.Version = m.node.IP, m.node.Version
	}
	switch {
	case m.member == nil:
	case m.member.Learner:
		status.Etcd = MemberLearner
	case m.member.Healthy:
		status.Etcd = MemberHealthy
	default:
		status.Etcd = MemberDown
	}
	return status
}

func (m *machine) condition() HostCondition {
	switch outside := m.node == nil && m.Record.Phase == NoRecord; {
	case outside && m.absent():
		return HostAbsent
	case m.Reach == Unreachable:
		return HostUnreachable
	case m.Reach == Refused:
		return HostRefused
	case m.foreign:
		return HostForeign
	case !m.wanted() && !m.absent():
		return HostSpare
	case m.Record.Phase == NoRecord:
		return HostNew
	case m.Record.Phase == Reserved:
		return HostInstalled
	case m.Record.Phase == Initializing || m.Record.Phase == Joining:
		return HostJoining
	case m.Record.Phase == Leaving:
		return HostLeaving
	case m.node == nil:
		return HostUnknown
	case m.node.Ready && len(m.StoppedServices) == 0:
		return HostReady
	}
	return HostNotReady
}
