package cache

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// Resolve finds the best version of a resource. The error satisfies IsNotFound when the cluster serves none.
func (c Clients) Resolve(ctx context.Context, resource schema.GroupResource) (schema.GroupVersionResource, error) {
	return resolve(ctx, c.Discovery, schema.GroupVersionKind{Group: resource.Group}, resource.Resource)
}

// resolve finds the resource of a kind, or else the one named plural in the kind's group.
// The error satisfies IsNotFound when the cluster does not serve it.
func resolve(
	ctx context.Context, server discovery.DiscoveryInterface, kind schema.GroupVersionKind, plural string,
) (none schema.GroupVersionResource, _ error) {
	root, versions := "/apis", []metav1.GroupVersionForDiscovery{{Version: cmp.Or(kind.Version, "v1")}}
	if kind.Group == "" {
		root = "/api"
	} else if kind.Version == "" {
		group := &metav1.APIGroup{}
		if err := server.RESTClient().Get().AbsPath(root, kind.Group).Do(ctx).Into(group); err != nil {
			return none, fmt.Errorf("discover %s: %w", kind.Group, err)
		}
		versions = group.Versions // the preferred one first
	}
	for _, version := range versions {
		kind.Version = version.Version
		list := &metav1.APIResourceList{}
		if err := server.RESTClient().Get().AbsPath(root, kind.Group, kind.Version).Do(ctx).Into(list); err != nil {
			return none, fmt.Errorf("discover %s: %w", kind.GroupVersion(), err)
		}
		for _, resource := range list.APIResources {
			if resource.Name == plural || resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
				return kind.GroupVersion().WithResource(resource.Name), nil
			}
		}
	}
	missing := cmp.Or(kind.Kind, plural)
	return none, apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: "kind"}, missing)
}
