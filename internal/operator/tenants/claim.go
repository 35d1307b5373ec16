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

// serve deals with one SubNamespace. It returns it if it has its namespace; otherwise it has written the status.
func (p *pass) serve(ctx context.Context, claim *v2.SubNamespace) (*v2.SubNamespace, error) {
	if claim.DeletionTimestamp != nil {
		return nil, p.finalize(ctx, claim)
	}
	if err := p.ensureFinalizer(ctx, claim); err != nil {
		return nil, err
	}
	ns := p.forest().Namespace(p.name)
	if _, reason, _ := tenancy.StateOf(claim); ns != nil && ns.Parent() != claim.Namespace && reason != v2.ReasonConflict {
		// A move changes the label and creates the SubNamespace within milliseconds. Be sure before calling it a conflict.
		var err error
		if ns, err = p.namespaces.Fetch(ctx, "", p.name); err != nil {
			return nil, err
		}
	}
	switch {
	case ns == nil:
		problem, err := p.createNamespace(ctx, claim)
		if err != nil {
			return nil, err
		}
		if problem != nil {
			return nil, p.report(ctx, claim, *problem)
		}
		return claim, nil
	case ns.Parent() != claim.Namespace:
		return nil, p.report(ctx, claim, tenancy.NameTaken(p.name))
	case ns.Terminating:
		message := fmt.Sprintf("namespace %s is being deleted, and will then be created again", p.name)
		return nil, p.report(ctx, claim, tenancy.Problem{Reason: tenancy.ReasonProgressing, Message: message})
	default:
		return claim, nil
	}
}

// ensureFinalizer restores the finalizer that admission adds and an uninstall takes away.
func (p *pass) ensureFinalizer(ctx context.Context, claim *v2.SubNamespace) error {
	if slices.Contains(claim.Finalizers, v2.Finalizer) {
		return nil
	}
	// An uninstall removes the webhooks first. From then on, nothing may be made to wait for the operator.
	err := p.server.Get(ctx, client.ObjectKey{Name: names.Webhooks}, &admissionv1.MutatingWebhookConfiguration{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return p.setFinalizers(ctx, claim, append(slices.Clone(claim.Finalizers), v2.Finalizer))
}

func (p *pass) finalize(ctx context.Context, claim *v2.SubNamespace) error {
	if !slices.Contains(claim.Finalizers, v2.Finalizer) {
		return nil
	}
	if err := p.deleteNamespace(ctx, claim); apierrors.IsConflict(err) {
		return errStale
	} else if err != nil {
		return p.report(ctx, claim, p.failed(tenancy.ReasonNamespace, "delete namespace "+p.name, err))
	}
	return p.setFinalizers(ctx, claim, slices.DeleteFunc(slices.Clone(claim.Finalizers), func(f string) bool { return f == v2.Finalizer }))
}

// deleteNamespace decides on fresh reads alone, since nothing brings a namespace back.
func (p *pass) deleteNamespace(ctx context.Context, claim *v2.SubNamespace) error {
	ns, err := p.namespaces.Fetch(ctx, "", p.name)
	if err != nil || ns == nil || ns.Terminating || ns.Parent() != claim.Namespace {
		return err
	}
	// Deleting the CRD deletes every SubNamespace, and nobody means that for the namespaces.
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if err := p.server.Get(ctx, client.ObjectKey{Name: names.SubNamespaceCRD}, crd); err != nil || crd.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	unchanged := &metav1.Preconditions{ResourceVersion: &ns.ResourceVersion}
	if err := p.namespaces.Client("").Delete(ctx, p.name, metav1.DeleteOptions{Preconditions: unchanged}); err != nil {
		return client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("deleted the namespace", "parent", claim.Namespace)
	p.recorder.Deleted(ctx, claim, "deleted namespace "+p.name)
	_, err = p.namespaces.Fetch(ctx, "", p.name) // so that this pass writes nothing more into it
	return err
}

func (p *pass) setFinalizers(ctx context.Context, claim *v2.SubNamespace, finalizers []string) error {
	patch, err := finalizerPatch(claim.ResourceVersion, finalizers)
	if err != nil {
		return err
	}
	opts := metav1.PatchOptions{FieldManager: tenancy.FieldManager}
	if _, err := p.claims.Client(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType, patch, opts); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("set the finalizers of SubNamespace %s/%s: %w", claim.Namespace, claim.Name, err)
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
