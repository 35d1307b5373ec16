package manifest

import (
	"strconv"
	"sync"

	"go.yaml.in/yaml/v3"
)

// tree is a parsed document, in which the line of a field is found in constant time. It is safe for concurrent use.
type tree struct {
	root *yaml.Node

	mu sync.Mutex
	// fields indexes each mapping that has been searched.
	fields map[*yaml.Node]map[string]field
}

// field is an entry of a mapping. An item of a list is its own key.
type field struct{ key, value *yaml.Node }

// line returns the line of the longest prefix of path that the tree has.
func (t *tree) line(path []string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := field{t.root, t.root}
	for _, step := range path {
		child := t.child(unalias(found.value), step)
		if child.value == nil {
			break
		}
		found = child
	}
	return found.key.Line
}

func (t *tree) child(node *yaml.Node, step string) field {
	if node.Kind != yaml.SequenceNode {
		return t.fieldsOf(node)[step]
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
		return field{node.Content[i], node.Content[i]}
	}
	return field{}
}

// fieldsOf follows aliases and merge keys.
func (t *tree) fieldsOf(mapping *yaml.Node) map[string]field {
	if fields, known := t.fields[mapping]; known || mapping.Kind != yaml.MappingNode {
		return fields
	}
	if t.fields == nil {
		t.fields = map[*yaml.Node]map[string]field{}
	}
	fields := make(map[string]field, len(mapping.Content)/2)
	t.fields[mapping] = fields // before the merges, which may lead back here
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		if key := mapping.Content[i]; !isMergeKey(key) {
			fields[unalias(key).Value] = field{key, mapping.Content[i+1]}
		}
	}
	for _, source := range mergeSources(mapping) {
		for name, merged := range t.fieldsOf(unalias(source)) {
			if _, set := fields[name]; !set {
				fields[name] = merged
			}
		}
	}
	return fields
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
