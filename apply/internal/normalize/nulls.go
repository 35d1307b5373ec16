package normalize

import (
	"maps"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
)

// A null in a manifest means what it means in a create: the field is not set. Server-side apply would take it for
// a value, and client-side apply for a deletion, so nulls are resolved before either.

// DropCustomNulls removes from a custom object the nulls that its schema does not allow.
func DropCustomNulls(obj *meta.Object, kind *openapi.Model) {
	obj.Object = jsontree.Map(withoutNulls(obj.Object, schemaNulls{kind.Root}))
}

// nullRule says what happens to the nulls in one field of an object.
type nullRule interface {
	// storedValue returns the value that the server stores for a null in this map's field, if any.
	storedValue(field string) (value any, stored bool)
	// below returns the rule for a field of this map, or for an element ("") of this list; nil leaves all as it is.
	below(field string) nullRule
}

// withoutNulls returns value with its nulls resolved. It copies only what it changes.
func withoutNulls(value any, rule nullRule) any {
	if rule == nil || !jsontree.HasNull(value) {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		resolved := maps.Clone(v)
		for name, child := range v {
			var stored bool
			if child != nil {
				resolved[name] = withoutNulls(child, rule.below(name))
			} else if resolved[name], stored = rule.storedValue(name); !stored {
				delete(resolved, name)
			}
		}
		return resolved
	case []any:
		resolved := make([]any, len(v))
		for i, element := range v {
			resolved[i] = withoutNulls(element, rule.below(""))
		}
		return resolved
	}
	return value
}

// builtInNulls is the rule of a Go type, within the field called name.
type builtInNulls struct {
	kind meta.Kind
	name string
}

func (r builtInNulls) storedValue(field string) (any, bool) {
	switch r.name {
	case "": // {name:value} without a space is one key with no value, which validation has to see
		return nil, strings.Contains(field, ":")
	// In a map of strings, the key stays.
	case "labels", "annotations", "matchLabels", "volumeAttributes":
		return "", true
	case "nodeSelector":
		return "", meta.PodSpecPath(r.kind) != nil
	case "data", "binaryData", "stringData":
		return "", r.kind == meta.KindConfigMap || r.kind == meta.KindSecret
	case "selector":
		return "", r.kind == meta.KindService || r.kind == "ReplicationController"
	}
	return nil, false
}

func (r builtInNulls) below(field string) nullRule {
	switch {
	case r.kind == meta.KindCRD && r.name != "properties" &&
		(field == "default" || field == "example" || field == "enum"):
		return nil // any JSON
	case r.name == "properties":
		field = "property" // whatever it is called
	}
	return builtInNulls{r.kind, field}
}

// schemaNulls is the rule of a CRD: the server prunes a null unless the schema allows it or says nothing.
type schemaNulls struct{ openapi.Node }

func (r schemaNulls) storedValue(field string) (any, bool) {
	child, _ := r.Field(field)
	return nil, child.KeepsNull()
}

func (r schemaNulls) below(field string) nullRule {
	child := r.Element()
	if field != "" {
		child, _ = r.Field(field)
	}
	if !child.IsKnown() {
		return nil
	}
	return schemaNulls{child}
}
