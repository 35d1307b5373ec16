package module

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML parser refuses two of JSON's escapes that Ansible's accepts: \/ and the surrogate pairs that to_json writes
// for an emoji. They are escapes only in double quotes, which only the parser can tell. So they pass through it with
// mask, a character for private use, in place of each backslash.
const mask = "\U0010FFFD"

var (
	jsonEscape   = regexp.MustCompile(`\\\\|\\/|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
	maskedEscape = regexp.MustCompile(mask + `(/|u.{4}` + mask + `u.{4})`)
)

// maskEscapes reports whether it has changed text. It leaves one that has mask in it alone.
func maskEscapes(text []byte) (masked []byte, changed bool) {
	if bytes.Contains(text, []byte(mask)) {
		return text, false
	}
	masked = jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		if string(escape) == `\\` {
			return escape
		}
		return bytes.ReplaceAll(escape, []byte(`\`), []byte(mask))
	})
	return masked, len(masked) != len(text)
}

// unmaskEscapes decodes the masked escapes in double quotes, and restores all others.
func unmaskEscapes(node *yaml.Node) {
	node.Value = maskedEscape.ReplaceAllStringFunc(node.Value, func(masked string) string {
		text := strings.ReplaceAll(masked, mask, `\`)
		if node.Style&yaml.DoubleQuotedStyle != 0 {
			_ = json.Unmarshal([]byte(`"`+text+`"`), &text) // jsonEscape matches only valid ones.
		}
		return text
	})
	for _, child := range node.Content {
		unmaskEscapes(child)
	}
}
