package redact

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// IsKey reports whether a Secret can have this key. One that it cannot have is usually a key and its value
// run together, as in {password:hunter2}, and must not be shown.
func IsKey(key string) bool { return len(validation.IsConfigMapKey(key)) == 0 }

// AddSecret hides the content of a Secret, or of any kind of patch of one, given as decoded JSON.
// All is content but the few fields that are known to be harmless, so a misspelt stringData is covered too.
// The Secret's name and its valid keys stay readable.
func (r *Redactor) AddSecret(document any) {
	r.Add() // even a Secret with no content makes dumps secret
	operations, isJSONPatch := document.([]any)
	if !isJSONPatch {
		r.addFields(document, "apiVersion", "kind", "metadata", "type", "immutable")
	}
	for _, operation := range operations {
		r.addFields(operation, "op", "path", "from")
	}
	fields, _ := document.(map[string]any)
	metadata, _ := fields["metadata"].(map[string]any)
	if name, ok := metadata["name"].(string); ok {
		r.addPublic(name, `Secret "`+name, `secrets "`+name)
	}
	if namespace, ok := metadata["namespace"].(string); ok {
		r.addPublic(namespace, `namespace "`+namespace)
	}
}

// addFields hides value, except for those of its fields that are harmless.
func (r *Redactor) addFields(value any, harmless ...string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, field := range value {
			if IsKey(key) {
				// In a field path, a key stays even if it is equal to a value.
				r.addPublic(key, "data."+key, "data["+key, `data["`+key, "stringData."+key)
			} else {
				r.AddAssignment(key)
			}
			if !slices.Contains(harmless, key) {
				r.addFields(field)
			}
		}
	case []any:
		for _, item := range value {
			r.addFields(item)
		}
	case int64: // the server may have read it as a fraction
		r.Add(fmt.Sprint(value), fmt.Sprint(float64(value)))
	default:
		r.Add(fmt.Sprint(value))
	}
}
