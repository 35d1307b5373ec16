// Package fieldset is the set algebra of managedFields, and finds and removes the fields of a set in an object.
package fieldset

import (
	"encoding/json"
	"iter"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
)

// Set is a set of fields in the form of managedFields (FieldsV1). A name is "f:FIELD" for a field of a map,
// and "k:KEY" or "v:VALUE" for an element of a list. Nil is the empty set. A field that is itself in the set has
// either no children or the child SelfName. Sets share their parts, and are never edited once built.
type Set map[string]Set

// SelfName is the child that says that a field is itself in the set.
const SelfName = "."

// Parse reads the fieldsV1 of one entry of managedFields.
func Parse(raw map[string]any) Set {
	if len(raw) == 0 {
		return nil
	}
	return parseFields(raw)
}

func parseFields(raw map[string]any) Set {
	set := make(Set, len(raw))
	for name, child := range raw {
		if IsElement(name) && strings.ContainsAny(name, `\<>&`) { // servers differ in what they escape
			name = ElementName(name[:2], ElementKey(name))
		}
		set[name] = parseFields(jsontree.Map(child))
	}
	return set
}

// Raw is the inverse of Parse.
func (s Set) Raw() map[string]any {
	raw := make(map[string]any, len(s))
	for name, child := range s {
		raw[name] = child.Raw()
	}
	return raw
}

// IsElement reports whether a name is that of a list element.
func IsElement(name string) bool {
	return strings.HasPrefix(name, "k:") || strings.HasPrefix(name, "v:")
}

// ElementName returns the name of a list element, given "k:" and its key fields or "v:" and its value.
func ElementName(prefix string, key any) string {
	encoded, _ := json.Marshal(key) //nolint:errchkjson // it was decoded from JSON
	return prefix + string(encoded)
}

// ElementKey returns the key fields, or the value, encoded in an element's name.
func ElementKey(name string) (key any) {
	if utiljson.Unmarshal([]byte(name[2:]), &key) != nil {
		return nil
	}
	return key
}

// Keyed names the element of a list that has this value in its one key field.
func Keyed(field string, value any) string { return ElementName("k:", map[string]any{field: value}) }

// Of returns the set of the one field that a path of field names leads to.
func Of(path ...string) Set { return Set{}.Under(path...) }

// Under returns the set nested below a path of field names.
func (s Set) Under(path ...string) Set {
	for i := len(path) - 1; i >= 0 && s != nil; i-- {
		s = Set{"f:" + path[i]: s}
	}
	return s
}

// At is the inverse of under.
func (s Set) At(path ...string) Set {
	for _, name := range path {
		s = s["f:"+name]
	}
	return s
}

// HasSelf reports whether the field itself is in the set.
func (s Set) HasSelf() bool { return s != nil && (len(s) == 0 || s[SelfName] != nil) }

// IsLeaf reports whether the field is in the set, and has no children there.
func (s Set) IsLeaf() bool { return s != nil && len(s) == 0 }

// Children yields the children other than SelfName.
func (s Set) Children() iter.Seq2[string, Set] {
	return func(yield func(string, Set) bool) {
		for name, child := range s {
			if name != SelfName && !yield(name, child) {
				return
			}
		}
	}
}

// isList reports whether the set's children are the elements of a list.
func (s Set) isList() bool {
	for name := range s.Children() {
		return IsElement(name)
	}
	return false
}

// Put adds a child, unless that is empty, to a set that is being built.
func (s Set) Put(name string, child Set) {
	if child != nil {
		s[name] = child
	}
}

// Done finishes a set that was built with Put.
func (s Set) Done(hasSelf bool) Set {
	switch {
	case len(s) == 0 && !hasSelf:
		return nil
	case len(s) > 0 && hasSelf:
		s[SelfName] = Set{}
	}
	return s
}

