package apply

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/internal/text/suggest"
	"github.com/pando-k8s/pando/manifest"
)

// checkFields holds every object that may be written against its schema, so that a misspelt field
// stops the run before the first write. The server checks again, strictly, in any case.
func (r *run) checkFields(ctx context.Context) error {
	suspects := slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool { return it.settled() || it.resolveLate })
	err := each(ctx, suspects, func(ctx context.Context, it *item) error {
		model, err := r.schemas.of(ctx, it)
		if err != nil {
			return it.absorb(ctx, err)
		}
		c := checker{uniqueKeys: it.key.kind.isCustom() || it.key.kind == kindService}
		if c.check(model.root, it.desired.Object); len(c.remarks) > 0 && !r.serverAccepts(ctx, it) {
			it.faults = c.remarks
		}
		return nil
	})
	errs := []error{err}
	for _, it := range suspects {
		errs = append(errs, it.schemaErrors())
	}
	return shorten.JoinErrors(errs...)
}

// schemaErrors lists the first errors that checkFields has found in the item, in the order of their lines.
func (it *item) schemaErrors() error {
	if len(it.faults) == 0 {
		return nil
	}
	type placed struct {
		manifest.Position
		message string
	}
	found := make([]placed, len(it.faults))
	for i, fault := range it.faults {
		found[i] = placed{it.source.At(fault.path...), fault.message}
	}
	slices.SortFunc(found, func(a, b placed) int { return cmp.Or(a.Line-b.Line, cmp.Compare(a.message, b.message)) })
	var errs []error
	secrets := concealerFor(it.desired)
	for _, fault := range found[:min(len(found), shorten.MaxErrors)] {
		err := fmt.Errorf("%s: %s", it.change.Object, secrets.text(fault.message))
		errs = append(errs, &manifest.Error{Position: fault.Position, Err: err})
	}
	return shorten.JoinErrors(append(errs, shorten.Omitted(len(found)-len(errs)))...)
}

// serverAccepts gives the server the last word on a custom kind, whose published schema trails its CRD.
func (r *run) serverAccepts(ctx context.Context, it *item) bool {
	if !it.key.kind.isCustom() || it.definition != nil || r.mode == modeRead {
		return false
	}
	opts := r.writeOptions(it, true)
	opts.Force = true
	_, err := r.client.Apply(ctx, it.ref(), it.desired, opts)
	return err == nil
}

// checker finds unknown fields, wrong types and repeated list keys.
type checker struct {
	// uniqueKeys is set for the kinds in which the server refuses a repeated key. A pod may name one port twice.
	uniqueKeys bool
	path       []string
	remarks    []remark
}

func (c *checker) check(n node, value any) {
	if n.schema == nil || value == nil {
		return
	}
	if want, have := n.typeName(), jsonType(value); want != "" && want != have && (want != "number" || have != "integer") {
		hint := ""
		if want == "string" && have != "object" && have != "array" {
			hint = "; put the value in quotes"
		}
		c.fault("%s must be %s, not %s%s", fieldpath.Join(c.path...), describeType(want), describeType(have), hint)
		return
	}
	switch v := value.(type) {
	case map[string]any:
		c.checkFields(n, v)
	case []any:
		c.checkElements(n, v)
	}
}

func (c *checker) checkFields(n node, fields map[string]any) {
	for name, value := range fields {
		c.path = append(c.path, name)
		if child, allowed := n.field(name); allowed {
			c.check(child, value)
		} else if near := suggest.Closest(name, sortedKeys(n.schema.Properties)); near != "" {
			c.fault("unknown field %s; did you mean %q?", fieldpath.Join(c.path...), near)
		} else {
			c.fault("unknown field %s; check its spelling and its indentation", fieldpath.Join(c.path...))
		}
		c.path = c.path[:len(c.path)-1]
	}
}

func (c *checker) checkElements(n node, list []any) {
	seen := map[string]int{}
	for i, element := range list {
		c.path = append(c.path, strconv.Itoa(i))
		c.check(n.element(), element)
		if c.uniqueKeys && len(list) > 1 && len(n.listKeys()) > 0 {
			id := n.identify(element)
			if first, repeats := seen[id]; repeats {
				c.fault("%s repeats entry %d (%s); keep one", fieldpath.Join(c.path...), first, id)
			} else {
				seen[id] = i
			}
		}
		c.path = c.path[:len(c.path)-1]
	}
}

func (c *checker) fault(format string, args ...any) {
	c.remarks = append(c.remarks, remark{path: slices.Clone(c.path), message: fmt.Sprintf(format, args...), fatal: true})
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
