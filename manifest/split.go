package manifest

import (
	"bytes"
	"iter"
)

// documents cuts text at its "---" and "..." lines, which YAML allows nowhere inside a document.
// Each piece can then be parsed by itself: in parallel, and unaffected by an error in another.
// Pieces that have only comments are left out.
func documents(name string, text []byte) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		start, startLine := -1, 0 // of the first content of the current piece
		flush := func(end int) bool {
			if start < 0 {
				return true
			}
			piece := &document{start: Position{File: name, Line: startLine}, text: text[start:end]}
			start = -1
			return piece.splitJSON(yield)
		}
		offset, number := 0, 0
		for line := range bytes.Lines(text) {
			number++
			content := line
			if isMarker(line) {
				if !flush(offset) {
					return
				}
				content = line[3:]
			}
			if start < 0 && hasContent(content) {
				start, startLine = offset+len(line)-len(content), number
			}
			offset += len(line)
		}
		flush(offset)
	}
}

func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || bytes.IndexByte([]byte(" \t\n"), line[3]) >= 0
}

func hasContent(line []byte) bool {
	trimmed := bytes.TrimLeft(line, " \t\n")
	return len(trimmed) > 0 && trimmed[0] != '#' && !bytes.HasPrefix(line, []byte("%YAML "))
}
