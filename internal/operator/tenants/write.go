package tenants

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/events"
	"github.com/pando-k8s/pando/internal/operator/finalizers"
	"github.com/pando-k8s/pando/internal/tenancy"
)

var (
	errFighting      = errors.New("something else keeps changing or deleting it")
	errWouldLoseData = errors.New("it cannot be changed in place, and recreating it would lose its data; " +
		"delete it to get a new copy")
)

// copyWriter creates, updates and deletes the copies in one namespace. It is safe for concurrent use.
type copyWriter struct {
	rules    *tenancy.Rules
	history  *copyHistory
	recorder *events.Recorder
	writes   *prometheus.CounterVec
}

func (w copyWriter) fingerprint(step tenancy.Step) fingerprint {
	return fingerprint{
		source: step.Source.ResourceVersion, live: step.Live.ResourceVersion, upstream: step.Upstream, rules: w.rules,
	}
}

// write performs one step. Every request is tied to the version of the object that the step was decided on.
func (w copyWriter) write(ctx context.Context, t task) error {
	if t.Action == tenancy.Delete {
		return w.withLive(ctx, t, w.deleteCopy)
	}
	last := w.history.record(t.Slot)
	if t.Action == tenancy.Update && last.altered == w.fingerprint(t.Step) {
		return nil
	}
	// Policy objects are restored without a rate limit.
	if last.writes.Tokens() < 1 && !tenancy.IsPolicy(t.Kind) {
		return errFighting
	}
	var err error
	if t.Action == tenancy.Create {
		err = w.createCopy(ctx, t)
	} else {
		err = w.withLive(ctx, t, w.updateCopy)
	}
	if err == nil {
		last.writes.Allow()
	}
	return err
}

// withLive reads the whole object, of which the cache has only a summary, and checks that the step still applies.
func (w copyWriter) withLive(
	ctx context.Context, t task, do func(context.Context, task, *unstructured.Unstructured) error,
) error {
	live, err := t.objects.Client(t.Namespace).Get(ctx, t.Name, metav1.GetOptions{})
	summary, err := t.objects.Record(live, err)
	switch {
	case apierrors.IsNotFound(err) && t.Action == tenancy.Delete:
		return nil
	case apierrors.IsNotFound(err):
		return errStale
	case err != nil:
		return err
	case w.rules.Decide(t.Slot, summary).Action != t.Action:
		return errStale
	}
	return do(ctx, t, live)
}

func (w copyWriter) createCopy(ctx context.Context, t task) error {
	u, err := w.rules.NewCopy(t.Slot)
	if err != nil {
		return err
	}
	opts := metav1.CreateOptions{FieldManager: t.CopyManager()}
	created, err := t.objects.Record(t.objects.Client(t.Namespace).Create(ctx, u, opts))
	if err == nil {
		w.recordWrite(ctx, t, tenancy.Create, created)
	}
	return err
}

func (w copyWriter) updateCopy(ctx context.Context, t task, live *unstructured.Unstructured) error {
	u, err := w.rules.UpdatedCopy(t.Slot, live)
	if err != nil {
		return err
	}
	opts := metav1.UpdateOptions{FieldManager: t.CopyManager()}
	updated, err := t.objects.Record(t.objects.Client(t.Namespace).Update(ctx, u, opts))
	switch {
	case tenancy.NeedsRecreation(err) && tenancy.ContainsData(t.Kind):
		return errWouldLoseData
	case tenancy.NeedsRecreation(err):
		return w.recreateCopy(ctx, t, live)
	case err != nil:
		return err
	}
	w.recordWrite(ctx, t, tenancy.Update, updated)
	if !t.Live.Synced && !t.Live.HNCCopy && (t.Live.From == "" || t.ChangesContent()) {
		w.recorder.Eventf(live, corev1.EventTypeNormal, "Overwritten", "Update",
			"replaced by a copy of the one in %s", t.Source.Namespace)
	}
	return nil
}

func (w copyWriter) recreateCopy(ctx context.Context, t task, live *unstructured.Unstructured) error {
	// Keep the old copy if the new one would be rejected. A RoleBinding is always deleted: it may grant too much.
	if tenancy.StageOf(t.Kind) != tenancy.StageAccess {
		u, err := w.rules.NewCopy(t.Slot)
		if err != nil {
			return err
		}
		opts := metav1.CreateOptions{FieldManager: t.CopyManager(), DryRun: []string{metav1.DryRunAll}}
		_, err = t.objects.Client(t.Namespace).Create(ctx, u, opts)
		// The old copy's share of a quota is about to be freed.
		if client.IgnoreAlreadyExists(err) != nil && !strings.Contains(err.Error(), "exceeded quota") {
			return err
		}
	}
	if err := w.deleteCopy(ctx, t, live); err != nil {
		return err
	}
	if pending := live.GetFinalizers(); len(pending) > 0 && !tenancy.IsPolicy(t.Kind) {
		return fmt.Errorf("it must be recreated, and waits for the finalizers %s", strings.Join(pending, ", "))
	}
	if err := w.createCopy(ctx, t); err != nil {
		return err
	}
	w.recorder.Eventf(live, corev1.EventTypeNormal, "Recreated", "Update",
		"recreated, since an update cannot change it into a copy of the one in %s", t.Source.Namespace)
	return nil
}

func (w copyWriter) deleteCopy(ctx context.Context, t task, live *unstructured.Unstructured) error {
	objects, version := t.objects.Client(t.Namespace), live.GetResourceVersion()
	released := false
	if len(live.GetFinalizers()) > 0 && tenancy.IsPolicy(t.Kind) {
		// A RoleBinding grants as long as it exists, so a tenant's finalizer would keep what was revoked.
		patched, err := finalizers.RemoveAll(ctx, objects, live)
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		version, released = patched.GetResourceVersion(), true
	}
	if live.GetDeletionTimestamp() != nil {
		if released {
			w.recorder.Deleted(ctx, live, t.deletionNote())
		}
		return nil
	}
	err := objects.Delete(ctx, t.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{ResourceVersion: &version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err == nil {
		w.recordWrite(ctx, t, tenancy.Delete, nil)
		w.recorder.Deleted(ctx, live, t.deletionNote())
	}
	return client.IgnoreNotFound(err)
}

func (t task) deletionNote() string {
	switch {
	case t.Action != tenancy.Delete:
		return fmt.Sprintf("deleted %s, to recreate it as a copy of the one in %s", t, t.Source.Namespace)
	case t.Upstream == "":
		return fmt.Sprintf("deleted %s, a copy, since %s no longer has a parent or a template", t, t.Namespace)
	case t.Live.Annotations[v2.AnnotationSelect] != "":
		return fmt.Sprintf("deleted %s, a copy, since no source above selects %s any longer", t, t.Namespace)
	default:
		return fmt.Sprintf("deleted %s, a copy, since %s no longer propagates it", t, t.Upstream)
	}
}

// recordWrite records a write that has succeeded. result is nil after a deletion.
func (w copyWriter) recordWrite(ctx context.Context, t task, action tenancy.Action, result *tenancy.Object) {
	w.writes.WithLabelValues(t.Kind.Kind, string(action)).Inc()
	log.FromContext(ctx).V(1).Info("wrote a copy", "action", action, "kind", t.Kind.Kind, "name", t.Name)
	if result == nil {
		return
	}
	last := w.history.record(t.Slot)
	last.altered = fingerprint{}
	if next := w.rules.Decide(t.Slot, result); next.Action == tenancy.Update {
		last.altered = w.fingerprint(next)
	}
}
