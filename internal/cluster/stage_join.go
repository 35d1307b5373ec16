package cluster

import (
	"cmp"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// initCluster creates the cluster, unless any host shows that it has existed before.
func initCluster(s *snapshot) Decision {
	former := s.names(func(h *hostView) bool { return h.hasStartedJoin() || h.Record.Restore != "" })
	if len(former) > 0 && !s.running(Init) {
		return block(Problem{
			Reason: "cluster " + s.spec.Name + " has existed (on " + shorten.List(former) +
				"), but no host of its control plane can be found, and a new one would be another cluster",
			Remedy: "bring a control plane back and list it in spec.hosts, or run `pando cluster restore`; " +
				"to start over, run `pando cluster delete` first",
		})
	}
	var d Decision
	for _, h := range s.hosts {
		if h.Record.Phase == Initializing && !h.busy() {
			d.Steps = append(d.Steps, h.step(UndoJoin, "an earlier init did not finish"))
		}
	}
	if len(d.Steps) > 0 || s.running(UndoJoin) {
		return d
	}
	if !s.running(Init) {
		// The first control plane is installed alone, so that its init overlaps the installs of the others.
		switch first := firstControlPlane(s); {
		case first.busy():
			return d
		case !installed(s, first):
			return take(installStep(s, first))
		default:
			d.Steps = append(d.Steps, joinStep(s, first, Init, "the cluster does not exist yet"))
		}
	}
	for _, h := range s.hosts {
		if h.wanted() && !h.busy() && !installed(s, h) {
			d.Steps = append(d.Steps, installStep(s, h))
		}
	}
	return d
}

// firstControlPlane picks the host to run kubeadm init on, and prefers one that is installed. A valid spec has one.
func firstControlPlane(s *snapshot) *hostView {
	var first *hostView
	for _, h := range s.hosts {
		if !h.wanted() || !h.ControlPlane {
			continue
		}
		if installed(s, h) {
			return h
		}
		first = cmp.Or(first, h)
	}
	return first
}

// joinHosts adds the hosts that are not nodes yet: workers all at once, control planes one at a time.
// A host with only the etcd role joins as a worker does, and then gets its member.
func joinHosts(s *snapshot) Decision {
	const reason = "it is not a node yet"
	var d Decision
	etcdBusy := changingMembers(s)
	awaitsMembers := s.any(func(h *hostView) bool { return h.reached() && h.lacksMember() })
	for _, h := range s.hosts {
		switch {
		case !h.wanted() || h.busy():
		case h.joined() && h.node == nil:
			step := h.step(RegisterNode, "its Node is missing")
			step.Restarts = []string{"kubelet"}
			d.Steps = append(d.Steps, step)
		case h.joined() && h.member == nil && h.wantsMember() && !etcdBusy:
			etcdBusy = true
			d.add(addMember(s, h))
		case !h.fresh():
		case !installed(s, h):
			d.Steps = append(d.Steps, installStep(s, h))
		case !h.ControlPlane:
			d.Steps = append(d.Steps, joinStep(s, h, JoinWorker, reason))
		case etcdBusy:
		case h.wantsMember():
			etcdBusy = true
			d.add(ifMemberCanJoin(s, h, joinStep(s, h, JoinControlPlane, reason)))
		case !awaitsMembers: // or its API server would have to restart for them
			etcdBusy = true
			d.add(take(joinStep(s, h, JoinControlPlane, reason)))
		}
	}
	return d
}

// installed reports whether the host is ready for kubeadm init or join.
func installed(s *snapshot, h *hostView) bool {
	return h.Record.Phase == Reserved && len(h.defects()) == 0 && slices.Equal(h.Backends, s.backends)
}

func installStep(s *snapshot, h *hostView) Step {
	step := h.step(Install, "it lacks Kubernetes "+s.spec.Version)
	if h.Record.Phase == Reserved {
		step.Reason = "an earlier install did not finish, or was for another spec"
	}
	step.Backends, step.Record = s.backends, newHostRecord(s.spec.Name, h.Name, Reserved)
	return step
}

// joinStep returns a step that makes the host a node: an init, a join or a restore.
func joinStep(s *snapshot, h *hostView, action Action, reason string) Step {
	step := h.step(action, reason)
	step.Record = newHostRecord(s.spec.Name, h.Name, Joined)
	step.Record.ControlPlane, step.Record.IP, step.Record.Settings = h.ControlPlane, h.IP, s.spec.Settings
	step.Record.IPv6, step.Record.Keys = h.Network.IPv6, clusterKeys(s)
	switch {
	case action == Init || action == Restore:
		// etcd starts here even if it is to run elsewhere, and is then moved like any other.
		step.Record.EtcdDir, step.Revisions = s.spec.EtcdDir, h.declared
	case !h.ControlPlane:
		step.Revisions = h.declared.Of(Kubelet)
	case h.wantsMember():
		step.Record.EtcdDir, step.Revisions = s.spec.EtcdDir, h.declared.Of(append(StaticPods(), Kubelet)...)
	default:
		declared := h.declared.withEtcdServers(wantedEtcdServers(s, h))
		step.Revisions = declared.Of(APIServer, ControllerManager, Scheduler, Kubelet)
	}
	return step
}
