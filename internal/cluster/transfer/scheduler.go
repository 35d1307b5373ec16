package transfer

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
)

const (
	// maxDirect bounds the transfers that share the uplink, and any bastion.
	maxDirect = 4
	// maxSends bounds the transfers that one host sends at once.
	maxSends = 2
	// maxFailedSenders is how many may fail to reach a host before it tries only a control plane.
	maxFailedSenders = 2
	// maxFailedSends is how often a host may fail to send, without ever succeeding, before it is no longer asked.
	maxFailedSends = 3
)

// member is what the scheduler knows of one host.
type member struct {
	Host
	has Inventory
	// incoming counts the transfers under way that bring each digest.
	incoming map[string]int
	// listening says that the host's port is taken by a transfer.
	listening bool

	sending, sent, failedSends int
	// failedSenders could not reach the host.
	failedSenders []*member
	// failure is that of the latest transfer to or from the host that failed.
	failure *peerError
}

// move is one transfer. It comes over SSH if from is nil.
type move struct {
	from, to *member
	digests  []string
}

// scheduler decides where each host gets each digest from. It does no I/O, and is not safe for concurrent use.
type scheduler struct {
	directOnly bool
	members    []*member
	direct     int
	// archs are the architectures that something has been sent for over SSH.
	archs []string
}

// next returns a transfer of some of the wanted digests that can start now. If there is none, one that is under way
// will change that when it ends. The uplink is used only for what no usable host has or is getting.
func (s *scheduler) next(to *member, wanted []string) (move, bool) {
	senders := slices.DeleteFunc(slices.Clone(s.members), func(from *member) bool { return !s.usable(from, to) })
	unclaimed := slices.DeleteFunc(slices.Clone(wanted), func(digest string) bool {
		return slices.ContainsFunc(senders, func(from *member) bool {
			return from.has.contains(digest) || from.incoming[digest] > 0
		})
	})
	if len(unclaimed) > 0 && s.direct < maxDirect {
		return move{to: to, digests: unclaimed}, true
	}
	var candidates []move
	for _, from := range senders {
		if held := from.has.among(wanted); len(held) > 0 && from.sending < maxSends && !to.listening {
			candidates = append(candidates, move{from, to, held})
		}
	}
	if len(candidates) == 0 {
		return move{}, false
	}
	return slices.MinFunc(candidates, func(a, b move) int {
		return cmp.Or(cmp.Compare(a.distance(), b.distance()), cmp.Compare(len(b.digests), len(a.digests)),
			cmp.Compare(a.from.load(), b.from.load()))
	}), true
}

// usable reports whether one host may be asked to send to another. A firewall that keeps workers apart may still
// let the control planes through.
func (s *scheduler) usable(from, to *member) bool {
	switch {
	case s.directOnly, from == to, slices.Contains(to.failedSenders, from):
		return false
	case from.sent == 0 && from.failedSends >= maxFailedSends:
		return false
	}
	isControlPlane := func(m *member) bool { return m.ControlPlane }
	return len(to.failedSenders) < maxFailedSenders ||
		from.ControlPlane && !slices.ContainsFunc(to.failedSenders, isControlPlane)
}

// distance is 0 within a /24, and grows as the addresses have less in common. Near hosts are likelier to share a site.
func (m move) distance() int {
	from, to := m.from.IP.As16(), m.to.IP.As16()
	return bits.Len32(uint32(from[12]^to[12])<<16 | uint32(from[13]^to[13])<<8 | uint32(from[14]^to[14]))
}

// load ranks a control plane behind any worker, since etcd needs its disk and its network.
func (m *member) load() int {
	if m.ControlPlane {
		return m.sending + maxSends
	}
	return m.sending
}

func (s *scheduler) begin(m move) { s.count(m, 1) }

func (s *scheduler) count(m move, change int) {
	for _, digest := range m.digests {
		m.to.incoming[digest] += change
	}
	if m.from == nil {
		s.direct += change
	} else {
		m.from.sending += change
		m.to.listening = change > 0
	}
}

// end records a transfer's outcome: what has arrived, or why another sender should be tried.
func (s *scheduler) end(m move, arrived Inventory, failure *peerError) {
	s.count(m, -1)
	for digest, path := range arrived {
		m.to.has[digest] = path
	}
	switch {
	case failure != nil:
		m.from.failedSends++
		m.from.failure, m.to.failure = failure, failure
		m.to.failedSenders = append(m.to.failedSenders, m.from)
	case m.from != nil && len(arrived) > 0:
		m.from.sent++
	}
}

// explain says why a transfer over SSH could not come from another host, unless it is the first copy of its kind.
func (s *scheduler) explain(m move) (cluster.Problem, bool) {
	if s.directOnly || m.from != nil {
		return cluster.Problem{}, false
	}
	for _, holder := range s.members {
		failure := cmp.Or(m.to.failure, holder.failure)
		if holder != m.to && failure != nil && len(holder.has.among(m.digests)) > 0 {
			reason := "its programs and images are sent directly, since " + failure.Error()
			return cluster.Problem{Host: m.to.Name, Reason: reason, Remedy: failure.remedy()}, true
		}
	}
	if slices.Contains(s.archs, m.to.Arch) {
		return cluster.Problem{}, false
	}
	s.archs = append(s.archs, m.to.Arch)
	reason := fmt.Sprintf("its programs and images are sent directly, since no other host has them for %s", m.to.Arch)
	return cluster.Problem{Host: m.to.Name, Reason: reason}, len(s.archs) > 1 || s.isFirstOfItsArch(m.to)
}

// isFirstOfItsArch reports whether there are hosts with something to pass on, and all are of other architectures.
func (s *scheduler) isFirstOfItsArch(to *member) bool {
	holders := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return len(m.has) == 0 })
	return len(holders) > 0 && !slices.ContainsFunc(holders, func(m *member) bool { return m.Arch == to.Arch })
}
