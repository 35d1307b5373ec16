package clusters

import (
	"context"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
)

// worker runs the reconciles of one Cluster, one after another. The controller's mutex guards it.
type worker struct {
	woken     chan struct{}
	interrupt context.CancelFunc
}

func (w *worker) notify(interrupt bool) {
	if interrupt {
		w.interrupt()
	}
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// wake starts a reconcile now, or as soon as the running one has ended.
func (c *Controller) wake(key client.ObjectKey, interrupt bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.workers[key]; w != nil {
		w.notify(interrupt)
	} else if c.lifetime.Err() == nil {
		w = &worker{woken: make(chan struct{}, 1), interrupt: func() {}}
		c.workers[key] = w
		c.running.Go(func() { c.work(key, w) })
	}
}

func (c *Controller) work(key client.ObjectKey, w *worker) {
	var b backoffs
	for c.lifetime.Err() == nil {
		ctx, cancel := context.WithCancel(c.lifetime)
		declared := c.next(key, w, cancel)
		if declared == nil {
			cancel()
			return
		}
		if b.uid != declared.UID || b.generation != declared.Generation {
			b = backoffs{uid: declared.UID, generation: declared.Generation}
		}
		delay := c.reconcileOnce(ctx, declared, &b)
		select {
		case <-time.After(wait.Jitter(delay, 0.1)): // so that Clusters are not all reconciled at once
		case <-w.woken:
		case <-ctx.Done():
		}
		cancel()
	}
}

// next returns the Cluster for the next reconcile. If it is gone, the worker is removed.
func (c *Controller) next(key client.ObjectKey, w *worker, interrupt context.CancelFunc) *v1alpha1.Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-w.woken:
	default:
	}
	w.interrupt = interrupt
	declared := c.clusters.Get(key.Namespace, key.Name)
	if declared == nil {
		delete(c.workers, key)
	}
	return declared
}

// reconcileOnce runs a reconcile, and returns how long to wait for the next.
func (c *Controller) reconcileOnce(ctx context.Context, declared *v1alpha1.Cluster, b *backoffs) (delay time.Duration) {
	r := c.newReconcile(declared, b)
	defer func() {
		if cause := recover(); cause != nil {
			r.events.Error(nil, "panic", "cause", cause, "stack", string(debug.Stack()))
			delay = r.interval()
		}
	}()
	defer c.metrics.countReconcile()
	res := r.run(ctx)
	if ctx.Err() != nil || res.gone {
		return r.interval()
	}
	if err := r.status.write(ctx, res); err != nil {
		if ctx.Err() == nil {
			r.events.Error(err, "cannot write the status; retrying")
		}
		return min(r.interval(), shortRetry)
	}
	return r.requeueAfter(res)
}

// backoffs is what a worker keeps between the reconciles of one generation.
// Anything that must outlive the process is in the status.
type backoffs struct {
	uid           types.UID
	generation    int64
	apply, backup backoff
	addons        addon.Cache
}

// backoff delays the next attempt after a failure.
type backoff struct {
	// err is how the last attempt ended.
	err       error
	failures  int
	notBefore time.Time
}

func (b *backoff) waiting() bool { return time.Now().Before(b.notBefore) }

// fail triples the wait with each failure in a row, up to limit.
func (b *backoff) fail(err error, limit time.Duration) {
	delay := shortRetry
	for range min(b.failures, 10) {
		delay *= 3
	}
	*b = backoff{err: err, failures: b.failures + 1, notBefore: time.Now().Add(min(delay, limit))}
}
