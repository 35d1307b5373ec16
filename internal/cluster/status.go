package cluster

import (
	"net/netip"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Status is a cluster as it is, for people and scripts.
type Status struct {
	Name    string `json:"name"`
	Version string `json:"version"` // as declared
	// Reached counts the hosts that were observed. Exists says that any of them has the cluster.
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

	EtcdDatabase Database      `json:"etcdDatabase,omitzero"`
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
	s, plan := newSnapshot(spec, op, state), Preview(spec, op, state)
	status := Status{
		Name: spec.Name, Version: spec.Version,
		Reached: len(s.names((*hostView).reached)), Exists: s.any((*hostView).hasStartedJoin),
		Ready:   state.Available && len(plan.Steps)+len(plan.Blockers)+len(plan.Waits) == 0,
		Pending: len(plan.Steps), Blockers: plan.Blockers, Waits: plan.Waits, Warnings: plan.Warnings,
	}
	for _, h := range s.hosts {
		host := hostStatus(h)
		status.Hosts = append(status.Hosts, host)
		status.Ready = status.Ready && !h.busy() && (!h.wanted() || host.State == HostReady)
	}
	for _, name := range s.unlisted {
		node := state.Nodes[name]
		host := HostStatus{Name: name, NodeIP: node.IP, State: HostUnlisted, Version: node.Version}
		status.Hosts = append(status.Hosts, host)
	}
	return status
}

func hostStatus(h *hostView) HostStatus {
	status := HostStatus{
		Name: h.Name, Address: h.Address, State: hostCondition(h), Running: h.Running, Certificates: h.Certificates,
	}
	if h.ControlPlane {
		status.Roles = append(status.Roles, v1alpha1.RoleControlPlane)
	}
	if h.Worker {
		status.Roles = append(status.Roles, v1alpha1.RoleWorker)
	}
	if h.Etcd {
		status.Roles = append(status.Roles, v1alpha1.RoleEtcd)
	}
	if h.member != nil && h.member.SizeBytes > 0 {
		status.EtcdDatabase = h.member.Database
		status.EtcdDatabase.QuotaBytes = h.etcdQuota()
	}
	if h.node != nil {
		status.NodeIP, status.Version = h.node.IP, h.node.Version
	}
	switch {
	case h.member == nil:
	case h.member.Learner:
		status.Etcd = MemberLearner
	case h.member.Healthy:
		status.Etcd = MemberHealthy
	default:
		status.Etcd = MemberDown
	}
	return status
}

func hostCondition(h *hostView) HostCondition {
	switch outside := h.node == nil && h.Record.Phase == NoRecord; {
	case outside && h.absent():
		return HostAbsent
	case h.Reach == Unreachable:
		return HostUnreachable
	case h.Reach == Refused:
		return HostRefused
	case h.foreign:
		return HostForeign
	case !h.wanted() && !h.absent():
		return HostSpare
	case h.Record.Phase == NoRecord:
		return HostNew
	case h.Record.Phase == Reserved:
		return HostInstalled
	case h.joining():
		return HostJoining
	case h.Record.Phase == Leaving:
		return HostLeaving
	case h.node == nil:
		return HostUnknown
	case h.node.Ready && len(h.StoppedServices) == 0:
		return HostReady
	}
	return HostNotReady
}
