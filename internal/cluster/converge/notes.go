package converge

import "github.com/pando-k8s/pando/internal/cluster"

// slowDrain returns the function with which a node's drain reports the pods that it waits for.
func (s *hostSet) slowDrain(node string) func(pods string) {
	return func(pods string) {
		s.notes.Add(cluster.Problem{Host: node, Reason: "its drain still waits for " + pods})
	}
}

var _ noteSource = liveWorld{}

func (e *executor) takeNotes() []cluster.Problem { return e.hosts.notes.Take() }
