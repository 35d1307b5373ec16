package cluster

import (
	"maps"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// Reboots has, by host, the ID of the boot that is to end. A host with another boot ID has been rebooted,
// whoever did it.
type Reboots map[string]string

// due reports whether the host is a node that has yet to reboot.
func (r Reboots) due(h *hostView) bool {
	boot, listed := r[h.Name]
	return listed && h.wanted() && h.joined() && boot == h.Facts.BootID
}

func awaitsReboot(s *snapshot, h *hostView) bool { return s.state.Reboots.due(h) && h.node != nil }

// rebootHosts records the requested reboots in the cluster, carries them out, and then removes the record.
// So any later run finishes them, and can tell them from a new request.
func rebootHosts(s *snapshot) Decision {
	if s.running(RecordReboots) {
		return Decision{}
	}
	requested := Reboots{}
	for _, h := range s.hosts {
		_, recorded := s.state.Reboots[h.Name]
		asks := s.spec.RebootIfNeeded && h.RebootRequired && !h.RebootDidNotHelp && h.wanted() && h.joined()
		if !recorded && !s.running(Reboot) && (asks || s.op.Reboot.due(h)) {
			requested[h.Name] = h.Facts.BootID
		}
	}
	if len(requested)+len(s.state.Reboots) == 0 {
		return Decision{}
	}
	if down := s.names(func(h *hostView) bool { return h.wanted() && !h.reached() && !h.busy() }); len(down) > 0 {
		if len(s.op.Reboot) == 0 { // A run that was not asked to reboot leaves that for later.
			return Decision{}
		}
		return block(Problem{
			Reason: "no host is rebooted while " + shorten.List(down) + " does not answer",
			Remedy: "bring it back, or remove it with state: absent",
		})
	}
	if len(requested) > 0 {
		reason := shorten.List(slices.Sorted(maps.Keys(requested))) + " will be rebooted"
		maps.Copy(requested, s.state.Reboots)
		return recordReboots(s, requested, reason)
	}
	if d := nextReboots(s); !d.empty() || s.running(Reboot) {
		return d
	}
	return recordReboots(s, nil, "all reboots are done")
}

func recordReboots(s *snapshot, reboots Reboots, reason string) Decision {
	for _, h := range s.hosts {
		if h.idleNode() && h.APIServerReady {
			step := h.step(RecordReboots, reason)
			step.Reboots = reboots
			return take(step)
		}
	}
	return waitFor(noAPIServerReady)
}

// nextReboots reboots the hosts that are due, in the order of a nodeQueue.
func nextReboots(s *snapshot) Decision {
	var q nodeQueue
	for _, h := range s.hosts {
		switch due := awaitsReboot(s, h); {
		case h.Running == Reboot:
			q.running = append(q.running, h)
		case !h.idleNode() || h.node == nil:
		case due && (h.node.Cordoned || !h.node.Ready && s.podNetwork):
			q.outOfService = append(q.outOfService, h)
		case !h.node.Ready && s.podNetwork:
			q.waits = append(q.waits, nodeNotReady(h))
		case h.node.BootID != h.Facts.BootID:
			q.waits = append(q.waits, h.problem("its kubelet has not reported since the host booted", ""))
		case due:
			q.add(h)
		}
	}
	for _, problem := range s.state.Network.NotReady {
		if h := s.host(problem.Host); h != nil && h.idleNode() && !awaitsReboot(s, h) {
			q.waits = append(q.waits, problem)
		}
	}
	return q.next(s, rebootStep)
}

func rebootStep(s *snapshot, h *hostView) Step {
	step := h.step(Reboot, "a reboot was requested")
	if h.RebootRequired {
		step.Reason = "it asks for a reboot"
	}
	step.Reboots, step.Restarts = Reboots{h.Name: h.Facts.BootID}, []string{"the host"}
	step.RestartsControlPlane = h.Record.HasStaticPods()
	// The pods of the only node have nowhere to go.
	if step.Drains = len(s.state.Nodes) > 1; step.Drains {
		step.Destroys = evictedPods
	}
	return step
}

// rebootWarnings names the hosts for which spec.upgrade.rebootIfNeeded does nothing.
func rebootWarnings(s *snapshot) []Problem {
	var all groupedProblems
	for _, h := range s.hosts {
		switch {
		case !h.wanted() || !h.joined():
		case h.RebootError != "":
			all.add(h.Name, "it is not known whether it needs a reboot: "+h.RebootError, "")
		case h.RebootDidNotHelp:
			all.add(h.Name, "it still asks for a reboot after it had one, and is not rebooted again",
				"find what asks for it; `pando cluster reboot --host` reboots it all the same")
		}
	}
	return all.list()
}
