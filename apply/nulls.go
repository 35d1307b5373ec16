package apply

import (
	"maps"
	"slices"
)

// A null in a manifest means what it does to a create: the field is not set. Server-side apply would take it for
// a value, and client-side apply for a deletion, so nulls are settled before either.

// nullRule says what becomes of the nulls at one place of an object.
type nullRule interface {
	// settle returns the value that the server stores for a null in this map's field, if any.
	settle(field string) (value any, stored bool)
	// below returns the rule for a field of this map, or for an element ("") of this list; nil leaves all as it is.
	below(field string) nullRule
}

// withoutNulls returns value with its nulls settled. It copies only what it changes.
func withoutNulls(value any, rule nullRule) any {
	if rule == nil || !hasNull(value) {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		settled := maps.Clone(v)
		for name, child := range v {
			var stored bool
			if child != nil {
				settled[name] = withoutNulls(child, rule.below(name))
			} else if settled[name], stored = rule.settle(name); !stored {
				delete(settled, name)
			}
		}
		return settled
	case []any:
		settled := make([]any, len(v))
		for i, element := range v {
			settled[i] = withoutNulls(element, rule.below(""))
		}
		return settled
	}
	return value
}

func hasNull(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, child := range v {
			if hasNull(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, hasNull)
	}
	return value == nil
}

// builtInNulls is the rule of a Go type, within the field called name.
type builtInNulls struct {
	kind kindName
	name string
}

func (r builtInNulls) settle(string) (any, bool) {
	switch r.name { // in a map of strings, the key stays
	case "labels", "annotations", "matchLabels", "volumeAttributes":
		return "", true
	case "nodeSelector":
		return "", podSpecPath(r.kind) != nil
	case "data", "binaryData", "stringData":
		return "", r.kind == kindConfigMap || r.kind == kindSecret
	case "selector":
		return "", r.kind == kindService || r.kind == "ReplicationController"
	}
	return nil, false
}

func (r builtInNulls) below(field string) nullRule {
	switch {
	case r.kind == kindCRD && r.name != "properties" && (field == "default" || field == "example" || field == "enum"):
		return nil // any JSON
	case r.name == "properties":
		field = "property" // whatever it is called
	}
	return builtInNulls{r.kind, field}
}

// schemaNulls is the rule of a CRD: the server prunes a null unless the schema allows it or says nothing.
type schemaNulls struct{ node }

func (r schemaNulls) settle(field string) (any, bool) {
	child, _ := r.field(field)
	return nil, child.schema == nil || child.schema.Nullable
}

func (r schemaNulls) below(field string) nullRule {
	child := r.element()
	if field != "" {
		child, _ = r.field(field)
	}
	if child.schema == nil {
		return nil
	}
	return schemaNulls{child}
}
