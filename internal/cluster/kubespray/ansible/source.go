package ansible

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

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
	// above is how many lines of the file come before the text.
	above int
	// folded says that the text's lines are not the file's: all of it stands at line above.
	folded bool
}

func (s source) at(line int) manifest.Position {
	if s.folded {
		line = 0
	}
	return manifest.Position{File: s.file, Line: s.above + line}
}

func (s source) isVault() bool { return strings.HasPrefix(s.text, "$ANSIBLE_VAULT;") }

// faultAt makes an error with a place. Callers never quote a value, which may be a password.
func faultAt(at manifest.Position, format string, args ...any) error {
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
		return s, faultAt(s.at(0), "the file is larger than %d MiB", maxFileBytes>>20)
	}
	if wide := wideEncoding(string(data[:min(4, len(data))])); wide != nil {
		if data, err = wide.NewDecoder().Bytes(data); err != nil || bytes.HasSuffix(data, []byte("\ufffd")) {
			return s, faultAt(s.at(0), "the file is cut short or damaged; save it as UTF-8")
		}
	}
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(string(data))
	lines := strings.Split(strings.TrimSuffix(text, "\x1a"), "\n")
	for i, line := range lines {
		if utf8.ValidString(line) && !strings.Contains(line, "\x00") {
			continue
		}
		if !isComment(strings.TrimSpace(line)) {
			return s, faultAt(s.at(i+1), "the text is neither UTF-8 nor UTF-16; save the file as UTF-8")
		}
		lines[i] = ""
	}
	s.text = strings.Join(lines, "\n")
	return s, nil
}

func wideEncoding(head string) encoding.Encoding {
	switch {
	case len(head) < 2:
		return nil
	case head == "\xff\xfe\x00\x00" || head == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case head[:2] == "\xff\xfe" || head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case head[:2] == "\xfe\xff" || head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func isComment(line string) bool { return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") }
