package manifest

import (
	"bytes"
	"strconv"
)

// checkSize refuses a document that is too large for the objects that it can contain. It checks only the text,
// since a parse tree of short values takes a hundred times their size.
func (d *document) checkSize() error {
	if len(d.text) <= maxObjectBytes {
		return nil
	}
	objects := 1
	if bytes.Contains(d.text, []byte("items")) { // it may be a list, in which each object has this key
		objects = max(1, bytes.Count(d.text, []byte("metadata")))
	}
	if contentBytes(d.text)/objects > maxObjectBytes {
		return &Error{Position: d.start, Err: errObjectTooLarge}
	}
	return nil
}

// contentBytes counts the bytes that are sure to reach the server: not spaces, nor what may be a comment.
func contentBytes(text []byte) (n int) {
	for line := range bytes.Lines(text) {
		for i := 0; i < len(line); i++ {
			switch c := line[i]; {
			case c == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
				i = len(line)
			case c == '\\' && i+1 < len(line) && bytes.IndexByte([]byte("xuU"), line[i+1]) >= 0:
				i += len(`\u0000`) - 1 // an escape may stand for a single byte
				n++
			case c != ' ' && c != '\t' && c != '\n':
				n++
			}
		}
	}
	return n
}

// encodedBytes is the least that a value takes as JSON.
func encodedBytes(value any) (n int) {
	switch value := value.(type) {
	case string:
		return len(value) + len(`""`)
	case map[string]any:
		for key, field := range value {
			n += len(key) + len(`"":,`) + encodedBytes(field)
		}
	case []any:
		for _, item := range value {
			n += encodedBytes(item) + len(",")
		}
	case int64:
		var digits [20]byte
		return len(strconv.AppendInt(digits[:0], value, 10))
	}
	return n + 1
}
