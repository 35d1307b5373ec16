package cluster

import (
	"slices"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// updateStages are the parts of an update, in the order that Kubernetes' version skew policy requires.
var updateStages = []stage{
	// a. Every node gets its artifacts before anything stops.
	{decide: stageArtifacts, actions: []Action{StageArtifacts}},
	// b. No component may be newer than an API server.
	{decide: updateControlPlanes},
	// c. Kubelets are updated from this configuration.
	{decide: func(s *snapshot) Decision { return updateInCluster(s, UploadConfig, KubeadmConfig) }},
	// d. Kubelets and the programs beside them.
	{decide: updateNodes, actions: []Action{UpdateNode}},
	// e. kube-proxy runs on the nodes, so it follows them.
	{decide: func(s *snapshot) Decision { return updateInCluster(s, RollOut, KubeProxy) }},
}

// updateCluster brings running components to their declared versions and settings. An upgrade is no more than that.
func updateCluster(s *snapshot) Decision {
	if s.running(SnapshotEtcd, UploadConfig, RollOut) {
		return Decision{}
	}
	d, active := firstActiveStage(s, updateStages)
	if active {
		d.Blockers = append(d.Blockers, s.updateBlockers...)
	}
	return d
}

func updateCoreDNS(s *snapshot) Decision { return updateInCluster(s, RollOut, CoreDNS) }

// updateBlockers lists the hosts that an update would leave behind.
func updateBlockers(s *snapshot) []Problem {
	var problems []Problem
	anyRemains := s.any((*hostView).remainingControlPlane)
	for _, h := range s.hosts {
		switch {
		case h.wanted() && !h.reached():
			problems = append(problems, h.problem("versions and settings cannot change while it does not answer",
				"bring it back, or remove it with state: absent"))
		case h.absent() && h.voter() && h.member.Healthy && h.joined() && !h.ControlPlane && etcdBehind(s, h):
			problems = append(problems, h.problem("it is marked absent, so its etcd member would miss this update",
				"keep it present for this change, and remove it afterwards"))
		case h.absent() && h.APIServerReady && (!anyRemains || h.Revisions[APIServer][VersionKey] != s.spec.Version):
			problems = append(problems, h.problem("it is marked absent, so its API server would miss this update",
				"keep it present for this change, and remove it afterwards"))
		}
	}
	for _, name := range s.unlistedControlPlanes() {
		const reason = "versions and settings cannot change while a control plane is missing from spec.hosts"
		problems = append(problems, Problem{Host: name, Reason: reason, Remedy: "list it"})
	}
	return problems
}

// resumeUpdates finishes the update of a control plane that an earlier run left in progress.
func resumeUpdates(s *snapshot) Decision {
	// With an API, an interrupted UpdateNode takes its ordinary turn.
	resumesNodes := !s.state.Available && len(s.updateBlockers) == 0 && !s.running(UpdateNode)
	for _, h := range s.hosts {
		switch {
		case !h.idleNode():
		case slices.ContainsFunc(h.Update.Components, Component.IsStaticPod) && h.Staged == s.spec.Version:
			return take(updateControlPlaneStep(s, h))
		case resumesNodes && (h.Update.RestartsPods || slices.Contains(h.Update.Components, Kubelet)):
			if step := updateNodeStep(s, h); step.RestartsControlPlane {
				return take(step)
			}
		}
	}
	return Decision{}
}

func stageArtifacts(s *snapshot) Decision {
	var d Decision
	for _, h := range s.hosts {
		if !h.idleNode() {
			continue
		}
		if reason := stagingReason(s, h); reason != "" {
			step := h.step(StageArtifacts, reason)
			step.Versions = wantedVersions(s, h)
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

// updateControlPlanes updates one host at a time: those that are down, then etcd's own hosts, then the rest.
func updateControlPlanes(s *snapshot) Decision {
	turn := func(h *hostView) int {
		switch {
		case h.APIServerReady:
			return 2
		case !h.Record.ControlPlane && h.member != nil && h.member.Healthy:
			return 1
		}
		return 0
	}
	var next *hostView
	for _, h := range s.hosts {
		if len(h.outdated(StaticPods()...)) > 0 && (next == nil || turn(h) < turn(next)) {
			next = h
		}
	}
	if next == nil {
		return Decision{}
	}
	step := updateControlPlaneStep(s, next)
	withEtcd := slices.Contains(step.Components, Etcd)
	if needsEtcdSnapshot(s, next) {
		step = next.step(SnapshotEtcd, "etcd's data is saved before an upgrade")
	}
	return ifControlPlaneCanRestart(s, next, withEtcd, step)
}

// needsEtcdSnapshot reports whether the host would be the first to get a new version, with no recent snapshot anywhere.
func needsEtcdSnapshot(s *snapshot, next *hostView) bool {
	apiServerBehind := func(h *hostView) bool {
		return h.Record.ControlPlane && h.Revisions[APIServer][VersionKey] != s.spec.Version
	}
	behind := func(h *hostView) bool { return apiServerBehind(h) || etcdBehind(s, h) }
	begun := func(h *hostView) bool {
		// Only a host with the component that is behind on the next one can show that the upgrade has begun.
		alike := h.Record.ControlPlane && apiServerBehind(next) || h.Record.IsMember() && etcdBehind(s, next)
		return h.joined() && (alike && !behind(h) || h.SnapshotVersion == s.spec.Version)
	}
	return s.spec.ManagesEtcd() && behind(next) && !s.any(begun)
}

// etcdBehind reports whether the host has a member that is to get another image.
// On a control plane, the API server's version stands for that of an etcd that is not pinned.
func etcdBehind(s *snapshot, h *hostView) bool {
	current, declared := h.Revisions[Etcd], s.spec.Revisions[Etcd]
	return h.Record.IsMember() && (current[TagKey] != declared[TagKey] ||
		!h.Record.ControlPlane && current[VersionKey] != declared[VersionKey])
}

// etcdImageChange starts the line of Step.Changes that shows the tags of etcd's image.
const etcdImageChange = "etcd: image: "

func updateControlPlaneStep(s *snapshot, h *hostView) Step {
	return staticPodsStep(s, h, h.outdated(StaticPods()...))
}

func staticPodsStep(s *snapshot, h *hostView, components []Component) Step {
	step := updateStep(s, h, UpdateControlPlane, components, h.Revisions)
	pinned := s.spec.Revisions[Etcd][TagKey] != ""
	if next := h.nextEtcdTag(); h.EtcdTag != "" && next != "" && next != h.EtcdTag && !pinned {
		step.Changes = slices.Insert(step.Changes, 0, etcdImageChange+h.EtcdTag+" -> "+next)
	}
	if h.Record.ControlPlane && slices.Contains(components, Etcd) && !slices.Contains(components, APIServer) {
		// An API server without its etcd would stall requests that another can serve.
		step.Restarts = slices.Insert(step.Restarts, 1, string(APIServer))
	}
	return step
}

// updateStep returns a step that takes components from their current revisions to the declared ones.
func updateStep(s *snapshot, h *hostView, action Action, components []Component, current Revisions) Step {
	step := h.step(action, "an earlier change did not finish")
	step.Components, step.Revisions = components, h.declared.Of(components...)
	var oldVersion string
	for _, c := range components {
		if c != KubeadmConfig {
			step.Restarts = append(step.Restarts, string(c))
		}
		if current[c] == nil {
			continue
		}
		step.Changes = append(step.Changes, diff(c, current[c], h.declared[c])...)
		if v := current[c][VersionKey]; v != h.declared[c][VersionKey] && c != Etcd {
			oldVersion = v
		}
	}
	drifted := slices.IndexFunc(components, func(c Component) bool { return slices.Contains(h.Drifted, c) })
	switch {
	case oldVersion != "":
		step.Reason = "upgrade from " + oldVersion + " to " + s.spec.Version
	case len(step.Changes) > 0:
		step.Reason = "settings have changed"
	case drifted >= 0 && len(h.Update.Components) == 0:
		step.Reason = "drift: the configuration of " + string(components[drifted]) + " was edited on the host"
	}
	return step
}

// updateInCluster updates a component that lives in the cluster, from any control plane.
func updateInCluster(s *snapshot, action Action, c Component) Decision {
	if !s.spec.Revisions.differs(s.state.Revisions, c) {
		return Decision{}
	}
	for _, h := range s.hosts {
		if h.idleNode() && h.APIServerReady {
			return take(updateStep(s, h, action, []Component{c}, s.state.Revisions))
		}
	}
	return waitFor(noAPIServerReady)
}

// updateNodes updates kubelets and the programs beside them, in the order of a nodeQueue.
func updateNodes(s *snapshot) Decision {
	notReady := func(h *hostView) bool { // although it has a pod network
		return !h.node.Ready && (h.Subnet.IsValid() || !s.spec.Bridge && s.podNetwork)
	}
	var uncordon Decision
	var q nodeQueue
	for _, h := range s.hosts {
		switch outdated := len(h.outdated(Kubelet))+len(outdatedPrograms(s, h)) > 0; {
		case h.Running == UpdateNode:
			q.running = append(q.running, h)
		case !h.idleNode() || h.node == nil && !outdated:
		case outdated && (h.node == nil || h.node.Cordoned || len(h.Update.Components) > 0 || notReady(h)):
			q.outOfService = append(q.outOfService, h)
		case outdated:
			q.add(h)
		case h.node.Cordoned:
			uncordon.add(take(h.step(UpdateLabels, shorten.List(labelChanges(h.Host, h.node)))))
		case notReady(h):
			q.waits = append(q.waits, nodeNotReady(h))
		}
	}
	switch {
	case q.empty():
		return Decision{}
	case !uncordon.empty():
		return uncordon
	}
	return q.next(s, updateNodeStep)
}

func updateNodeStep(s *snapshot, h *hostView) Step {
	step := updateStep(s, h, UpdateNode, h.outdated(Kubelet), h.Revisions)
	addProgramChanges(s, h, &step)
	// containerd promises to take over running containers only from some earlier minor versions.
	newRuntime := versions.Minor(h.Installed[Containerd]) != versions.Minor(step.Versions[Containerd])
	if step.RestartsPods = h.Update.RestartsPods || newRuntime; step.RestartsPods {
		step.Restarts = append(step.Restarts, "all its pods")
	}
	// A static pod's UID is a hash of the kubelet's own type for pods, so another minor version replaces every one.
	newKubelet := versions.Minor(h.Revisions[Kubelet][VersionKey]) != versions.Minor(s.spec.Version)
	step.RestartsControlPlane = h.Record.HasStaticPods() && (step.RestartsPods || newKubelet)
	if step.RestartsControlPlane && !step.RestartsPods {
		step.Restarts = append(step.Restarts, "its static pods")
	}
	disruptive := h.upgrading() || step.RestartsPods
	// The pods of the only node have nowhere to go.
	if step.Drains = disruptive && h.node != nil && len(s.state.Nodes) > 1; step.Drains {
		step.Destroys = evictedPods
	}
	return step
}
