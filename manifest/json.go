package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pando-k8s/pando/internal/text/decode"
)

// JSON has a reader of its own because the YAML parser refuses some of it: values that follow
// one another, surrogate pairs, long keys.

// splitJSON yields each value of d if d is a series of JSON objects, and otherwise d itself.
func (d *document) splitJSON(yield func(*document) bool) bool {
	if !bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("{")) {
		return yield(d)
	}
	ends, err := jsonValueEnds(d.text)
	if err != nil {
		return yield(d) // YAML's flow style, or broken
	}
	start, position := 0, d.start
	for _, end := range ends {
		value := d.text[start:end]
		if !yield(&document{start: position, text: value, isJSON: true}) {
			return false
		}
		start, position.Line = end, position.Line+countLines(value)
	}
	return true
}

// skipped lets a json.Decoder check a value and keep nothing.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func jsonValueEnds(text []byte) (ends []int, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for len(ends) <= maxObjects {
		if err := decoder.Decode(&skipped{}); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return ends, err
		}
		ends = append(ends, int(decoder.InputOffset()))
	}
	return ends, nil
}

var (
	startsLikeJSON  = regexp.MustCompile(`^\s*\{\s*"`)
	quotedCharacter = regexp.MustCompile(`invalid character '.+?' `)
)

// jsonError says what is wrong with a document that was meant as JSON. It returns nil for any other.
func (d *document) jsonError() error {
	if !startsLikeJSON.Match(d.text) {
		return nil
	}
	ends, err := jsonValueEnds(d.text)
	if err == nil {
		return nil
	}
	rest := d.text
	if len(ends) > 0 {
		rest = rest[ends[len(ends)-1]:]
	}
	// Unlike a Decoder, Unmarshal gives the offset of every kind of error.
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, &skipped{}))
	if !ok {
		return nil
	}
	position := d.position(1 + countLines(d.text[:max(0, len(d.text)-len(rest)+int(syntax.Offset)-1)]))
	if strings.Contains(syntax.Error(), "exceeded max depth") {
		return &Error{Position: position, Err: errTooDeep}
	}
	message := quotedCharacter.ReplaceAllString(syntax.Error(), "unexpected character ")
	return errorAt(position, "%w: %s", decode.ErrInvalidJSON, message)
}

// jsonReader turns JSON that is known to be valid into the nodes that the YAML parser would give.
type jsonReader struct {
	rest []byte
	line int
}

func (r *jsonReader) node() *yaml.Node {
	r.skipSeparators()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch first := r.rest[0]; first {
	case '{', '[':
		node.Kind = yaml.SequenceNode
		if first == '{' {
			node.Kind = yaml.MappingNode
		}
		r.take(1)
		for r.skipSeparators(); r.rest[0] != '}' && r.rest[0] != ']'; r.skipSeparators() {
			node.Content = append(node.Content, r.node())
		}
		r.take(1)
	case '"':
		node.Style, node.Value = yaml.DoubleQuotedStyle, r.text()
	default:
		end := bytes.IndexAny(r.rest, ",]} \t\n")
		if end < 0 {
			end = len(r.rest)
		}
		node.Value = string(r.take(end))
	}
	return node
}

func (r *jsonReader) text() (text string) {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.take(end + 1)
	if !escaped {
		return string(quoted[1:end])
	}
	_ = json.Unmarshal(quoted, &text) // known to be valid
	return text
}

func (r *jsonReader) skipSeparators() {
	r.line += countLines(r.take(len(r.rest) - len(bytes.TrimLeft(r.rest, ",: \t\n"))))
}

func (r *jsonReader) take(n int) []byte {
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}
