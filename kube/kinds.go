package kube

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kindQuestion is a kind as a manifest names it.
type kindQuestion schema.GroupVersionKind

func (q kindQuestion) concerns(gv schema.GroupVersion) bool {
	return scope{q.Group, q.Version}.holds(gv)
}

func (q kindQuestion) exact() schema.GroupVersion {
	if q.Version == "" {
		return schema.GroupVersion{}
	}
	return schema.GroupVersion{Group: q.Group, Version: q.Version}
}

func (q kindQuestion) answer(cat *catalog) (Resource, bool, error) {
	builtIn := IsBuiltInGroup(q.Group)
	if r := findKind(cat, q.concerns, q.Kind); r != nil {
		// CRDs come and go, and whoever plans from a manifest must know whether this one is still there.
		return r.detached(), builtIn || !cat.fromDisk, nil
	}
	if item, ok := strings.CutSuffix(q.Kind, "List"); ok && len(cat.inState(q.concerns, apiUnread, apiFailing)) == 0 &&
		findKind(cat, scope{group: q.Group}.holds, q.Kind) == nil {
		if r := findKind(cat, q.concerns, item); r != nil {
			return r.detached(), builtIn, nil
		}
	}
	return Resource{}, false, &UnknownError{Name: kindName(schema.GroupVersionKind(q)), Suggestions: nearestKinds(cat, q.Kind), noun: "kind"}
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
