package converge

import (
	"sync"

	"github.com/pando-k8s/pando/internal/cluster"
)

// stepNotes holds what running steps have to tell the user, until the loop passes it on.
type stepNotes struct {
	mu      sync.Mutex
	pending []cluster.Problem
}

// slowDrain returns the function with which a node's drain reports the pods that it waits for.
func (n *stepNotes) slowDrain(node string) func(pods string) {
	return func(pods string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.pending = append(n.pending, cluster.Problem{Host: node, Reason: "its drain still waits for " + pods})
	}
}

var _ noteSource = liveWorld{}

func (e *executor) takeNotes() []cluster.Problem {
	e.notes.mu.Lock()
	defer e.notes.mu.Unlock()
	notes := append(e.hosts.transfers.TakeNotes(), e.notes.pending...)
	e.notes.pending = nil
	return notes
}
