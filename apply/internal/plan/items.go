package plan

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// Filter returns the items that pass a test, in a slice of their own.
func Filter(items []*Item, keep func(*Item) bool) []*Item {
	return slices.DeleteFunc(slices.Clone(items), func(it *Item) bool { return !keep(it) })
}

// CountUndecided counts the items that have no outcome yet.
func CountUndecided(items []*Item) (n int) {
	for _, it := range items {
		if !it.IsDecided() {
			n++
		}
	}
	return n
}

// IndexByKey maps keys to items.
func IndexByKey(items []*Item) map[meta.Key]*Item {
	index := make(map[meta.Key]*Item, len(items))
	for _, it := range items {
		index[it.Key] = it
	}
	return index
}

// ByKindAndName orders items by their keys.
func ByKindAndName(a, b *Item) int {
	return cmp.Or(cmp.Compare(a.Key.Kind, b.Key.Kind),
		cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
}

// SortedItems returns the items of an index in the order of their keys.
func SortedItems(items map[meta.Key]*Item) []*Item {
	return slices.SortedFunc(maps.Values(items), ByKindAndName)
}

// NamespacesOf returns the items' namespaces in order, with "" for those that are cluster-scoped.
func NamespacesOf(items []*Item) []string {
	seen := map[string]bool{}
	for _, it := range items {
		seen[it.Key.Namespace] = true
	}
	return jsontree.SortedKeys(seen)
}

// NamespacesIn returns the namespaces of the items that have one.
func NamespacesIn(items []*Item) sets.Set[string] { return sets.New(NamespacesOf(items)...).Delete("") }

// ContentIndex holds one item of each namespace, and one of each CRD.
type ContentIndex struct {
	byNamespace, byDefinition map[string]*Item
}

// IndexContents indexes items by the namespace and the CRD that contain them.
func IndexContents(items []*Item) ContentIndex {
	index := ContentIndex{map[string]*Item{}, map[string]*Item{}}
	for _, it := range slices.Backward(items) {
		index.byNamespace[it.Key.Namespace], index.byDefinition[it.Resource.Plural+"."+it.Resource.Group] = it, it
	}
	return index
}

// Inside returns an item that deleting container would delete with it, or nil.
func (c ContentIndex) Inside(container *Item) *Item {
	if container.Key.Kind == meta.KindCRD {
		return c.byDefinition[container.Key.Name]
	}
	if name := NamespaceCreatedBy(container); name != "" {
		return c.byNamespace[name]
	}
	return nil
}

// InNamespace returns an item in the given namespace, or nil.
func (c ContentIndex) InNamespace(name string) *Item { return c.byNamespace[name] }
