package module

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/text/suggest"
)

// path is a parameter in which ~ and environment variables are expanded.
type path string

// content matches a file's content, as text or in base64, which a lookup has put in place of its path. The error of
// opening that path would print it. The collection's files.py has the same pattern.
var content = regexp.MustCompile(`\n|^\s*[{\[]\s*["'{]|^[A-Za-z0-9][A-Za-z0-9+/=]{127,}\s*$`)

// param is a struct field with the tag `param:"name,alias..."`, and perhaps `choices:"a,b"`.
type param struct {
	names, choices []string
	value          reflect.Value
}

// paramsOf lists the parameters of a struct, and of those that it embeds.
func paramsOf(v reflect.Value) (params []param) {
	for _, field := range reflect.VisibleFields(v.Type()) {
		if names := field.Tag.Get("param"); names != "" {
			params = append(params, param{
				names: strings.Split(names, ","), choices: splitList(field.Tag.Get("choices")),
				value: v.FieldByIndex(field.Index),
			})
		}
	}
	return params
}

// decodeParams fills in the structs that targets point to, and converts values as Ansible does for a module: "3" is a
// number, "yes" is true, and "a,b" is a list. A null leaves the default. No error quotes a value.
func decodeParams(owner string, args map[string]json.RawMessage, targets ...any) error {
	var known, unknown []string
	var errs []error
	for _, target := range targets {
		for _, p := range paramsOf(reflect.ValueOf(target).Elem()) {
			known = append(known, p.names...)
			errs = append(errs, p.decode(args))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if slices.Contains(known, name) {
			continue
		}
		if near := suggest.Closest(name, known); near != "" {
			name += " (did you mean " + near + "?)"
		}
		unknown = append(unknown, name)
	}
	if len(unknown) > 0 {
		return fmt.Errorf("Unsupported parameters for %s: %s", owner, strings.Join(unknown, ", "))
	}
	return errors.Join(errs...)
}

// decode lets an alias win over the name, as Ansible does. The name may come from module_defaults.
func (p param) decode(args map[string]json.RawMessage) error {
	for _, name := range p.names {
		raw := args[name]
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		if err := p.set(p.value, raw); err != nil {
			return fmt.Errorf("parameter %s: %w", name, err)
		}
	}
	return nil
}

func (p param) set(v reflect.Value, raw json.RawMessage) error {
	if v.Type() == reflect.TypeFor[json.RawMessage]() {
		v.SetBytes(raw)
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return p.set(v.Elem(), raw)
	case reflect.Struct:
		var args map[string]json.RawMessage
		if text, _ := scalarText(raw); json.Unmarshal(raw, &args) != nil && json.Unmarshal([]byte(text), &args) != nil {
			return errors.New("must be a dict")
		}
		return decodeParams("it", args, v.Addr().Interface())
	case reflect.Slice:
		return p.setList(v, raw)
	}
	text, ok := scalarText(raw)
	if !ok {
		return errors.New("must be a single value, not a list or a dict")
	}
	return p.setScalar(v, text)
}

func (p param) setList(v reflect.Value, raw json.RawMessage) error {
	var items []json.RawMessage
	if text, ok := scalarText(raw); ok {
		for _, item := range splitList(text) {
			quoted, _ := json.Marshal(item) // a string always encodes
			items = append(items, quoted)
		}
	} else if json.Unmarshal(raw, &items) != nil {
		return errors.New("must be a list")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := p.set(v.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}

func (p param) setScalar(v reflect.Value, text string) error {
	switch v.Kind() {
	case reflect.Bool:
		value, ok := parseBool(text)
		if !ok {
			return errors.New("must be true or false")
		}
		v.SetBool(value)
	case reflect.Int64:
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
			return errors.New("must be a whole number")
		}
		v.SetInt(int64(n))
	default:
		if len(p.choices) > 0 && !slices.Contains(p.choices, text) {
			return fmt.Errorf("must be one of %s", strings.Join(p.choices, ", "))
		}
		if v.Type() == reflect.TypeFor[path]() {
			text = expandPath(text)
		}
		v.SetString(text)
	}
	return nil
}

// scalarText returns a string, a number or a boolean as Python would print it.
func scalarText(raw json.RawMessage) (text string, ok bool) {
	switch {
	case json.Unmarshal(raw, &text) == nil:
		return text, true
	case bytes.HasPrefix(raw, []byte("[")), bytes.HasPrefix(raw, []byte("{")):
		return "", false
	}
	return strings.NewReplacer("true", "True", "false", "False").Replace(string(raw)), true
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "on", "1", "1.0":
		return true, true
	case "false", "f", "no", "n", "off", "0", "0.0":
		return false, true
	}
	return false, false
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// expandPath leaves a variable that is not set as it is.
func expandPath(text string) string {
	text = regexp.MustCompile(`\$(\w+|\{\w+\})`).ReplaceAllStringFunc(text, func(variable string) string {
		if value, ok := os.LookupEnv(strings.Trim(variable, "${}")); ok {
			return value
		}
		return variable
	})
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text, "~/") {
		return home + text[1:]
	}
	return text
}

// require fails for each parameter that is not given.
func require(given map[string]bool) error {
	maps.DeleteFunc(given, func(_ string, isGiven bool) bool { return isGiven })
	if len(given) == 0 {
		return nil
	}
	return fmt.Errorf("missing required arguments: %s", strings.Join(slices.Sorted(maps.Keys(given)), ", "))
}

func exclusive(names string, first, second bool) error {
	if first && second {
		return fmt.Errorf("parameters are mutually exclusive: %s", names)
	}
	return nil
}
