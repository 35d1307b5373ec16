package tenants

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/tenancy"
)

// namespaceState is what the controller remembers between reconciles. It only saves writes, so losing it is harmless.
type namespaceState struct {
	// These problems have been recorded as Events: reported for the namespace, invalid for its sources,
	// and unexpired for the SubNamespaces of its name.
	reported, invalid, unexpired []tenancy.Problem
	failureReported              time.Time
	history                      copyHistory
}

// copyHistory has the recent writes of the copies in one namespace.
type copyHistory struct {
	mu     sync.Mutex
	copies map[copyKey]*copyState
}

type copyKey struct {
	kind schema.GroupKind
	name string
}

// copyState needs no lock, since a reconcile makes only one write for each key.
type copyState struct {
	// writes limits the rate of writes for one version of a source, so that a controller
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

// record notes that a copy is about to be written, and returns its state.
func (h *copyHistory) record(slot tenancy.Slot) *copyState {
	h.mu.Lock()
	defer h.mu.Unlock()
	key, source := copyKey{slot.Kind, slot.Name}, slot.Source.ResourceVersion
	if last := h.copies[key]; last == nil || last.source != source {
		h.copies[key] = &copyState{writes: rate.NewLimiter(rate.Every(repairInterval), repairBurst), source: source}
	}
	h.copies[key].written = time.Now()
	return h.copies[key]
}

func (c *Controller) loadState(name string) *namespaceState {
	stored, _ := c.states.Load(name)
	if m, ok := stored.(*namespaceState); ok {
		return m
	}
	return &namespaceState{history: copyHistory{copies: map[copyKey]*copyState{}}}
}

// storeState drops what has expired, and schedules a reconcile for when the rest expires.
func (c *Controller) storeState(name string, m *namespaceState) {
	const lifetime = repairBurst * repairInterval
	expiring := time.Since(m.failureReported) < lifetime
	for key, last := range m.history.copies {
		switch {
		case last.altered != (fingerprint{}):
		case time.Since(last.written) >= lifetime:
			delete(m.history.copies, key)
		default:
			expiring = true
		}
	}
	if expiring {
		c.queue.AddAfter(name, lifetime)
	}
	empty := len(m.history.copies)+len(m.reported)+len(m.invalid) == 0
	if !expiring && len(m.unexpired) == 0 && (empty || c.hierarchy().Namespace(name) == nil) {
		c.states.Delete(name)
	} else {
		c.states.Store(name, m)
	}
}
