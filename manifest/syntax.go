package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/text/decode"
)

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// syntaxError adds the right line and a hint to an error of the YAML parser.
func (d *document) syntaxError(err error) error {
	if jsonErr := d.jsonError(); jsonErr != nil {
		return jsonErr
	}
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	line = max(line, 1)
	var text []byte
	const maxSearched = 4 << 20 // beyond this, parsing again and again would take too long
	if len(d.text) <= maxSearched && !strings.Contains(parts[2], "exceeded max depth") {
		line, text = firstLineThatFails(d.text, err)
	}
	if pasteErr := d.pasteError(line); pasteErr != nil {
		return pasteErr
	}
	return &Error{Position: d.position(line), Err: explainSyntax(parts[2], text)}
}

// pasteError checks the line at which the parser failed, and the two before it, for leftovers of pasting from a web
// page. The parser takes those for text, and fails only on a later line.
func (d *document) pasteError(failed int) error {
	number := 0
	for line := range bytes.Lines(d.text) {
		switch number++; {
		case number < failed-2 || number > failed:
		case bytes.HasPrefix(line, []byte("```")):
			return &Error{Position: d.position(number), Err: invalidYAML("this is a Markdown fence; remove it")}
		case bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")):
			return &Error{Position: d.position(number), Err: invalidYAML("a comment starts with #, not with //")}
		case bytes.Contains(line, []byte(":\u00a0")), bytes.Contains(line, []byte("-\u00a0")):
			return &Error{
				Position: d.position(number), Err: invalidYAML("the line has a no-break space; use an ordinary one"),
			}
		}
	}
	return nil
}

// firstLineThatFails finds the shortest beginning of text that fails as the whole does. The parser
// itself names the line at which the surrounding block starts, or none.
func firstLineThatFails(text []byte, whole error) (number int, line []byte) {
	ends := []int{0}
	for line := range bytes.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	number = 1 + sort.Search(len(ends)-2, func(i int) bool {
		_, err := parseYAML(text[:ends[i+1]])
		return err != nil && err.Error() == whole.Error()
	})
	return number, text[ends[number-1]:ends[number]]
}

// explainSyntax never repeats text of the input, which may be a Secret's.
func explainSyntax(message string, line []byte) error {
	indentation := line[:len(line)-len(bytes.TrimLeft(line, " \t"))]
	var hint string
	switch {
	case strings.Contains(message, "exceeded max depth"):
		return errTooDeep
	case strings.HasPrefix(message, "unknown anchor"):
		message, hint = "an alias names no anchor of this document", "quote a value that starts with *"
	case bytes.Contains(indentation, []byte("\t")):
		hint = "indent with spaces, not tabs"
	case bytes.HasPrefix(line, []byte("<<<<<<<")):
		hint = "resolve the merge conflict"
	case bytes.Contains(line, []byte("{{")):
		hint = "if this is a template, render it first"
	case strings.Contains(message, "unexpected end of stream"):
		hint = "close the quotation that starts here"
	case strings.Contains(message, "mapping values are not allowed"):
		hint = `check the indentation, and quote a value that contains ": "`
	case strings.Contains(message, "expected key"), strings.Contains(message, "expected '-'"),
		strings.Contains(message, "<document start>"):
		hint = "check the indentation"
	case strings.Contains(message, "cannot start any token"):
		hint = "quote the value"
	default:
		return invalidYAML(message)
	}
	return invalidYAML(message + "; " + hint)
}

func invalidYAML(message string) error { return fmt.Errorf("%w: %s", decode.ErrInvalidYAML, message) }
