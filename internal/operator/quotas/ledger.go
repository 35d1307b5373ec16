package quotas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
)

// commitTimeout is the time for which the API server waits for a webhook.
const commitTimeout = 10 * time.Second

// turn is how long a replica writes a quota before it leaves a gap for the others.
const turn = 100 * time.Millisecond

var errGone = errors.New("the quota has been deleted")

// ledger changes the status of quotas. Each write is conditional on the resource version, which is what orders the
// replicas. The changes that wait for one quota are made in one write.
type ledger struct {
	quotas *cache.Cache[*v1alpha1.SubtreeQuota]
	// trim may drop reservations from a status that is about to be written.
	trim func(*v1alpha1.SubtreeQuota)

	mu sync.Mutex
	// waiting has an entry for each quota that is being written.
	waiting map[client.ObjectKey][]edit
}

type edit struct {
	ctx   context.Context
	apply func(*v1alpha1.SubtreeQuota) (changed bool)
	done  chan error
}

// edit calls apply until it has seen the latest version of a quota, and its change is stored.
// After an error, apply may still be running.
func (l *ledger) edit(ctx context.Context, key client.ObjectKey, apply func(*v1alpha1.SubtreeQuota) bool) error {
	e := edit{ctx: ctx, apply: apply, done: make(chan error, 1)}
	l.mu.Lock()
	others, running := l.waiting[key]
	l.waiting[key] = append(others, e)
	l.mu.Unlock()
	if !running {
		go l.drain(context.WithoutCancel(ctx), key)
	}
	select {
	case err := <-e.done:
		return cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *ledger) drain(ctx context.Context, key client.ObjectKey) {
	for paused := time.Now(); ; {
		batch, started := l.take(key), time.Now()
		err := l.commit(ctx, key, batch)
		more := l.staysWriter(key)
		for _, e := range batch {
			e.done <- err
		}
		if !more {
			return
		}
		// A replica that never paused would win every race against another, which must read before it writes.
		if time.Since(paused) > turn {
			time.Sleep(rand.N(min(4*time.Since(started), turn) + 1))
			paused = time.Now()
		}
	}
}

func (l *ledger) take(key client.ObjectKey) []edit {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch := l.waiting[key]
	l.waiting[key] = nil
	return batch
}

// staysWriter reports whether more edits wait. If none does, the next starts a writer of its own.
func (l *ledger) staysWriter(key client.ObjectKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	more := len(l.waiting[key]) > 0
	if !more {
		delete(l.waiting, key)
	}
	return more
}

// commit tries the cached version first. A batch that changes nothing has no write to prove that version the latest,
// so it is repeated on one that is read from the server.
func (l *ledger) commit(ctx context.Context, key client.ObjectKey, batch []edit) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	for q, fresh := l.quotas.Get(key.Namespace, key.Name), false; ; fresh = true {
		if changed := applyAll(q, batch); changed != nil {
			l.trim(changed)
			if err := l.write(ctx, changed); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return err
			}
		} else if fresh {
			return nil
		}
		var err error
		if q, err = l.quotas.Fetch(ctx, key.Namespace, key.Name); err != nil {
			return fmt.Errorf("read SubtreeQuota %s: %w", key, err)
		}
		if q == nil {
			return errGone
		}
	}
}

// applyAll returns a changed copy of q, or nil.
func applyAll(q *v1alpha1.SubtreeQuota, batch []edit) (changed *v1alpha1.SubtreeQuota) {
	q = q.DeepCopy()
	for _, e := range batch {
		if q != nil && e.ctx.Err() == nil && e.apply(q) {
			changed = q
		}
	}
	return changed
}

func (l *ledger) write(ctx context.Context, q *v1alpha1.SubtreeQuota) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(q)
	if err == nil {
		u := &unstructured.Unstructured{Object: content}
		_, err = l.quotas.Record(l.quotas.Client(q.Namespace).UpdateStatus(ctx, u, metav1.UpdateOptions{}))
	}
	if err != nil {
		return fmt.Errorf("write the status of SubtreeQuota %s/%s: %w", q.Namespace, q.Name, err)
	}
	return nil
}
