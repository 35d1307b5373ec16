package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pando-k8s/pando/internal/text/decode"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/manifest"
)

// yamlReader turns YAML or JSON into Values as Ansible's loader does.
type yamlReader struct {
	source
	isJSON bool
	values int
	// repeats are the entries that a later one with the same key replaces.
	repeats []Omission
}

// readYAML returns the one document in s, or Null.
func (inv *Inventory) readYAML(s source) (Value, error) {
	documents, err := s.documents()
	if err != nil || len(documents) == 0 {
		return Value{}, err
	}
	if len(documents) > 1 {
		return Value{}, errorAt(s.at(documents[1].Line),
			"a second YAML document starts here; Ansible reads files of one")
	}
	reader := yamlReader{source: s, isJSON: json.Valid([]byte(s.text))}
	value, err := reader.value(documents[0], 0)
	for _, repeat := range reader.repeats {
		inv.omit(repeat.At, repeat.Subject, repeat.Reason)
	}
	return value, err
}

// documents returns the documents that are not empty.
func (s source) documents() ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(s.text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return documents, s.syntaxError()
		case len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null":
			documents = append(documents, document.Content[0])
		}
	}
}

// syntaxError asks the manifest reader, which finds the exact line and, unlike the parser, quotes no input.
func (s source) syntaxError() error {
	_, err := manifest.Parse(s.file, []byte(s.text))
	errs, _ := shorten.Errors(err)
	for _, err := range errs {
		isSyntax := errors.Is(err, decode.ErrInvalidYAML) || errors.Is(err, decode.ErrInvalidJSON)
		if located, ok := errors.AsType[*manifest.Error](err); ok && isSyntax {
			return &manifest.Error{Position: s.at(located.Position.Line), Err: located.Err}
		}
	}
	return &manifest.Error{Position: s.at(0), Err: decode.ErrInvalidYAML}
}

func (r *yamlReader) value(node *yaml.Node, depth int) (Value, error) {
	if r.values++; r.values > maxValues {
		return Value{}, errorAt(r.at(node.Line),
			"the file has more than %d values once its aliases are expanded", maxValues)
	}
	if depth > maxDepth {
		return Value{}, errorAt(r.at(node.Line),
			"values are nested more than %d deep, or an alias contains itself", maxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.value(node.Alias, depth+1)
	case yaml.ScalarNode:
		return r.scalar(node)
	}
	collect := r.mapping
	if node.Kind == yaml.SequenceNode {
		collect = r.list
	}
	value, err := collect(node, depth+1)
	if node.Tag == "!unsafe" {
		value = verbatim(value)
	}
	return value, err
}

func (r *yamlReader) list(node *yaml.Node, depth int) (Value, error) {
	list := Value{Kind: List}
	for _, child := range node.Content {
		item, err := r.value(child, depth)
		if err != nil {
			return Value{}, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (Value, error) {
	var merged, own mapping
	for pair := range slices.Chunk(node.Content, 2) {
		key, at := pair[0], r.at(pair[0].Line)
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return Value{}, errorAt(at, "a key must be a string; quote a value that starts with {{")
		}
		value, err := r.value(pair[1], depth)
		if err != nil {
			return Value{}, err
		}
		if key.Tag == "!!merge" {
			if !merged.merge(value) {
				return Value{}, errorAt(at, "<< needs a map, or a list of maps")
			}
			continue
		}
		if i, repeated := own.places[key.Value]; repeated {
			r.repeats = append(r.repeats,
				Omission{own.fields[i].At, key.Value, fmt.Sprintf("is replaced by the same key at %s", at)})
		}
		own.put(Field{key.Value, value, at})
	}
	if _, isVault := own.places["__ansible_vault"]; isVault {
		return vaulted(), nil
	}
	for _, field := range own.fields {
		merged.put(field)
	}
	return merged.value(), nil
}

// merge takes in the value of a << key. Of a list, the earlier mappings win.
func (m *mapping) merge(value Value) bool {
	if value.Kind != List {
		value = Value{Items: []Value{value}}
	}
	for _, other := range slices.Backward(value.Items) {
		if other.Kind != Map {
			return false
		}
		for _, field := range other.Fields {
			m.put(field)
		}
	}
	return true
}

func (r *yamlReader) scalar(node *yaml.Node) (Value, error) {
	switch {
	case node.Style == 0 && r.isJSON && jsonFloat.MatchString(node.Value):
		return parseFloat(node.Value), nil
	case node.Style == 0:
		return plainScalar(node.Value), nil
	case node.Style&yaml.TaggedStyle == 0:
		return Text(node.Value), nil
	}
	switch node.Tag {
	case "!vault", "!vault-encrypted":
		return vaulted(), nil
	case "!unsafe":
		return verbatim(Text(node.Value)), nil
	case "!!str", "!!timestamp":
		return Text(node.Value), nil
	case "!!int", "!!bool", "!!null":
		return plainScalar(node.Value), nil
	case "!!float":
		return parseFloat(node.Value), nil
	case "!!binary":
		return unknown("is binary"), nil
	}
	return Value{}, errorAt(r.at(node.Line),
		"the value has a tag that Ansible does not know; quote a value that starts with !")
}

// verbatim marks a freshly read value, and everything in it, as not being a template.
func verbatim(v Value) Value {
	v.verbatim = true
	for i, item := range v.Items {
		v.Items[i] = verbatim(item)
	}
	for i, field := range v.Fields {
		v.Fields[i].Value = verbatim(field.Value)
	}
	return v
}
