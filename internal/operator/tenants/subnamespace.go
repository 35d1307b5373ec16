package tenants

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/finalizers"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/tenancy"
)

var finalizer = finalizers.Finalizer{Name: v2.Finalizer, CRD: names.SubNamespaceCRD, FieldManager: tenancy.FieldManager}

// reconcileSubNamespace returns sub if its namespace exists and is its child. Otherwise it writes the status.
func (r *reconciliation) reconcileSubNamespace(ctx context.Context, sub *v2.SubNamespace) (*v2.SubNamespace, error) {
	if sub.DeletionTimestamp != nil {
		return nil, r.finalize(ctx, sub)
	}
	if err := r.ensureFinalizer(ctx, sub); err != nil {
		return nil, err
	}
	ns := r.hierarchy().Namespace(r.name)
	_, reason, _ := tenancy.StateOf(sub)
	if ns != nil && ns.Parent() != sub.Namespace && reason != v2.ReasonConflict {
		// A move creates the SubNamespace and changes the label within milliseconds, so the cache may lag.
		var err error
		if ns, err = r.namespaces.Fetch(ctx, "", r.name); err != nil {
			return nil, err
		}
	}
	switch {
	case ns == nil:
		problem, err := r.createNamespace(ctx, sub)
		if err != nil {
			return nil, err
		}
		if problem != nil {
			return nil, r.writeStatus(ctx, sub, *problem)
		}
		return sub, nil
	case ns.Parent() != sub.Namespace:
		return nil, r.writeStatus(ctx, sub, tenancy.NameTaken(r.name))
	case ns.Terminating:
		message := fmt.Sprintf("namespace %s is being deleted, and will then be created again", r.name)
		return nil, r.writeStatus(ctx, sub, tenancy.Progressing(message))
	default:
		return sub, nil
	}
}

// ensureFinalizer restores the finalizer that admission adds and an uninstall removes.
func (r *reconciliation) ensureFinalizer(ctx context.Context, sub *v2.SubNamespace) error {
	if finalizer.On(sub) {
		return nil
	}
	// An uninstall removes the webhooks first. From then on, nothing may be made to wait for the operator.
	err := r.server.Get(ctx, client.ObjectKey{Name: names.Webhooks}, &admissionv1.MutatingWebhookConfiguration{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.setFinalizer(ctx, sub, true)
}

func (r *reconciliation) finalize(ctx context.Context, sub *v2.SubNamespace) error {
	if !finalizer.On(sub) {
		return nil
	}
	if err := r.deleteNamespace(ctx, sub); apierrors.IsConflict(err) {
		return errStale
	} else if err != nil {
		return r.writeStatus(ctx, sub, r.writeFailed(tenancy.ReasonNamespace, "delete namespace "+r.name, err))
	}
	return r.setFinalizer(ctx, sub, false)
}

// deleteNamespace reads from the server and not from the cache, since a deletion cannot be undone.
func (r *reconciliation) deleteNamespace(ctx context.Context, sub *v2.SubNamespace) error {
	ns, err := r.namespaces.Fetch(ctx, "", r.name)
	if err != nil || ns == nil || ns.Terminating || ns.Parent() != sub.Namespace {
		return err
	}
	if deleted, err := finalizer.CRDDeleted(ctx, r.server); deleted || err != nil {
		return err
	}
	unchanged := &metav1.Preconditions{ResourceVersion: &ns.ResourceVersion}
	if err := r.namespaces.Client("").Delete(ctx, r.name, metav1.DeleteOptions{Preconditions: unchanged}); err != nil {
		return client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("deleted the namespace", "parent", sub.Namespace)
	r.recorder.Deleted(ctx, sub, "deleted namespace "+r.name)
	_, err = r.namespaces.Fetch(ctx, "", r.name) // so that this reconcile writes nothing more into it
	return err
}

func (r *reconciliation) setFinalizer(ctx context.Context, sub *v2.SubNamespace, present bool) error {
	_, err := finalizer.Set(ctx, r.subNamespaces.Client(sub.Namespace), sub, present)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("set the finalizers of SubNamespace %s/%s: %w", sub.Namespace, sub.Name, err)
	}
	return nil
}
