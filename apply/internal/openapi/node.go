package openapi

import (
	"fmt"
	"strings"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
)

// Node is the schema of one field of a kind. The zero node allows everything, and so do its children.
type Node struct {
	// declared is the schema as its parent gives it; schema is what that refers to.
	declared, schema *spec.Schema
	*definitions
}

// definitions is what all nodes of a model share.
type definitions struct {
	byName map[string]*spec.Schema
	// properties has a Node for each property that was asked for, since each lookup would copy a large schema.
	properties sync.Map
}

type propertyKey struct {
	parent *spec.Schema
	name   string
}

func (n Node) at(declared *spec.Schema) Node {
	if declared == nil {
		return Node{}
	}
	resolved := declared
	if len(resolved.AllOf) == 1 && len(resolved.Type) == 0 {
		resolved = &resolved.AllOf[0]
	}
	if ref := resolved.Ref.GetURL(); ref != nil {
		resolved = n.byName[ref.Fragment[strings.LastIndex(ref.Fragment, "/")+1:]]
	}
	return Node{declared: declared, schema: resolved, definitions: n.definitions}
}

// Field returns a map's child, and whether the map may have it.
func (n Node) Field(name string) (child Node, allowed bool) {
	if n.schema == nil {
		return Node{}, true
	}
	isIdentity := name == "apiVersion" || name == "kind" || name == "metadata"
	if isIdentity && n.extension("x-kubernetes-embedded-resource") == true {
		return Node{}, true
	}
	if n.declares(name) {
		return n.property(name), true
	}
	if others := n.schema.AdditionalProperties; others != nil {
		return n.at(others.Schema), others.Allows || others.Schema != nil
	}
	return Node{}, len(n.schema.Properties) == 0 || n.extension("x-kubernetes-preserve-unknown-fields") == true
}

func (n Node) property(name string) Node {
	key := propertyKey{n.schema, name}
	child, known := n.properties.Load(key)
	if !known {
		child, _ = n.properties.LoadOrStore(key, n.at(new(n.schema.Properties[name])))
	}
	node, _ := child.(Node)
	return node
}

// Element returns the schema of a list's elements.
func (n Node) Element() Node {
	if n.schema == nil || n.schema.Items == nil {
		return Node{}
	}
	return n.at(n.schema.Items.Schema)
}

// typeName returns the field's JSON type, or "" if it takes any.
func (n Node) typeName() string {
	if n.schema == nil || len(n.schema.Type) != 1 {
		return ""
	}
	return n.schema.Type[0]
}

func (n Node) extension(name string) any {
	if n.schema == nil {
		return nil
	}
	if value, ok := n.declared.Extensions[name]; ok {
		return value
	}
	return n.schema.Extensions[name]
}

// listKeys returns the fields that together identify an element of this list, if it has such.
func (n Node) listKeys() []any {
	keys, _ := n.extension("x-kubernetes-list-map-keys").([]any)
	return keys
}

// identify returns the key of one of this list's elements, such as "port=53,protocol=TCP".
func (n Node) identify(element any) string {
	var parts []string
	for _, key := range n.listKeys() {
		name := jsontree.Text(key)
		value := jsontree.Get(element, name)
		if field, _ := n.Element().Field(name); value == nil && field.declared != nil {
			value = field.declared.Default
		}
		parts = append(parts, fmt.Sprintf("%s=%v", name, value))
	}
	return strings.Join(parts, ",")
}

func (n Node) isAtomicMap() bool { return n.extension("x-kubernetes-map-type") == "atomic" }

// mergeKeys says whether this list merges element by element, and by which fields. With none, it merges by value.
func (n Node) mergeKeys() (keys []any, merges bool) {
	switch n.extension("x-kubernetes-list-type") {
	case "map":
		return n.listKeys(), true
	case "set":
		return nil, true
	case "atomic":
		return nil, false
	}
	if key := n.extension("x-kubernetes-patch-merge-key"); key != nil {
		keys = []any{key}
	}
	return keys, strings.Contains(jsontree.Text(n.extension("x-kubernetes-patch-strategy")), "merge")
}

func (n Node) defaultValue() any {
	if n.declared == nil {
		return nil
	}
	return n.declared.Default
}

func (n Node) declares(field string) bool {
	if n.schema == nil {
		return false
	}
	_, declared := n.schema.Properties[field]
	return declared
}

// IsKnown reports whether the schema describes this field.
func (n Node) IsKnown() bool { return n.schema != nil }

// KeepsNull reports whether the server stores a null in this field of a custom object.
func (n Node) KeepsNull() bool { return n.schema == nil || n.schema.Nullable }
