package load

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// resolution is what is known of one kind.
type resolution struct {
	resource   kube.Resource
	crd        *meta.CRDVersion
	aggregated bool // an APIService of the input serves its group
	err        error
}

type subresourceKey struct {
	kind schema.GroupVersionKind
	name string
}

// kindResolver knows the kinds of the server and those that the input is about to add.
// It asks about each only once.
type kindResolver struct {
	client       *kube.Client
	known        map[schema.GroupVersionKind]resolution
	aggregated   map[schema.GroupVersion]bool
	subresources map[subresourceKey]bool
}

func newKindResolver(client *kube.Client, objects []manifest.Object) *kindResolver {
	k := &kindResolver{
		client:       client,
		known:        map[schema.GroupVersionKind]resolution{},
		aggregated:   map[schema.GroupVersion]bool{},
		subresources: map[subresourceKey]bool{},
	}
	k.learn(objects)
	return k
}

func (k *kindResolver) learn(objects []manifest.Object) {
	for _, obj := range objects {
		switch meta.KindOf(obj.Unstructured) {
		case meta.KindCRD:
			for _, def := range meta.ServedVersions(obj.Unstructured) {
				k.known[def.Resource.GroupVersionKind()] = resolution{resource: def.Resource, crd: def}
			}
		case meta.KindAPIService:
			group, version := jsontree.Text(obj.Object, "spec", "group"), jsontree.Text(obj.Object, "spec", "version")
			k.aggregated[schema.GroupVersion{Group: group, Version: version}] = true
		case "CustomResourceDefinitionList.apiextensions.k8s.io", "APIServiceList.apiregistration.k8s.io":
			members, _ := obj.Items() // the loader reports a list that is malformed
			k.learn(members)
		}
	}
}

// resolve looks up a kind. For a FooList that is not a kind of its own, it returns the resource of Foo.
func (k *kindResolver) resolve(ctx context.Context, gvk schema.GroupVersionKind) resolution {
	found, ok := k.known[gvk]
	if ok {
		return found
	}
	found.resource, found.err = k.client.ResolveKind(ctx, gvk)
	found.aggregated = k.aggregated[gvk.GroupVersion()]
	member := k.known[gvk.GroupVersion().WithKind(strings.TrimSuffix(gvk.Kind, "List"))]
	if found.err != nil && member.crd != nil {
		found = member
	}
	k.known[gvk] = found
	return found
}

func (k *kindResolver) hasSubresource(ctx context.Context, it *plan.Item, name string) bool {
	if it.CRD != nil {
		_, has, _ := unstructured.NestedFieldNoCopy(it.CRD.Spec, "subresources", name)
		return has
	}
	id := subresourceKey{it.Desired.GroupVersionKind(), name}
	has, asked := k.subresources[id]
	if !asked && it.Resource.Kind != "" {
		_, err := k.client.Subresource(ctx, it.Resource, name)
		has = err == nil
		k.subresources[id] = has
	}
	return has
}
