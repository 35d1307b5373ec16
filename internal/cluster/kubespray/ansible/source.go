package ansible

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pando-k8s/pando/internal/text/decode"
	"github.com/pando-k8s/pando/manifest"
)

// Limits on the input, far above what any cluster needs.
const (
	maxFileBytes = 16 << 20
	maxHosts     = 10_000
	maxGroups    = 10_000
	maxDepth     = 100       // of values, folders and templates
	maxValues    = 1_000_000 // in one file once its aliases are expanded, and set on hosts in all
)

// source is the text of a file, or of an entry of a ConfigMap in one.
type source struct {
	file string
	text string
	// lineOffset is how many lines of the file come before the text.
	lineOffset int
	// folded says that the text's lines are not the file's, so every position is at lineOffset.
	folded bool
}

func (s source) at(line int) manifest.Position {
	if s.folded {
		line = 0
	}
	return manifest.Position{File: s.file, Line: s.lineOffset + line}
}

func (s source) isVault() bool { return strings.HasPrefix(s.text, "$ANSIBLE_VAULT;") }

// errorAt returns an error with a position. Callers never quote a value, which may be a password.
func errorAt(at manifest.Position, format string, args ...any) error {
	return &manifest.Error{Position: at, Err: fmt.Errorf(format, args...)}
}

func readFile(name string) (source, error) {
	file, err := os.Open(name)
	if err != nil {
		return source{}, err
	}
	defer file.Close()
	return readSource(name, file)
}

// readSource returns UTF-8 with LF line ends, however the file was saved.
func readSource(name string, r io.Reader) (source, error) {
	s := source{file: name}
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return s, err
	}
	if len(data) > maxFileBytes {
		return s, errorAt(s.at(0), "the file is larger than %d MiB", maxFileBytes>>20)
	}
	text, notText := decode.Text(data)
	if notText != nil {
		return s, &manifest.Error{Position: s.at(notText.Line), Err: notText}
	}
	s.text = string(text)
	if before, _, found := strings.Cut(s.text, "\ufeff"); found {
		return s, errorAt(s.at(1+strings.Count(before, "\n")), "the line has a byte order mark; remove it")
	}
	return s, nil
}

func isComment(line string) bool { return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") }
