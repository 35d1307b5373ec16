// Package ui renders the output of commands: colour, progress and changes.
package ui

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Style colours text, or leaves it plain. The zero Style is plain.
type Style struct{ colour bool }

// StyleFor colours what goes to a terminal, unless NO_COLOR is set. CLICOLOR_FORCE colours anything else too.
func StyleFor(w io.Writer) Style {
	_, isTerminal := terminal(w)
	forced := os.Getenv("CLICOLOR_FORCE") != "" && os.Getenv("CLICOLOR_FORCE") != "0"
	return Style{colour: os.Getenv("NO_COLOR") == "" && (isTerminal || forced)}
}

// Red is for failures and removals.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green is for successes and additions.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow is for warnings and changes.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Bold is for headings.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim is for secondary details.
func (s Style) Dim(text string) string { return s.paint("2", text) }

func (s Style) paint(code, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// terminal returns the descriptor of w, and whether w is a terminal that can move its cursor.
func terminal(w io.Writer) (fd int, ok bool) {
	file, isFile := w.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// Printable escapes the control characters in text from a file, a server or a host,
// so that it cannot inject terminal escape sequences. Line breaks and tabs stay.
func Printable(text string) string {
	unsafe := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
