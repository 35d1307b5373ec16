package apply

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

// This file follows a fieldSet through an object. It needs no schema, since a name holds its element's key.

// locator finds the children of one map or list by their names in a fieldSet.
type locator struct {
	value   any
	indexes map[string]*listIndex // by the key's field names
}

// listIndex holds the positions of a list's elements by key.
type listIndex struct {
	positions map[string][]int
	// shapes are the key fields that elements set, fullest first. A manifest may leave some to their defaults.
	shapes [][]string
}

// get returns the first child of that name.
func (l *locator) get(name string) (child any, found bool) {
	if !isElement(name) {
		child, found = mapAt(l.value)[strings.TrimPrefix(name, "f:")]
		return child, found
	}
	if positions := l.positions(name); len(positions) > 0 {
		return listAt(l.value)[positions[0]], true
	}
	return nil, false
}

// positions returns where the elements of that name stand: in several places if the list repeats a key.
func (l *locator) positions(name string) []int { return l.positionsOf(name, elementKey(name)) }

// positionsOf is positions for a caller that has decoded the name's key.
func (l *locator) positionsOf(name string, key any) []int {
	var fields []string
	if strings.HasPrefix(name, "k:") {
		fields = sortedKeys(mapAt(key))
	}
	signature := strings.Join(fields, ",")
	if l.indexes[signature] == nil {
		if l.indexes == nil {
			l.indexes = map[string]*listIndex{}
		}
		l.indexes[signature] = indexList(listAt(l.value), fields)
	}
	index := l.indexes[signature]
	for _, shape := range index.shapes {
		if positions := index.positions[spellKey(key, shape)]; positions != nil {
			return positions
		}
	}
	return nil
}

func indexList(list []any, fields []string) *listIndex {
	index := &listIndex{positions: make(map[string][]int, len(list))}
	for i, element := range list {
		shape := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return keyField(element, field) == nil })
		if len(shape) == 0 && len(fields) > 0 {
			continue
		}
		if !slices.ContainsFunc(index.shapes, func(known []string) bool { return slices.Equal(known, shape) }) {
			index.shapes = append(index.shapes, shape)
		}
		key := spellKey(element, shape)
		index.positions[key] = append(index.positions[key], i)
	}
	slices.SortFunc(index.shapes, func(a, b []string) int { return len(b) - len(a) })
	return index
}

// keyField knows the one default that decides between elements: port 53 alone is TCP 53, and not UDP 53.
func keyField(element any, field string) any {
	value := valueAt(element, field)
	if value == nil && field == "protocol" {
		return "TCP"
	}
	return value
}

// spellKey spells the given fields of an element or, with none, its value.
func spellKey(element any, fields []string) string {
	if len(fields) == 0 {
		return fmt.Sprintf("%#v", element)
	}
	var key []byte
	for _, field := range fields {
		key = append(append(key, field...), '=')
		if word, isText := keyField(element, field).(string); isText {
			key = strconv.AppendQuote(key, word)
		} else {
			key = fmt.Append(key, valueAt(element, field), ",")
		}
	}
	return string(key)
}

func listAt(value any, path ...string) []any {
	list, _ := valueAt(value, path...).([]any)
	return list
}

// withoutFields returns value without the places in gone, and without the maps and lists that this empties.
// It shares all else with value.
func withoutFields(value any, gone fieldSet) any {
	if len(gone) == 0 {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		rest := maps.Clone(v)
		for name, child := range gone.children() {
			field := strings.TrimPrefix(name, "f:")
			before, exists := v[field]
			if !exists {
				continue
			}
			if rest[field] = withoutFields(before, child); child.hasSelf() || (isEmpty(rest[field]) && !isEmpty(before)) {
				delete(rest, field)
			}
		}
		return rest
	case []any:
		return withoutElements(v, gone)
	}
	return value
}

func withoutElements(list []any, gone fieldSet) []any {
	below := make([]fieldSet, len(list))
	elements := locator{value: list}
	for name, child := range gone.children() {
		if isElement(name) {
			for _, i := range elements.positions(name) {
				below[i] = child
			}
		}
	}
	rest := make([]any, 0, len(list))
	for i, element := range list {
		if !below[i].hasSelf() {
			rest = append(rest, withoutFields(element, below[i]))
		}
	}
	return rest
}

// without is withoutFields for a whole object. The result is an editableCopy.
func without(obj *object, gone fieldSet) *object {
	return editableCopy(&object{Object: mapAt(withoutFields(obj.Object, gone))})
}

// isEmpty reports whether a value is "", {} or [].
func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == ""
}

// where returns the leaves of the set that exist in a and that pass a test of their values in a and b.
func (s fieldSet) where(a, b any, test func(name string, a, b any) bool) fieldSet {
	found := fieldSet{}
	inA, inB := locator{value: a}, locator{value: b}
	for name, child := range s.children() {
		childA, exists := inA.get(name)
		if !exists {
			continue
		}
		if childB, _ := inB.get(name); !child.isLeaf() {
			found.put(name, child.where(childA, childB, test))
		} else if test(name, childA, childB) {
			found[name] = child
		}
	}
	return found.done(false)
}

// in returns the leaves of the set that exist in value.
func (s fieldSet) in(value any) fieldSet {
	return s.where(value, nil, func(string, any, any) bool { return true })
}

// paths spells the set's leaves, in order, as a diff does.
func (s fieldSet) paths(parent string) (paths []string) {
	if s.isLeaf() {
		return []string{parent}
	}
	for _, name := range sortedKeys(s) {
		switch {
		case name == selfName:
		case strings.HasPrefix(name, "k:"):
			var parts []string
			key := mapAt(elementKey(name))
			for _, field := range sortedKeys(key) {
				parts = append(parts, fmt.Sprintf("%s=%v", field, key[field]))
			}
			paths = append(paths, s[name].paths(parent+"["+strings.Join(parts, ",")+"]")...)
		case isElement(name):
			paths = append(paths, s[name].paths(parent+"["+name[2:]+"]")...)
		default:
			paths = append(paths, s[name].paths(fieldpath.Child(parent, strings.TrimPrefix(name, "f:")))...)
		}
	}
	return paths
}
