package openapi

import (
	"encoding/json"
	"maps"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
)

// WithDefaults returns a custom object, or a part of one, with the defaults of its schema.
func (n Node) WithDefaults(value any) any {
	if n.schema == nil {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		filled := maps.Clone(v)
		for name := range n.schema.Properties {
			if _, isSet := filled[name]; !isSet {
				if field, _ := n.Field(name); field.defaultValue() != nil && name != "metadata" {
					filled[name] = asDecoded(field.defaultValue())
				}
			}
		}
		for name, child := range filled {
			if field, _ := n.Field(name); name != "metadata" {
				filled[name] = field.WithDefaults(child)
			}
		}
		return filled
	case []any:
		filled := make([]any, len(v))
		for i, element := range v {
			filled[i] = n.Element().WithDefaults(element)
		}
		return filled
	}
	return value
}

// ChangedDefaults returns the fields of a custom object whose values are not the default that its schema now gives.
func (n Node) ChangedDefaults(value any) fieldset.Set {
	found := fieldset.Set{}
	if n.schema == nil || n.isAtomicMap() {
		return nil
	}
	for name, child := range jsontree.Map(value) {
		switch field, _ := n.Field(name); {
		case name == "metadata", name == "status":
		case field.defaultValue() != nil && jsontree.Map(child) == nil &&
			!jsontree.Equal(child, asDecoded(field.defaultValue())):
			found["f:"+name] = fieldset.Set{}
		default:
			found.Put("f:"+name, field.ChangedDefaults(child))
		}
	}
	for i, name := range n.elementNames(jsontree.List(value)) {
		found.Put(name, n.Element().ChangedDefaults(jsontree.List(value)[i]))
	}
	return found.Done(false)
}

// asDecoded gives a schema's value the types of an object's, where whole numbers are int64.
func asDecoded(value any) (decoded any) {
	if encoded, err := json.Marshal(value); err != nil || utiljson.Unmarshal(encoded, &decoded) != nil {
		return value
	}
	return decoded
}
