package cluster

import (
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// addMember gives a node a member of etcd. Until that has been promoted, it has no vote.
func addMember(s *snapshot, h *hostView) Decision {
	if slices.Contains(h.Facts.ConflictingPaths, s.spec.EtcdDir) {
		return block(h.problem("it cannot join etcd, since it has data in "+s.spec.EtcdDir+" that is not a member's",
			"move that away yourself"))
	}
	step := h.step(AddMember, "it is not a member of etcd yet")
	step.Record, step.Revisions = h.Record, h.declared.Of(Etcd)
	step.Record.Format, step.Record.EtcdDir = HostRecordFormat, s.spec.EtcdDir
	return ifMemberCanJoin(s, h, step)
}

// clearEtcdStep removes what a node has left of a member that is no longer in etcd.
func clearEtcdStep(h *hostView, reason string) Step {
	step := h.step(ClearEtcd, reason)
	step.Record = h.Record
	step.Record.Format, step.Record.EtcdDir, step.Record.EtcdJoining = HostRecordFormat, "", false
	// Other data is a copy of what the members have, and Pando itself has put it out of use.
	if h.wantsMember() && !h.Record.EtcdJoining {
		step.Destroys = "its etcd data"
	}
	return step
}

// moveEtcd follows the addition of all new members. It points the API servers at the members that stay, one at a
// time, and then removes the other members from nodes that stay. Those of absent hosts are left to removeHosts.
func moveEtcd(s *snapshot) Decision {
	if !hasSeparateEtcd(s) {
		return Decision{}
	}
	if missing := s.names((*hostView).lacksMember); len(missing) > 0 {
		if !s.any((*hostView).surplusMember) {
			return Decision{}
		}
		return block(Problem{
			Reason: "no member leaves etcd before " + shorten.List(missing) + " has joined it",
			Remedy: "bring it back, or remove it with state: absent",
		})
	}
	for _, h := range s.hosts {
		if !h.idleNode() || !h.Record.ControlPlane {
			continue
		}
		if servers := wantedEtcdServers(s, h); servers != h.etcdServers() {
			updated := *h
			updated.declared = h.declared.withEtcdServers(servers)
			step := updateControlPlaneStep(s, &updated)
			step.Reason = "its API server follows etcd's members"
			return ifControlPlaneCanRestart(s, h, false, step)
		}
	}
	return retireMember(s)
}

// retireMember removes one member from a node that should no longer have it.
func retireMember(s *snapshot) Decision {
	surplus := func(h *hostView) bool { return h.idleNode() && h.surplusMember() }
	i := slices.IndexFunc(s.hosts, surplus)
	if i < 0 {
		return Decision{}
	}
	h := s.hosts[i]
	if away := s.names(func(o *hostView) bool { return o.wanted() && o.ControlPlane && !o.reached() }); len(away) > 0 {
		return block(h.problem("it stays in etcd, since the API server of "+shorten.List(away)+" may still use it",
			"bring that host back, or remove it with state: absent"))
	}
	step := h.step(RemoveMember, "etcd runs on the hosts with the etcd role")
	if !h.ControlPlane {
		step.Reason = "it does not have the etcd role"
	}
	step.MemberID, step.Requested = h.member.ID, true
	// A member that another has replaced is no loss.
	if len(s.names(surplus)) > len(s.names((*hostView).wantsMember)) {
		step.Destroys = etcdMembership
	}
	return ifMemberCanLeave(s, h, step)
}

// compactEtcd frees space in an etcd that refuses writes. A new quota is put in place first, since the data may
// not fit in the old one.
func compactEtcd(s *snapshot) Decision {
	if !s.state.EtcdFull || s.running(CompactEtcd, UpdateControlPlane) {
		return Decision{}
	}
	var d Decision
	for _, h := range s.hosts {
		if !h.idleNode() || !h.Record.IsMember() || h.EtcdLost {
			continue
		}
		current, declared := h.Revisions[Etcd], h.declared[Etcd]
		sameImage := !h.upgrading() && current[TagKey] == declared[TagKey]
		if sameImage && current[etcdQuotaFlag] != declared[etcdQuotaFlag] && h.Staged == s.spec.Version {
			step := staticPodsStep(s, h, []Component{Etcd})
			step.EtcdFull = true
			return take(step)
		}
		if d.empty() {
			step := h.step(CompactEtcd, "etcd's database is full, and refuses writes")
			step.QuotaBytes = h.etcdQuota()
			d = take(step)
		}
	}
	return d
}

// checkEtcdQuota refuses to lower the quota below what a database takes already.
func checkEtcdQuota(s *snapshot) []Problem {
	quota := etcdQuotaIn(s.spec.Revisions)
	var all groupedProblems
	for _, h := range s.hosts {
		if h.joined() && h.wantsMember() && h.member != nil && quota > 0 &&
			h.Revisions[Etcd][etcdQuotaFlag] != s.spec.Revisions[Etcd][etcdQuotaFlag] &&
			quota < min(h.etcdQuota(), h.member.SizeBytes) {
			reason := fmt.Sprintf("its etcd database takes %d MiB, and would refuse writes with a quota of %d bytes",
				h.member.SizeMiB(), quota)
			all.add(h.Name, reason, "raise etcd's quota-backend-bytes in spec.kubeadm.clusterConfiguration")
		}
	}
	return all.list()
}

// etcdWarnings warns of a database that is full or nearly so, and of what a layout of members costs.
func etcdWarnings(s *snapshot) []Problem {
	var all groupedProblems
	if s.state.EtcdFull {
		all.add("", "etcd's database is full, and refuses writes", "apply compacts it, which drops its history")
	}
	for _, h := range s.hosts {
		if quota := h.etcdQuota(); !s.state.EtcdFull && h.member != nil && h.member.SizeBytes > quota/5*4 {
			all.add(h.Name, fmt.Sprintf("its etcd database takes more than 80%% of its quota of %d MiB", quota>>20),
				"delete objects, or raise etcd's quota-backend-bytes in spec.kubeadm.clusterConfiguration")
		}
	}
	problems := all.list()
	if !hasSeparateEtcd(s) {
		return problems
	}
	controlPlanes := s.names(func(h *hostView) bool { return h.wanted() && h.ControlPlane })
	switch members := s.names((*hostView).wantsMember); {
	case len(members) == 2, len(members) == 1 && len(controlPlanes) > 1:
		problems = append(problems, Problem{
			Reason: "etcd runs only on " + shorten.List(members) + ", so the API stops whenever one such host does",
			Remedy: "give three hosts the etcd role",
		})
	case len(members) > 2 && len(members)%2 == 0:
		problems = append(problems, Problem{
			Reason: fmt.Sprintf("etcd survives no more failures with %d members than with one fewer", len(members)),
			Remedy: "give three or five hosts the etcd role",
		})
	}
	moves := s.any((*hostView).lacksMember) || s.any((*hostView).surplusMember)
	if moves && len(controlPlanes) == 1 && s.state.Available {
		problems = append(problems, Problem{
			Reason: "the API is away while its only server restarts to follow etcd's members",
			Remedy: "to avoid that, first add a control plane",
		})
	}
	return problems
}
