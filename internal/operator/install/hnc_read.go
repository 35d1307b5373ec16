package install

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/quotas"
	"github.com/pando-k8s/pando/internal/tenancy/hnc"
)

// listAll returns the objects of a kind in all namespaces, or none if the cluster does not serve it.
func (c *Cluster) listAll(
	ctx context.Context, kind schema.GroupVersionKind, opts ...client.ListOption,
) (all []unstructured.Unstructured, err error) {
	const pageSize = 500
	for next := ""; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		err := c.Typed.List(ctx, page, append(opts, client.Limit(pageSize), client.Continue(next))...)
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("list the objects of kind %s: %w", kind.Kind, err)
		}
		if all, next = append(all, page.Items...), page.GetContinue(); next == "" {
			return all, nil
		}
	}
}

// listInto is listAll for a kind that has a Go type.
func listInto[T any](ctx context.Context, c *Cluster, kind schema.GroupVersionKind, into *[]T) error {
	all, err := c.listAll(ctx, kind)
	*into = make([]T, len(all))
	for i, u := range all {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &(*into)[i]); err != nil {
			return fmt.Errorf("read %s %s/%s: %w", kind.Kind, u.GetNamespace(), u.GetName(), err)
		}
	}
	return err
}

// readHNC returns a snapshot without the sources and copies.
func (c *Cluster) readHNC(ctx context.Context) (*hnc.Snapshot, error) {
	s := &hnc.Snapshot{CheckCounted: func(resource schema.GroupResource) (string, error) {
		return quotas.CheckServed(c.Typed.RESTMapper(), resource)
	}}
	var configurations []hnc.Configuration
	if err := errors.Join(
		listInto(ctx, c, hnc.GroupVersion.WithKind("HNCConfiguration"), &configurations),
		listInto(ctx, c, hnc.GroupVersion.WithKind("HierarchyConfiguration"), &s.Hierarchies),
		listInto(ctx, c, hnc.GroupVersion.WithKind("SubnamespaceAnchor"), &s.Anchors),
		listInto(ctx, c, hnc.GroupVersion.WithKind("HierarchicalResourceQuota"), &s.Quotas),
		listInto(ctx, c, corev1.SchemeGroupVersion.WithKind("Namespace"), &s.Namespaces),
		listInto(ctx, c, v2.GroupVersion.WithKind("SubNamespace"), &s.SubNamespaces),
		listInto(ctx, c, v1alpha1.GroupVersion.WithKind("SubtreeQuota"), &s.SubtreeQuotas),
	); err != nil {
		return nil, err
	}
	s.Resources = hnc.Propagated(configurations)
	for i := range s.Resources {
		var err error
		if s.Resources[i].Kind, err = namespacedKind(c.Typed.RESTMapper(), s.Resources[i].GroupResource()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// namespacedKind returns the preferred version, or the zero value if the cluster has no such namespaced resource.
func namespacedKind(mapper meta.RESTMapper, resource schema.GroupResource) (none schema.GroupVersionKind, _ error) {
	kinds, err := mapper.KindsFor(resource.WithVersion(""))
	if err != nil && !meta.IsNoMatchError(err) {
		return none, fmt.Errorf("look up the resource %s: %w", resource, err)
	}
	for _, kind := range kinds {
		if kind.Group == resource.Group && !ClusterScoped(mapper)(kind) { // the core group's name matches any group
			return kind, nil
		}
	}
	return none, nil
}
