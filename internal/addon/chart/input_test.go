package chart

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func asUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestValuesAsPeopleSaveThem(t *testing.T) {
	const text = "image:\n  tag: caf\u00e9\nmotd: |\n  one\n  \u00a0two\n"
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	for _, saved := range []string{text, windows, "\ufeff" + windows, asUTF16(windows)} {
		values, err := ParseValues("v", []byte(saved))
		if got := fmt.Sprint(values); err != nil || got != "map[image:map[tag:caf\u00e9] motd:one\n\u00a0two\n]" {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{
		"```yaml\na: 1\n```\n":           "v:1: invalid YAML: this is a Markdown fence",
		"a:\u00a01\nb: 2\n":              "v:1: invalid YAML: the line has a no-break space",
		"a:\n\tb: 1\n":                   "v:2: invalid YAML: found character that cannot start any token; indent",
		"image:\n\u00a0\u00a0tag: v2\n":  "v:2: the line is indented with no-break spaces",
		"a:\n- b:\n  \u00a0\u00a0c: 1\n": "v:3: the line is indented with no-break spaces",
		"a: 1\nb: caf\xe9\n":             "v:2: the text is neither UTF-8 nor UTF-16",
		"a: *s3cret\n":                   "v:1: invalid YAML: an alias names no anchor",
	} {
		_, err := ParseValues("v", []byte(saved))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want %q", saved, err, want)
		}
	}
	for _, blank := range []string{"\ufeff", asUTF16("\r\n")} {
		if WarnIfBlank("v", []byte(blank)) == nil {
			t.Errorf("%q got no warning", blank)
		}
	}
}

func TestTemplatesAsPeopleSaveThem(t *testing.T) {
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
	for _, end := range []string{"\n", "\r\n", "\r"} {
		objects, err := templateText{"t", strings.ReplaceAll(object+"a\n---\n"+object+"b\n", "\n", end)}.parse()
		if err != nil || len(objects) != 2 || objects[1].GetName() != "b" {
			t.Errorf("%q: got %v, %v", end, objects, err)
		}
	}
	_, err := templateText{"t", object + "caf\xe9\n"}.parse()
	if want := "t: line 4 of its output: the text is neither UTF-8"; !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestSchemasAsPeopleSaveThem(t *testing.T) {
	for schema, want := range map[string]string{
		asUTF16(`{"required": ["a"]}`):                    "the values do not match it",
		"{\"title\": \"caf\xe9\", \"required\": [\"a\"]}": "the values do not match it",
		"{\n\"required\": [\"a\"],\n}":                    "invalid JSON at line 3",
	} {
		if err := validateAgainst([]byte(schema), map[string]any{}, nil); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", schema, err, want)
		}
	}
}
