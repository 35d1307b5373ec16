package kubespray

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
)

// coercion gives a value the type that it has once Kubespray has written it into a file.
type coercion func(ansible.Value) (ansible.Value, error)

func checkKnown(v ansible.Value) error {
	if reason := v.FirstUnknown(); reason != "" {
		return errors.New(reason)
	}
	return nil
}

func list(items []ansible.Value) ansible.Value {
	return ansible.Value{Kind: ansible.List, Items: items}
}

func asIs(v ansible.Value) (ansible.Value, error) { return v, nil }

func asText(v ansible.Value) (ansible.Value, error) {
	if !v.IsScalar() {
		return v, errors.New("must be a single value")
	}
	return ansible.Text(v.Text), nil
}

func asInteger(v ansible.Value) (ansible.Value, error) {
	n, err := strconv.Atoi(v.Text)
	if err != nil {
		return v, errors.New("must be a whole number")
	}
	return ansible.Value{Kind: ansible.Number, Text: strconv.Itoa(n)}, nil
}

func asBool(v ansible.Value) (ansible.Value, error) {
	switch strings.ToLower(v.Text) {
	case "true", "yes", "on", "1":
		return ansible.Truth(true), nil
	case "false", "no", "off", "0":
		return ansible.Truth(false), nil
	}
	return v, errors.New("must be true or false")
}

func isTrue(v ansible.Value) bool {
	truth, _ := asBool(v)
	return truth.Equal(ansible.Truth(true))
}

// asFlag writes a list with commas, and a Bool in lower case.
func asFlag(v ansible.Value) (ansible.Value, error) {
	if v.Kind == ansible.Bool {
		return ansible.Text(strings.ToLower(v.Text)), nil
	}
	if v.Kind != ansible.List {
		return asText(v)
	}
	words := make([]string, len(v.Items))
	for i, item := range v.Items {
		if !item.IsScalar() {
			return v, errors.New("must be a list of single values")
		}
		words[i] = item.Text
	}
	return ansible.Text(strings.Join(words, ",")), nil
}

// words splits a list, or text with commas.
func words(v ansible.Value) ([]string, error) {
	joined, err := asFlag(v)
	return strings.FieldsFunc(joined.Text, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' }), err
}

// asGates turns a list of Name=true into a map.
func asGates(v ansible.Value) (ansible.Value, error) {
	pairs, err := words(v)
	var gates ansible.Value
	for _, pair := range pairs {
		name, state, _ := strings.Cut(pair, "=")
		on, err := asBool(ansible.Text(state))
		if err != nil {
			return v, errors.New("must be a list of Name=true or Name=false")
		}
		gates = gates.With(on, name)
	}
	return gates, err
}

// asTextMap makes the values of a map strings.
func asTextMap(v ansible.Value) (ansible.Value, error) {
	if v.Kind != ansible.Map {
		return v, errors.New("must be a map")
	}
	var texts ansible.Value
	for _, field := range v.Fields {
		text, err := asText(field.Value)
		if err != nil {
			return v, errors.New("must be a map of single values")
		}
		texts = texts.With(text, field.Key)
	}
	return texts, nil
}

func port(v ansible.Value) (int32, error) {
	n, err := strconv.ParseUint(v.Text, 10, 16)
	if err != nil || n == 0 {
		return 0, errors.New("is not a port")
	}
	return int32(n), nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// objectName returns the nearest name that a Cluster or a Node may have, or "".
func objectName(name string) string {
	const longest = validation.DNS1123LabelMaxLength
	if name = strings.ToLower(name); len(name) <= longest && len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	name = notInName.ReplaceAllString(name, "-")
	return strings.Trim(name[:min(len(name), longest)], "-")
}
