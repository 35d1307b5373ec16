package install

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/manifest"
)

// Uninstall removes the operator. It leaves the CRDs, the config, every namespace and every copy,
// and nothing that waits for the operator. Beside an error it returns what was done until then.
func (c *Cluster) Uninstall(ctx context.Context, dryRun bool, opts apply.Options) (*apply.Result, error) {
	j := &job{Cluster: c, dryRun: dryRun}
	err := j.uninstall(ctx, opts)
	j.result.Changes = slices.DeleteFunc(j.result.Changes, func(c apply.Change) bool {
		return c.Action == apply.Absent
	})
	return &j.result, err
}

func (j *job) uninstall(ctx context.Context, opts apply.Options) error {
	objects, err := load(fileWebhooks, fileOperator, fileOperatorRoles, fileTenantRoles, fileAddonRoles,
		fileClusterRoles, fileClusterAPI, fileUserRoles)
	if err != nil {
		return err
	}
	for _, made := range []apply.ObjectID{
		{APIVersion: "v1", Kind: "Secret", Namespace: names.Namespace, Name: names.WebhookSecret},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: names.Namespace, Name: names.PublishedRules},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: names.Namespace, Name: names.LastGoodConfig},
		{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: names.Namespace, Name: names.Operator},
	} {
		objects = append(objects, manifest.Object{Unstructured: emptyObject(made)})
	}
	var webhooks, workload, rest []manifest.Object
	for _, obj := range objects {
		switch {
		case obj.GetName() == names.Config:
		case obj.GetName() == names.Webhooks && obj.GetNamespace() == "":
			webhooks = append(webhooks, obj)
		case obj.GetKind() == "Deployment":
			workload = append(workload, obj)
		default:
			rest = append(rest, obj)
		}
	}

	// With the webhooks gone, no new finalizer is added, and nothing calls the pods that stop next.
	if err := j.delete(ctx, webhooks, opts); err != nil {
		return err
	}
	if err := j.releaseSubNamespaces(ctx); err != nil {
		return err
	}
	foreground := opts
	foreground.Cascade = metav1.DeletePropagationForeground
	if err := j.delete(ctx, workload, foreground); err != nil {
		return err
	}
	// The Addons' objects stay on their clusters, and the Clusters' hosts keep running.
	if err := j.removeFinalizers(ctx, v1alpha1.GroupVersion.WithKind("Addon"), names.AddonFinalizer); err != nil {
		return err
	}
	if err := j.removeFinalizers(ctx, v1alpha1.GroupVersion.WithKind("Cluster"), names.ClusterFinalizer); err != nil {
		return err
	}
	return j.delete(ctx, rest, opts)
}

// removeFinalizers removes finalizer from every object of a kind. The cluster need not serve the kind.
func (j *job) removeFinalizers(ctx context.Context, kind schema.GroupVersionKind, finalizer string) error {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	if err := j.Typed.List(ctx, list); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("list %ss: %w", kind.Kind, err)
	}
	var steps []step
	for _, obj := range list.Items {
		if controllerutil.ContainsFinalizer(&obj, finalizer) {
			id := apply.ObjectID{APIVersion: obj.GetAPIVersion(), Kind: kind.Kind, Namespace: obj.GetNamespace(),
				Name: obj.GetName()}
			steps = append(steps, update(id, "kept, without its finalizer", func(live *unstructured.Unstructured) {
				controllerutil.RemoveFinalizer(live, finalizer)
			}))
		}
	}
	return j.perform(ctx, steps...)
}

// delete returns once the objects are gone.
func (j *job) delete(ctx context.Context, objects []manifest.Object, opts apply.Options) error {
	applier := j.applier(opts)
	if j.dryRun {
		return j.add(applier.PlanDelete(ctx, objects))
	}
	result, err := applier.Delete(ctx, objects)
	if err := j.add(result, err); err != nil {
		return err
	}
	return applier.Wait(ctx, result)
}

// releaseSubNamespaces makes the SubNamespaces independent of the operator, unless Accurate serves them.
func (j *job) releaseSubNamespaces(ctx context.Context) error {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := j.Typed.Get(ctx, client.ObjectKey{Name: names.SubNamespaceCRD}, crd); err != nil {
		return client.IgnoreNotFound(err)
	}
	if accurate, err := j.findAccurate(ctx); err != nil || accurate.conflict() != nil {
		return err
	}
	if conversion := crd.Spec.Conversion; conversion != nil && conversion.Webhook != nil {
		dropWebhook := func(crd *apiextensionsv1.CustomResourceDefinition) {
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
		}
		if err := j.perform(ctx, update(crdID(), "kept, without its conversion webhook", dropWebhook)); err != nil {
			return err
		}
	}
	return j.removeFinalizers(ctx, v2.GroupVersion.WithKind("SubNamespace"), v2.Finalizer)
}
