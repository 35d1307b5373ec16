// Package jsontree reads, edits and compares decoded JSON without the deep copies of package unstructured.
package jsontree

import (
	"maps"
	"slices"
)

// Get returns the value at a path of field names, or nil.
func Get(value any, path ...string) any {
	for _, name := range path {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value
}

// Text returns the string at a path, or "".
func Text(value any, path ...string) string {
	s, _ := Get(value, path...).(string)
	return s
}

// Map returns the map at a path, or nil.
func Map(value any, path ...string) map[string]any {
	fields, _ := Get(value, path...).(map[string]any)
	return fields
}

// List returns the list at a path, or nil.
func List(value any, path ...string) []any {
	list, _ := Get(value, path...).([]any)
	return list
}

// Maps returns the elements of a list that are maps.
func Maps(value any, path ...string) []map[string]any {
	list, _ := Get(value, path...).([]any)
	var found []map[string]any
	for _, element := range list {
		if fields, ok := element.(map[string]any); ok {
			found = append(found, fields)
		}
	}
	return found
}

// Set sets a field of root, replacing the maps on the way with copies.
func Set(root map[string]any, value any, path ...string) {
	detach(root, path[:len(path)-1])[path[len(path)-1]] = value
}

// Delete removes a field of root, replacing the maps on the way with copies.
func Delete(root map[string]any, path ...string) {
	parents, name := path[:len(path)-1], path[len(path)-1]
	if _, exists := Map(root, parents...)[name]; exists {
		delete(detach(root, parents), name)
	}
}

func detach(fields map[string]any, path []string) map[string]any {
	for _, name := range path {
		child := maps.Clone(Map(fields, name))
		if child == nil {
			child = map[string]any{}
		}
		fields[name], fields = child, child
	}
	return fields
}

// IsEmpty reports whether a value is "", {} or [].
func IsEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == ""
}

// IsBlank reports whether a value contains only zero values, at any depth.
func IsBlank(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, child := range v {
			if !IsBlank(child) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

// HasNull reports whether a value is or contains a null.
func HasNull(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, child := range v {
			if HasNull(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, HasNull)
	}
	return value == nil
}

// Equal compares as JSON does, where 1 and 1.0 are one number.
func Equal(a, b any) bool {
	switch x := a.(type) {
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, Equal)
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, Equal)
	case int64:
		if y, ok := b.(float64); ok {
			return float64(x) == y
		}
	case float64:
		if y, ok := b.(int64); ok {
			return x == float64(y)
		}
	}
	return a == b
}

// MapStrings returns a copy of value with every string passed through edit.
func MapStrings(value any, edit func(string) string) any {
	switch v := value.(type) {
	case string:
		return edit(v)
	case map[string]any:
		edited := make(map[string]any, len(v))
		for name, child := range v {
			edited[name] = MapStrings(child, edit)
		}
		return edited
	case []any:
		edited := make([]any, len(v))
		for i, child := range v {
			edited[i] = MapStrings(child, edit)
		}
		return edited
	}
	return value
}

// SortedKeys returns the keys of a map in order.
func SortedKeys[M ~map[K]V, K ~string, V any](m M) []K { return slices.Sorted(maps.Keys(m)) }

// Extend returns path with more steps, in an array of its own.
func Extend(path []string, steps ...string) []string { return slices.Concat(path, steps) }
