package tenants

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/tenancy"
)

// namespaceState is what one pass over a namespace leaves for the next. It only saves writes: losing it does no harm.
type namespaceState struct {
	// reported and invalid have had their Events: the problems of the namespace, and those of its sources.
	reported, invalid []tenancy.Problem
	failureReported   time.Time

	mu     sync.Mutex
	copies map[copyKey]*copyState
}

type copyKey struct {
	kind schema.GroupKind
	name string
}

// copyState belongs to the one write that a pass makes for its key.
type copyState struct {
	// writes paces the writes for one version of a source, so that a controller
	// which keeps changing or deleting a copy cannot draw the operator into a hot loop.
	writes  *rate.Limiter
	source  string
	written time.Time
	// altered is the step that remained straight after our write, when admission changed what we sent.
	// Writing it again would bring the same result.
	altered fingerprint
}

// fingerprint tells whether anything that decides a step has changed.
type fingerprint struct {
	source, live, upstream string
	rules                  *tenancy.Rules
}

const (
	repairBurst    = 10
	repairInterval = time.Second
)

func (r *reconciliation) fingerprint(step tenancy.Step) fingerprint {
	return fingerprint{source: step.Source.ResourceVersion, live: step.Live.ResourceVersion, upstream: step.Upstream, rules: r.rules}
}

// of returns the memory of a copy that is about to be written.
func (m *namespaceState) of(slot tenancy.Slot) *copyState {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := copyKey{slot.Kind, slot.Name}
	if last := m.copies[key]; last == nil || last.source != slot.Source.ResourceVersion {
		m.copies[key] = &copyState{writes: rate.NewLimiter(rate.Every(repairInterval), repairBurst), source: slot.Source.ResourceVersion}
	}
	m.copies[key].written = time.Now()
	return m.copies[key]
}

func (c *Controller) loadState(name string) *namespaceState {
	stored, _ := c.states.Load(name)
	if m, ok := stored.(*namespaceState); ok {
		return m
	}
	return &namespaceState{copies: map[copyKey]*copyState{}}
}

// storeState keeps what is still of use, and has the rest looked at again once it has aged.
func (c *Controller) storeState(name string, m *namespaceState) {
	const lifetime = repairBurst * repairInterval
	aging := time.Since(m.failureReported) < lifetime
	for key, last := range m.copies {
		switch {
		case last.altered != (fingerprint{}):
		case time.Since(last.written) >= lifetime:
			delete(m.copies, key)
		default:
			aging = true
		}
	}
	if aging {
		c.queue.AddAfter(name, lifetime)
	}
	if !aging && (c.hierarchy().Namespace(name) == nil || len(m.copies)+len(m.reported)+len(m.invalid) == 0) {
		c.states.Delete(name)
	} else {
		c.states.Store(name, m)
	}
}
