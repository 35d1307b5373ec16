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
	// State is Ready, NotReady, Unknown, Unreachable, Refused, Foreign, New, Installed, Joining, Leaving, Absent, Spare or Unlisted.
	State   string `json:"state"`
	Version string `json:"version,omitempty"` // the kubelet's
	// Etcd is Healthy, Learner or Down for a member.
	Etcd    string `json:"etcd,omitempty"`
	Running Action `json:"running,omitempty"`

	Certificates []Certificate `json:"certificates,omitempty"`
}

// Describe returns the status of a cluster.
func Describe(spec Spec, state State) Status {
	s, plan := newSurvey(spec, state), Preview(spec, state)
	status := Status{
		Name: spec.Name, Version: spec.Version, Reached: len(s.names((*machine).reached)), Exists: s.any((*machine).sawCluster),
		Ready:   state.Available && len(plan.Steps)+len(plan.Blockers)+len(plan.Waits) == 0,
		Pending: len(plan.Steps), Blockers: plan.Blockers, Waits: plan.Waits, Warnings: plan.Warnings,
	}
	for _, m := range s.machines {
		host := m.status()
		status.Hosts = append(status.Hosts, host)
		status.Ready = status.Ready && !m.busy() && (!m.wanted() || host.State == "Ready")
	}
	for _, name := range s.unlisted {
		status.Hosts = append(status.Hosts, HostStatus{Name: name, NodeIP: state.Nodes[name].IP, State: "Unlisted", Version: state.Nodes[name].Version})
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
		status.Etcd = "Learner"
	case m.member.Healthy:
		status.Etcd = "Healthy"
	default:
		status.Etcd = "Down"
	}
	return status
}

func (m *machine) condition() string {
	switch outside := m.node == nil && m.Record.Phase == NoRecord; {
	case outside && m.absent():
		return "Absent"
	case m.Reach == Unreachable:
		return "Unreachable"
	case m.Reach == Refused:
		return "Refused"
	case m.foreign:
		return "Foreign"
	case !m.wanted() && !m.absent():
		return "Spare"
	case m.Record.Phase == NoRecord:
		return "New"
	case m.Record.Phase == Claimed:
		return "Installed"
	case m.Record.Phase == Initializing || m.Record.Phase == Joining:
		return "Joining"
	case m.Record.Phase == Leaving:
		return "Leaving"
	case m.node == nil:
		return "Unknown"
	case m.node.Ready && len(m.StoppedServices) == 0:
		return "Ready"
	}
	return "NotReady"
}
