package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/suggest"
)

// Decode reads the one YAML or JSON document in data into the value that into points to, going by
// its json tags. It accepts the same files as Parse, but needs no apiVersion or kind. Every unknown
// field and every value of the wrong type is an *Error; into is changed only if there is none.
// An empty file leaves into as it is.
func Decode(name string, data []byte, into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("decode %s: need a pointer, not %T", name, into)
	}
	d, err := onlyDocument(name, data)
	if d == nil {
		return err
	}
	value, errs := d.read(new(atomic.Int64), interner{})
	c := typeChecker{document: d, errs: errs}
	c.check(value, target.Type().Elem(), nil)
	if len(c.errs) > 0 || value == nil {
		return joinErrors(byLine(c.errs))
	}
	encoded, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(encoded, into)
	}
	if err != nil {
		return &Error{Position: d.start, Err: err}
	}
	return nil
}

// Locate is Object.At for a document that Decode reads: it locates errors that the caller finds later.
func Locate(name string, data []byte, path ...string) Position {
	d, _ := onlyDocument(name, data)
	if d == nil {
		return Position{File: name}
	}
	return d.locate(path)
}

func onlyDocument(name string, data []byte) (only *document, err error) {
	if len(data) > maxInputBytes {
		return nil, &Error{Position: Position{File: name}, Err: errTooLarge}
	}
	text, err := plainText(name, data)
	if err != nil {
		return nil, err
	}
	for d := range documents(name, text) {
		if only != nil {
			return nil, errorAt(d.start, "a second document starts here, but this file takes only one")
		}
		only = d
	}
	return only, nil
}

// typeChecker checks a document against a Go type. encoding/json would stop at the first error, and name no line.
type typeChecker struct {
	document *document
	errs     []error
}

func (c *typeChecker) report(path []string, problem string) {
	err := &fieldpath.Error{Path: slices.Clone(path), Problem: problem}
	c.errs = append(c.errs, &Error{Position: c.document.locate(path), Err: err})
}

func (c *typeChecker) check(value any, t reflect.Type, path []string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields, isMapping := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case value == nil || t.Kind() == reflect.Interface:
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		c.checkLeaf(value, t, path)
	case isMapping && t.Kind() == reflect.Struct:
		known := jsonFields(t)
		for key, field := range fields {
			if fieldType, ok := known[key]; ok {
				c.check(field, fieldType, append(path, key))
			} else {
				c.report(append(path, key), unknownField(key, slices.Sorted(maps.Keys(known))))
			}
		}
	case isMapping && t.Kind() == reflect.Map:
		for key, field := range fields {
			c.check(field, t.Elem(), append(path, key))
		}
	case isList && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		for i, item := range items {
			c.check(item, t.Elem(), append(path, strconv.Itoa(i)))
		}
	default:
		c.checkLeaf(value, t, path)
	}
}

// unknownField completes "FIELD ..." with the closest known field, or else with all of them.
func unknownField(name string, known []string) string {
	if closest := suggest.Closest(name, known); closest != "" {
		return fmt.Sprintf("is an unknown field; did you mean %q?", closest)
	}
	if len(known) == 0 {
		return "is an unknown field"
	}
	return "is an unknown field; the fields here are " + strings.Join(known, ", ")
}

func (c *typeChecker) checkLeaf(value any, t reflect.Type, path []string) {
	encoded, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(encoded, reflect.New(t).Interface())
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case ok:
		c.report(path, mustBe(mismatch.Type, value))
	case err != nil:
		c.report(path, "is not valid: "+err.Error())
	}
}

func mustBe(t reflect.Type, value any) string {
	want := "a whole number"
	switch t.Kind() {
	case reflect.String:
		return notString(value)
	case reflect.Bool:
		want = "true or false"
	case reflect.Struct, reflect.Map:
		want = "a map"
	case reflect.Slice, reflect.Array:
		want = "a list"
	case reflect.Float32, reflect.Float64:
		want = "a number"
	default:
		if typeName(value) == "a number" {
			return "must be a whole number that fits " + t.Kind().String()
		}
	}
	return "must be " + want + ", not " + typeName(value)
}

// jsonFields returns the fields of a struct by their JSON names, those of embedded structs included.
func jsonFields(t reflect.Type) map[string]reflect.Type {
	own, all := map[string]reflect.Type{}, map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case name == "" && field.Anonymous && inner.Kind() == reflect.Struct:
			maps.Copy(all, jsonFields(inner))
		case name == "-" || !field.IsExported():
		case name == "":
			own[field.Name] = field.Type
		default:
			own[name] = field.Type
		}
	}
	maps.Copy(all, own)
	return all
}
