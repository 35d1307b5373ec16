package cluster

import (
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// found makes the cluster, unless anything shows that it has been made before.
func (s *snapshot) found() Decision {
	if witnesses := s.names(func(m *machine) bool { return m.sawCluster() || m.Record.Restore != "" }); len(witnesses) > 0 && !s.running[Init] {
		return Decision{Blockers: []Problem{{
			Reason: "cluster " + s.spec.Name + " has existed (on " + shorten.List(witnesses) +
				"), but no host of its control plane can be found, and a new one would be another cluster",
			Remedy: "bring a control plane back and list it in the file, or run `pando cluster restore`; to start afresh, run `pando cluster delete` first",
			Code:   ControlPlaneLost,
		}}}
	}
	var d Decision
	for _, m := range s.machines {
		if m.Record.Phase == Initializing && !m.busy() {
			d.Steps = append(d.Steps, m.step(UndoJoin, "an earlier init did not finish"))
		}
	}
	if len(d.Steps) > 0 || s.running[UndoJoin] {
		return d
	}
	if !s.running[Init] {
		// The founder is served first, so that its init overlaps the installs of the others.
		switch founder := s.founder(); {
		case founder.busy():
			return d
		case !s.installed(founder):
			return Decision{Steps: []Step{s.install(founder)}}
		default:
			d.Steps = append(d.Steps, s.enter(founder, Init, "the cluster does not exist yet"))
		}
	}
	for _, m := range s.machines {
		if m.wanted() && !m.busy() && !s.installed(m) {
			d.Steps = append(d.Steps, s.install(m))
		}
	}
	return d
}

func (m *machine) sawCluster() bool {
	return m.Record.Phase == Joining || m.Record.Phase == Joined || m.Record.Phase == Leaving
}

// founder picks the control plane that has come furthest. A valid spec has at least one.
func (s *snapshot) founder() *machine {
	var first *machine
	for _, m := range s.machines {
		if !m.wanted() || !m.ControlPlane {
			continue
		}
		if s.installed(m) {
			return m
		}
		if first == nil {
			first = m
		}
	}
	return first
}

// grow brings in the hosts that are not nodes yet: workers all at once, control planes one at a time.
func (s *snapshot) grow() Decision {
	var d Decision
	changingEtcd := s.changingEtcd()
	for _, m := range s.machines {
		switch {
		case !m.wanted() || m.busy():
		case m.joined() && m.node == nil:
			step := m.step(RegisterNode, "its Node is missing")
			step.Restarts = []string{"kubelet"}
			d.Steps = append(d.Steps, step)
		case !m.fresh():
		case !s.installed(m):
			d.Steps = append(d.Steps, s.install(m))
		case !m.ControlPlane:
			d.Steps = append(d.Steps, s.enter(m, JoinWorker, "it is not a node yet"))
		case !changingEtcd:
			changingEtcd = true
			if s.mayAddMember(m, &d) {
				d.Steps = append(d.Steps, s.enter(m, JoinControlPlane, "it is not a node yet"))
			}
		}
	}
	return d
}

func (s *snapshot) installed(m *machine) bool {
	return m.Record.Phase == Reserved && len(m.defects()) == 0 && slices.Equal(m.Backends, s.backends)
}

func (m *machine) defects() []string {
	var defects []string
	if len(m.MissingArtifacts) > 0 {
		defects = append(defects, "it lacks "+shorten.List(m.MissingArtifacts))
	}
	if len(m.StaleFiles) > 0 {
		defects = append(defects, "not as declared: "+shorten.List(m.StaleFiles))
	}
	if len(m.StoppedServices) > 0 {
		defects = append(defects, "not running: "+shorten.List(m.StoppedServices))
	}
	return defects
}

func (s *snapshot) install(m *machine) Step {
	step := m.step(Install, "it lacks Kubernetes "+s.spec.Version)
	if m.Record.Phase == Reserved {
		step.Reason = "an earlier install did not finish, or was for another spec"
	}
	step.Backends = s.backends
	step.Record = HostRecord{Format: HostRecordFormat, Cluster: s.spec.Name, Node: m.Name, Phase: Reserved}
	return step
}

// enter returns a step that makes the host a node.
func (s *snapshot) enter(m *machine, action Action, reason string) Step {
	step := m.step(action, reason)
	step.Record = HostRecord{
		Format: HostRecordFormat, Cluster: s.spec.Name, Node: m.Name, Phase: Joined,
		ControlPlane: m.ControlPlane, IP: m.IP, Settings: s.spec.Settings,
	}
	step.Revisions = s.spec.Revisions.Of(Kubelet)
	if m.ControlPlane {
		step.Record.EtcdDir, step.Revisions = s.spec.EtcdDir, s.spec.Revisions.Of(append(StaticPods(), Kubelet)...)
	}
	if action == Init {
		step.Revisions = s.spec.Revisions
	}
	return step
}

func (s *snapshot) applyAddons() Decision {
	if s.state.ApplyingAddon != "" {
		return Decision{}
	}
	if s.state.AddonError != "" {
		return Decision{Waits: []Problem{{Reason: "the addons cannot be compared with the cluster: " + s.state.AddonError}}}
	}
	for _, addon := range s.spec.Addons {
		state := s.state.Addons[addon.Name]
		step := Step{Action: ApplyAddon, Addon: addon.Name, Reason: "the cluster differs from its manifests"}
		if addon.Absent {
			step.Reason, state.Current = "it is marked absent", state.Deletes == 0
		}
		if state.Deletes > 0 {
			step.Destroys = count(state.Deletes, "object") + " that it no longer declares"
		}
		if !state.Current {
			return Decision{Steps: []Step{step}}
		}
	}
	return Decision{}
}
