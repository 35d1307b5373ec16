package vars

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// isStringField reports whether a field is known to take only a string. Of a custom resource, little is known.
func isStringField(kind schema.GroupVersionKind, path []string) bool {
	t, isBuiltIn := scheme.Scheme.AllKnownTypes()[kind]
	if !isBuiltIn {
		return slices.Contains(path, "metadata") || slices.Contains(path, "matchLabels") || isEnvValue(path)
	}
	for _, step := range path {
		if t = typeBelow(t, step); t == nil {
			return false
		}
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
	}
	return t.Kind() == reflect.String
}

// isEnvValue matches env[i].value.
func isEnvValue(path []string) bool {
	n := len(path)
	return n >= 3 && path[n-1] == "value" && strings.HasSuffix(strings.ToLower(path[n-3]), "env")
}

// typeBelow returns the type of a field, a key or an item, or nil.
func typeBelow(t reflect.Type, step string) reflect.Type {
	switch t.Kind() {
	case reflect.Map, reflect.Slice:
		return t.Elem()
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == step {
				return field.Type
			}
		}
	default:
	}
	return nil
}
