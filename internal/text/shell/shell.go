// Package shell quotes text for a command line.
package shell

import (
	"regexp"
	"strings"
)

var (
	plainWord = regexp.MustCompile(`^[\w./-][\w./:=,+@-]*$`)
	// Inside single quotes, fish still treats a backslash as an escape, and csh still expands an exclamation mark.
	escaper = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `!`, `'\!'`)
)

// Quote makes text one argument for a POSIX shell, fish and csh. Only csh cannot take a line break in it.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + escaper.Replace(text) + "'"
}

// Join quotes each argument, and puts spaces between them.
func Join(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = Quote(arg)
	}
	return strings.Join(quoted, " ")
}
