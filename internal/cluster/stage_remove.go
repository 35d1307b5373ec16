package cluster

const (
	markedAbsent = "it is marked absent"
	// evictedPods is what a drain destroys.
	evictedPods = "its pods, with their emptyDir volumes"
	// etcdMembership is what the removal of a member destroys.
	etcdMembership = "its membership of etcd"
)

// cleanUpHosts removes dead hosts that are marked absent, joins that did not finish,
// and the Nodes and etcd members of hosts that have to rejoin.
func cleanUpHosts(s *snapshot) Decision {
	var d Decision
	etcdBusy := changingMembers(s)
	for _, h := range s.hosts {
		switch reason := cleanUpReason(h); {
		case reason == "" || h.busy():
		case h.member != nil:
			if !etcdBusy {
				removal := ifMemberCanLeave(s, h, removeMemberStep(h, reason))
				etcdBusy = len(removal.Steps) > 0
				d.add(removal)
			}
		case h.joining():
			d.Steps = append(d.Steps, h.step(UndoJoin, reason))
		case h.joined() && h.Record.EtcdDir != "" && !h.UsesOwnMember():
			d.Steps = append(d.Steps, clearEtcdStep(h, reason))
		case h.hasStartedJoin():
			d.Steps = append(d.Steps, resetStep(h, reason))
		case h.node != nil:
			d.Steps = append(d.Steps, deleteNodeStep(h, reason))
		}
	}
	if len(d.Steps) > 0 || etcdBusy {
		// Removing one member may be what makes it safe to remove the next.
		d.Waits, d.Blockers = nil, nil
	}
	return d
}

// cleanUpReason says why the host has to be cleaned up before anything joins, or returns "".
func cleanUpReason(h *hostView) string {
	memberDown := h.member != nil && !h.member.Healthy
	switch {
	case h.awaitsConversion() && !h.joined():
		return "" // convertEtcd makes it a node, and keeps its member
	case h.joining():
		return "an earlier join did not finish"
	case h.joined() && h.Record.EtcdJoining:
		return "an earlier addition to etcd did not finish"
	case h.absent() && h.Reach == Unreachable && (memberDown || h.member == nil):
		return markedAbsent + ", and does not answer"
	case h.absent() && memberDown:
		return markedAbsent + ", and its etcd member is down"
	case !h.wanted():
		return ""
	case h.Record.Phase == Leaving:
		return "it was being removed, and has to rejoin"
	case h.Record.IsMember() && h.member == nil && (h.wantsMember() || h.UsesOwnMember()):
		return "it was removed from etcd, and has to rejoin"
	case h.Record.IsMember() && h.member == nil:
		return "it has left etcd"
	case h.joined() && h.EtcdLost:
		return "its etcd data is gone, so it has to rejoin"
	case h.fresh() && (h.node != nil || h.member != nil):
		return "the host has been wiped, and has to rejoin"
	}
	return ""
}

// removeHosts takes out the hosts that are marked absent, in this order: drain, etcd member, reset, Node.
func removeHosts(s *snapshot) Decision {
	leaving := func(h *hostView) bool {
		return h.absent() && (h.node != nil || h.member != nil || h.Record.Phase != NoRecord)
	}
	if !s.any(leaving) {
		return Decision{}
	}
	d := awaitRemainingHosts(s)
	if !d.empty() {
		return d
	}
	for _, h := range s.hosts {
		if h.needsDrain() && !h.busy() {
			step := h.step(Drain, markedAbsent)
			step.Destroys = evictedPods
			d.Steps = append(d.Steps, step)
		}
	}
	if len(d.Steps) > 0 || s.running(Drain) {
		return d
	}
	etcdBusy := changingMembers(s)
	for _, h := range s.hosts {
		switch {
		case !leaving(h) || h.busy():
		case h.member != nil:
			if !etcdBusy {
				d.add(ifMemberCanLeave(s, h, removeMemberStep(h, markedAbsent)))
			}
			etcdBusy = true
		case h.Record.Phase != NoRecord:
			d.Steps = append(d.Steps, resetStep(h, markedAbsent))
		default:
			d.Steps = append(d.Steps, deleteNodeStep(h, markedAbsent))
		}
	}
	return d
}

// awaitRemainingHosts returns an empty decision if the hosts that stay can take over from those that leave.
func awaitRemainingHosts(s *snapshot) Decision {
	var d Decision
	switch {
	case !s.any((*hostView).remainingControlPlane):
		d = block(Problem{
			Reason: "none of the remaining control planes can be reached",
			Remedy: "bring one back, or add one, before removing hosts",
		})
	case !s.any(func(h *hostView) bool { return h.remainingControlPlane() && h.APIServerReady }):
		d = waitFor(noAPIServerReady)
	}
	for _, h := range s.hosts {
		if h.idleNode() && h.node != nil && h.node.RecentlyRegistered && !h.node.Ready && s.podNetwork {
			d.Waits = append(d.Waits, nodeNotReady(h))
		}
	}
	return d
}

// deleteCluster resets every host. Control planes and members go last, so that an interrupted run orphans no worker.
func deleteCluster(s *snapshot) Decision {
	workersLeft := s.any(func(h *hostView) bool { return h.Record.Phase != NoRecord && !h.Record.HasStaticPods() })
	var d Decision
	for _, h := range s.hosts {
		if h.Record.Phase != NoRecord && !h.busy() && (!h.Record.HasStaticPods() || !workersLeft) {
			d.Steps = append(d.Steps, resetStep(h, "the cluster is being deleted"))
		}
	}
	return d
}

func removeMemberStep(h *hostView, reason string) Step {
	step := h.step(RemoveMember, reason)
	step.MemberID = h.member.ID
	if !h.joining() && !h.Record.EtcdJoining {
		step.Destroys = etcdMembership
	}
	return step
}

func resetStep(h *hostView, reason string) Step {
	step := h.step(Reset, reason)
	step.Destroys = "its containers, images and credentials"
	if h.Record.EtcdDir != "" {
		step.Destroys = "its etcd data, containers, images and credentials"
	}
	return step
}

func deleteNodeStep(h *hostView, reason string) Step {
	step := h.step(DeleteNode, reason)
	step.Destroys = "its Node, and the pods bound to it"
	return step
}
