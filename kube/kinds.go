package kube

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kindLookup is a kind as a manifest names it.
type kindLookup schema.GroupVersionKind

func (q kindLookup) concerns(gv schema.GroupVersion) bool {
	return scope{q.Group, q.Version}.contains(gv)
}

func (q kindLookup) exact() schema.GroupVersion {
	if q.Version == "" {
		return schema.GroupVersion{}
	}
	return schema.GroupVersion{Group: q.Group, Version: q.Version}
}

func (q kindLookup) answer(cat *catalog) (Resource, bool, error) {
	builtIn := IsBuiltInGroup(q.Group)
	if r := findKind(cat, q.concerns, q.Kind); r != nil {
		// CRDs come and go, and whoever plans from a manifest must know whether this one is still there.
		return r.clone(), builtIn || !cat.fromDisk, nil
	}
	if item, ok := strings.CutSuffix(q.Kind, "List"); ok && len(cat.inState(q.concerns, apiUnread, apiFailing)) == 0 &&
		findKind(cat, scope{group: q.Group}.contains, q.Kind) == nil {
		if r := findKind(cat, q.concerns, item); r != nil {
			return r.clone(), builtIn, nil
		}
	}
	name := kindName(schema.GroupVersionKind(q))
	return Resource{}, false, &UnknownError{Name: name, Suggestions: nearestKinds(cat, q.Kind), noun: "kind"}
}

func findKind(cat *catalog, inScope func(schema.GroupVersion) bool, kind string) *Resource {
	for r := range cat.resources(inScope) {
		if r.Kind == kind && r.Subresource == "" {
			return r
		}
	}
	return nil
}

func kindName(gvk schema.GroupVersionKind) string {
	if gvk.Version == "" {
		return gvk.GroupKind().String()
	}
	return gvk.GroupVersion().String() + " " + gvk.Kind
}
