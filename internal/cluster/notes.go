package cluster

import "sync"

// Notes holds what running steps have to tell the user, until it is passed on. It is safe for concurrent use.
type Notes struct {
	mu      sync.Mutex
	pending []Problem
}

// Add queues a note.
func (n *Notes) Add(note Problem) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pending = append(n.pending, note)
}

// Take returns the notes added since the last call.
func (n *Notes) Take() []Problem {
	n.mu.Lock()
	defer n.mu.Unlock()
	notes := n.pending
	n.pending = nil
	return notes
}
