package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/operator/events"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// delivery is the work to do for one Addon on one cluster.
type delivery struct {
	addon *v1alpha1.Addon
	// cluster is the cluster's status when the delivery starts.
	cluster v1alpha1.AddonClusterStatus
	labels  map[string]string
	// fetched is not used by a removal or a rollback.
	fetched *addon.Fetched
}

// deliveryResult is the outcome of a delivery.
type deliveryResult struct {
	err     error
	changed bool
	// note names the objects that pruning has kept.
	note string
	jobs []string
	// ended is zero if the delivery was cancelled. Only jobs is valid then.
	ended time.Time
}

// deliverer runs the addon engine, and reports what it does in Events, the log and a metric.
type deliverer struct {
	server   client.Reader
	recorder *events.Recorder
	log      logr.Logger
	total    *prometheus.CounterVec
	slots    slots
}

func (r deliverer) deliver(ctx context.Context, d delivery) deliveryResult {
	applied, err := r.runEngine(ctx, d)
	result := deliveryResult{changed: applied.Changed(), note: keptNote(applied.Changes), jobs: applied.Jobs}
	if result.err = err; errors.Is(err, addon.ErrJobTimeout) {
		result.err = fmt.Errorf("%w; raise rollout.timeout if it needs longer", err)
	}
	if ctx.Err() == nil {
		result.ended = time.Now()
		r.recordResult(d, result)
	}
	if result.changed {
		r.recordWarnings(d, applied.Warnings)
	}
	return result
}

// recordWarnings reports in one Event what the command would print, such as a value that a chart draws at random.
func (r deliverer) recordWarnings(d delivery, warnings []manifest.Warning) {
	if len(warnings) == 0 {
		return
	}
	lines := make([]string, len(warnings))
	for i, warning := range warnings {
		lines[i] = warning.Position.String() + ": " + warning.Message
	}
	r.recorder.Eventf(d.addon, corev1.EventTypeWarning, "Warning", fmt.Sprintf("Deliver %.100s", d.cluster.Name),
		"cluster %s: %s", d.cluster.Name, shorten.Join(lines, "; "))
}

func (r deliverer) runEngine(ctx context.Context, d delivery) (addon.Result, error) {
	unchanged := addon.Result{Jobs: d.cluster.Jobs}
	releaseSlot, err := r.slots.acquire(ctx)
	if err != nil {
		return unchanged, err
	}
	defer releaseSlot()
	options := addon.OptionsFor(d.addon)
	options.Operator, options.KeepForRollback = true, d.addon.Spec.Rollout.RollbackOnFailure

	// Applying and then waiting may each take the timeout, and so may each hook.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := 2*options.Timeout + 30*time.Second
	deadline := time.AfterFunc(limit, func() { cancel(fmt.Errorf("the run has not finished after %s", limit)) })
	defer deadline.Stop()
	options.OnHook = func(release.HookRun) { deadline.Reset(limit + options.Timeout) }
	options.OnWritten = func(changes []apply.Change) {
		releaseSlot()
		r.recordDeletions(ctx, d, deletedObjects(changes))
	}

	config, err := readKubeconfig(ctx, r.server, d.addon.Namespace, d.cluster.Name)
	if err != nil {
		return unchanged, err
	}
	cluster, err := kube.New(config, kube.Options{})
	if err != nil {
		return unchanged, err
	}
	result, err := d.run(ctx, addon.NewEngine(cluster, options), config)
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

func (d delivery) run(ctx context.Context, engine *addon.Engine, config *rest.Config) (addon.Result, error) {
	switch {
	case d.cluster.State == v1alpha1.AddonRemoving:
		return engine.Delete(ctx)
	case rollsBack(d.cluster):
		return engine.RollBack(ctx, d.cluster.Revision, d.cluster.Jobs)
	}
	return engine.Deliver(ctx, addon.Goal{
		Fetched: d.fetched, Name: d.cluster.Name, Labels: d.labels, Config: config, Jobs: d.cluster.Jobs,
		JobsUnknown: len(d.cluster.Jobs) == 0,
	})
}

// recordResult counts a delivery. It also records an Event, if the delivery has changed the cluster or its status.
func (r deliverer) recordResult(d delivery, result deliveryResult) {
	eventType, reason, note, outcome := corev1.EventTypeNormal, "", "", "succeeded"
	switch {
	case result.err != nil:
		outcome = "failed"
		if note = shorten.Message(result.err.Error()); note != d.cluster.Message {
			eventType, reason = corev1.EventTypeWarning, "Failed"
		}
	case d.cluster.State == v1alpha1.AddonRemoving:
		reason, note = "Removed", "removed the objects; "+cmp.Or(result.note, "none was kept")
	case d.cluster.State == v1alpha1.AddonRollingBack:
		reason, note = "RolledBack", "returned to revision "+d.cluster.Revision
	case d.cluster.State != v1alpha1.AddonReady && d.cluster.State != v1alpha1.AddonRolledBack:
		reason, note = "Ready", "ready at revision "+d.cluster.Revision
	case result.changed:
		reason, note = "DriftCorrected", "reverted changes that were made on the cluster"
	}
	r.total.WithLabelValues(outcome).Inc()
	if reason != "" {
		action := fmt.Sprintf("Deliver %.100s", d.cluster.Name)
		r.recorder.Eventf(d.addon, eventType, reason, action, "cluster %s: %s", d.cluster.Name, note)
		r.log.Info(note, "addon", keyOf(d.addon), "cluster", d.cluster.Name, "reason", reason)
	}
}

// recordDeletions names every object, in as few Events as the limit on their length allows.
func (r deliverer) recordDeletions(ctx context.Context, d delivery, objects []string) {
	note := func(objects []string) string {
		return "cluster " + d.cluster.Name + ": deleted " + strings.Join(objects, ", ")
	}
	fits := func(objects []string) bool { return shorten.Message(note(objects)) == note(objects) }
	for len(objects) > 0 {
		count := 1
		for count < len(objects) && fits(objects[:count+1]) {
			count++
		}
		r.recorder.Deleted(ctx, d.addon, note(objects[:count]))
		r.log.Info(note(objects[:count]), "addon", keyOf(d.addon), "cluster", d.cluster.Name)
		objects = objects[count:]
	}
}

func deletedObjects(changes []apply.Change) (objects []string) {
	for _, change := range changes {
		switch change.Action {
		case apply.Delete:
			objects = append(objects, change.Object.String())
		case apply.Recreate:
			objects = append(objects, change.Object.String()+" (to recreate it)")
		default:
		}
	}
	return objects
}

func keptNote(changes []apply.Change) string {
	var names []string
	for _, change := range changes {
		if change.Action == apply.Keep {
			names = append(names, fmt.Sprintf("%s (%s)", change.Object, change.Note))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "kept " + shorten.List(names)
}
