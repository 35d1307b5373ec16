package addons

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/text/shorten"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

const firstRetry = 2 * time.Second

// run is a delivery in the background, so that no cluster waits for another. It is kept when it has ended.
type run struct {
	order
	cancel context.CancelFunc
	done   chan struct{}
	// counted is set by the pass that takes the outcome into the status. Only then may another run follow.
	counted bool

	// These may be read once done is closed.
	report
	err      error
	jobs     []string
	ended    time.Time
	failures int // of the runs just before it, in a row
}

// order is what a run is for. A run for another order is of no use.
type order struct {
	// revision is empty for a removal.
	revision   string
	kubeconfig string
	generation int64
}

func (r *run) over() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// due returns how long from now the next run should start.
func (r *run) due(interval time.Duration) time.Duration {
	if r.err != nil {
		interval = min(interval, firstRetry<<min(r.failures, 16))
	}
	return time.Until(r.ended.Add(interval))
}

// wanted returns the revision that a cluster's status calls for, and whether it calls for any run.
func wanted(status v1alpha1.AddonClusterStatus) (revision string, ok bool) {
	if status.State == v1alpha1.AddonRemoving {
		return "", true
	}
	return status.Revision, status.State != v1alpha1.AddonPending
}

// withResults returns the clusters with what the runs that have ended say. A failure under an earlier spec says
// nothing of this one, which may be its fix: that cluster is in progress again, and no wave starts meanwhile.
func (m *memory) withResults(addon *v1alpha1.Addon) (out []v1alpha1.AddonClusterStatus) {
	for _, r := range m.runs {
		r.counted = r.over()
	}
	for _, status := range addon.Status.Clusters {
		if status.State == v1alpha1.AddonFailed && addon.Status.ObservedGeneration != addon.Generation {
			status.State, status.Message = v1alpha1.AddonProgressing, ""
		}
		r := m.runs[status.Name]
		if r == nil || !r.counted {
			out = append(out, status)
			continue
		}
		status.Jobs = r.jobs
		revision, ok := wanted(status)
		switch {
		case !ok || r.revision != revision || r.generation != addon.Generation || r.ended.IsZero():
		case r.err != nil:
			if status.Message = shorten.Message(r.err.Error()); revision != "" {
				status.State = v1alpha1.AddonFailed
			}
		case revision == "":
			continue
		default:
			status.State, status.Message = v1alpha1.AddonReady, shorten.Message(r.note)
		}
		out = append(out, status)
	}
	return out
}

// dispatch stops the runs that the status no longer calls for, and starts those that are due.
// The status has been written by now, so no cluster gets objects that the next leader would not know of.
func (c *Controller) dispatch(addon *v1alpha1.Addon, m *memory, targets []target) {
	key := keyOf(addon)
	orders, statuses := map[string]order{}, byName(addon.Status.Clusters)
	for _, t := range targets {
		if status, listed := statuses[t.name]; listed && t.usable() {
			if revision, ok := wanted(status); ok {
				orders[t.name] = order{revision: revision, kubeconfig: t.kubeconfig, generation: addon.Generation}
			}
		}
	}
	for name, r := range m.runs {
		if current, ok := orders[name]; !ok || current != r.order {
			if r.cancel(); r.counted { // else its end brings another pass
				delete(m.runs, name)
			}
		}
	}
	for name, order := range orders {
		last := m.runs[name]
		if last != nil && !last.counted {
			continue
		}
		if last != nil && last.due(addon.Spec.Interval.Duration) > 0 {
			c.queue.AddAfter(key, last.due(addon.Spec.Interval.Duration))
			continue
		}
		m.runs[name] = c.start(addon, m.content, statuses[name], order, last)
	}
}

func (c *Controller) start(addon *v1alpha1.Addon, content *content, status v1alpha1.AddonClusterStatus, order order, last *run) *run {
	ctx, cancel := context.WithCancel(c.lifetime)
	r := &run{order: order, cancel: cancel, done: make(chan struct{})}
	if last != nil && last.err != nil {
		r.failures = last.failures + 1
	}
	c.running.Go(func() {
		defer c.queue.Add(keyOf(addon))
		defer close(r.done)
		defer cancel()
		// Applying and then waiting may each take the timeout.
		limited, stop := context.WithTimeout(ctx, 2*addon.Spec.Rollout.Timeout.Duration+30*time.Second)
		defer stop()
		d := &delivery{addon: addon, jobs: sets.New(status.Jobs...)}
		d.deleted = func(objects []string) { c.announceDeletions(ctx, addon, status.Name, objects) }
		switch d.cluster, r.err = c.connect(limited, addon.Namespace, status.Name); {
		case r.err != nil:
		case order.revision == "":
			r.report, r.err = d.remove(limited)
		default:
			r.report, r.err = d.apply(limited, content)
		}
		if r.jobs = sets.List(d.jobs); ctx.Err() == nil { // one that was stopped has no verdict
			r.ended = time.Now()
			c.announce(addon, status, r)
		}
	})
	return r
}

// announce tells what is news about a run, given the status from which it started.
func (c *Controller) announce(addon *v1alpha1.Addon, before v1alpha1.AddonClusterStatus, r *run) {
	kind, reason, note, result := corev1.EventTypeNormal, "", r.note, "succeeded"
	switch {
	case r.err != nil:
		result = "failed"
		if note = shorten.Message(r.err.Error()); note != before.Message {
			kind, reason = corev1.EventTypeWarning, "Failed"
		}
	case r.revision == "":
		reason, note = "Removed", "removed the objects; "+cmp.Or(note, "none was kept")
	case before.State != v1alpha1.AddonReady:
		reason, note = "Ready", "ready at revision "+r.revision
	case r.changed:
		reason, note = "DriftCorrected", "put back what had been changed"
	}
	c.deliveries.WithLabelValues(result).Inc()
	if reason != "" {
		c.recorder.Eventf(addon, kind, reason, fmt.Sprintf("Deliver %.100s", before.Name), "%s", "cluster "+before.Name+": "+note)
		c.log.Info(note, "addon", keyOf(addon), "cluster", before.Name, "reason", reason)
	}
}

// announceDeletions names every object, in as few Events as hold the names.
func (c *Controller) announceDeletions(ctx context.Context, addon *v1alpha1.Addon, cluster string, objects []string) {
	note := func(objects []string) string {
		return "cluster " + cluster + ": deleted " + strings.Join(objects, ", ")
	}
	fits := func(objects []string) bool { return shorten.Message(note(objects)) == note(objects) }
	for len(objects) > 0 {
		count := 1
		for count < len(objects) && fits(objects[:count+1]) {
			count++
		}
		c.recorder.Deleted(ctx, addon, note(objects[:count]))
		c.log.Info(note(objects[:count]), "addon", keyOf(addon), "cluster", cluster)
		objects = objects[count:]
	}
}
