package ui

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
)

const (
	// longLine is the length in bytes beyond which a changed line is shown in excerpts.
	longLine = 120
	// contextBytes is how much of the unchanged text stays on either side of a change.
	contextBytes = 30
	ellipsis     = "…"
)

// token is a word and the punctuation after it.
var token = regexp.MustCompile(`[^\s,;&|]*[\s,;&|]+|[^\s,;&|]+`)

// segment is a stretch of two lines. Where they agree, before and after are equal.
type segment struct{ before, after string }

// excerpts returns two versions of a line with an ellipsis for each long stretch that they share.
func excerpts(before, after string) (string, string) {
	if max(len(before), len(after)) <= longLine || before == after {
		return before, after
	}
	var was, is strings.Builder
	segments := compareTokens(before, after)
	for i, s := range segments {
		if s.before == s.after {
			s.before = elide(s.before, i > 0, i < len(segments)-1)
			s.after = s.before
		}
		was.WriteString(s.before)
		is.WriteString(s.after)
	}
	return was.String(), is.String()
}

// compareTokens cuts two lines into stretches that alternate between shared and changed.
func compareTokens(before, after string) (segments []segment) {
	add := func(s segment) {
		switch last := len(segments) - 1; {
		case s == segment{}:
		case last >= 0 && s.before == s.after && segments[last].before == segments[last].after:
			segments[last] = segment{segments[last].before + s.before, segments[last].after + s.after}
		default:
			segments = append(segments, s)
		}
	}
	// A hunk has some context, and a token may be long itself, as base64 is.
	addHunk := func(was, is string) {
		head, tail := commonEnds(was, is)
		add(segment{head, head})
		add(segment{was[len(head) : len(was)-len(tail)], is[len(head) : len(is)-len(tail)]})
		add(segment{tail, tail})
	}
	was, is := token.FindAllString(before, -1), token.FindAllString(after, -1)
	done := 0
	for _, h := range hunks(was, is) {
		shared := strings.Join(was[done:h.before.start], "")
		add(segment{shared, shared})
		addHunk(strings.Join(was[h.before.start:h.before.end], ""), strings.Join(is[h.after.start:h.after.end], ""))
		done = h.before.end
	}
	shared := strings.Join(was[done:], "")
	add(segment{shared, shared})
	return segments
}

type span struct{ start, end int }

// hunk is a run of tokens that differ.
type hunk struct{ before, after span }

// hunks compares tokens by giving each a line of its own.
func hunks(before, after []string) (found []hunk) {
	var current hunk
	flush := func() {
		if current.before.start < current.before.end || current.after.start < current.after.end {
			found = append(found, current)
		}
	}
	moveTo := func(was, is int) {
		flush()
		current = hunk{span{was, was}, span{is, is}}
	}
	for _, line := range diffLines(strings.Join(before, "\n")+"\n", strings.Join(after, "\n")+"\n") {
		switch line[0] {
		case '@':
			moveTo(hunkStart(line))
		case '-':
			current.before.end = min(current.before.end+1, len(before))
		case '+':
			current.after.end = min(current.after.end+1, len(after))
		default:
			moveTo(current.before.end+1, current.after.end+1)
		}
	}
	flush()
	return found
}

// hunkStart reads the offsets, counted from 0, in a line such as "@@ -4,7 +4,8 @@".
func hunkStart(header string) (before, after int) {
	var beforeCount, afterCount int
	_, _ = fmt.Sscanf(header, "@@ -%d,%d +%d,%d @@", &before, &beforeCount, &after, &afterCount) // diff.Diff wrote it
	return max(before-1, 0), max(after-1, 0)
}

// diffLines returns the hunks of a unified diff.
func diffLines(before, after string) []string {
	const headerLines = 3
	lines := strings.Split(strings.TrimSuffix(string(diff.Diff("", []byte(before), "", []byte(after))), "\n"), "\n")
	return lines[min(headerLines, len(lines)):]
}

// commonEnds returns the whole characters that two texts begin with, and those that they then end with.
func commonEnds(a, b string) (head, tail string) {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	head = a[:runeStart(a, n)]
	a, b = a[len(head):], b[len(head):]
	n = 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	for n > 0 && !utf8.RuneStart(a[len(a)-n]) {
		n--
	}
	return head, a[len(a)-n:]
}

// elide keeps of a long unchanged text only the ends that touch a change.
func elide(text string, keepStart, keepEnd bool) string {
	if len(text) <= 3*contextBytes && keepStart && keepEnd || len(text) <= 2*contextBytes {
		return text
	}
	start, end := "", ""
	if keepStart {
		start = text[:runeStart(text, contextBytes)]
	}
	if keepEnd {
		end = text[runeStart(text, len(text)-contextBytes):]
	}
	return start + ellipsis + end
}

// truncate cuts a long unchanged line.
func truncate(line string) string {
	if len(line) <= longLine {
		return line
	}
	return line[:runeStart(line, longLine)] + ellipsis
}

// runeStart moves an offset back to the start of its character.
func runeStart(text string, offset int) int {
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}
