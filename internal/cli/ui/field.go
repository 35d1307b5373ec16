package ui

import (
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pando-k8s/pando/apply"
)

// writeFields prints what differs in one object, and reports whether it has summarised a schema.
func (r Report) writeFields(w io.Writer, style Style, change apply.Change) (summarized bool) {
	fields := change.Fields
	var summaries []*schemaSummary
	if isCRD(change.Object) && !r.Schemas {
		fields, summaries, summarized = summarizeSchemas(fields)
	}
	for _, field := range fields {
		writeField(w, style, field)
	}
	for _, summary := range summaries {
		fmt.Fprintln(w, "    "+style.Yellow(Printable("~ "+strings.Join(summary.lines(), "\n      "))))
	}
	return summarized
}

// writeField prints one difference: on a line if it fits one, else as YAML or as a diff of lines.
func writeField(w io.Writer, style Style, field apply.FieldChange) {
	emit := func(paint func(string) string, mark string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintln(w, "    "+paint(Printable(mark+" "+line)))
		}
	}
	before, after := entry(field.Path, field.Old), entry(field.Path, field.New)
	oldText, wasText := field.Old.(string)
	newText, isText := field.New.(string)
	switch {
	case field.Old == nil:
		emit(style.Green, "+", after...)
	case field.New == nil:
		emit(style.Red, "-", before...)
	case wasText && isText && max(len(oldText), len(newText)) > longLine:
		emit(style.Yellow, "~", field.Path+":")
		writeLineDiff(w, style, oldText, newText)
	case len(before) == 1 && len(after) == 1:
		emit(style.Yellow, "~", before[0]+" -> "+strings.TrimPrefix(after[0], field.Path+": "))
	case wasText && isText:
		emit(style.Yellow, "~", field.Path+":")
		writeLineDiff(w, style, oldText, newText)
	default:
		emit(style.Red, "-", before...)
		emit(style.Green, "+", after...)
	}
}

// entry spells "path: value" as the lines of a YAML mapping entry.
func entry(path string, value any) []string {
	const placeholder = "k"
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]any{placeholder: value}); err != nil {
		return []string{fmt.Sprintf("%s: %v", path, value)}
	}
	return strings.Split(path+strings.TrimPrefix(strings.TrimSuffix(out.String(), "\n"), placeholder), "\n")
}

func writeLineDiff(w io.Writer, style Style, before, after string) {
	lines := []string{"-" + before, "+" + after}
	if strings.Contains(before, "\n") || strings.Contains(after, "\n") {
		if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
			before, after = before+"\n", after+"\n" // a final line break that both lack is not a difference
		}
		lines = diffLines(before, after)
	}
	for _, line := range shortenLines(lines) {
		paint := style.Dim
		switch line[0] {
		case '+':
			paint = style.Green
		case '-':
			paint = style.Red
		}
		fmt.Fprintln(w, "        "+paint(Printable(line)))
	}
}

// shortenLines cuts what is unchanged out of a unified diff.
func shortenLines(lines []string) (shortened []string) {
	var removed, added []string
	flush := func() {
		shortened = append(shortened, compareRun(removed, added)...)
		removed, added = nil, nil
	}
	for _, line := range lines {
		switch line[0] {
		case '-':
			removed = append(removed, line[1:])
		case '+':
			added = append(added, line[1:])
		default:
			flush()
			shortened = append(shortened, truncate(line))
		}
	}
	flush()
	return shortened
}

// compareRun compares the first removed line of a run with the first added one, and so on. They may well be equal,
// since the diff matches only around lines that are unique, of which JSON has few.
func compareRun(removed, added []string) (lines []string) {
	var pending []string // added lines, which follow the removed ones
	for i := range max(len(removed), len(added)) {
		switch {
		case i >= len(added):
			lines = append(lines, "-"+removed[i])
		case i >= len(removed):
			pending = append(pending, "+"+added[i])
		case removed[i] == added[i]:
			lines, pending = append(append(lines, pending...), truncate(" "+added[i])), nil
		default:
			was, is := excerpts(removed[i], added[i])
			lines, pending = append(lines, "-"+was), append(pending, "+"+is)
		}
	}
	return append(lines, pending...)
}
