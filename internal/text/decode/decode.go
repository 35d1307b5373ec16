// Package decode turns the bytes of a file into text.
package decode

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The reasons for a syntax error. Readers wrap them, so that their callers can tell one from other errors.
var (
	ErrInvalidYAML = errors.New("invalid YAML")
	ErrInvalidJSON = errors.New("invalid JSON")
)

// Error says why a file is not text. It never quotes the file.
type Error struct {
	// Line counts from 1, and is 0 if the error is about the whole file.
	Line    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Text returns a copy of data as UTF-8 with LF line ends. data must be UTF-8, or UTF-16 with a byte order mark.
// No other encoding is guessed. The caller adds the file's name to the error.
func Text(data []byte) ([]byte, *Error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || lostCharacters(data, text) {
		return nil, &Error{Message: "the file starts like UTF-16 but is cut short or damaged; save it as UTF-8"}
	}
	if check(text) != "" {
		number := 0
		for line := range bytes.Lines(text) {
			number++
			if message := check(line); message != "" {
				return nil, &Error{Line: number, Message: message}
			}
		}
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, nil
}

// check returns the reason why text would be misread, or "".
func check(text []byte) string {
	switch {
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "the text is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8"
	case bytes.IndexByte(text, 0x1a) >= 0:
		return "the line has a Ctrl-Z character, which the copy command of Windows adds; remove it"
	case bytes.Contains(text, []byte("\r\r\n")):
		return "the line ends with CR CR LF; save the file with LF or CRLF line ends"
	}
	return ""
}

// lostCharacters reports whether the UTF-16 decoder put U+FFFD in place of invalid input, which it does silently.
func lostCharacters(data, text []byte) bool {
	replaced := bytes.Count(text, []byte("\ufffd"))
	if replaced == 0 || data[0] < 0xfe {
		return false
	}
	literal := []byte{0xfd, 0xff} // a U+FFFD that the file really has
	if data[0] == 0xfe {
		slices.Reverse(literal)
	}
	for unit := range slices.Chunk(data, 2) {
		if bytes.Equal(unit, literal) {
			replaced--
		}
	}
	return replaced > 0
}
