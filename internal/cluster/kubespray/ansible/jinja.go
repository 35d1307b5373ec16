package ansible

import (
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/redact"
)

// Limits on resolving one variable.
const (
	maxTemplateSteps = 100_000
	maxTemplateBytes = 1 << 20
)

func unresolvable() Value { return unknown("has Jinja that only Ansible can resolve") }

// Resolve returns a variable's value for this host, and the other variables that went into it.
//
// It resolves only Jinja whose result the inventory alone decides: variables, hostvars, groups, their
// keys and items, ~, and a few filters. All else, and every secret, becomes an Unknown in its place.
func (s *Scope) Resolve(variable *Variable) (Value, []*Variable) {
	r := &resolver{}
	value := r.variable(s, variable)
	return value, r.used
}

type resolver struct {
	open, used   []*Variable
	steps, bytes int
}

func (r *resolver) variable(s *Scope, variable *Variable) Value {
	if redact.IsSecretName(variable.Name) {
		return unknown("is a secret")
	}
	if slices.Contains(r.open, variable) || len(r.open) > maxDepth {
		return unknown("refers to itself")
	}
	if len(r.open) > 0 && !slices.Contains(r.used, variable) {
		r.used = append(r.used, variable)
	}
	r.open = append(r.open, variable)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.value(s, variable.Value)
}

func (r *resolver) value(s *Scope, v Value) Value {
	r.steps, r.bytes = r.steps+1, r.bytes+len(v.Text)
	if r.steps > maxTemplateSteps || r.bytes > maxTemplateBytes {
		return unknown("is too large")
	}
	if v.Kind == String && !v.verbatim {
		if v = r.template(s, v.Text); v.Kind != String {
			return v
		}
	}
	if v.Kind == String && redact.LooksSecret(v.Text) {
		return unknown("contains a password or a key")
	}
	v.Items, v.Fields = slices.Clone(v.Items), slices.Clone(v.Fields)
	for i, item := range v.Items {
		v.Items[i] = r.value(s, item)
	}
	for i, field := range v.Fields {
		switch {
		case strings.Contains(field.Key, "{{"):
			v.Fields[i].Value = unresolvable()
		case redact.IsSecretName(field.Key) && field.Value.Kind != Bool:
			v.Fields[i].Value = unknown("is a secret")
		default:
			v.Fields[i].Value = r.value(s, field.Value)
		}
	}
	return v
}

func (r *resolver) template(s *Scope, text string) Value {
	if strings.Contains(text, "{%") || strings.Contains(text, "{#") {
		return unresolvable()
	}
	var parts []Value
	for {
		plain, rest, found := strings.Cut(text, "{{")
		if plain != "" {
			parts = append(parts, Text(plain))
		}
		if !found {
			return concatenate(parts)
		}
		e := &expression{cursor: cursor{rest}, resolver: r, scope: s}
		value := e.concatenation()
		if value.Kind == Unknown {
			return value
		}
		if !e.take("}}") {
			return unresolvable()
		}
		parts, text = append(parts, value), e.rest
	}
}

// concatenate joins scalars. A single part keeps its type.
func concatenate(parts []Value) Value {
	if len(parts) == 1 {
		return parts[0]
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Kind == Unknown {
			return part
		}
		if !part.IsScalar() {
			return unresolvable()
		}
		text.WriteString(part.Text)
	}
	return Text(text.String())
}
