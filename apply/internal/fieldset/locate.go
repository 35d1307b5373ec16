package fieldset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

// The functions below need no schema, since the name of a list element includes its key.

// Locator finds the children of one map or list by their names in a Set.
type Locator struct {
	Value   any
	indexes map[string]*listIndex // by the key's field names
}

// listIndex holds the positions of a list's elements by key.
type listIndex struct {
	positions map[string][]int
	// shapes are the key fields that elements set, fullest first. A manifest may leave some to their defaults.
	shapes [][]string
}

// get returns the first child of that name.
func (l *Locator) get(name string) (child any, found bool) {
	if !IsElement(name) {
		child, found = jsontree.Map(l.Value)[strings.TrimPrefix(name, "f:")]
		return child, found
	}
	if positions := l.positions(name); len(positions) > 0 {
		return jsontree.List(l.Value)[positions[0]], true
	}
	return nil, false
}

// positions returns the indexes of the elements of that name. There are several if the list repeats a key.
func (l *Locator) positions(name string) []int { return l.PositionsOf(name, ElementKey(name)) }

// PositionsOf is positions for a caller that has decoded the name's key.
func (l *Locator) PositionsOf(name string, key any) []int {
	var fields []string
	if strings.HasPrefix(name, "k:") {
		fields = jsontree.SortedKeys(jsontree.Map(key))
	}
	signature := strings.Join(fields, ",")
	if l.indexes[signature] == nil {
		if l.indexes == nil {
			l.indexes = map[string]*listIndex{}
		}
		l.indexes[signature] = indexList(jsontree.List(l.Value), fields)
	}
	index := l.indexes[signature]
	for _, shape := range index.shapes {
		if positions := index.positions[encodeKey(key, shape)]; positions != nil {
			return positions
		}
	}
	return nil
}

func indexList(list []any, fields []string) *listIndex {
	index := &listIndex{positions: make(map[string][]int, len(list))}
	for i, element := range list {
		isUnset := func(field string) bool { return KeyField(element, field) == nil }
		shape := slices.DeleteFunc(slices.Clone(fields), isUnset)
		if len(shape) == 0 && len(fields) > 0 {
			continue
		}
		if !slices.ContainsFunc(index.shapes, func(known []string) bool { return slices.Equal(known, shape) }) {
			index.shapes = append(index.shapes, shape)
		}
		key := encodeKey(element, shape)
		index.positions[key] = append(index.positions[key], i)
	}
	slices.SortFunc(index.shapes, func(a, b []string) int { return len(b) - len(a) })
	return index
}

// KeyField returns a key field of an element, with the one default that matters: port 53 alone is TCP 53, not UDP
// 53.
func KeyField(element any, field string) any {
	value := jsontree.Get(element, field)
	if value == nil && field == "protocol" {
		return "TCP"
	}
	return value
}

// encodeKey encodes the given fields of an element or, with none, its value.
func encodeKey(element any, fields []string) string {
	if len(fields) == 0 {
		return fmt.Sprintf("%#v", element)
	}
	var key []byte
	for _, field := range fields {
		key = append(append(key, field...), '=')
		if word, isText := KeyField(element, field).(string); isText {
			key = strconv.AppendQuote(key, word)
		} else {
			key = fmt.Append(key, jsontree.Get(element, field), ",")
		}
	}
	return string(key)
}

// WithoutFields returns value without the fields in gone, and without the maps and lists that this empties. It
// shares all else with value.
func WithoutFields(value any, gone Set) any {
	if len(gone) == 0 {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		rest := maps.Clone(v)
		for name, child := range gone.Children() {
			field := strings.TrimPrefix(name, "f:")
			before, exists := v[field]
			if !exists {
				continue
			}
			rest[field] = WithoutFields(before, child)
			if child.HasSelf() || (jsontree.IsEmpty(rest[field]) && !jsontree.IsEmpty(before)) {
				delete(rest, field)
			}
		}
		return rest
	case []any:
		return withoutElements(v, gone)
	}
	return value
}

func withoutElements(list []any, gone Set) []any {
	below := make([]Set, len(list))
	elements := Locator{Value: list}
	for name, child := range gone.Children() {
		if IsElement(name) {
			for _, i := range elements.positions(name) {
				below[i] = child
			}
		}
	}
	rest := make([]any, 0, len(list))
	for i, element := range list {
		if !below[i].HasSelf() {
			rest = append(rest, WithoutFields(element, below[i]))
		}
	}
	return rest
}

// Without is WithoutFields for a whole object. The result is an EditableCopy.
func Without(obj *meta.Object, gone Set) *meta.Object {
	return meta.EditableCopy(&meta.Object{Object: jsontree.Map(WithoutFields(obj.Object, gone))})
}

// Where returns the leaves of the set that exist in a and that pass a test of their values in a and b.
func (s Set) Where(a, b any, test func(name string, a, b any) bool) Set {
	found := Set{}
	inA, inB := Locator{Value: a}, Locator{Value: b}
	for name, child := range s.Children() {
		childA, exists := inA.get(name)
		if !exists {
			continue
		}
		if childB, _ := inB.get(name); !child.IsLeaf() {
			found.Put(name, child.Where(childA, childB, test))
		} else if test(name, childA, childB) {
			found[name] = child
		}
	}
	return found.Done(false)
}

// In returns the leaves of the set that exist in value.
func (s Set) In(value any) Set {
	return s.Where(value, nil, func(string, any, any) bool { return true })
}

// Paths returns the paths of the set's leaves, in order, in the notation of a diff.
func (s Set) Paths(parent string) (paths []string) {
	if s.IsLeaf() {
		return []string{parent}
	}
	for _, name := range jsontree.SortedKeys(s) {
		switch {
		case name == SelfName:
		case strings.HasPrefix(name, "k:"):
			var parts []string
			key := jsontree.Map(ElementKey(name))
			for _, field := range jsontree.SortedKeys(key) {
				parts = append(parts, fmt.Sprintf("%s=%v", field, key[field]))
			}
			paths = append(paths, s[name].Paths(parent+"["+strings.Join(parts, ",")+"]")...)
		case IsElement(name):
			paths = append(paths, s[name].Paths(parent+"["+name[2:]+"]")...)
		default:
			paths = append(paths, s[name].Paths(fieldpath.Child(parent, strings.TrimPrefix(name, "f:")))...)
		}
	}
	return paths
}

// EmptyListsOutside returns the empty lists in value that are not in the set.
func (s Set) EmptyListsOutside(value any) Set {
	found, elements := Set{}, Locator{Value: value}
	for field, child := range jsontree.Map(value) {
		switch below := s["f:"+field]; {
		case below.IsLeaf(): // it is owned whole
		case below == nil && jsontree.List(child) != nil && jsontree.IsEmpty(child):
			found["f:"+field] = Set{}
		default:
			found.Put("f:"+field, below.EmptyListsOutside(child))
		}
	}
	for name, below := range s.Children() {
		if IsElement(name) {
			element, _ := elements.get(name)
			found.Put(name, below.EmptyListsOutside(element))
		}
	}
	return found.Done(false)
}
