package openapi

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// Model is the schema of one kind. It merges by the rules of server-side apply, in time linear in the object, and
// also accepts the lists that those rules reject.
type Model struct {
	Root    Node
	BuiltIn bool
}

// NewModel returns the model of the definition called name.
func NewModel(name string, defs map[string]*spec.Schema) *Model {
	root := Node{definitions: &definitions{byName: defs}}.at(defs[name])
	return &Model{Root: root, BuiltIn: strings.HasPrefix(name, "io.k8s.api.")}
}

// FieldsSetBy returns the fields that applying obj would own. The fields that identify an object have no owner.
func (m *Model) FieldsSetBy(obj *meta.Object) fieldset.Set {
	bare := meta.EditableCopy(obj)
	delete(bare.Object, "apiVersion")
	delete(bare.Object, "kind")
	meta.DropServerFields(bare)
	bare.SetName("")
	bare.SetNamespace("")
	if jsontree.IsEmpty(bare.Object["metadata"]) {
		delete(bare.Object, "metadata")
	}
	if len(bare.Object) == 0 {
		return nil
	}
	return m.Root.fieldsOf(bare.Object)
}

// Overlay returns base with every field of want set. It shares its parts with both, and is an EditableCopy.
func (m *Model) Overlay(base, want *meta.Object) *meta.Object {
	return meta.EditableCopy(&meta.Object{Object: jsontree.Map(m.Root.overlay(base.Object, want.Object))})
}

// RepeatsKeys reports whether obj has a list that server-side apply cannot merge, such as two names for one port.
func (m *Model) RepeatsKeys(obj *meta.Object) bool { return m.Root.repeatsKeys(obj.Object) }

// elementNames gives each element its name in a Set, or returns nil if the list is replaced whole.
func (n Node) elementNames(list []any) []string {
	keys, merges := n.mergeKeys()
	if !merges {
		return nil
	}
	names := make([]string, len(list))
	for i, element := range list {
		if len(keys) == 0 {
			names[i] = fieldset.ElementName("v:", element)
			continue
		}
		key := make(map[string]any, len(keys))
		for _, field := range keys {
			value := jsontree.Get(element, jsontree.Text(field))
			if value == nil {
				child, _ := n.Element().Field(jsontree.Text(field))
				value = child.defaultValue()
			}
			if value != nil {
				key[jsontree.Text(field)] = value
			}
		}
		names[i] = fieldset.ElementName("k:", key)
	}
	return names
}

func (n Node) fieldsOf(value any) fieldset.Set {
	set := fieldset.Set{}
	switch v := value.(type) {
	case map[string]any:
		if len(v) == 0 || n.isAtomicMap() {
			return set
		}
		for name, child := range v {
			field, _ := n.Field(name)
			below := field.fieldsOf(child)
			if !n.declares(name) {
				below = fieldset.WithSelf(below)
			}
			set.Put("f:"+name, below)
		}
		return set.Done(false)
	case []any:
		names := n.elementNames(v)
		for i, name := range names {
			if set[name] != nil || strings.HasPrefix(name, "v:") {
				set[name] = fieldset.Set{} // the elements of a repeated key are owned together
			} else {
				set[name] = fieldset.WithSelf(n.Element().fieldsOf(v[i]))
			}
		}
		return set.Done(names == nil)
	}
	return set
}

func (n Node) overlay(base, want any) any {
	switch w := want.(type) {
	case map[string]any:
		if jsontree.Map(base) == nil || n.isAtomicMap() {
			return want
		}
		merged := maps.Clone(jsontree.Map(base))
		for name, child := range w {
			field, _ := n.Field(name)
			merged[name] = field.overlay(merged[name], child)
		}
		return merged
	case []any:
		if names := n.elementNames(w); names != nil && len(jsontree.List(base)) > 0 {
			return n.overlayElements(jsontree.List(base), w, names)
		}
	}
	return want
}

// overlayElements puts the wanted elements in their order. Each other element stays behind the one it followed.
func (n Node) overlayElements(base, want []any, names []string) []any {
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
			element = n.Element().overlay(existing[name][0], element)
		}
		merged = append(merged, element)
		delete(existing, name)
		if wanted[name]--; wanted[name] == 0 {
			merged = append(merged, followers[name]...)
		}
	}
	return merged
}

func (n Node) repeatsKeys(value any) bool {
	if n.schema == nil {
		return false
	}
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			switch child.(type) {
			case map[string]any, []any:
				if field, _ := n.Field(name); field.repeatsKeys(child) {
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
		repeats := func(element any) bool { return element == nil || n.Element().repeatsKeys(element) }
		return slices.ContainsFunc(v, repeats)
	}
	return false
}
