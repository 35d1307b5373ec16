// Package parallel runs requests concurrently, and shares their results between goroutines.
package parallel

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// limit is how many requests are under way at once: enough to hide a distant server's
// latency, and few enough to stay within one client's share under API Priority and Fairness.
const limit = 32

// Each calls do for every element, in parallel, until one returns an error.
func Each[T any](ctx context.Context, elements []T, do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, element := range elements {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(groupCtx, element) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// Memo computes each key's value once, however many goroutines ask.
type Memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]func() (V, error)
}

// Get returns the key's value, which only the first call for that key computes.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.entries == nil {
		m.entries = map[K]func() (V, error){}
	}
	if m.entries[key] == nil {
		m.entries[key] = sync.OnceValues(compute)
	}
	entry := m.entries[key]
	m.mu.Unlock()
	return entry()
}
