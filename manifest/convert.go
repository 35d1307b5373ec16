package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"github.com/pando-k8s/pando/internal/redact"
)

var errKeyNotString = errors.New(
	"a key must be a string; quote a value that starts with {{, or render the template first")

// converter turns the parse tree of one document into JSON's types.
type converter struct {
	document *document
	shared   interner
	path     []string
	depth    int
	errs     []error
	// aborted is set at a limit, after which nothing more is converted.
	aborted bool

	// alias is the outermost alias that is being expanded, if any.
	alias           *yaml.Node
	aliasBytes      int64
	totalAliasBytes *atomic.Int64
}

func (c *converter) report(node *yaml.Node, err error) {
	c.document.recordError(c.path)
	// An error inside an anchor is reported there, and not again for each alias.
	if c.alias == nil || len(c.errs) == 0 {
		c.errs = append(c.errs, &Error{Position: c.document.position(node.Line), Err: err})
	}
}

func (c *converter) abort(node *yaml.Node, err error) {
	c.errs = append(c.errs, &Error{Position: c.document.position(node.Line), Err: err})
	c.aborted = true
}

// countAliasBytes counts a node that an alias repeats.
func (c *converter) countAliasBytes(node *yaml.Node) {
	if c.alias == nil || c.aborted {
		return
	}
	cost := int64(nodeBytes + len(node.Value))
	if c.aliasBytes += cost; c.aliasBytes > maxAliasBytes || c.totalAliasBytes.Add(cost) > maxInputBytes {
		c.abort(c.alias, errAliases)
	}
}

func (c *converter) value(node *yaml.Node) any {
	if c.countAliasBytes(node); c.aborted {
		return nil
	}
	switch node.Kind {
	case yaml.AliasNode:
		if c.alias == nil {
			c.alias = node
			defer func() { c.alias = nil }()
		}
		return c.value(node.Alias)
	case yaml.ScalarNode:
		value, err := scalar(node)
		if err != nil {
			c.report(node, err)
		}
		return c.shared.value(value)
	}
	c.depth++
	defer func() { c.depth-- }()
	switch {
	case c.depth > maxDepth && c.alias != nil:
		c.abort(c.alias, fmt.Errorf("through this alias, %w", errTooDeep))
		return nil
	case c.depth > maxDepth:
		c.abort(node, errTooDeep)
		return nil
	case node.Kind == yaml.MappingNode:
		return c.mapping(node)
	}
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		items[i] = c.child(strconv.Itoa(i), item)
	}
	return items
}

func (c *converter) child(step string, node *yaml.Node) any {
	c.path = append(c.path, step)
	value := c.value(node)
	c.path = c.path[:len(c.path)-1]
	return value
}

func (c *converter) mapping(node *yaml.Node) map[string]any {
	fields := make(map[string]any, len(node.Content)/2)
	var firstLines map[string]int // made at the first repeated key
	for i := 0; i < len(node.Content) && !c.aborted; i += 2 {
		label, key := node.Content[i], unalias(node.Content[i])
		c.countAliasBytes(key)
		_, repeated := fields[key.Value]
		switch {
		case isMergeKey(label):
		case key.Kind != yaml.ScalarNode:
			c.report(label, errKeyNotString)
		case key.Style == 0 && strings.HasPrefix(key.Value, "\u00a0"):
			c.report(label, errors.New("the line is indented with no-break spaces; use ordinary ones"))
		case i > 0 && !repeated && c.isIn("stringData") && redact.IsKey(key.Value) &&
			hasNoColon(node, label, node.Content[i+1]):
			c.report(label, errors.New("stringData has a key without a value, which is not shown since it may be "+
				"the rest of the value before it; between { and }, quote a value that contains a comma"))
		case repeated:
			if firstLines == nil {
				firstLines = firstLinesOfKeys(node)
			}
			c.report(label, c.repeatedKey(key.Value, firstLines[key.Value]))
		default:
			fields[c.shared.key(key.Value)] = c.child(key.Value, node.Content[i+1])
		}
	}
	c.merge(fields, node)
	return fields
}

func (c *converter) isIn(field string) bool { return len(c.path) > 0 && c.path[len(c.path)-1] == field }

// hasNoColon reports whether a key stands alone, as b does in {k: a,b}. The parser puts a missing value
// at the next comma or brace, so there is then no room for ": " before it.
func hasNoColon(mapping, key, value *yaml.Node) bool {
	return mapping.Style&yaml.FlowStyle != 0 && value.Tag == "!!null" && value.Value == "" &&
		value.Line == key.Line && value.Column <= key.Column+len(key.Value)+1
}

func (c *converter) repeatedKey(key string, firstLine int) error {
	hint := "keep one"
	if len(c.path) == 0 && (key == "apiVersion" || key == "kind") {
		hint = "if these are two objects, put a line of --- between them"
	}
	shown := strconv.Quote(key)
	inData := slices.Contains(c.path, "data") || slices.Contains(c.path, "stringData")
	if strings.ContainsAny(key, ":= ") || (inData && !redact.IsKey(key)) {
		shown = redact.Placeholder // it may be a key and its value, run together
	}
	return fmt.Errorf("key %s is repeated: it is also at %s; %s", shown, c.document.position(firstLine), hint)
}

func firstLinesOfKeys(mapping *yaml.Node) map[string]int {
	lines := map[string]int{}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		lines[unalias(mapping.Content[i]).Value] = mapping.Content[i].Line
	}
	return lines
}

// merge adds the fields that a mapping takes from its merge keys and does not set itself.
func (c *converter) merge(fields map[string]any, mapping *yaml.Node) {
	for _, source := range mergeSources(mapping) {
		merged, ok := c.value(source).(map[string]any)
		if !ok && !c.aborted {
			c.report(source, errors.New("the merge key << takes a map or a list of maps"))
		}
		for key, value := range merged {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
	}
}

// mergeSources lists what a mapping merges, the strongest first.
func mergeSources(mapping *yaml.Node) (sources []*yaml.Node) {
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		switch value := mapping.Content[i+1]; {
		case !isMergeKey(mapping.Content[i]):
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	return sources
}

func isMergeKey(key *yaml.Node) bool { return key.Tag == "!!merge" && key.Value == "<<" }
