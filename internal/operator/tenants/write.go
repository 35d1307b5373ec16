package tenants

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/internal/tenancy"
)

var errFighting = errors.New("something else keeps changing or deleting it")

// write takes one step. Every request is tied to the version of the object that the step was decided on.
func (r *reconciliation) write(ctx context.Context, t task) error {
	if t.Action == tenancy.Delete {
		return r.withLive(ctx, t, r.deleteCopy)
	}
	last := r.state.of(t.Slot)
	if t.Action == tenancy.Update && last.altered == r.fingerprint(t.Step) {
		return nil
	}
	// Policy is put back at once, however often it takes.
	if last.writes.Tokens() < 1 && !tenancy.IsPolicy(t.Kind) {
		r.queue.AddAfter(r.name, repairInterval)
		return errFighting
	}
	var err error
	if t.Action == tenancy.Create {
		err = r.createCopy(ctx, t)
	} else {
		err = r.withLive(ctx, t, r.updateCopy)
	}
	if err == nil {
		last.writes.Allow()
	}
	return err
}

// withLive reads the whole object, of which the mirror has only a summary, and checks that the step still stands.
func (r *reconciliation) withLive(ctx context.Context, t task, do func(context.Context, task, *unstructured.Unstructured) error) error {
	live, err := t.objects.Client(t.Namespace).Get(ctx, t.Name, metav1.GetOptions{})
	summary, err := t.objects.Record(live, err)
	switch {
	case apierrors.IsNotFound(err) && t.Action == tenancy.Delete:
		return nil
	case apierrors.IsNotFound(err):
		return errStale
	case err != nil:
		return err
	case r.rules.Decide(t.Slot, summary).Action != t.Action:
		return errStale
	}
	return do(ctx, t, live)
}

func (r *reconciliation) createCopy(ctx context.Context, t task) error {
	u, err := r.rules.NewCopy(t.Slot)
	if err != nil {
		return err
	}
	opts := metav1.CreateOptions{FieldManager: t.CopyManager()}
	created, err := t.objects.Record(t.objects.Client(t.Namespace).Create(ctx, u, opts))
	if err == nil {
		r.recordWrite(ctx, t, tenancy.Create, created)
	}
	return err
}

func (r *reconciliation) updateCopy(ctx context.Context, t task, live *unstructured.Unstructured) error {
	u, err := r.rules.UpdatedCopy(t.Slot, live)
	if err != nil {
		return err
	}
	opts := metav1.UpdateOptions{FieldManager: t.CopyManager()}
	updated, err := t.objects.Record(t.objects.Client(t.Namespace).Update(ctx, u, opts))
	switch {
	case tenancy.NeedsRecreation(err) && tenancy.ContainsData(t.Kind):
		return &permanentError{"it cannot be changed in place, and recreating it would lose its data; delete it to get a new copy"}
	case tenancy.NeedsRecreation(err):
		return r.recreateCopy(ctx, t, live)
	case err != nil:
		return err
	}
	r.recordWrite(ctx, t, tenancy.Update, updated)
	if !t.Live.Synced && (t.Live.From == "" || t.ChangesContent()) {
		r.recorder.Eventf(live, corev1.EventTypeNormal, "Overwritten", "Update", "replaced by a copy of the one in %s", t.Source.Namespace)
	}
	return nil
}

func (r *reconciliation) recreateCopy(ctx context.Context, t task, live *unstructured.Unstructured) error {
	// Keep the old copy if the new one would be refused. A RoleBinding goes in any case: it may grant too much.
	if tenancy.StageOf(t.Kind) != tenancy.StageAccess {
		u, err := r.rules.NewCopy(t.Slot)
		if err != nil {
			return err
		}
		_, err = t.objects.Client(t.Namespace).Create(ctx, u, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		// The old copy's share of a quota is about to be freed.
		if client.IgnoreAlreadyExists(err) != nil && !strings.Contains(err.Error(), "exceeded quota") {
			return err
		}
	}
	if err := r.deleteCopy(ctx, t, live); err != nil {
		return err
	}
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 && !tenancy.IsPolicy(t.Kind) {
		return fmt.Errorf("it must be recreated, and waits for the finalizers %s", strings.Join(finalizers, ", "))
	}
	if err := r.createCopy(ctx, t); err != nil {
		return err
	}
	r.recorder.Eventf(live, corev1.EventTypeNormal, "Recreated", "Update", "recreated, since an update cannot change it into a copy of the one in %s", t.Source.Namespace)
	return nil
}

func (r *reconciliation) deleteCopy(ctx context.Context, t task, live *unstructured.Unstructured) error {
	objects, version := t.objects.Client(t.Namespace), live.GetResourceVersion()
	released := false
	if len(live.GetFinalizers()) > 0 && tenancy.IsPolicy(t.Kind) {
		// A RoleBinding grants as long as it exists, so a tenant's finalizer would keep what was revoked.
		patch, err := finalizerPatch(version, nil)
		if err != nil {
			return err
		}
		patched, err := objects.Patch(ctx, t.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		version, released = patched.GetResourceVersion(), true
	}
	if live.GetDeletionTimestamp() != nil {
		if released {
			r.recorder.Deleted(ctx, live, t.deletionNote())
		}
		return nil
	}
	err := objects.Delete(ctx, t.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{ResourceVersion: &version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err == nil {
		r.recordWrite(ctx, t, tenancy.Delete, nil)
		r.recorder.Deleted(ctx, live, t.deletionNote())
	}
	return client.IgnoreNotFound(err)
}

func (t task) deletionNote() string {
	switch {
	case t.Action != tenancy.Delete:
		return fmt.Sprintf("deleted %s, to recreate it as a copy of the one in %s", t, t.Source.Namespace)
	case t.Upstream == "":
		return fmt.Sprintf("deleted %s, a copy, since %s no longer has a parent or a template", t, t.Namespace)
	default:
		return fmt.Sprintf("deleted %s, a copy, since %s no longer propagates it", t, t.Upstream)
	}
}

// recordWrite records a write that has succeeded. result is nil after a deletion.
func (r *reconciliation) recordWrite(ctx context.Context, t task, action tenancy.Action, result *tenancy.Object) {
	r.metrics.writes.WithLabelValues(t.Kind.Kind, string(action)).Inc()
	log.FromContext(ctx).V(1).Info("wrote a copy", "action", action, "kind", t.Kind.Kind, "name", t.Name)
	if result == nil {
		return
	}
	last := r.state.of(t.Slot)
	last.altered = fingerprint{}
	if next := r.rules.Decide(t.Slot, result); next.Action == tenancy.Update {
		last.altered = r.fingerprint(next)
	}
}
