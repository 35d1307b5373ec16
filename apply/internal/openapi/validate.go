package openapi

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/suggest"
)

// Problem is a warning or an error about one field of an object.
type Problem struct {
	Path    []string
	Message string
	Fatal   bool
	// Subresource is set if the field has to be written through a subresource.
	Subresource bool
}

// Validate returns the unknown fields and the wrong types in a value and, with uniqueKeys, the repeated list keys.
func (n Node) Validate(value any, uniqueKeys bool) []Problem {
	c := validator{uniqueKeys: uniqueKeys}
	c.check(n, value)
	return c.problems
}

// validator finds unknown fields, wrong types and repeated list keys.
type validator struct {
	// uniqueKeys is set for the kinds in which the server refuses a repeated key. A pod may name one port twice.
	uniqueKeys bool
	path       []string
	problems   []Problem
}

func (c *validator) check(n Node, value any) {
	if n.schema == nil || value == nil {
		return
	}
	want, have := n.typeName(), jsonType(value)
	if want != "" && want != have && (want != "number" || have != "integer") {
		hint := ""
		if want == "string" && have != "object" && have != "array" {
			hint = "; put the value in quotes"
		}
		c.report("%s must be %s, not %s%s", fieldpath.Join(c.path...), describeType(want), describeType(have), hint)
		return
	}
	switch v := value.(type) {
	case map[string]any:
		c.checkFields(n, v)
	case []any:
		c.checkElements(n, v)
	}
}

func (c *validator) checkFields(n Node, fields map[string]any) {
	for name, value := range fields {
		c.path = append(c.path, name)
		if child, allowed := n.Field(name); allowed {
			c.check(child, value)
		} else if near := suggest.Closest(name, jsontree.SortedKeys(n.schema.Properties)); near != "" {
			c.report("unknown field %s; did you mean %q?", fieldpath.Join(c.path...), near)
		} else {
			c.report("unknown field %s; check its spelling and its indentation", fieldpath.Join(c.path...))
		}
		c.path = c.path[:len(c.path)-1]
	}
}

func (c *validator) checkElements(n Node, list []any) {
	seen := map[string]int{}
	for i, element := range list {
		c.path = append(c.path, strconv.Itoa(i))
		c.check(n.Element(), element)
		if c.uniqueKeys && len(list) > 1 && len(n.listKeys()) > 0 {
			id := n.identify(element)
			if first, repeats := seen[id]; repeats {
				c.report("%s repeats entry %d (%s); keep one", fieldpath.Join(c.path...), first, id)
			} else {
				seen[id] = i
			}
		}
		c.path = c.path[:len(c.path)-1]
	}
}

func (c *validator) report(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.problems = append(c.problems, Problem{Path: slices.Clone(c.path), Message: message, Fatal: true})
}

func jsonType(value any) string {
	switch v := value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case float64:
		if v != math.Trunc(v) {
			return "number"
		}
	}
	return "integer"
}

func describeType(jsonType string) string {
	switch jsonType {
	case "object":
		return "a map"
	case "array":
		return "a list"
	case "integer":
		return "a whole number"
	case "boolean":
		return "true or false"
	}
	return "a " + jsonType
}
