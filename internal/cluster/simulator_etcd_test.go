package cluster

import (
	"fmt"
	"slices"
	"strings"
)

// uses reports whether the host's API server, as it was last started, talks to the member.
func (h *simHost) uses(m Member) bool {
	if h.servers == "" {
		return m.IP == h.IP
	}
	return slices.Contains(strings.Split(h.servers, ","), fmt.Sprintf("https://%s:2379", m.IP))
}

// editEtcd gives hosts the etcd role or takes it away, and may fill the database.
func (w *world) editEtcd(spec *Spec) {
	var roles []string
	none := w.rand.IntN(4) == 0
	for i := range spec.Hosts {
		h := &spec.Hosts[i]
		if h.Etcd = !none && h.Etcd != (w.rand.IntN(3) == 0); h.Etcd {
			roles = append(roles, h.Name)
		}
	}
	w.full = w.inits > 0 && w.rand.IntN(4) == 0
	w.log("etcd: on %v, full %t", roles, w.full)
}

// joinEtcd adds a learner, starts it, and promotes it.
func (w *world) joinEtcd(step Step, member Member) []act {
	h := w.hosts[step.Host]
	if slices.ContainsFunc(w.members, func(m Member) bool { return m.Learner || !w.alive(m) }) {
		w.fail("%s began while etcd was not whole", step)
	}
	if h.etcd != 0 {
		w.fail("%s on the data of an earlier member", step)
	}
	set := func(m Member) {
		w.members = append(slices.DeleteFunc(w.members, func(old Member) bool { return old.ID == m.ID }), m)
	}
	// kubeadm does it all on the host. Otherwise the run itself talks to etcd.
	change := inUnit
	if step.Action == AddMember {
		change = local
	}
	return []act{
		w.needingQuorum(change(func() { set(Member{ID: member.ID, IP: h.IP, Learner: true}) })),
		inUnit(func() { h.etcd = member.ID; set(Member{ID: member.ID, Name: step.Host, IP: h.IP, Learner: true}) }),
		w.needingQuorum(change(func() { set(member) })),
	}
}

func (w *world) etcdActs(step Step) []act {
	h := w.hosts[step.Host]
	if step.Action == CompactEtcd {
		return []act{w.needingQuorum(local(func() {})), w.needingQuorum(local(func() { w.full = false }))}
	}
	if step.Action == ClearEtcd {
		if slices.ContainsFunc(w.members, func(m Member) bool { return m.IP == h.IP }) {
			w.fail("%s would wipe a member of etcd", step)
		}
		return []act{
			inUnit(func() { h.Revisions = h.Revisions.with(Revisions{Etcd: nil}) }),
			inUnit(func() { h.etcd, h.EtcdLost = 0, true }),
			inUnit(func() { h.Record, h.EtcdLost = step.Record, false }),
		}
	}
	intent := step.Record
	intent.EtcdJoining = true
	w.serial++
	return slices.Concat(
		[]act{local(func() { h.Record = intent })},
		w.joinEtcd(step, Member{ID: uint64(w.serial), Name: step.Host, IP: h.IP}),
		[]act{
			inUnit(func() { h.Revisions = h.Revisions.with(step.Revisions) }),
			inUnit(func() { h.Record = step.Record }),
		})
}

// staticPodActs stops and starts the step's static pods. An API server always restarts with the etcd beside it.
func (w *world) staticPodActs(step Step) []act {
	h := w.hosts[step.Host]
	withEtcd := slices.Contains(step.Components, Etcd)
	return []act{
		inUnit(func() { h.restarting, h.apiStopped = withEtcd, true }),
		inUnit(func() {
			if h.restarting, h.apiStopped = false, false; slices.Contains(step.Components, APIServer) {
				h.servers = step.Revisions[APIServer][EtcdServersKey]
			}
		}),
	}
}

// checkMemberIsUnused checks that a member which works is removed only when no API server that stays lists it.
func (w *world) checkMemberIsUnused(step Step) {
	member := w.members[slices.IndexFunc(w.members, func(m Member) bool { return m.ID == step.MemberID })]
	for _, declared := range w.spec.Hosts {
		h := w.hosts[declared.Name]
		stays := present(declared) && h.Record.Phase == Joined && h.Record.ControlPlane
		if stays && w.alive(member) && h.uses(member) {
			w.fail("%s while the API server of %s uses it", step, declared.Name)
		}
	}
}

// checkEtcd checks the members of a cluster that has converged, and which of them each API server uses.
func (w *world) checkEtcd(spec Spec) {
	if w.op.Delete {
		return
	}
	if w.full {
		w.fail("etcd ends full")
	}
	dedicated := slices.ContainsFunc(spec.Hosts, func(h Host) bool { return present(h) && h.Etcd })
	for _, declared := range spec.Hosts {
		h := w.hosts[declared.Name]
		want := present(declared) && (declared.Etcd || declared.ControlPlane && !dedicated)
		isMember := slices.ContainsFunc(w.members, func(m Member) bool { return m.IP == h.IP && !m.Learner })
		if isMember != want || !h.off && ((h.etcd != 0) != want || (h.Record.EtcdDir != "") != want) {
			w.fail("%s ends with member %t, and data %d in %q", declared.Name, isMember, h.etcd, h.Record.EtcdDir)
		}
		if !present(declared) || !declared.ControlPlane {
			continue
		}
		all := len(strings.Split(h.servers, ",")) == len(w.members) &&
			!slices.ContainsFunc(w.members, func(m Member) bool { return !h.uses(m) })
		if want && h.servers != "" || !want && !all {
			w.fail("the API server of %s ends with %q, and the members are %v", declared.Name, h.servers, w.members)
		}
	}
}
