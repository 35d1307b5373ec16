// Package redact removes secret values from text that someone else wrote, such as an error of the API server,
// of a webhook or of kustomize. It is the only place that knows how a value may be written there.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"index/suffixarray"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Placeholder stands in for what is hidden.
const Placeholder = "(hidden)"

// minSubstringLength is the length from which a value is hidden wherever it appears. A shorter one turns up inside
// ordinary words, where a Placeholder would give it away, so it is hidden only as a whole word.
const minSubstringLength = 8

// A Redactor hides the values that it was given. The zero Redactor changes nothing.
type Redactor struct {
	spellings map[string]struct{}
	// public are names that the reader knows, and so could fill in again. Nothing is hidden inside them.
	public map[string]struct{}
}

// Add hides values: plain, in base64, quoted or escaped, whole or line by line.
func (r *Redactor) Add(values ...string) {
	if r.spellings == nil {
		r.spellings = map[string]struct{}{}
	}
	for _, value := range values {
		r.addText(value)
		r.addSpelling(base64.StdEncoding.EncodeToString([]byte(value)))
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			r.addText(string(decoded))
		}
	}
}

// AddAssignment hides a line such as KEY=VALUE or "key: value", and its value alone.
func (r *Redactor) AddAssignment(line string) {
	r.Add(line)
	if i := strings.IndexAny(line, "=:"); i >= 0 {
		r.Add(strings.Trim(line[i+1:], " \t\r\"'"))
	}
}

func (r *Redactor) addText(text string) {
	r.addQuoted(text)
	r.addQuoted(strings.TrimSpace(text))
	if strings.Contains(text, "\n") {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= minSubstringLength {
				r.addQuoted(line)
			}
		}
	}
}

func (r *Redactor) addQuoted(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	inGo := strconv.Quote(text)
	inJSON, _ := json.Marshal(text) // a string always encodes
	r.addSpelling(text)
	r.addSpelling(inGo[1 : len(inGo)-1])
	r.addSpelling(string(inJSON[1 : len(inJSON)-1]))
	r.addSpelling(url.QueryEscape(text))
}

func (r *Redactor) addSpelling(spelling string) {
	if spelling != "" {
		r.spellings[spelling] = struct{}{}
	}
}

func (r *Redactor) addPublic(names ...string) {
	if r.public == nil {
		r.public = map[string]struct{}{}
	}
	for _, name := range names {
		if name != "" {
			r.public[name] = struct{}{}
		}
	}
}

// IsZero reports whether Text leaves every text as it is.
func (r *Redactor) IsZero() bool { return r.spellings == nil }

// dump matches a whole object in quotes, as JSON or in Go's notation, and bytes that are printed as numbers.
var dump = regexp.MustCompile(`"(\{|\[|map\[)(\\.|[^"\\])*"|\[\d{1,3}( \d{1,3}){2,}\]|\[\](byte|uint8)\{[^}]*\}`)

// Text returns text with a Placeholder for each value, and for each dump of an object, which may contain others.
func (r *Redactor) Text(text string) string {
	if r.IsZero() {
		return text
	}
	hidden := r.find(text)
	for _, span := range dump.FindAllStringIndex(text, -1) {
		hideAll(hidden[span[0]:span[1]])
	}
	return replace(text, hidden)
}

// Values is Text for a log, in which most that looks like a dump is a list of errors.
func (r *Redactor) Values(text string) string {
	if r.IsZero() {
		return text
	}
	return replace(text, r.find(text))
}

// replace puts one Placeholder for each run of hidden bytes.
func replace(text string, hidden []bool) string {
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Placeholder)
		}
	}
	return out.String()
}

// find reports for each byte of text whether it belongs to a value.
func (r *Redactor) find(text string) []bool {
	index := suffixarray.New([]byte(text)) // a conflict may list each of thousands of keys
	type span struct{ start, end int }
	names := make([]span, len(text)) // for each byte, the public name around it that reaches furthest
	for name := range r.public {
		for _, start := range occurrences(index, name) {
			found := span{start, start + len(name)}
			for i := found.start; i < found.end; i++ {
				if known := names[i]; found.end > known.end || (found.end == known.end && found.start < known.start) {
					names[i] = found
				}
			}
		}
	}
	hidden := make([]bool, len(text))
	for spelling := range r.spellings {
		for _, start := range occurrences(index, spelling) {
			end := start + len(spelling)
			insideName := names[start].end >= end && names[start] != span{start, end}
			if !insideName && (len(spelling) >= minSubstringLength || isWord(text, start, end)) {
				hideAll(hidden[start:end])
			}
		}
	}
	return hidden
}

func hideAll(hidden []bool) {
	for i := range hidden {
		hidden[i] = true
	}
}

// occurrences returns the offsets of part in the indexed text, leaving out those that overlap an earlier one.
func occurrences(text *suffixarray.Index, part string) (offsets []int) {
	if len(part) > len(text.Bytes()) {
		return nil
	}
	all := text.Lookup([]byte(part), -1)
	slices.Sort(all)
	for _, offset := range all {
		if len(offsets) == 0 || offset >= offsets[len(offsets)-1]+len(part) {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// isWord reports whether text[start:end] is no part of a longer name, such as cluster-admin or 10.0.0.1.
func isWord(text string, start, end int) bool {
	at := func(i int) byte {
		if i < 0 || i >= len(text) {
			return ' '
		}
		return text[i]
	}
	continues := func(next, beyond byte) bool {
		return isAlphanumeric(next) || (strings.IndexByte("-_.", next) >= 0 && isAlphanumeric(beyond))
	}
	afterEscape := at(start-2) == '\\' // as in \n
	return (afterEscape || !continues(at(start-1), at(start-2))) && !continues(at(end), at(end+1))
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
