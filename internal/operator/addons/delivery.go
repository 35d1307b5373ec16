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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/operator/events"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// delivery is the work to do for one Addon on one cluster.
type delivery struct {
	addon *v1alpha1.Addon
	// cluster is the cluster's status when the delivery starts.
	cluster v1alpha1.AddonClusterStatus
	// content is not used by a removal.
	content *addon.Content
	remove  bool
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
	return result
}

func (r deliverer) runEngine(ctx context.Context, d delivery) (addon.Result, error) {
	timeout := d.addon.Spec.Rollout.Timeout.Duration
	// Applying and then waiting may each take the timeout.
	ctx, cancel := context.WithTimeout(ctx, 2*timeout+30*time.Second)
	defer cancel()
	cluster, err := connect(ctx, r.server, d.addon.Namespace, d.cluster.Name)
	if err != nil {
		return addon.Result{Jobs: d.cluster.Jobs}, err
	}
	engine := addon.NewEngine(cluster, addon.Options{
		ApplySet: "pando-fleet-" + d.addon.Namespace + "." + d.addon.Name, FieldManager: "pando-addon",
		ForceConflicts: true, Recreate: d.addon.Spec.Recreate, Wait: true, Timeout: timeout, Remedy: remedy,
		AllowEmpty: true, // the sources are never empty, but all their objects may be Jobs that have expired
		OnWritten:  func(changes []apply.Change) { r.recordDeletions(ctx, d, deletedObjects(changes)) },
	})
	if d.remove {
		return engine.Delete(ctx)
	}
	return engine.Apply(ctx, d.content, d.cluster.Jobs)
}

// remedy says what the author of an Addon can do about a problem that the apply engine reports.
func remedy(reason apply.Reason, _ apply.ObjectID) string {
	switch reason {
	case apply.ReasonImmutable:
		return "set spec.recreate: true to delete it and create it anew"
	case apply.ReasonDataLoss:
		return "an Addon never prunes data, so delete it on the cluster if it is no longer needed"
	default:
		return ""
	}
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
	case d.remove:
		reason, note = "Removed", "removed the objects; "+cmp.Or(result.note, "none was kept")
	case d.cluster.State != v1alpha1.AddonReady:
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
