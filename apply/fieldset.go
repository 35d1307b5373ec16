package apply

import (
	"encoding/json"
	"iter"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// fieldSet is a set of fields as managedFields spells it (FieldsV1). A name is "f:FIELD" for a field of a map, and
// "k:KEY" or "v:VALUE" for an element of a list. Nil is the empty set. A place that is itself in the set has
// either no children or the child selfName. Sets share their parts, and are never edited once made.
type fieldSet map[string]fieldSet

const selfName = "."

// parseFieldSet reads the fieldsV1 of one entry of managedFields.
func parseFieldSet(raw map[string]any) fieldSet {
	if len(raw) == 0 {
		return nil
	}
	return parseFields(raw)
}

func parseFields(raw map[string]any) fieldSet {
	set := make(fieldSet, len(raw))
	for name, child := range raw {
		if isElement(name) && strings.ContainsAny(name, `\<>&`) { // servers differ in what they escape
			name = elementName(name[:2], elementKey(name))
		}
		set[name] = parseFields(mapAt(child))
	}
	return set
}

// raw is the inverse of parseFieldSet.
func (s fieldSet) raw() map[string]any {
	raw := make(map[string]any, len(s))
	for name, child := range s {
		raw[name] = child.raw()
	}
	return raw
}

func isElement(name string) bool {
	return strings.HasPrefix(name, "k:") || strings.HasPrefix(name, "v:")
}

func elementName(prefix string, key any) string {
	encoded, _ := json.Marshal(key) //nolint:errchkjson // it was decoded from JSON
	return prefix + string(encoded)
}

// elementKey returns the key fields, or the value, that an element's name holds.
func elementKey(name string) (key any) {
	if utiljson.Unmarshal([]byte(name[2:]), &key) != nil {
		return nil
	}
	return key
}

// keyed names the element of a list that has this value in its one key field.
func keyed(field string, value any) string { return elementName("k:", map[string]any{field: value}) }

// fieldAt returns the set of the one field that a path of field names leads to.
func fieldAt(path ...string) fieldSet { return fieldSet{}.under(path...) }

// under returns the set as seen from above a path of field names.
func (s fieldSet) under(path ...string) fieldSet {
	for i := len(path) - 1; i >= 0 && s != nil; i-- {
		s = fieldSet{"f:" + path[i]: s}
	}
	return s
}

// at is the inverse of under.
func (s fieldSet) at(path ...string) fieldSet {
	for _, name := range path {
		s = s["f:"+name]
	}
	return s
}

func (s fieldSet) hasSelf() bool { return s != nil && (len(s) == 0 || s[selfName] != nil) }

func (s fieldSet) isLeaf() bool { return s != nil && len(s) == 0 }

func (s fieldSet) children() iter.Seq2[string, fieldSet] {
	return func(yield func(string, fieldSet) bool) {
		for name, child := range s {
			if name != selfName && !yield(name, child) {
				return
			}
		}
	}
}

// isList reports whether the set's children are the elements of a list.
func (s fieldSet) isList() bool {
	for name := range s.children() {
		return isElement(name)
	}
	return false
}

// put adds a child, unless that is empty, to a set that is being made.
func (s fieldSet) put(name string, child fieldSet) {
	if child != nil {
		s[name] = child
	}
}

// done finishes a set that was made with put.
func (s fieldSet) done(hasSelf bool) fieldSet {
	switch {
	case len(s) == 0 && !hasSelf:
		return nil
	case len(s) > 0 && hasSelf:
		s[selfName] = fieldSet{}
	}
	return s
}

func (s fieldSet) union(other fieldSet) fieldSet {
	if s == nil {
		return other
	}
	if other == nil {
		return s
	}
	both := make(fieldSet, len(s))
	for name, child := range s.children() {
		both[name] = child
	}
	for name, child := range other.children() {
		both[name] = both[name].union(child)
	}
	return both.done(s.hasSelf() || other.hasSelf())
}

func (s fieldSet) minus(other fieldSet) fieldSet {
	if s == nil || other == nil {
		return s
	}
	rest := fieldSet{}
	for name, child := range s.children() {
		rest.put(name, child.minus(other[name]))
	}
	return rest.done(s.hasSelf() && !other.hasSelf())
}

// leaves returns the set without the places that only lead to others.
func (s fieldSet) leaves() fieldSet {
	if s == nil {
		return nil
	}
	found := fieldSet{}
	for name, child := range s.children() {
		found[name] = child.leaves()
	}
	return found
}

func (s fieldSet) sameLeaves(other fieldSet) bool {
	a, b := s.leaves(), other.leaves()
	return a.minus(b) == nil && b.minus(a) == nil
}

// outermost returns the places of the set that are not inside another.
func (s fieldSet) outermost() fieldSet {
	if s.hasSelf() {
		return fieldSet{}
	}
	found := fieldSet{}
	for name, child := range s.children() {
		found.put(name, child.outermost())
	}
	return found.done(false)
}

// outside returns the leaves of the set at and below which other has nothing.
func (s fieldSet) outside(other fieldSet) fieldSet {
	if other == nil {
		return s
	}
	found := fieldSet{}
	for name, child := range s.children() {
		found.put(name, child.outside(other[name]))
	}
	return found.done(false)
}

// content returns the set without metadata and status.
func (s fieldSet) content() fieldSet {
	rest := fieldSet{}
	for name, child := range s.children() {
		if name != "f:metadata" && name != "f:status" {
			rest[name] = child
		}
	}
	return rest.done(false)
}

// abandoned returns the places to remove when the fields of s are given up and those of keep stay. As on the
// server, a map or an element goes whole, with the defaults in it, while a list goes element by element.
func (s fieldSet) abandoned(keep fieldSet) fieldSet {
	gone := fieldSet{}
	for name, child := range s.children() {
		switch kept := keep[name]; {
		case isElement(name) && !kept.hasSelf(), kept == nil && !child.isList() && !isSharedMetadata(name):
			gone[name] = fieldSet{}
		case !isElement(name):
			gone.put(name, child.abandoned(kept))
		case !kept.isLeaf(): // else it is kept whole
			gone.put(name, child.abandoned(kept).withoutKeyOf(name))
		}
	}
	return gone.done(false)
}

// withoutKeyOf returns the fields of an element without those of its key.
func (s fieldSet) withoutKeyOf(element string) fieldSet {
	if s != nil && strings.HasPrefix(element, "k:") {
		for field := range mapAt(elementKey(element)) {
			s = s.minus(fieldAt(field))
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

// named returns the fields of a set that lie below a path of field names, whichever list elements they are in.
func (s fieldSet) named(path []string) fieldSet {
	if len(path) == 0 {
		return s
	}
	found := fieldSet{}
	for name, child := range s.children() {
		if isElement(name) {
			found.put(name, child.named(path))
		} else if strings.TrimPrefix(name, "f:") == path[0] {
			found.put(name, child.named(path[1:]))
		}
	}
	return found.done(false)
}
