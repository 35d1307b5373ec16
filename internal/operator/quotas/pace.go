package quotas

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// busyInterval is how often a quota is counted while its admissions trim its reservations.
const busyInterval = time.Second

// pace decides when a quota is counted, and when its reservations may be trimmed. The two exclude each other:
// a count that began before an object was stored would miss that object once its reservation is gone.
type pace struct {
	mu     sync.Mutex
	quotas map[client.ObjectKey]activity
}

type activity struct {
	counting         bool
	counted, trimmed time.Time
}

// startCount is false if the count should wait. Otherwise the caller must call endCount.
func (p *pace) startCount(key client.ObjectKey, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.quotas[key]
	if now.Sub(a.trimmed) < gatherFor && now.Sub(a.counted) < busyInterval {
		return false
	}
	p.quotas[key] = activity{counting: true}
	return true
}

func (p *pace) endCount(key client.ObjectKey, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.quotas[key] = activity{counted: now}
}

// trim calls drop, unless the quota is being counted or this process has never counted it.
func (p *pace) trim(key client.ObjectKey, now time.Time, drop func() (dropped bool)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a, known := p.quotas[key]; known && !a.counting && drop() {
		a.trimmed = now
		p.quotas[key] = a
	}
}

func (p *pace) forget(key client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.quotas, key)
}
