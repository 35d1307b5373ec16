// Package pyjson writes JSON as Python does, for hashes and annotations that must match those of Ansible.
package pyjson

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
)

// Marshal returns compact JSON with sorted keys, in which all is escaped that is not printable ASCII.
func Marshal(value any) (string, error) {
	var plain, escaped strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	for _, r := range strings.TrimSuffix(plain.String(), "\n") {
		if r <= '~' {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String(), nil
}
