package manifest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// document is the text of one YAML document or JSON value. Objects keep it, and not its
// parse tree, which is thirty times the size.
type document struct {
	start  Position
	text   []byte
	isJSON bool

	// tree is kept only while the document is read, and after a call of locate.
	tree atomic.Pointer[tree]
	// invalid has the path of the document, and of each list item in it, that contains an error.
	invalid map[string]bool
}

// position turns a line of the document, counted from 1, into one of its file.
func (d *document) position(line int) Position {
	return Position{File: d.start.File, Line: d.start.Line + line - 1}
}

func (d *document) parse() (*yaml.Node, error) {
	if d.isJSON {
		return (&jsonReader{rest: d.text, line: 1}).node(), nil
	}
	return parseYAML(d.text)
}

func parseYAML(text []byte) (*yaml.Node, error) {
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n') // as kubectl does, which shows in a block of text that ends a file
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root yaml.Node
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Line: 1}, nil
	} else if err != nil {
		return nil, err
	}
	// The parser stops at the end of the first value, and would silently drop what follows.
	switch err := decoder.Decode(new(yaml.Node)); {
	case err == nil:
		return nil, errors.New("did not find expected <document start>")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return root.Content[0], nil
}

// read returns the document's content, and any errors that left it readable. aliasBytes adds up what aliases expand to
// in all documents.
func (d *document) read(aliasBytes *atomic.Int64, shared interner) (any, []error) {
	if err := d.checkSize(); err != nil {
		return nil, []error{err}
	}
	root, err := d.parse()
	if err != nil {
		return nil, []error{d.syntaxError(err)}
	}
	d.tree.Store(&tree{root: root})
	c := converter{document: d, shared: shared, totalAliasBytes: aliasBytes}
	content := c.value(root)
	if c.aborted {
		content = nil
	}
	return content, c.errs
}

// recordError marks the objects that contain path as invalid: the document, its items, and theirs.
func (d *document) recordError(path []string) {
	if d.invalid == nil {
		d.invalid = map[string]bool{"": true}
	}
	for end := 2; end <= len(path) && path[end-2] == "items"; end += 2 {
		d.invalid[strings.Join(path[:end], "/")] = true
	}
}

func (d *document) hasErrorWithin(root []string) bool {
	return d != nil && d.invalid[strings.Join(root, "/")]
}

// locate returns the position of the longest prefix of path that the document has.
func (d *document) locate(path []string) Position {
	parsed := d.tree.Load()
	if parsed == nil {
		root, err := d.parse()
		if err != nil {
			return d.start
		}
		parsed = &tree{root: root}
		d.tree.Store(parsed)
	}
	return d.position(parsed.line(path))
}
