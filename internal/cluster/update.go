package cluster

import (
	"slices"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// update brings running components to their declared versions and settings, which is all that an upgrade is.
// The order is Kubernetes': control planes, the published configuration, kubelets, kube-proxy.
func (s *snapshot) update() Decision {
	if s.anyRunning(SnapshotEtcd, UploadConfig, RollOut) {
		return Decision{}
	}
	for _, part := range []stage{
		{s.stage, []Action{StageArtifacts}},
		{s.updateControlPlanes, nil},
		{func() Decision { return s.updateShared(UploadConfig, KubeadmConfig) }, nil},
		{s.updateNodes, []Action{UpdateNode}},
		{func() Decision { return s.updateShared(RollOut, KubeProxy) }, nil},
	} {
		if d := part.decide(); !d.empty() || s.anyRunning(part.actions...) {
			d.Blockers = append(d.Blockers, s.absentees()...)
			return d
		}
	}
	return Decision{}
}

// absentees refuses to update a cluster of which a part cannot be seen, or would be left behind.
func (s *snapshot) absentees() []Problem {
	var problems []Problem
	stays := s.any(func(m *machine) bool { return m.wanted() && m.joined() && m.Record.ControlPlane })
	for _, m := range s.machines {
		switch {
		case m.wanted() && !m.reached():
			problems = append(problems, m.problem("versions and settings cannot change while it does not answer",
				"bring it back, or remove it with state: absent"))
		case m.absent() && m.APIServerReady && (!stays || m.Revisions[APIServer][VersionKey] != s.spec.Version):
			problems = append(problems, m.problem("it would serve as it is while the rest of the cluster changes",
				"keep it present for this change, and remove it afterwards"))
		}
	}
	for _, name := range s.unlisted {
		if s.state.Nodes[name].ControlPlane {
			problems = append(problems, Problem{Host: name, Reason: "versions and settings cannot change while a control plane is missing from the file", Remedy: "list it"})
		}
	}
	return problems
}

// stage puts new programs and images on every node before anything stops.
func (s *snapshot) stage() Decision {
	var d Decision
	for _, m := range s.machines {
		if !m.settled() {
			continue
		}
		if reason := s.stagingReason(m); reason != "" {
			step := m.step(StageArtifacts, reason)
			step.Versions = s.wantedVersions(m)
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

// resumeTrials sees through the updates of control planes that a run left undecided.
// It needs no API, since a trial may be why there is none.
func (s *snapshot) resumeTrials() Decision {
	for _, m := range s.machines {
		if m.settled() && slices.ContainsFunc(m.Update.Components, Component.IsStaticPod) && m.Staged == s.spec.Version {
			return Decision{Steps: []Step{s.updateControlPlane(m)}}
		}
		if m.settled() && m.Update.RestartsPods && m.Record.ControlPlane && !s.state.Available && !s.incomplete && !s.running[UpdateNode] {
			return Decision{Steps: []Step{s.updateNode(m)}}
		}
	}
	return Decision{}
}

// updateControlPlanes takes one at a time, and only while the others can stand in for it.
func (s *snapshot) updateControlPlanes() Decision {
	var next *machine
	for _, m := range s.machines {
		if len(s.outdated(m, StaticPods()...)) > 0 && (next == nil || next.APIServerReady && !m.APIServerReady) {
			next = m
		}
	}
	if next == nil {
		return Decision{}
	}
	step := s.updateControlPlane(next)
	d := s.mayRestartControlPlane(next, slices.Contains(step.Components, Etcd))
	switch {
	case !d.empty():
	case s.needsSnapshot(next):
		d.Steps = []Step{next.step(SnapshotEtcd, "the data should be safe before the upgrade")}
	default:
		d.Steps = []Step{step}
	}
	return d
}

// mayRestartControlPlane says why the others cannot stand in for a control plane, if they cannot.
func (s *snapshot) mayRestartControlPlane(next *machine, withEtcd bool) Decision {
	var d Decision
	// What is down already costs nothing to restart, and the update may be what mends it.
	if !next.APIServerReady && (!withEtcd || next.member == nil || !next.member.Healthy) {
		return d
	}
	if ailing, lasting := s.ailing(next.member); len(ailing) > 0 {
		d.object(lasting, next.problem("it cannot restart while etcd has a member that is not a healthy voter: "+shorten.List(ailing),
			"bring that host back, or remove it with state: absent"))
	}
	for _, m := range s.machines {
		if m != next && m.settled() && m.Record.ControlPlane && !m.APIServerReady && next.APIServerReady {
			d.Waits = append(d.Waits, m.notServing())
		}
	}
	return d
}

// needsSnapshot reports whether the host would be the first to get a new version, with no fresh snapshot anywhere.
func (s *snapshot) needsSnapshot(next *machine) bool {
	behind := func(m *machine) bool {
		etcd := s.spec.Revisions[Etcd]
		return m.Revisions[APIServer][VersionKey] != s.spec.Version || m.Revisions[Etcd][TagKey] != etcd[TagKey]
	}
	begun := func(m *machine) bool {
		return m.joined() && m.Record.ControlPlane && (!behind(m) || m.SnapshotVersion == s.spec.Version)
	}
	return s.spec.StackedEtcd() && behind(next) && !s.any(begun)
}

func (s *snapshot) updateControlPlane(m *machine) Step {
	step := s.revise(m, UpdateControlPlane, s.outdated(m, StaticPods()...), m.Revisions)
	if next := s.nextEtcd(m); m.EtcdTag != "" && next != "" && next != m.EtcdTag && s.spec.Revisions[Etcd][TagKey] == "" {
		step.Changes = slices.Insert(step.Changes, 0, "etcd: image: "+m.EtcdTag+" -> "+next)
	}
	if slices.Contains(step.Components, Etcd) && !slices.Contains(step.Components, APIServer) {
		// An API server without its etcd would hold on to requests that another can serve.
		step.Restarts = slices.Insert(step.Restarts, 1, string(APIServer))
	}
	return step
}

// revise returns a step that takes components from the revisions that they have to the declared ones.
func (s *snapshot) revise(m *machine, action Action, components []Component, have Revisions) Step {
	step := m.step(action, "an earlier change did not finish")
	step.Components, step.Revisions = components, s.spec.Revisions.Of(components...)
	var was string
	for _, c := range components {
		if c != KubeadmConfig {
			step.Restarts = append(step.Restarts, string(c))
		}
		if have[c] == nil {
			continue
		}
		step.Changes = append(step.Changes, diff(c, have[c], s.spec.Revisions[c])...)
		if version := have[c][VersionKey]; version != s.spec.Revisions[c][VersionKey] && c != Etcd {
			was = version
		}
	}
	drifted := slices.IndexFunc(components, func(c Component) bool { return slices.Contains(m.Drifted, c) })
	switch {
	case was != "":
		step.Reason = "upgrade from " + was + " to " + s.spec.Version
	case len(step.Changes) > 0:
		step.Reason = "settings have changed"
	case drifted >= 0 && len(m.Update.Components) == 0:
		step.Reason = "drift: the configuration of " + string(components[drifted]) + " was edited on the host"
	}
	return step
}

// updateShared updates a component that lives in the cluster, from any control plane.
func (s *snapshot) updateShared(action Action, c Component) Decision {
	if !s.spec.Revisions.differs(s.state.Revisions, c) {
		return Decision{}
	}
	for _, m := range s.machines {
		if m.settled() && m.APIServerReady {
			return Decision{Steps: []Step{s.revise(m, action, []Component{c}, s.state.Revisions)}}
		}
	}
	return Decision{Waits: []Problem{{Reason: "no API server that stays is ready"}}}
}

// updateNodes takes control planes one at a time, and then workers in batches, each once the rest are Ready.
func (s *snapshot) updateNodes() Decision {
	var d Decision
	var underWay, first, controlPlanes, workers []*machine
	for _, m := range s.machines {
		switch outdated := len(s.outdated(m, Kubelet))+len(s.outdatedPrograms(m)) > 0; {
		case m.Running == UpdateNode:
			underWay = append(underWay, m)
		case !m.settled() || m.node == nil && !outdated:
		case outdated && (m.node == nil || m.node.Cordoned || len(m.Update.Components) > 0 || s.notReady(m)):
			first = append(first, m) // out of service already
		case outdated && m.Record.ControlPlane:
			controlPlanes = append(controlPlanes, m)
		case outdated:
			workers = append(workers, m)
		case m.node.Cordoned:
			d.Steps = append(d.Steps, m.step(UpdateLabels, shorten.List(labelChanges(m.Host, m.node))))
		case s.notReady(m):
			d.Waits = append(d.Waits, m.notReady())
		}
	}
	batch, size := workers, s.spec.MaxUnavailable
	switch {
	case len(first)+len(controlPlanes)+len(workers) == 0:
		return Decision{}
	case len(d.Steps) > 0:
		return Decision{Steps: d.Steps}
	case len(first) > 0:
		batch = first
	case !d.empty():
		return d
	case len(controlPlanes) > 0 || slices.ContainsFunc(underWay, func(m *machine) bool { return m.Record.ControlPlane }):
		batch, size = controlPlanes, 1
	}
	return s.updateBatch(batch[:max(0, min(len(batch), size-len(underWay)))], underWay)
}

// updateBatch updates nodes together, but restarts a control plane only alone, and while the others are healthy.
func (s *snapshot) updateBatch(batch, underWay []*machine) Decision {
	var d Decision
	for _, m := range batch {
		step := s.updateNode(m)
		if !step.RestartsPods || !m.Record.ControlPlane {
			d.Steps = append(d.Steps, step)
			continue
		}
		if len(d.Steps)+len(underWay) == 0 {
			if d = s.mayRestartControlPlane(m, true); d.empty() {
				d.Steps = []Step{step}
			}
		}
		break
	}
	return d
}

func (s *snapshot) updateNode(m *machine) Step {
	step := s.revise(m, UpdateNode, s.outdated(m, Kubelet), m.Revisions)
	s.addPrograms(m, &step)
	// containerd promises to take over running containers only from some earlier minor versions.
	step.RestartsPods = m.Update.RestartsPods || versions.Minor(m.Installed[Containerd]) != versions.Minor(step.Versions[Containerd])
	if step.RestartsPods {
		step.Restarts = append(step.Restarts, "all its pods")
	}
	disruptive := m.upgrading() || step.RestartsPods
	// The pods of the only node have nowhere to go.
	if step.Drains = disruptive && m.node != nil && len(s.state.Nodes) > 1; step.Drains {
		step.Destroys = evicted
	}
	return step
}

// notReady reports whether the host's Node is not Ready, though it has the pod network that it takes.
func (s *snapshot) notReady(m *machine) bool {
	return !m.node.Ready && (m.Subnet.IsValid() || !s.spec.Bridge && s.podNetwork)
}

// budgetNotes warns of disruption budgets that would stop the plan's drains.
func budgetNotes(state State, steps []Step) []Problem {
	if !slices.ContainsFunc(steps, func(s Step) bool { return s.Drains || s.Action == Drain }) {
		return nil
	}
	var notes []Problem
	for _, budget := range state.BlockingPDBs {
		notes = append(notes, Problem{Reason: "disruption budget " + budget + " allows no eviction now, and would block the drain of a node with its pods",
			Remedy: "add a replica, or relax the budget"})
	}
	return notes
}
