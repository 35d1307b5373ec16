// Package vars replaces ${NAME} in objects and values that have been parsed, so that no value can add a field or a
// document, whatever it contains.
package vars

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/text/decode"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/internal/text/suggest"
	"github.com/pando-k8s/pando/manifest"
)

// SkipAnnotation set to "false" keeps ${NAME} as text throughout an object.
const SkipAnnotation = "pando.dev/substitute"

// Vars are values by name.
type Vars map[string]string

// Mark writes a reference with these in place of its braces.
const (
	plainOpen, plainClose   = "⟦", "⟧"
	quotedOpen, quotedClose = "⟪", "⟫"
)

var (
	written   = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`)
	marked    = regexp.MustCompile(`\$[⟦⟪]([A-Za-z_]\w*)[⟧⟫]`)
	reference = regexp.MustCompile(`(\$?)\$([{⟦⟪])([A-Za-z_]\w*)[}⟧⟫]`)
	// stringStart ends the text before a scalar that YAML takes for a string, whatever it looks like.
	stringStart = regexp.MustCompile(`(["']|[|>]-\s+|!!str\s+)$`)
)

// Mark prepares YAML for parsing. It notes which references are in quotes, and takes away their braces,
// which YAML does not allow within {} and [].
func Mark(data []byte) []byte {
	text, err := decode.Text(data)
	if err != nil {
		return data // The parser reports it, with the file's name.
	}
	var out bytes.Buffer
	done := 0
	for _, at := range written.FindAllSubmatchIndex(text, -1) {
		open, end := plainOpen, plainClose
		if stringStart.Match(text[max(done, at[0]-80):at[0]]) {
			open, end = quotedOpen, quotedClose
		}
		fmt.Fprintf(&out, "%s$%s%s%s", text[done:at[0]], open, text[at[2]:at[3]], end)
		done = at[1]
	}
	return append(out.Bytes(), text[done:]...)
}

// Object returns o with its references replaced. It shares the parts that have none, and does not change o.
func (v Vars) Object(o manifest.Object) (manifest.Object, error) {
	s := substitution{vars: v, keepsText: o.GetAnnotations()[SkipAnnotation] == "false"}
	s.isString = func(path []string) bool { return isStringField(o.GroupVersionKind(), path) }
	s.hidesNames = o.GetKind() == "Secret"
	s.report = func(path []string, problem string) error {
		err := fmt.Errorf("%s %s: %s: %s", o.GetKind(), unmark(o.GetName()), unmark(fieldpath.Join(path...)), problem)
		return &manifest.Error{Position: o.At(path...), Err: err}
	}
	fields, _ := s.inMap(o.Object, nil)
	if len(s.errs) > 0 {
		return o, shorten.JoinErrors(s.errs...)
	}
	o.Unstructured = &unstructured.Unstructured{Object: fields}
	return o, nil
}

// Values is Object for a chart's values. A value stays a string if the chart's default for it is one.
func (v Vars) Values(values, defaults map[string]any) (map[string]any, error) {
	s := substitution{vars: v}
	s.isString = func(path []string) bool {
		value, _, _ := unstructured.NestedFieldNoCopy(defaults, path...)
		_, isString := value.(string)
		return isString || isEnvValue(path)
	}
	s.report = func(path []string, problem string) error {
		return errors.New(fieldpath.Join(append([]string{"values"}, path...)...) + ": " + problem)
	}
	values, _ = s.inMap(values, nil)
	return values, shorten.JoinErrors(s.errs...)
}

func unmark(text string) string { return marked.ReplaceAllString(text, "$${$1}") }

// substitution is one pass over an object or over values. Its methods also report whether they changed anything.
type substitution struct {
	vars Vars
	// hidesNames is for secret text, of which what looks like a name may be a part.
	keepsText, hidesNames bool
	isString              func(path []string) bool
	report                func(path []string, problem string) error
	errs                  []error
}

func (s *substitution) in(value any, path []string) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		return s.inMap(value, path)
	case []any:
		result, changed := value, false
		for i, item := range value {
			if item, differs := s.in(item, append(path, strconv.Itoa(i))); differs {
				if !changed {
					result, changed = slices.Clone(value), true
				}
				result[i] = item
			}
		}
		return result, changed
	case string:
		text := s.inText(value, path)
		if text == value {
			return value, false
		}
		if match := reference.FindStringSubmatch(value); match[0] == value && match[2] != quotedOpen {
			if scalar := asScalar(text); reflect.TypeOf(scalar).Kind() != reflect.String && !s.isString(path) {
				return scalar, true
			}
		}
		return text, true
	}
	return value, false
}

func (s *substitution) inMap(fields map[string]any, path []string) (map[string]any, bool) {
	result, changed := fields, false
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		at := append(path, key)
		value, differs := s.in(fields[key], at)
		newKey := s.inText(key, at)
		if !differs && newKey == key {
			continue
		}
		if !changed {
			result, changed = maps.Clone(fields), true
		}
		delete(result, key)
		if _, isTaken := result[newKey]; isTaken {
			s.errs = append(s.errs, s.report(at, "with its variable replaced, this key is there twice"))
		}
		result[newKey] = value
	}
	return result, changed
}

func (s *substitution) inText(text string, path []string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	if s.keepsText {
		return unmark(text)
	}
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		match := reference.FindStringSubmatch(found)
		isEscaped, name := match[1] != "", match[3]
		if isEscaped {
			return "${" + name + "}"
		}
		value, isDefined := s.vars[name]
		if !isDefined {
			s.errs = append(s.errs, s.report(path, s.undefined(name)))
		}
		return value
	})
}

func (s *substitution) undefined(name string) string {
	if s.hidesNames && strings.ToUpper(name) != name {
		return "a variable in it is undefined; add it to vars, or write $${NAME} for the text ${NAME}"
	}
	if near := suggest.Closest(name, slices.Sorted(maps.Keys(s.vars))); near != "" {
		return fmt.Sprintf("${%s} is undefined; did you mean ${%s}?", name, near)
	}
	return fmt.Sprintf("${%s} is undefined; add it to vars, or write $${%[1]s} for that text", name)
}

// asScalar returns a number or a boolean only if that is written exactly as text is, so 007 and 1.10 stay strings.
func asScalar(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return n
	}
	f, err := strconv.ParseFloat(text, 64)
	if err == nil && strings.Contains(text, ".") && strconv.FormatFloat(f, 'f', -1, 64) == text {
		return f
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}
