package quotas

import (
	"context"
	"slices"
	"sync"
	"time"

	expiring "k8s.io/apimachinery/pkg/util/cache"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// rememberFor is how long a namespace that was read from the server is not read again. A move stays in the status of
// the quotas above it for that long after it is stored. So under a quota that shows none, such a read is still right.
const rememberFor = time.Second

// ancestors asks the server which namespaces are above one. It relies on no watch, since any may lag.
type ancestors struct {
	tree tree
	// recent has a namespaceRead for each name.
	recent *expiring.Expiring
}

type namespaceRead struct {
	namespace *namespace
	err       error
	started   time.Time
}

// answer is a namespace and those above it, from the bottom up.
type answer struct {
	names []string
	// reused counts the names, from the bottom up to the last for which an earlier read stood in. The oldest of those
	// reads started at since.
	reused int
	since  time.Time
}

// read asks for all the expected namespaces at once. Among the first reusable of them, it may reuse a recent read
// for all but name itself.
func (a ancestors) read(ctx context.Context, name string, expected []string, reusable int) (found answer, err error) {
	found.since = time.Now()
	reads := make([]namespaceRead, len(expected))
	var reading sync.WaitGroup
	for i, name := range expected {
		remembered, _ := a.recent.Get(name)
		if read, ok := remembered.(namespaceRead); ok && i > 0 && i < reusable {
			if reads[i], found.reused = read, i+1; read.started.Before(found.since) {
				found.since = read.started
			}
		} else {
			reading.Go(func() { reads[i] = a.readOne(ctx, name) })
		}
	}
	reading.Wait()
	found.names, err = lineage(name, func(name string) (*namespace, error) {
		if i := slices.Index(expected, name); i >= 0 {
			return reads[i].namespace, reads[i].err
		}
		return a.tree.live(ctx, name)
	})
	return found, err
}

func (a ancestors) readOne(ctx context.Context, name string) namespaceRead {
	read := namespaceRead{started: time.Now()}
	if read.namespace, read.err = a.tree.live(ctx, name); read.namespace != nil {
		a.recent.Set(name, read, rememberFor-time.Since(read.started))
	}
	return read
}

// holds reports whether the reads that were reused are still right. The quotas were stored as they are given at some
// time between the request and now.
func (a answer) holds(expected []string, quotas []*v1alpha1.SubtreeQuota, now time.Time) bool {
	return a.reused == 0 ||
		slices.Equal(a.names, expected) && a.reused <= unmoved(expected, quotas) && now.Sub(a.since) < rememberFor
}

// unmoved counts the namespaces, from the bottom up, that are under a quota which shows no move.
func unmoved(names []string, quotas []*v1alpha1.SubtreeQuota) (count int) {
	for _, q := range quotas {
		if !quota.HasMove(q) {
			count = max(count, 1+slices.Index(names, q.Namespace))
		}
	}
	return count
}
