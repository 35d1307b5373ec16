package apply

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// model is the schema of one kind. It merges by the rules of server-side apply, in time linear in the object,
// and also takes the lists that those rules refuse.
type model struct {
	root    node
	builtIn bool
}

func newModel(name string, defs map[string]*spec.Schema) *model {
	return &model{root: node{defs: defs}.at(defs[name]), builtIn: strings.HasPrefix(name, "io.k8s.api.")}
}

// fieldsSetBy returns the fields that applying obj would own. The fields that identify an object have no owner.
func (m *model) fieldsSetBy(obj *object) fieldSet {
	bare := editableCopy(obj)
	delete(bare.Object, "apiVersion")
	delete(bare.Object, "kind")
	dropServerMetadataOnly(bare)
	bare.SetName("")
	bare.SetNamespace("")
	if isEmpty(bare.Object["metadata"]) {
		delete(bare.Object, "metadata")
	}
	if len(bare.Object) == 0 {
		return nil
	}
	return m.root.fieldsOf(bare.Object)
}

// overlay returns base with every field of want set. It shares its parts with both, and is an editableCopy.
func (m *model) overlay(base, want *object) *object {
	return editableCopy(&object{Object: mapAt(m.root.overlay(base.Object, want.Object))})
}

// repeatsKeys reports whether obj has a list that server-side apply cannot merge, such as two names for one port.
func (m *model) repeatsKeys(obj *object) bool { return m.root.repeatsKeys(obj.Object) }

func (n node) isAtomicMap() bool { return n.extension("x-kubernetes-map-type") == "atomic" }

// mergeKeys says whether this list merges element by element, and by which fields. With none, it merges by value.
func (n node) mergeKeys() (keys []any, merges bool) {
	switch n.extension("x-kubernetes-list-type") {
	case "map":
		return n.listKeys(), true
	case "set":
		return nil, true
	case "atomic":
		return nil, false
	}
	if key := n.extension("x-kubernetes-patch-merge-key"); key != nil {
		keys = []any{key}
	}
	return keys, strings.Contains(text(n.extension("x-kubernetes-patch-strategy")), "merge")
}

// elementNames gives each element its name in a fieldSet, or returns nil if the list is replaced whole.
func (n node) elementNames(list []any) []string {
	keys, merges := n.mergeKeys()
	if !merges {
		return nil
	}
	names := make([]string, len(list))
	for i, element := range list {
		if len(keys) == 0 {
			names[i] = elementName("v:", element)
			continue
		}
		key := make(map[string]any, len(keys))
		for _, field := range keys {
			value := valueAt(element, text(field))
			if value == nil {
				child, _ := n.element().field(text(field))
				value = child.defaultValue()
			}
			if value != nil {
				key[text(field)] = value
			}
		}
		names[i] = elementName("k:", key)
	}
	return names
}

func (n node) defaultValue() any {
	if n.declared == nil {
		return nil
	}
	return n.declared.Default
}

func (n node) declares(field string) bool {
	if n.schema == nil {
		return false
	}
	_, declared := n.schema.Properties[field]
	return declared
}

func (n node) fieldsOf(value any) fieldSet {
	set := fieldSet{}
	switch v := value.(type) {
	case map[string]any:
		if len(v) == 0 || n.isAtomicMap() {
			return set
		}
		for name, child := range v {
			field, _ := n.field(name)
			below := field.fieldsOf(child)
			if !n.declares(name) {
				below = withSelf(below)
			}
			set.put("f:"+name, below)
		}
		return set.done(false)
	case []any:
		names := n.elementNames(v)
		for i, name := range names {
			if set[name] != nil || strings.HasPrefix(name, "v:") {
				set[name] = fieldSet{} // the elements of a repeated key are owned together
			} else {
				set[name] = withSelf(n.element().fieldsOf(v[i]))
			}
		}
		return set.done(names == nil)
	}
	return set
}

// withSelf completes a set that nothing shares yet.
func withSelf(set fieldSet) fieldSet {
	if set == nil {
		return fieldSet{}
	}
	return set.done(true)
}

func (n node) overlay(base, want any) any {
	switch w := want.(type) {
	case map[string]any:
		if mapAt(base) == nil || n.isAtomicMap() {
			return want
		}
		merged := maps.Clone(mapAt(base))
		for name, child := range w {
			field, _ := n.field(name)
			merged[name] = field.overlay(merged[name], child)
		}
		return merged
	case []any:
		if names := n.elementNames(w); names != nil && len(listAt(base)) > 0 {
			return n.overlayElements(listAt(base), w, names)
		}
	}
	return want
}

// overlayElements puts the wanted elements in their order. Each of the others stays behind the one it followed.
func (n node) overlayElements(base, want []any, names []string) []any {
	wanted := make(map[string]int, len(want))
	for _, name := range names {
		wanted[name]++
	}
	existing, followers, previous := map[string][]any{}, map[string][]any{}, ""
	for i, name := range n.elementNames(base) {
		if wanted[name] > 0 {
			existing[name], previous = append(existing[name], base[i]), name
		} else {
			followers[previous] = append(followers[previous], base[i])
		}
	}
	merged := slices.Grow(followers[""], len(want))
	for i, name := range names {
		element := want[i]
		if len(existing[name]) == 1 && wanted[name] == 1 {
			element = n.element().overlay(existing[name][0], element)
		}
		merged = append(merged, element)
		delete(existing, name)
		if wanted[name]--; wanted[name] == 0 {
			merged = append(merged, followers[name]...)
		}
	}
	return merged
}

func (n node) repeatsKeys(value any) bool {
	if n.schema == nil {
		return false
	}
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			switch child.(type) {
			case map[string]any, []any:
				if field, _ := n.field(name); field.repeatsKeys(child) {
					return true
				}
			}
		}
	case []any:
		if _, merges := n.mergeKeys(); !merges {
			return false
		}
		if len(v) > 1 {
			names := n.elementNames(v)
			if slices.Sort(names); len(slices.Compact(names)) < len(v) {
				return true
			}
		}
		return slices.ContainsFunc(v, func(element any) bool { return element == nil || n.element().repeatsKeys(element) })
	}
	return false
}
