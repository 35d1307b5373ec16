package tenants

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/tenancy"
)

// memory is what one pass over a namespace leaves for the next. It only saves writes: losing it does no harm.
type memory struct {
	// announced and invalid have had their Events: the problems of the namespace, and those of its sources.
	announced, invalid []tenancy.Problem
	failureReported    time.Time

	mu     sync.Mutex
	copies map[copyKey]*copyMemory
}

type copyKey struct {
	kind schema.GroupKind
	name string
}

// copyMemory belongs to the one write that a pass makes for its key.
type copyMemory struct {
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

func (p *pass) fingerprint(step tenancy.Step) fingerprint {
	return fingerprint{source: step.Source.ResourceVersion, live: step.Live.ResourceVersion, upstream: step.Upstream, rules: p.rules}
}

// of returns the memory of a copy that is about to be written.
func (m *memory) of(slot tenancy.Slot) *copyMemory {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := copyKey{slot.Kind, slot.Name}
	if known := m.copies[key]; known == nil || known.source != slot.Source.ResourceVersion {
		m.copies[key] = &copyMemory{writes: rate.NewLimiter(rate.Every(repairInterval), repairBurst), source: slot.Source.ResourceVersion}
	}
	m.copies[key].written = time.Now()
	return m.copies[key]
}

func (c *Controller) recall(name string) *memory {
	stored, _ := c.memories.Load(name)
	if m, ok := stored.(*memory); ok {
		return m
	}
	return &memory{copies: map[copyKey]*copyMemory{}}
}

// remember keeps what is still of use, and has the rest looked at again once it has aged.
func (c *Controller) remember(name string, m *memory) {
	const lifetime = repairBurst * repairInterval
	aging := time.Since(m.failureReported) < lifetime
	for key, known := range m.copies {
		switch {
		case known.altered != (fingerprint{}):
		case time.Since(known.written) >= lifetime:
			delete(m.copies, key)
		default:
			aging = true
		}
	}
	if aging {
		c.queue.AddAfter(name, lifetime)
	}
	if !aging && (c.forest().Namespace(name) == nil || len(m.copies)+len(m.announced)+len(m.invalid) == 0) {
		c.memories.Delete(name)
	} else {
		c.memories.Store(name, m)
	}
}
