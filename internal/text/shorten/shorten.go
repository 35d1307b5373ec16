// Package shorten keeps messages short enough for a line of output, a status or an Event.
package shorten

import (
	"fmt"
	"strings"
)

// Message cuts a message to what an Event may hold.
func Message(message string) string {
	const limit = 1000
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit], "") + "..."
}

// List is Join with commas.
func List(items []string) string { return Join(items, ", ") }

// Join joins the first few items, and counts the rest.
func Join(items []string, separator string) string {
	const shown = 4
	if len(items) <= shown+1 {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], separator), len(items)-shown)
}
