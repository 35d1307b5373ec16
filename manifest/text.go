package manifest

import (
	"bytes"

	"github.com/pando-k8s/pando/internal/text/decode"
)

const byteOrderMark = "\ufeff"

// plainText returns a copy of data as UTF-8 with LF line ends and no byte order marks.
func plainText(name string, data []byte) ([]byte, error) {
	text, err := decode.Text(data)
	if err != nil {
		return nil, &Error{Position: Position{File: name, Line: err.Line}, Err: err}
	}
	// YAML allows a byte order mark before each document, and files joined by cat have them.
	if bytes.Contains(text, []byte(byteOrderMark)) {
		text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		text = bytes.ReplaceAll(text, []byte("\n"+byteOrderMark), []byte("\n"))
	}
	return text, nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
