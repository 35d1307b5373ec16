package cluster

import (
	"fmt"
)

// Adoption is set on a host that is yet to be adopted. The rest of its state is then as the Adopt step
// would leave it, so that the plan also shows all that follows from that step.
type Adoption struct {
	// Blockers name no host, so that those which many hosts share can be reported once.
	Blockers []Problem
	// LostSettings has a line for each setting of the host that the spec cannot express.
	LostSettings []string
}

// adoptHosts adopts all hosts at once.
func adoptHosts(s *snapshot) Decision {
	var d Decision
	revisions := s.state.Revisions
	if revisions[KubeProxy] != nil { // its endpoint is observed each time, and never recorded
		revisions = revisions.with(Revisions{KubeProxy: cloneMap(revisions[KubeProxy])})
		delete(revisions[KubeProxy], PreviousEndpointKey)
	}
	for _, h := range s.hosts {
		if h.unadopted() && !h.busy() {
			step := h.step(Adopt, "kubeadm made it a node, without Pando")
			step.Record, step.Revisions, step.Changes = h.Record, revisions, h.Adoption.LostSettings
			step.Destroys = "its own units and configuration of containerd and the kubelet, of which a copy is kept"
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

// checkAdoption lists all that keeps the hosts from being adopted, each cause once.
func checkAdoption(s *snapshot) []Problem {
	if !s.any((*hostView).unadopted) {
		return nil
	}
	var grouped groupedProblems
	for _, h := range s.hosts {
		checkHostAdoption(s, h, func(reason, remedy string) { grouped.add(h.Name, reason, remedy) })
	}
	problems := grouped.list()
	hasData := func(h *hostView) bool { return h.EtcdService != nil || h.Record.EtcdDir != "" }
	if s.spec.ManagesEtcd() && !s.any(hasData) {
		return append(problems, Problem{
			Reason: "none of the hosts runs a member of etcd",
			Remedy: "list etcd's hosts with the role etcd, or describe it in spec.etcd.external",
		})
	}
	if !s.state.Available {
		return append(problems, Problem{
			Reason: "the cluster does not answer: " + s.state.UnavailableReason,
			Remedy: "only a working cluster can be adopted",
		})
	}
	for _, name := range s.unlistedControlPlanes() {
		const reason = "it is a control plane of the cluster, but not in spec.hosts"
		problems = append(problems, Problem{Host: name, Reason: reason, Remedy: "list it"})
	}
	return append(problems, s.state.AdoptionBlockers...)
}

func checkHostAdoption(s *snapshot, h *hostView, report func(reason, remedy string)) {
	if h.wanted() && h.Reach == Unreachable && h.node != nil {
		report("it cannot be adopted while it does not answer", "bring it back")
		return
	}
	if !h.unadopted() {
		return
	}
	for _, blocker := range h.Adoption.Blockers {
		report(blocker.Reason, blocker.Remedy)
	}
	switch {
	case h.Record.ControlPlane && !h.ControlPlane:
		report("it runs a control plane", "add control-plane to its roles")
	case !h.Record.ControlPlane && h.ControlPlane:
		report("it runs no control plane", "take control-plane out of its roles")
	}
	switch {
	case !s.state.Available:
	case h.node == nil:
		report("the cluster has no Node of this name", "name each host as `kubectl get nodes` does")
	case h.node.IP != h.IP:
		report(fmt.Sprintf("its Node is at %s", h.node.IP), "make that its internalAddress")
	case h.node.Version != s.spec.Version:
		report("its kubelet is at "+h.node.Version+", and spec.version is "+s.spec.Version,
			"adopt a cluster at the one version that all its nodes run, and upgrade afterwards")
	}
}
