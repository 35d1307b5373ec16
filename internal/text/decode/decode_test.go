package decode

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestSupportedEncodingsGiveTheSameText(t *testing.T) {
	for _, clean := range []string{"", "a", "a: é😀\ufffd\n\nb\n"} {
		for _, e := range []encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				data, _ := e.NewEncoder().Bytes([]byte(strings.ReplaceAll(clean, "\n", lineEnd)))
				if got, err := Text(data); err != nil || string(got) != clean {
					t.Errorf("%v, %q: got %q, %v", e, lineEnd, got, err)
				}
			}
		}
	}
}

func TestAnythingElseIsAnError(t *testing.T) {
	for name, test := range map[string]struct{ data, want string }{
		"Latin-1":              {"a\ncaf\xe9\n", "2: the text is neither"},
		"Latin-1 after a BOM":  {"\ufeffcaf\xe9", "1: the text is neither"},
		"UTF-16 without a BOM": {"a\x00b\x00", "1: the text is neither"},
		"UTF-32LE":             {"\xff\xfe\x00\x00a\x00\x00\x00", "1: the text is neither"},
		"UTF-32BE":             {"\x00\x00\xfe\xff\x00\x00\x00a", "1: the text is neither"},
		"truncated UTF-16":     {"\xff\xfea\x00b", "0: the file starts like UTF-16"},
		"half a surrogate":     {"\xff\xfe\x3d\xd8a\x00", "0: the file starts like UTF-16"},
		"Ctrl-Z":               {"a\n\x1a", "2: the line has a Ctrl-Z"},
		"CR CR LF":             {"a\r\r\nb", "1: the line ends with CR CR LF"},
	} {
		got, err := Text([]byte(test.data))
		if err == nil || !strings.HasPrefix(fmt.Sprintf("%d: %v", err.Line, err), test.want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
