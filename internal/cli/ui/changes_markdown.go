package ui

import (
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/apply"
)

// Comment shows a preview as Markdown.
func (r Report) Comment(result *apply.Result) Comment {
	c := Comment{Columns: []string{"Action", "Object", "Note"}}
	counts, unverified := map[apply.Action]int{}, 0
	for _, change := range result.Changes {
		if counts[change.Action]++; change.Unverified {
			unverified++
		}
		if change.Action == apply.Unchanged {
			continue
		}
		note := change.Note
		if change.Err != nil {
			note = change.Err.Error()
		} else if change.Unverified {
			note = "not checked by the server: " + note
		}
		c.Rows = append(c.Rows, Row{
			Cells:  []string{string(change.Action), change.Object.String(), note},
			Urgent: change.Action == apply.Delete || change.Action == apply.Recreate || change.Action == apply.Fail,
		})
		if text := r.diffOf(change); text != "" {
			c.Details = append(c.Details, Detail{Title: fmt.Sprintf("%s %s", change.Action, change.Object), Text: text})
		}
	}
	c.Title = "Pando diff: " + r.totals(counts, unverified)
	if r.Release != nil && len(r.Release.Hooks) > 0 {
		c.Title += fmt.Sprintf("; hooks to run: %d", len(r.Release.Hooks))
	}
	c.Rows = append(c.Rows, r.releaseRows()...)
	for _, warning := range result.Warnings {
		c.Notes = append(c.Notes, "Warning: "+warning.Position.String()+": "+warning.Message)
	}
	return c
}

// diffOf returns the lines of the text output with their signs in the first column, where they get their colour.
func (r Report) diffOf(change apply.Change) string {
	var indented, text strings.Builder
	r.writeFields(&indented, Style{}, change)
	for line := range strings.Lines(indented.String()) {
		text.WriteString(strings.TrimPrefix(strings.TrimPrefix(line, "    "), "    "))
	}
	for _, leftover := range change.Leftovers {
		fmt.Fprintf(&text, "= %s stays: %s\n", leftover.Path, leftover.Reason)
	}
	return text.String()
}

func (r Report) releaseRows() (rows []Row) {
	if r.Release == nil {
		return nil
	}
	add := func(cells ...string) { rows = append(rows, Row{Cells: cells, Urgent: true}) }
	for _, hook := range r.Release.Hooks {
		add("run", hook.Object.String(), string(hook.Event)+" hook")
	}
	if r.Release.RetiresHelm {
		add("retire", "Helm's record of the release", "")
	}
	if r.Release.Pending && !r.Release.Result.Changed() {
		add("record", "the new state of the release", "")
	}
	return rows
}
