package cluster

import (
	"cmp"
	"fmt"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// changingMembers reports whether etcd's membership is being changed. There is never more than one change.
func changingMembers(s *snapshot) bool { return s.running(JoinControlPlane, AddMember, RemoveMember) }

// unhealthyMembers names the members, apart from one, that are not healthy voters.
// It also says whether that will last: a member on a running node may only be starting.
func unhealthyMembers(s *snapshot, except *Member) (names []string, lasting bool) {
	for i := range s.state.Members {
		member := &s.state.Members[i]
		if member == except || member.Healthy && !member.Learner {
			continue
		}
		names = append(names, cmp.Or(member.Name, member.IP.String()))
		starting := s.any(func(h *hostView) bool { return h.member == member && (h.joined() || h.busy()) })
		lasting = lasting || !starting
	}
	return names, lasting
}

// ifMemberCanJoin takes the step if etcd can accept a member, which needs all others to be healthy voters.
func ifMemberCanJoin(s *snapshot, h *hostView, step Step) Decision {
	unhealthy, lasting := unhealthyMembers(s, nil)
	if len(unhealthy) == 0 {
		return take(step)
	}
	return blockOrWait(lasting, h.problem(
		"it cannot join while etcd has a member that is not a healthy voter: "+shorten.List(unhealthy),
		"bring that host back, or remove it by listing it with state: absent"))
}

// ifMemberCanLeave takes the step if etcd keeps quorum without the host's member.
func ifMemberCanLeave(s *snapshot, h *hostView, step Step) Decision {
	voters, healthy := 0, 0
	for _, member := range s.state.Members {
		if member.ID != h.member.ID && !member.Learner {
			voters++
			if member.Healthy {
				healthy++
			}
		}
	}
	if healthy > voters/2 {
		return take(step)
	}
	unhealthy, lasting := unhealthyMembers(s, h.member)
	return blockOrWait(lasting || voters == 0, h.problem(
		fmt.Sprintf("without it etcd would lose quorum, with %d of %s healthy (down: %s)",
			healthy, count(voters, "member"), cmp.Or(shorten.List(unhealthy), "none")),
		"bring the others back, or remove those first"))
}

// ifControlPlaneCanRestart takes the step if the other control planes and members can serve meanwhile.
func ifControlPlaneCanRestart(s *snapshot, h *hostView, withEtcd bool, step Step) Decision {
	// Restarting what is down already costs nothing, and the update may be what fixes it.
	if !h.APIServerReady && (!withEtcd || h.member == nil || !h.member.Healthy) {
		return take(step)
	}
	var d Decision
	if unhealthy, lasting := unhealthyMembers(s, h.member); len(unhealthy) > 0 {
		d = blockOrWait(lasting, h.problem(
			"it cannot restart while etcd has a member that is not a healthy voter: "+shorten.List(unhealthy),
			"bring that host back, or remove it with state: absent"))
	}
	for _, other := range s.hosts {
		if other != h && other.idleNode() && other.Record.ControlPlane && !other.APIServerReady && h.APIServerReady {
			d.Waits = append(d.Waits, apiServerNotReady(other))
		}
	}
	if d.empty() {
		return take(step)
	}
	return d
}

// quorumDependsOn names the other members that are down, if etcd would lose quorum with the host's as well.
func quorumDependsOn(s *snapshot, h *hostView) (down []string) {
	if h.member == nil || !h.member.Healthy {
		return nil
	}
	down, _ = unhealthyMembers(s, h.member)
	if healthy := len(s.state.Members) - 1 - len(down); healthy > len(s.state.Members)/2 {
		return nil
	}
	return down
}
