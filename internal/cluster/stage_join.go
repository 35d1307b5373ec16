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
func joinHosts(s *snapshot) Decision {
	const reason = "it is not a node yet"
	var d Decision
	etcdBusy := changingMembers(s)
	for _, h := range s.hosts {
		switch {
		case !h.wanted() || h.busy():
		case h.joined() && h.node == nil:
			step := h.step(RegisterNode, "its Node is missing")
			step.Restarts = []string{"kubelet"}
			d.Steps = append(d.Steps, step)
		case !h.fresh():
		case !installed(s, h):
			d.Steps = append(d.Steps, installStep(s, h))
		case !h.ControlPlane:
			d.Steps = append(d.Steps, joinStep(s, h, JoinWorker, reason))
		case !etcdBusy:
			etcdBusy = true
			d.add(ifMemberCanJoin(s, h, joinStep(s, h, JoinControlPlane, reason)))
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
	step.Record.IPv6 = h.Network.IPv6
	step.Revisions = h.declared.Of(Kubelet)
	if h.ControlPlane {
		step.Record.EtcdDir, step.Revisions = s.spec.EtcdDir, h.declared.Of(append(StaticPods(), Kubelet)...)
	}
	if action == Init || action == Restore {
		step.Revisions = h.declared
	}
	return step
}
