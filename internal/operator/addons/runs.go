package addons

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/rollout"
)

const firstRetry = 2 * time.Second

// batchWindow lets one reconcile, which looks at every cluster, serve many runs that end or fall due together.
const batchWindow = 100 * time.Millisecond

// reportWindow is how long the successes of runs that were started together are gathered for one write of the status.
// Each write carries every cluster, so a fixed window would make a rollout's cost grow with the square of the fleet.
func reportWindow(runs int) time.Duration {
	return min(time.Duration(runs)*20*time.Millisecond, 5*time.Second)
}

// runBatch is the runs that one reconcile has started.
type runBatch struct {
	size    int
	running atomic.Int64
	// ended is closed when the last of them has ended.
	ended chan struct{}
}

// finish returns once a run's result is to be reported: at the end of the window or the batch, or at once if it failed.
func (b *runBatch) finish(ctx context.Context, result deliveryResult) {
	if b.running.Add(-1) == 0 {
		close(b.ended)
	}
	if result.err != nil {
		return
	}
	window := reportWindow(b.size)
	select {
	case <-time.After(time.Until(time.Now().Truncate(window).Add(window))):
	case <-b.ended:
	case <-ctx.Done():
	}
}

// runSpec is what a run was started for. A run whose spec is out of date is cancelled, and its result is ignored.
type runSpec struct {
	// revision is empty for a removal.
	revision   string
	kubeconfig string
	generation int64
	// labels decide which overrides a cluster gets.
	labels    string
	rollsBack bool
}

// run is a delivery in the background, so that no cluster waits for another.
type run struct {
	spec   runSpec
	cancel context.CancelFunc
	// done receives the one result.
	done chan deliveryResult
	// result is set by the reconcile that puts it into the status. Only then may another run follow.
	result *deliveryResult
	// failures counts the consecutive failed runs before this one.
	failures int
}

// untilNext returns how long it is until the run after r is due. r must have a result.
func (r *run) untilNext(interval time.Duration) time.Duration {
	if r.result.err != nil {
		interval = min(interval, firstRetry<<min(r.failures, 16))
	}
	return time.Until(r.result.ended.Add(interval))
}

// runs has the latest run of one Addon on each cluster, by name.
type runs map[string]*run

// desiredRevision returns the revision that a cluster's status calls for, and whether it calls for a run at all.
func desiredRevision(status v1alpha1.AddonClusterStatus) (revision string, ok bool) {
	if status.State == v1alpha1.AddonRemoving {
		return "", true
	}
	return status.Revision, status.State != v1alpha1.AddonPending
}

func rollsBack(status v1alpha1.AddonClusterStatus) bool {
	return status.State == v1alpha1.AddonRollingBack || status.State == v1alpha1.AddonRolledBack
}

// collect returns the Addon's cluster statuses, updated with the results of the runs that have ended.
func (rs runs) collect(addon *v1alpha1.Addon) (out []v1alpha1.AddonClusterStatus) {
	for _, r := range rs {
		select {
		case result := <-r.done:
			r.result = &result
		default:
		}
	}
	for _, status := range addon.Status.Clusters {
		// A new spec may fix a failure, so that cluster is in progress again and no wave starts meanwhile.
		if status.State == v1alpha1.AddonFailed && addon.Status.ObservedGeneration != addon.Generation {
			status = rollout.Enter(status, v1alpha1.AddonProgressing, "")
		}
		r := rs[status.Name]
		if r == nil || r.result == nil {
			out = append(out, status)
			continue
		}
		status.Jobs = r.result.jobs
		revision, ok := desiredRevision(status)
		switch {
		case !ok || r.spec.revision != revision || r.spec.generation != addon.Generation || r.result.ended.IsZero():
		case r.spec.rollsBack != rollsBack(status):
		case revision == "" && r.result.err == nil:
			continue // the removal is complete
		default:
			status = rollout.Finish(status, r.result.note, r.result.err)
		}
		out = append(out, status)
	}
	return out
}

// desiredRuns returns the run that the Addon's status calls for on each cluster.
func desiredRuns(addon *v1alpha1.Addon, targets []rollout.Target) map[string]runSpec {
	specs, statuses := map[string]runSpec{}, rollout.ByName(addon.Status.Clusters)
	for _, t := range targets {
		if status, listed := statuses[t.Name]; listed && t.Usable() {
			if revision, ok := desiredRevision(status); ok {
				specs[t.Name] = runSpec{
					revision: revision, kubeconfig: t.Kubeconfig, generation: addon.Generation,
					labels: t.Labels.String(), rollsBack: rollsBack(status),
				}
			}
		}
	}
	return specs
}

// cancelExcept cancels the runs that are not desired. One that has yet to end is dropped by a later reconcile.
func (rs runs) cancelExcept(desired map[string]runSpec) {
	for name, r := range rs {
		if spec, ok := desired[name]; !ok || spec != r.spec {
			r.cancel()
			if r.result != nil {
				delete(rs, name)
			}
		}
	}
}

// dispatch cancels the runs that the status does not call for, and starts those that are due.
// The status must have been written, so that no cluster gets objects that the next leader would not know of.
func (c *Controller) dispatch(addon *v1alpha1.Addon, state *addonState, targets []rollout.Target) {
	desired, statuses := desiredRuns(addon, targets), rollout.ByName(addon.Status.Clusters)
	state.runs.cancelExcept(desired)
	batch := &runBatch{ended: make(chan struct{})}
	var work []func()
	for _, t := range targets {
		name := t.Name
		spec, isDesired := desired[name]
		if !isDesired {
			continue
		}
		next := &run{spec: spec, done: make(chan deliveryResult, 1)}
		if last := state.runs[name]; last != nil {
			if last.result == nil {
				continue
			}
			if delay := last.untilNext(addon.Spec.Interval.Duration); delay > 0 {
				c.queue.AddAfter(keyOf(addon), max(delay, batchWindow))
				continue
			}
			if last.result.err != nil {
				next.failures = last.failures + 1
			}
		}
		d := delivery{addon: addon, cluster: statuses[name], labels: t.Labels, fetched: state.sources.fetched}
		ctx, cancel := context.WithCancel(c.lifetime)
		next.cancel, state.runs[name] = cancel, next
		work = append(work, func() {
			defer cancel()
			result := c.deliverer.deliver(ctx, d)
			batch.finish(ctx, result)
			next.done <- result
			c.queue.AddAfter(keyOf(addon), batchWindow)
		})
	}
	batch.size = len(work)
	batch.running.Store(int64(len(work)))
	for _, deliver := range work {
		c.running.Go(deliver)
	}
}
