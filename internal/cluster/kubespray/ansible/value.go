package ansible

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/manifest"
)

// Kind is the type of a Value.
type Kind int

const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
	// Unknown stands for what cannot or must not be read: a vault, a password, or Jinja.
	Unknown
)

// Value is a variable's value, typed as Ansible types it. Values are never changed in place.
type Value struct {
	Kind Kind
	// Text is a scalar as Python prints it. For an Unknown it is the reason, such as "is a password".
	Text   string
	Items  []Value
	Fields []Field
	// verbatim marks a string as !unsafe: it is no template.
	verbatim bool
}

// Field is one entry of a Map.
type Field struct {
	Key   string
	Value Value
	At    manifest.Position
}

// Text returns a String.
func Text(text string) Value { return Value{Kind: String, Text: text} }

// Truth returns a Bool.
func Truth(truth bool) Value {
	if truth {
		return Value{Kind: Bool, Text: "True"}
	}
	return Value{Kind: Bool, Text: "False"}
}

func unknown(reason string) Value { return Value{Kind: Unknown, Text: reason} }

func vaulted() Value { return unknown("is encrypted with Ansible Vault") }

func float(f float64) Value {
	var text string
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return unknown("is not a finite number")
	case size != 0 && (size < 1e-4 || size >= 1e16):
		text = strconv.FormatFloat(f, 'e', -1, 64)
	default:
		if text = strconv.FormatFloat(f, 'f', -1, 64); !strings.Contains(text, ".") {
			text += ".0"
		}
	}
	return Value{Kind: Number, Text: text}
}

// IsScalar reports whether v is a Bool, a Number or a String.
func (v Value) IsScalar() bool { return v.Kind == Bool || v.Kind == Number || v.Kind == String }

// IsEmpty reports whether v is null, or a string, list or map with nothing in it.
func (v Value) IsEmpty() bool { return v.Text == "" && len(v.Items) == 0 && len(v.Fields) == 0 }

// Get returns a Map's entry, or Null.
func (v Value) Get(key string) Value {
	if i := v.index(key); i >= 0 {
		return v.Fields[i].Value
	}
	return Value{}
}

func (v Value) index(key string) int {
	return slices.IndexFunc(v.Fields, func(f Field) bool { return f.Key == key })
}

// With returns a copy of the Map v that has value at path.
func (v Value) With(value Value, path ...string) Value {
	if len(path) == 0 {
		return value
	}
	field := Field{Key: path[0], Value: v.Get(path[0]).With(value, path[1:]...)}
	fields := slices.Clone(v.Fields)
	if i := v.index(field.Key); i >= 0 {
		fields[i] = field
	} else {
		fields = append(fields, field)
	}
	return Value{Kind: Map, Fields: fields}
}

// Equal compares content, wherever it was written.
func (v Value) Equal(other Value) bool {
	return v.Kind == other.Kind && v.Text == other.Text && slices.EqualFunc(v.Items, other.Items, Value.Equal) &&
		slices.EqualFunc(v.Fields, other.Fields, func(a, b Field) bool {
			return a.Key == b.Key && a.Value.Equal(b.Value)
		})
}

// FirstUnknown returns the reason of the first Unknown in v, or "".
func (v Value) FirstUnknown() string {
	if v.Kind == Unknown {
		return v.Text
	}
	for _, item := range v.Items {
		if reason := item.FirstUnknown(); reason != "" {
			return reason
		}
	}
	for _, field := range v.Fields {
		if reason := field.Value.FirstUnknown(); reason != "" {
			return reason
		}
	}
	return ""
}

// JSON returns v with its keys in order. An Unknown becomes null.
func (v Value) JSON() []byte { return v.appendJSON(nil) }

func (v Value) appendJSON(out []byte) []byte {
	switch v.Kind {
	case Bool, Number:
		return append(out, strings.ToLower(v.Text)...)
	case String:
		quoted, _ := json.Marshal(v.Text) // a string always can be
		return append(out, quoted...)
	case List:
		out = append(out, '[')
		for i, item := range v.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out)
		}
		return append(out, ']')
	case Map:
		out = append(out, '{')
		for i, field := range v.Fields {
			if i > 0 {
				out = append(out, ',')
			}
			out = field.Value.appendJSON(append(Text(field.Key).appendJSON(out), ':'))
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

// mapping builds a Map as Python builds a dict: a repeated key keeps its place and takes the later value.
type mapping struct {
	fields []Field
	places map[string]int
}

func (m *mapping) put(field Field) {
	if i, repeated := m.places[field.Key]; repeated {
		m.fields[i] = field
		return
	}
	if m.places == nil {
		m.places = map[string]int{}
	}
	m.places[field.Key] = len(m.fields)
	m.fields = append(m.fields, field)
}

func (m *mapping) value() Value { return Value{Kind: Map, Fields: m.fields} }
