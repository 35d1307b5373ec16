package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/kube"
)

// Cluster is what a chart can learn about the cluster that it is rendered for.
type Cluster struct {
	Capabilities Capabilities
	// Lookup answers the template function of that name. If it is nil, nothing is found.
	Lookup Lookup
}

// Capabilities become .Capabilities in templates.
type Capabilities struct {
	KubeVersion string
	// APIVersions has entries such as apps/v1 and apps/v1/Deployment.
	APIVersions []string
}

// Query is the arguments of lookup. Without a name it asks for a list.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// Lookup returns an object or a list, or an empty map if there is none.
type Lookup func(context.Context, Query) (map[string]any, error)

// Inspect reads a cluster's version and APIs. The result looks objects up through client.
func Inspect(config *rest.Config, client *kube.Client) (Cluster, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return Cluster{}, err
	}
	version, err := discoverer.ServerVersion()
	if err != nil {
		return Cluster{}, fmt.Errorf("read the cluster's version: %w", err)
	}
	groups, lists, err := discoverer.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return Cluster{}, fmt.Errorf("list the cluster's APIs: %w", err)
	}
	var apis []string
	for _, group := range groups {
		for _, version := range group.Versions {
			apis = append(apis, version.GroupVersion)
		}
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			apis = append(apis, list.GroupVersion+"/"+resource.Kind)
		}
	}
	slices.Sort(apis)
	lookup := func(ctx context.Context, q Query) (map[string]any, error) { return lookUp(ctx, client, q) }
	return Cluster{Capabilities{version.GitVersion, slices.Compact(apis)}, lookup}, nil
}

// BuiltInCapabilities are for a cluster that does not exist yet: Kubernetes' stable APIs.
func BuiltInCapabilities(kubeVersion string) Capabilities {
	apis := []string{"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/CustomResourceDefinition",
		"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService"}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if kind.Version == "v1" || kind.Version == "v2" {
			apis = append(apis, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	slices.Sort(apis)
	return Capabilities{kubeVersion, slices.Compact(apis)}
}

func lookUp(ctx context.Context, client *kube.Client, q Query) (map[string]any, error) {
	resource, err := client.ResolveKind(ctx, schema.FromAPIVersionAndKind(q.APIVersion, q.Kind))
	if _, isUnknown := errors.AsType[*kube.UnknownError](err); isUnknown {
		return map[string]any{}, nil // In a preview, the chart's own CRDs do not exist yet.
	} else if err != nil {
		return nil, err
	}
	if q.Name == "" {
		items := []any{}
		for item, err := range client.List(ctx, resource, kube.ListOptions{Namespace: q.Namespace}) {
			if err != nil {
				return nil, err
			}
			items = append(items, item.Object)
		}
		return map[string]any{"apiVersion": q.APIVersion, "kind": q.Kind + "List", "items": items}, nil
	}
	if resource.Namespaced && q.Namespace == "" {
		return map[string]any{}, nil
	}
	object, err := client.Get(ctx, kube.Ref{Resource: resource, Namespace: q.Namespace, Name: q.Name})
	if apierrors.IsNotFound(err) {
		return map[string]any{}, nil
	} else if err != nil {
		return nil, err
	}
	return object.Object, nil
}
