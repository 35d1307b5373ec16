package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// changingEtcd reports whether a change of membership is under way. There is never more than one.
func (s *snapshot) changingEtcd() bool { return s.anyRunning(JoinControlPlane, RemoveMember) }

// mayAddMember reports whether etcd can take a member, which needs all others to be healthy voters.
// If not, it adds the cause to d.
func (s *snapshot) mayAddMember(joiner *machine, d *Decision) bool {
	ailing, lasting := s.ailing(nil)
	if len(ailing) == 0 {
		return true
	}
	d.object(lasting, joiner.problem(
		"it cannot join while etcd has a member that is not a healthy voter: "+shorten.List(ailing),
		"bring that host back, or remove it by listing it with state: absent"))
	return false
}

// mayRemoveMember reports whether etcd keeps quorum without the host. If not, it adds the cause to d.
func (s *snapshot) mayRemoveMember(leaver *machine, d *Decision) bool {
	voters, healthy := 0, 0
	for _, member := range s.state.Members {
		if member.ID != leaver.member.ID && !member.Learner {
			voters++
			if member.Healthy {
				healthy++
			}
		}
	}
	if healthy > voters/2 {
		return true
	}
	ailing, lasting := s.ailing(leaver.member)
	d.object(lasting || voters == 0, leaver.problem(
		fmt.Sprintf("without it etcd would lose quorum, with %d of %s healthy (down: %s)",
			healthy, count(voters, "member"), cmp.Or(shorten.List(ailing), "none")),
		"bring the others back, or remove those first"))
	return false
}

// ailing names the members, but for one, that are not healthy voters.
// It also says whether that will last: a member on a running node may only be starting.
func (s *snapshot) ailing(except *Member) (names []string, lasting bool) {
	for i := range s.state.Members {
		member := &s.state.Members[i]
		if member == except || member.Healthy && !member.Learner {
			continue
		}
		names = append(names, cmp.Or(member.Name, member.IP.String()))
		starting := slices.ContainsFunc(s.machines, func(m *machine) bool { return m.member == member && (m.joined() || m.busy()) })
		lasting = lasting || !starting
	}
	return names, lasting
}

// object records a problem: as a hold if it will last, and as a wait if not.
func (d *Decision) object(lasting bool, problem Problem) {
	if lasting {
		d.Blockers = append(d.Blockers, problem)
	} else {
		d.Waits = append(d.Waits, problem)
	}
}

// awaitAPI stops everything that needs to see the cluster, for as long as it cannot be seen.
func (s *snapshot) awaitAPI() Decision {
	var d Decision
	if s.state.Available {
		return d
	}
	up := s.names(func(m *machine) bool {
		return m.Record.ControlPlane && (m.joined() || m.Record.Phase == Joining) && !m.EtcdLost
	})
	// A fresh host that the others' proxies list was a member, and has been wiped.
	var known []netip.Addr
	if i := slices.IndexFunc(s.machines, (*machine).joined); i >= 0 {
		known = s.machines[i].Backends
	}
	down := s.names(func(m *machine) bool {
		return m.ControlPlane && m.wanted() && (!m.reached() || m.Record.Phase == Leaving || m.EtcdLost || m.fresh() && slices.Contains(known, m.IP))
	})
	problem := Problem{
		Reason: "the cluster does not answer: " + s.state.UnavailableReason,
		Remedy: "see `journalctl -u kubelet` and /var/log/pods on " + shorten.List(up),
	}
	if len(down) > 0 {
		problem.Remedy = "most control planes must be up: bring back " + shorten.List(down) + ", or else run `pando cluster restore`"
		problem.Code = ControlPlanesDown
	}
	d.object(s.spec.StackedEtcd() && len(down) >= len(up), problem)
	return d
}

// awaitHealth waits for every node that can be reached to work.
func (s *snapshot) awaitHealth() Decision {
	var d Decision
	for _, m := range s.machines {
		switch {
		case !m.settled():
		case m.member != nil && !m.member.Healthy:
			d.Waits = append(d.Waits, m.problem("its etcd member is not healthy", "see /var/log/pods/kube-system_etcd-* there"))
		case m.ControlPlane && !m.APIServerReady:
			d.Waits = append(d.Waits, m.notServing())
		case !m.node.Ready && s.podNetwork:
			d.Waits = append(d.Waits, m.notReady())
		}
	}
	return d
}

func (m *machine) notServing() Problem {
	return m.problem("its API server is not ready", "see /var/log/pods/kube-system_kube-apiserver-* there")
}

func (m *machine) notReady() Problem {
	return m.problem("its Node is not Ready: "+m.node.NotReadyReason, "see `journalctl -u kubelet` there")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
