package cluster

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// hostView is one host of a snapshot: as declared, as observed, and as the cluster knows it.
type hostView struct {
	*Host
	HostState
	spec *Spec
	// declared are the spec's revisions as they apply to this host.
	declared Revisions
	// node and member are nil if the host has none, or if the cluster does not answer.
	node   *Node
	member *Member
	// A foreign host belongs to another cluster or node. Its Record is empty, and foreignRecord is what it has.
	foreign       bool
	foreignRecord HostRecord
}

func newHostView(spec *Spec, host *Host, state *State) *hostView {
	h := &hostView{Host: host, HostState: state.Hosts[host.Name], spec: spec, declared: spec.RevisionsOf(host)}
	if h.foreign = h.BelongsElsewhere(spec.Name, host.Name); h.foreign {
		h.foreignRecord, h.Record, h.Running = h.Record, HostRecord{}, ""
	}
	if !state.Available {
		return h
	}
	if node, ok := state.Nodes[host.Name]; ok {
		h.node = &node
	}
	// A member that never started has no name, so its address counts too.
	for i, member := range state.Members {
		if member.Name == host.Name || member.Name == "" && member.IP == h.address() {
			h.member = &state.Members[i]
		}
	}
	return h
}

func (h *hostView) reached() bool   { return h.Reach == Reached }
func (h *hostView) busy() bool      { return h.Running != "" }
func (h *hostView) absent() bool    { return h.State == v1alpha1.StateAbsent }
func (h *hostView) unadopted() bool { return h.Adoption != nil }
func (h *hostView) joined() bool    { return h.reached() && h.Record.Phase == Joined }

// wanted reports whether the host should be a node. A spare should, once it has begun to join.
func (h *hostView) wanted() bool {
	if h.State == v1alpha1.StateSpare {
		return h.node != nil || h.Record.Phase == Joining || h.Record.Phase == Joined
	}
	return !h.absent()
}

// fresh reports whether the host was reached and has not begun to join.
func (h *hostView) fresh() bool {
	return h.reached() && !h.foreign && (h.Record.Phase == NoRecord || h.Record.Phase == Reserved)
}

// joining reports whether kubeadm init or join has begun on the host, and has not finished.
func (h *hostView) joining() bool { return h.Record.Phase == Initializing || h.Record.Phase == Joining }

// hasStartedJoin reports whether the host's record shows that the cluster has existed.
func (h *hostView) hasStartedJoin() bool {
	return h.Record.Phase == Joining || h.Record.Phase == Joined || h.Record.Phase == Leaving
}

// idleNode reports whether the host is a node that should stay, with no step in progress.
func (h *hostView) idleNode() bool { return h.wanted() && h.joined() && !h.busy() }

func (h *hostView) joinedControlPlane() bool    { return h.joined() && h.Record.ControlPlane }
func (h *hostView) remainingControlPlane() bool { return h.wanted() && h.joinedControlPlane() }

// needsDrain reports whether the host is being removed and may still run pods that can be evicted.
func (h *hostView) needsDrain() bool {
	return h.absent() && h.node != nil && !h.node.Drained && (h.joined() || h.Reach == Refused)
}

// upgrading reports whether the host's kubelet has yet to reach the declared version.
func (h *hostView) upgrading() bool { return h.Revisions[Kubelet][VersionKey] != h.spec.Version }

// outdated lists those of the components that the host runs, and that are not as declared.
func (h *hostView) outdated(components ...Component) []Component {
	if !h.wanted() || !h.joined() {
		return nil
	}
	return slices.DeleteFunc(components, func(c Component) bool {
		return !h.Record.Runs(c) || !h.declared.differs(h.Revisions, c) &&
			!slices.Contains(h.Drifted, c) && !slices.Contains(h.Update.Components, c)
	})
}

// nextEtcdTag returns the tag that the host's etcd is to have, or "" if it stays as it is.
func (h *hostView) nextEtcdTag() string {
	if len(h.outdated(Etcd)) == 0 {
		return ""
	}
	release, _ := versions.Lookup(h.spec.Version)
	return cmp.Or(h.spec.Revisions[Etcd][TagKey], h.UnpinnedEtcd, release.Components.Etcd)
}

// address is the host's address on the nodes' network, from the best source that has one.
func (h *hostView) address() netip.Addr {
	switch {
	case h.Record.IP.IsValid():
		return h.Record.IP
	case h.node != nil && h.node.IP.IsValid():
		return h.node.IP
	case h.IP.IsValid():
		return h.IP
	}
	ip, _ := netip.ParseAddr(cmp.Or(h.InternalAddress, h.Address))
	return ip
}

func (h *hostView) step(action Action, reason string) Step {
	return Step{Action: action, Host: h.Name, Reason: reason, HostSpec: h.Host, Version: h.spec.Version}
}

func (h *hostView) problem(reason, remedy string) Problem {
	return Problem{Host: h.Name, Reason: reason, Remedy: remedy}
}
