package addons

import (
	"context"
	"sync"
	"time"
)

// slots bounds how many deliveries compare and write at once, and so the memory that a large wave takes.
type slots chan struct{}

func newSlots() slots { return make(slots, 16) }

// slotLease is how long a delivery keeps its slot at most, so that clusters that do not answer hold up no others.
const slotLease = 5 * time.Second

// acquire waits for a slot. release may be called more than once.
func (s slots) acquire(ctx context.Context) (release func(), _ error) {
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	free := sync.OnceFunc(func() { <-s })
	lease := time.AfterFunc(slotLease, free)
	return func() { lease.Stop(); free() }, nil
}
