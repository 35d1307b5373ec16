package cluster

import (
	"fmt"
	"slices"
)

// convertingEtcd reports whether a member that is to stay still runs as Kubespray's service.
func (s *snapshot) convertingEtcd() bool {
	return s.running(ConvertEtcd) || s.any((*hostView).awaitsConversion)
}

func (h *hostView) awaitsConversion() bool { return h.EtcdService != nil && h.wanted() }

// resumeEtcdConversion needs no API, since a static pod that does not work may be why there is none.
func resumeEtcdConversion(s *snapshot) Decision {
	for _, h := range s.hosts {
		if h.awaitsConversion() && h.EtcdService.Replaced && h.idleNode() && !s.running(ConvertEtcd) {
			return take(convertEtcdStep(s, h))
		}
	}
	return Decision{}
}

// convertEtcd replaces one service at a time, and begins with one that is down. No member joins or leaves.
func convertEtcd(s *snapshot) Decision {
	if len(s.updateBlockers) > 0 {
		return Decision{Blockers: s.updateBlockers}
	}
	if s.any(func(h *hostView) bool { return h.awaitsConversion() && !h.joined() }) {
		return joinEtcdHosts(s)
	}
	if s.any((*hostView).busy) {
		return Decision{}
	}
	var next *hostView
	for _, h := range s.hosts {
		if h.awaitsConversion() && (next == nil || next.memberHealthy() && !h.memberHealthy()) {
			next = h
		}
	}
	step := convertEtcdStep(s, next)
	begun := func(h *hostView) bool {
		return h.SnapshotVersion == s.spec.Version || h.member != nil && h.joined() && h.EtcdService == nil
	}
	if !s.any(begun) {
		step = next.step(SnapshotEtcd, "etcd's data is saved before its service is replaced")
	}
	return ifControlPlaneCanRestart(s, next, true, step)
}

func (h *hostView) memberHealthy() bool { return h.member != nil && h.member.Healthy }

// joinEtcdHosts makes nodes of the hosts that run nothing but etcd, since a static pod needs a kubelet. Their records
// name no data until the conversion, so that undoing a join leaves it alone.
func joinEtcdHosts(s *snapshot) Decision {
	if s.running(UploadConfig) {
		return Decision{}
	}
	// A join reads the kubelet's configuration from the cluster, where Kubespray's is not.
	d := updateInCluster(s, UploadConfig, KubeadmConfig)
	if !d.empty() {
		return d
	}
	for _, h := range s.hosts {
		switch {
		case !h.awaitsConversion() || h.joined() || h.busy():
		case h.joining():
			d.Steps = append(d.Steps, h.step(UndoJoin, "an earlier join did not finish"))
		case !h.fresh():
			d.Steps = append(d.Steps, resetStep(h, "it was being removed, and has to rejoin"))
		case h.node != nil:
			d.Steps = append(d.Steps, deleteNodeStep(h, "an earlier join did not finish"))
		case !installed(s, h):
			d.Steps = append(d.Steps, installStep(s, h))
		default:
			step := joinStep(s, h, JoinWorker, "its member of etcd is to run as a static pod")
			step.Record.EtcdDir = ""
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

func convertEtcdStep(s *snapshot, h *hostView) Step {
	step := h.step(ConvertEtcd, "its member of etcd runs as a service, and is to run as a static pod on the same data")
	step.Components, step.Revisions, step.Restarts = []Component{Etcd}, h.declared.Of(Etcd), []string{string(Etcd)}
	step.Changes = diff(Etcd, h.EtcdService.Settings, h.declared[Etcd])
	step.Record = h.Record
	step.Record.EtcdDir = s.spec.EtcdDir
	return step
}

// matchEtcdService finds the host's member by its address, since Kubespray names members by their place in its
// inventory. A service that is no member of this cluster is someone else's, and in the way of a new one.
func (h *hostView) matchEtcdService(state *State) {
	atAddress := func(m Member) bool {
		named := func(other Host) bool { return other.Name == m.Name }
		return m.IP.IsValid() && m.IP == h.address() &&
			(h.EtcdService != nil || !h.reached() && h.member == nil && !slices.ContainsFunc(h.spec.Hosts, named))
	}
	if i := slices.IndexFunc(state.Members, atAddress); i >= 0 && state.Available {
		h.member = &state.Members[i]
	} else if h.EtcdService != nil {
		h.member = nil
	}
	if h.EtcdService == nil || h.Record.EtcdDir != "" {
		return
	}
	if h.foreign || h.member == nil && (state.Available || !anyJoined(state)) {
		h.EtcdService = nil
		return
	}
	h.Facts.Listening = without(h.Facts.Listening, []uint16{EtcdClientPort, EtcdPeerPort})
	h.Facts.ConflictingPaths = without(h.Facts.ConflictingPaths, []string{h.spec.EtcdDir})
}

func anyJoined(state *State) bool {
	for _, h := range state.Hosts {
		if h.Record.Phase == Joined {
			return true
		}
	}
	return false
}

// checkEtcdServices lists all that keeps the services from being replaced, each cause once.
func checkEtcdServices(s *snapshot) []Problem {
	if !s.any((*hostView).awaitsConversion) {
		return nil
	}
	var grouped groupedProblems
	for _, h := range s.hosts {
		if h.wanted() && h.joined() && !h.unadopted() && h.upgrading() {
			grouped.add(h.Name, "it cannot be upgraded while a member of etcd still runs as a service",
				"finish the adoption at "+h.Revisions[Kubelet][VersionKey]+" first")
		}
		if !h.awaitsConversion() {
			continue
		}
		for _, blocker := range h.EtcdService.Blockers {
			grouped.add(h.Name, blocker.Reason, blocker.Remedy)
		}
		if !s.spec.RunsEtcd(h.Host) {
			grouped.add(h.Name, "it runs a member of etcd", "give the role etcd to every host that does")
		}
		if h.unadopted() && s.state.Available && h.member == nil {
			grouped.add(h.Name, "its etcd.service is no member of the cluster's etcd", "remove that service")
		}
	}
	problems := grouped.list()
	for i := range s.state.Members {
		if m := &s.state.Members[i]; s.adopting() && !s.any(func(h *hostView) bool { return h.member == m }) {
			problems = append(problems, Problem{
				Reason: fmt.Sprintf("etcd has the member %s at %s, which is not in spec.hosts", m.Name, m.IP),
				Remedy: "list its host with the role etcd",
			})
		}
	}
	return problems
}
