package tenants

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// reconcileSubNamespace deals with one SubNamespace. It returns it if it has its namespace; otherwise it has written the status.
func (r *reconciliation) reconcileSubNamespace(ctx context.Context, sub *v2.SubNamespace) (*v2.SubNamespace, error) {
	if sub.DeletionTimestamp != nil {
		return nil, r.finalize(ctx, sub)
	}
	if err := r.ensureFinalizer(ctx, sub); err != nil {
		return nil, err
	}
	ns := r.hierarchy().Namespace(r.name)
	if _, reason, _ := tenancy.StateOf(sub); ns != nil && ns.Parent() != sub.Namespace && reason != v2.ReasonConflict {
		// A move changes the label and creates the SubNamespace within milliseconds. Be sure before calling it a conflict.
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
		return nil, r.writeStatus(ctx, sub, tenancy.Problem{Reason: tenancy.ReasonProgressing, Message: message})
	default:
		return sub, nil
	}
}

// ensureFinalizer restores the finalizer that admission adds and an uninstall takes away.
func (r *reconciliation) ensureFinalizer(ctx context.Context, sub *v2.SubNamespace) error {
	if slices.Contains(sub.Finalizers, v2.Finalizer) {
		return nil
	}
	// An uninstall removes the webhooks first. From then on, nothing may be made to wait for the operator.
	err := r.server.Get(ctx, client.ObjectKey{Name: names.Webhooks}, &admissionv1.MutatingWebhookConfiguration{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.setFinalizers(ctx, sub, append(slices.Clone(sub.Finalizers), v2.Finalizer))
}

func (r *reconciliation) finalize(ctx context.Context, sub *v2.SubNamespace) error {
	if !slices.Contains(sub.Finalizers, v2.Finalizer) {
		return nil
	}
	if err := r.deleteNamespace(ctx, sub); apierrors.IsConflict(err) {
		return errStale
	} else if err != nil {
		return r.writeStatus(ctx, sub, r.writeFailed(tenancy.ReasonNamespace, "delete namespace "+r.name, err))
	}
	return r.setFinalizers(ctx, sub, slices.DeleteFunc(slices.Clone(sub.Finalizers), func(f string) bool { return f == v2.Finalizer }))
}

// deleteNamespace decides on fresh reads alone, since nothing brings a namespace back.
func (r *reconciliation) deleteNamespace(ctx context.Context, sub *v2.SubNamespace) error {
	ns, err := r.namespaces.Fetch(ctx, "", r.name)
	if err != nil || ns == nil || ns.Terminating || ns.Parent() != sub.Namespace {
		return err
	}
	// Deleting the CRD deletes every SubNamespace, and nobody means that for the namespaces.
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if err := r.server.Get(ctx, client.ObjectKey{Name: names.SubNamespaceCRD}, crd); err != nil || crd.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	unchanged := &metav1.Preconditions{ResourceVersion: &ns.ResourceVersion}
	if err := r.namespaces.Client("").Delete(ctx, r.name, metav1.DeleteOptions{Preconditions: unchanged}); err != nil {
		return client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("deleted the namespace", "parent", sub.Namespace)
	r.recorder.Deleted(ctx, sub, "deleted namespace "+r.name)
	_, err = r.namespaces.Fetch(ctx, "", r.name) // so that this pass writes nothing more into it
	return err
}

func (r *reconciliation) setFinalizers(ctx context.Context, sub *v2.SubNamespace, finalizers []string) error {
	patch, err := finalizerPatch(sub.ResourceVersion, finalizers)
	if err != nil {
		return err
	}
	opts := metav1.PatchOptions{FieldManager: tenancy.FieldManager}
	if _, err := r.subNamespaces.Client(sub.Namespace).Patch(ctx, sub.Name, types.MergePatchType, patch, opts); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("set the finalizers of SubNamespace %s/%s: %w", sub.Namespace, sub.Name, err)
	}
	return nil
}

// finalizerPatch sets the finalizers of an object that is still at version.
func finalizerPatch(version string, finalizers []string) ([]byte, error) {
	type metadata struct {
		ResourceVersion string   `json:"resourceVersion"`
		Finalizers      []string `json:"finalizers"`
	}
	return json.Marshal(map[string]metadata{"metadata": {version, finalizers}})
}