// Union returns the fields that are in either set.
func (s Set) Union(other Set) Set {
	if s == nil {
		return other
	}
	if other == nil {
		return s
	}
	both := make(Set, len(s))
	for name, child := range s.Children() {
		both[name] = child
	}
	for name, child := range other.Children() {
		both[name] = both[name].Union(child)
	}
	return both.Done(s.HasSelf() || other.HasSelf())
}

// Minus returns the fields that are not in other.
func (s Set) Minus(other Set) Set {
	if s == nil || other == nil {
		return s
	}
	rest := Set{}
	for name, child := range s.Children() {
		rest.Put(name, child.Minus(other[name]))
	}
	return rest.Done(s.HasSelf() && !other.HasSelf())
}

// Leaves returns the set without the fields that only contain others.
func (s Set) Leaves() Set {
	if s == nil {
		return nil
	}
	found := Set{}
	for name, child := range s.Children() {
		found[name] = child.Leaves()
	}
	return found
}

// SameLeaves reports whether two sets have the same leaves.
func (s Set) SameLeaves(other Set) bool {
	a, b := s.Leaves(), other.Leaves()
	return a.Minus(b) == nil && b.Minus(a) == nil
}

// Outermost returns the fields of the set that are not inside another.
func (s Set) Outermost() Set {
	if s.HasSelf() {
		return Set{}
	}
	found := Set{}
	for name, child := range s.Children() {
		found.Put(name, child.Outermost())
	}
	return found.Done(false)
}

// Outside returns the leaves of the set at and below which other has nothing.
func (s Set) Outside(other Set) Set {
	if other == nil {
		return s
	}
	found := Set{}
	for name, child := range s.Children() {
		found.Put(name, child.Outside(other[name]))
	}
	return found.Done(false)
}

// Content returns the set without metadata and status.
func (s Set) Content() Set {
	rest := Set{}
	for name, child := range s.Children() {
		if name != "f:metadata" && name != "f:status" {
			rest[name] = child
		}
	}
	return rest.Done(false)
}

// Abandoned returns what to remove when the fields of s are given up and those of keep stay. As on the server, a
// map or an element is removed whole, with the defaults in it, and a list element by element.
func (s Set) Abandoned(keep Set) Set {
	gone := Set{}
	for name, child := range s.Children() {
		switch kept := keep[name]; {
		case IsElement(name) && !kept.HasSelf(), kept == nil && !child.isList() && !isSharedMetadata(name):
			gone[name] = Set{}
		case !IsElement(name):
			gone.Put(name, child.Abandoned(kept))
		case !kept.IsLeaf(): // else it is kept whole
			gone.Put(name, child.Abandoned(kept).WithoutKeyOf(name))
		}
	}
	return gone.Done(false)
}

// WithoutKeyOf returns the fields of an element without those of its key.
func (s Set) WithoutKeyOf(element string) Set {
	if s != nil && strings.HasPrefix(element, "k:") {
		for field := range jsontree.Map(ElementKey(element)) {
			s = s.Minus(Of(field))
		}
	}
	return s
}

// isSharedMetadata names the collections to which admission adds entries that nobody owns.
func isSharedMetadata(name string) bool {
	switch name {
	case "f:metadata", "f:labels", "f:annotations", "f:finalizers", "f:ownerReferences":
		return true
	}
	return false
}

// Named returns the fields of a set that lie below a path of field names, whichever list elements they are in.
func (s Set) Named(path []string) Set {
	if len(path) == 0 {
		return s
	}
	found := Set{}
	for name, child := range s.Children() {
		if IsElement(name) {
			found.Put(name, child.Named(path))
		} else if strings.TrimPrefix(name, "f:") == path[0] {
			found.Put(name, child.Named(path[1:]))
		}
	}
	return found.Done(false)
}

// Annotations returns the set of the named annotations.
func Annotations(names ...string) Set {
	fields := Set{}
	for _, name := range names {
		fields["f:"+name] = Set{}
	}
	return fields.Under("metadata", "annotations")
}

// WithSelf adds the field itself to a set that nothing shares yet.
func WithSelf(set Set) Set {
	if set == nil {
		return Set{}
	}
	return set.Done(true)
}
