// Package suggest finds the names that a mistyped word was probably meant to be.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxSuggestions = 3

// Closest returns the name that is closest to word, or "" if none is close enough for word to be a typo.
func Closest(word string, names []string) string {
	if closest := BySpelling(word, names, func(name string) []string { return []string{name} }); len(closest) > 0 {
		return closest[0]
	}
	return ""
}

// BySpelling is Closest for names that have several spellings. It returns the first few that are equally close.
func BySpelling(word string, names []string, spellings func(name string) []string) []string {
	word = strings.ToLower(word)
	maxEdits := min(len(word)/2, 2+len(word)/8)
	best := 2*maxEdits + 1
	var closest []string
	for _, name := range names {
		for _, spelling := range spellings(name) {
			if max(len(word)-len(spelling), len(spelling)-len(word)) > maxEdits {
				continue
			}
			// Swapped letters are common, so a spelling of the same length wins a tie.
			cost := 2 * levenshtein.ComputeDistance(word, strings.ToLower(spelling))
			if len(word) != len(spelling) {
				cost++
			}
			if cost < best {
				best, closest = cost, nil
			}
			if cost == best && !slices.Contains(closest, name) {
				closest = append(closest, name)
			}
		}
	}
	return closest[:min(len(closest), maxSuggestions)]
}
