// Package manifest reads Kubernetes objects from files, folders, standard input, URLs and
// kustomizations, and remembers the file and line of each.
//
// Values mean what they mean to kubectl, keys stay as written, and no error contains a Secret's value.
// The input may take 256 MiB, have 100,000 objects of up to 3 MiB each, and nest 200 deep.
package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// Position is a place in the input.
type Position struct {
	File string
	// Line counts from 1. It is 0 when only the file is known.
	Line int
}

// String returns "file:line", or the file alone.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Error is one mistake in the input. Functions that find several return them with errors.Join.
type Error struct {
	Position Position
	Err      error
}

// Error returns "file:line: cause".
func (e *Error) Error() string {
	if e.Position.File == "" {
		return e.Err.Error()
	}
	return e.Position.String() + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func errorAt(p Position, format string, args ...any) error {
	return &Error{Position: p, Err: fmt.Errorf(format, args...)}
}

// joinErrors lists the first errors. The last that it gives may count the others.
func joinErrors(errs []error) error {
	listed, omitted := shorten.Errors(errs...)
	if omitted > 0 {
		listed = append(listed, &Error{Err: omitted})
	}
	return errors.Join(listed...)
}

// Warning is something in the input that works, but probably not as its author meant.
type Warning struct {
	Position Position
	Message  string
}

// Object is one object of the input. Its content has JSON's types only, with int64 for whole numbers.
type Object struct {
	*unstructured.Unstructured
	Position Position

	source *document
	// root leads from the top of source to this object, when it is an item of a list.
	root []string
}

// At returns the position of a field, such as At("spec", "containers", "0", "env"), or else that
// of its nearest ancestor in the input. The first call parses the object's document again.
func (o Object) At(path ...string) Position {
	if o.source == nil || len(path) == 0 {
		return o.Position
	}
	return o.source.locate(slices.Concat(o.root, path))
}

// Items returns the objects in a list such as a ConfigMapList. Those that name no apiVersion or kind
// take the list's. Read and Parse unwrap only the kind List: whether any other kind is a list
// is for the server's discovery to say.
func (o Object) Items() ([]Object, error) {
	objects, errs := o.items()
	return objects, joinErrors(errs)
}

func (o Object) items() (items []Object, errs []error) {
	values, ok := o.Object["items"].([]any)
	if !ok && o.Object["items"] != nil {
		got := typeName(o.Object["items"])
		return nil, []error{errorAt(o.At("items"), "the items of a %s must be a list, not %s", o.GetKind(), got)}
	}
	for i, value := range values {
		path := []string{"items", strconv.Itoa(i)}
		item := Object{Position: o.At(path...), source: o.source, root: slices.Concat(o.root, path)}
		content, ok := value.(map[string]any)
		if !ok {
			errs = append(errs, notAnObject(item.Position, value))
			continue
		}
		if kind := strings.TrimSuffix(o.GetKind(), "List"); kind != "" {
			defaulted := map[string]any{"apiVersion": o.GetAPIVersion(), "kind": kind}
			maps.Copy(defaulted, content)
			content = defaulted
		}
		item.Unstructured = &unstructured.Unstructured{Object: content}
		found, moreErrs := item.unwrap()
		items, errs = append(items, found...), append(errs, moreErrs...)
	}
	return items, errs
}

// unwrap returns o, or the objects in it if it is a List, leaving out invalid ones.
func (o Object) unwrap() (objects []Object, errs []error) {
	if o.GetKind() != "List" || o.GetAPIVersion() != "v1" {
		if errs = o.check(); len(errs) > 0 || o.source.hasErrorWithin(o.root) {
			return nil, errs
		}
		return []Object{o}, nil
	}
	if _, ok := o.Object["items"]; !ok {
		return nil, []error{errorAt(o.Position, "the List has no field items")}
	}
	return o.items()
}

// isNamelessList reports whether o can be nothing but a list, since every other object has a name.
func (o Object) isNamelessList() bool {
	_, hasItems := o.Object["items"]
	return hasItems && strings.HasSuffix(o.GetKind(), "List") && o.GetName() == ""
}
