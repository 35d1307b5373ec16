package cluster

// evicted is what a drain destroys.
const evicted = "its pods, with their emptyDir volumes"

// clearAway removes what stands in the way of growing: dead hosts that are marked absent, joins that
// did not finish, and what the cluster remembers of hosts that have been wiped.
func (s *snapshot) clearAway() Decision {
	var d Decision
	changingEtcd := s.changingEtcd()
	for _, m := range s.machines {
		reason := s.debris(m)
		if reason == "" || m.busy() {
			continue
		}
		unfinished := m.Record.Phase == Joining || m.Record.Phase == Initializing
		switch {
		case m.member != nil:
			if !changingEtcd && s.mayRemoveMember(m, &d) {
				changingEtcd = true
				d.Steps = append(d.Steps, m.removeMember(reason, unfinished))
			}
		case unfinished:
			d.Steps = append(d.Steps, m.step(UndoJoin, reason))
		case m.sawCluster():
			d.Steps = append(d.Steps, m.reset(reason))
		case m.node != nil:
			d.Steps = append(d.Steps, m.deleteNode(reason))
		}
	}
	if len(d.Steps) > 0 || changingEtcd {
		// Removing one member may be what makes it safe to remove the next.
		d.Waits, d.Blockers = nil, nil
	}
	return d
}

// debris says why the host has to be cleared away before anything joins, or returns "".
func (s *snapshot) debris(m *machine) string {
	ailing := m.member != nil && !m.member.Healthy
	switch {
	case m.Record.Phase == Joining || m.Record.Phase == Initializing:
		return "an earlier join did not finish"
	case m.absent() && m.Reach == Unreachable && (ailing || m.member == nil):
		return "it is marked absent, and does not answer"
	case m.absent() && ailing:
		return "it is marked absent, and its etcd member is down"
	case !m.wanted():
		return ""
	case m.Record.Phase == Leaving:
		return "it was being removed, and has to join afresh"
	case m.joined() && m.Record.ControlPlane && s.spec.StackedEtcd() && m.member == nil:
		return "it was removed from etcd, and has to join afresh"
	case m.joined() && m.EtcdLost:
		return "its etcd data is gone, so it has to join afresh"
	case m.fresh() && (m.node != nil || m.member != nil):
		return "the host has been wiped, and has to join afresh"
	}
	return ""
}

// shrink takes out the hosts that are marked absent: drain, etcd member, reset, Node.
func (s *snapshot) shrink() Decision {
	const reason = "it is marked absent"
	var d Decision
	leaving := func(m *machine) bool {
		return m.absent() && (m.node != nil || m.member != nil || m.Record.Phase != NoRecord)
	}
	if !s.any(leaving) || !s.mayShrink(&d) {
		return d
	}
	for _, m := range s.machines {
		if m.needsDrain() && !m.busy() {
			step := m.step(Drain, reason)
			step.Destroys = evicted
			d.Steps = append(d.Steps, step)
		}
	}
	if len(d.Steps) > 0 || s.running[Drain] {
		return d
	}
	changingEtcd := s.changingEtcd()
	for _, m := range s.machines {
		switch {
		case !leaving(m) || m.busy():
		case m.member != nil:
			if !changingEtcd && s.mayRemoveMember(m, &d) {
				d.Steps = append(d.Steps, m.removeMember(reason, false))
			}
			changingEtcd = true
		case m.Record.Phase != NoRecord:
			d.Steps = append(d.Steps, m.reset(reason))
		default:
			d.Steps = append(d.Steps, m.deleteNode(reason))
		}
	}
	return d
}

// needsDrain reports whether the host is on its way out and may still run pods that can be stopped in good order.
func (m *machine) needsDrain() bool {
	return m.absent() && m.node != nil && !m.node.Drained && (m.joined() || m.Reach == Refused)
}

// mayShrink reports whether what stays can take over. If not, it adds the cause to d.
func (s *snapshot) mayShrink(d *Decision) bool {
	stays := func(m *machine) bool { return m.wanted() && m.joined() && m.Record.ControlPlane }
	switch {
	case !s.any(stays):
		d.Blockers = append(d.Blockers, Problem{Reason: "no control plane that stays can be reached",
			Remedy: "bring one back, or add one, before removing hosts"})
	case !s.any(func(m *machine) bool { return stays(m) && m.APIServerReady }):
		d.Waits = append(d.Waits, Problem{Reason: "no API server that stays is ready"})
	}
	for _, m := range s.machines {
		if m.settled() && m.node != nil && m.node.RecentlyRegistered && !m.node.Ready && s.podNetwork {
			d.Waits = append(d.Waits, m.notReady())
		}
	}
	return d.empty()
}

func (m *machine) removeMember(reason string, unfinished bool) Step {
	step := m.step(RemoveMember, reason)
	step.MemberID = m.member.ID
	if !unfinished {
		step.Destroys = "its membership of etcd"
	}
	return step
}

func (m *machine) reset(reason string) Step {
	step := m.step(Reset, reason)
	step.Destroys = "its containers, images and credentials"
	if m.Record.EtcdDir != "" {
		step.Destroys = "its etcd data, containers, images and credentials"
	}
	return step
}

func (m *machine) deleteNode(reason string) Step {
	step := m.step(DeleteNode, reason)
	step.Destroys = "its Node, and the pods bound to it"
	return step
}

// tearDown resets every host. Control planes go last, so that a run cut short leaves no worker without its cluster.
func (s *snapshot) tearDown() Decision {
	for _, controlPlanes := range []bool{false, true} {
		var d Decision
		pending := false
		for _, m := range s.machines {
			if m.Record.Phase == NoRecord || m.Record.ControlPlane != controlPlanes {
				continue
			}
			pending = true
			if !m.busy() {
				d.Steps = append(d.Steps, m.reset("the cluster is being deleted"))
			}
		}
		if pending {
			return d
		}
	}
	return Decision{}
}
