package cluster

import (
	"slices"
)

// stage is one concern of a cluster's life, and the actions that it takes.
type stage struct {
	decide  func() Decision
	actions []Action
}

// Decide returns what to do next. It is the one place where the order of things is set:
// a stage has its say only when every stage before it has nothing to do and nothing under way.
func Decide(spec Spec, op Operation, state State) Decision {
	s := newSurvey(spec, op, state)
	decision := s.decide()
	if len(decision.Blockers) > 0 {
		decision.Steps, decision.Waits = nil, nil
	}
	decision.Warnings = s.notes()
	return decision
}

func (s *snapshot) decide() Decision {
	if holds := s.refusals(); len(holds) > 0 {
		return Decision{Blockers: holds}
	}
	switch {
	case s.op.Delete:
		return s.tearDown()
	case s.running[Adopt] || s.any((*machine).unadopted):
		return s.adopt()
	case s.restoring():
		return s.restore()
	case !s.founded || s.running[Init]:
		return s.found()
	}
	for _, stage := range []stage{
		{s.rescue, []Action{RenewKubeletCertificate, RenewCertificates}},
		{s.configure, []Action{Configure}},
		{s.resumeTrials, []Action{UpdateControlPlane}},
		{s.awaitAPI, nil},
		{s.clearAway, []Action{UndoJoin, RemoveMember, Reset, DeleteNode}},
		{s.update, []Action{StageArtifacts, SnapshotEtcd, UploadConfig, UpdateNode, RollOut}},
		{s.grow, []Action{Install, JoinControlPlane, JoinWorker, RegisterNode}},
		{s.connect, []Action{UpdateProxyBackends, UpdateRoutes, UpdateLabels, ReissueAPIServerCertificate}},
		{s.renew, nil},
		{s.applyAddons, []Action{ApplyAddon}},
		{func() Decision { return s.updateShared(RollOut, CoreDNS) }, nil},
		{s.shrink, []Action{Drain, RemoveMember, Reset, DeleteNode}},
		{s.awaitHealth, nil},
	} {
		if decision := stage.decide(); !decision.empty() || s.anyRunning(stage.actions...) {
			return decision
		}
	}
	return Decision{}
}

// notes lists what the user should know, though it stops nothing.
func (s *snapshot) notes() []Problem {
	notes := s.certificateNotes()
	if !s.op.Delete {
		notes = slices.Concat(notes, s.versionNotes(), s.programNotes(), s.hostNotes())
	}
	for _, m := range s.machines {
		switch {
		case m.Reach == Unreachable && m.wanted() && m.node != nil && !s.op.Delete:
			notes = append(notes, m.problem("left as it is: "+m.Error,
				"apply again when it is back, or remove it with state: absent"))
		case !m.reached() && m.absent() && (m.node != nil || s.op.Delete):
			notes = append(notes, m.problem("cannot be reset: "+m.Error,
				"it still holds the cluster's credentials, so wipe it, or run this again when it is back"))
		case m.foreign && !m.wanted():
			notes = append(notes, m.problem("left alone: "+s.owner(m), ""))
		}
	}
	for _, name := range s.unlisted {
		notes = append(notes, Problem{Host: name, Reason: "left alone: it is a node of the cluster, but not in the file",
			Remedy: "list it, with state: absent if it should go"})
	}
	if !s.podNetwork && !s.op.Delete {
		notes = append(notes, Problem{Reason: "the spec brings no pod network, and nodes are not Ready without one",
			Remedy: "put a CNI's manifests under spec.addons, or apply them yourself"})
	}
	return notes
}
