package ui

import (
	"encoding/json"
	"io"
)

// WriteJSON prints a value as one indented JSON document.
func WriteJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
