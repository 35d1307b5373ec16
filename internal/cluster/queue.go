package cluster

import "slices"

// nodeQueue orders the nodes that are due for a disruptive step, such as an update or a reboot.
type nodeQueue struct {
	// running are the nodes on which such a step is in progress.
	running []*hostView
	// outOfService, vital and workers are due. The vital ones have an API server or a member of etcd.
	outOfService, vital, workers []*hostView
	// waits are for other nodes that do not work.
	waits []Problem
}

func (q *nodeQueue) add(h *hostView) {
	if h.Record.HasStaticPods() {
		q.vital = append(q.vital, h)
	} else {
		q.workers = append(q.workers, h)
	}
}

func (q *nodeQueue) empty() bool { return len(q.outOfService)+len(q.vital)+len(q.workers) == 0 }

// next takes nodes that are out of service first, and the others only while all the rest work: vital ones one
// at a time, and then workers in batches. A step that restarts static pods always runs alone.
func (q *nodeQueue) next(s *snapshot, stepFor func(*snapshot, *hostView) Step) Decision {
	batch, size := q.workers, s.spec.MaxUnavailable
	switch {
	case slices.ContainsFunc(q.running, func(h *hostView) bool { return h.Record.HasStaticPods() }):
		return Decision{}
	case len(q.outOfService) > 0:
		batch = q.outOfService
	case len(q.waits) > 0:
		return Decision{Waits: q.waits}
	case len(q.vital) > 0:
		batch, size = q.vital, 1
	}
	var d Decision
	for _, h := range batch[:max(0, min(len(batch), size-len(q.running)))] {
		switch step := stepFor(s, h); {
		case !step.RestartsControlPlane:
			d.Steps = append(d.Steps, step)
		case len(d.Steps)+len(q.running) == 0:
			return ifControlPlaneCanRestart(s, h, true, step)
		default:
			return d
		}
	}
	return d
}
