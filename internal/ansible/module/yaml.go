package module

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/internal/text/decode"
)

// parseYAML returns the documents in data. Package manifest does not fit here: a task's parameters may supply the kind
// and the name, and values must mean what they mean to Ansible, for which y and 1e3 are strings.
// A value that equals omit is left out, unless that is empty.
func parseYAML(data []byte, omit string) (documents []any, err error) {
	text, notText := decode.Text(data)
	if notText != nil {
		return nil, notText
	}
	text, masked := maskEscapes(text)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var node yaml.Node
		var document any
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, withoutQuotes(err)
		}
		if masked {
			unmaskEscapes(&node)
		}
		retag(&node, omit)
		if err := node.Decode(&document); err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", node.Line, withoutQuotes(err))
		}
		// This leaves only JSON's types, and int64 for whole numbers.
		encoded, err := utiljson.Marshal(document)
		if err == nil {
			err = utiljson.Unmarshal(encoded, &document)
		}
		if err != nil {
			return nil, fmt.Errorf("the document at line %d has a value that JSON cannot hold", node.Line)
		}
		documents = append(documents, document)
	}
}

// withoutQuotes drops what the parser quotes of the input, which may be a password that starts with * or !.
func withoutQuotes(err error) error {
	quoted := regexp.MustCompile("(?s) ?(anchor '.*'|`.*`|invalid map key:.*)")
	return errors.New(quoted.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), " value"))
}

// yaml11Number matches the numbers of YAML 1.1, but for those in base 60.
var yaml11Number = regexp.MustCompile(
	`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*|([0-9][0-9_]*\.[0-9_]*|\.[0-9_]+)([eE][-+][0-9]+)?)$`)

// retag gives the values below node their meaning in YAML 1.1. Keys are strings, and the last of two equal ones wins.
func retag(node *yaml.Node, omit string) {
	omitted := func(n *yaml.Node) bool { return omit != "" && n.Kind == yaml.ScalarNode && n.Value == omit }
	switch node.Kind {
	case yaml.ScalarNode:
		retagScalar(node)
	case yaml.MappingNode:
		var kept []*yaml.Node
		position := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0], pair[1]
			if key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
				key.Tag = "!!str"
			}
			retag(value, omit)
			if i, again := position[key.Value]; again && key.Tag == "!!str" {
				kept[i] = value
			} else if !omitted(value) {
				kept = append(kept, key, value)
				position[key.Value] = len(kept) - 1
			}
		}
		node.Content = kept
	default:
		node.Content = slices.DeleteFunc(node.Content, omitted)
		for _, child := range node.Content {
			retag(child, omit)
		}
	}
}

func retagScalar(node *yaml.Node) {
	if node.Style != 0 {
		return
	}
	switch node.Value {
	case "yes", "Yes", "YES", "on", "On", "ON":
		node.Tag, node.Value = "!!bool", "true"
	case "no", "No", "NO", "off", "Off", "OFF":
		node.Tag, node.Value = "!!bool", "false"
	}
	isNumber := node.Tag == "!!int" || node.Tag == "!!float"
	if node.Tag == "!!timestamp" || node.Tag == "!!merge" || isNumber && !yaml11Number.MatchString(node.Value) {
		node.Tag = "!!str"
	}
}
