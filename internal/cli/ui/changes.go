package ui

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/release"
)

// Report says how to show a result.
type Report struct {
	// Preview reports what would happen, and not what has happened.
	Preview bool
	// Fields shows what differs under each object.
	Fields bool
	// Schemas shows the schema of a CRD field by field too, and not as a summary.
	Schemas bool
	// Release, if set, adds the hooks and what else happens to a chart's release.
	Release *release.Result
	// Markdown makes Write print a comment for a pull request.
	Markdown bool
}

// actionLabel is the symbol and the verbs that show one action.
type actionLabel struct {
	action        apply.Action
	symbol        string
	planned, done string
	paint         func(Style, string) string
}

func actionLabels() []actionLabel {
	return []actionLabel{
		{apply.Create, "+", "create", "created", Style.Green},
		{apply.Update, "~", "update", "updated", Style.Yellow},
		{apply.Recreate, "±", "recreate", "recreated", Style.Red},
		{apply.Delete, "-", "delete", "deleted", Style.Red},
		{apply.Claim, "=", "claim", "claimed", Style.Dim},
		{apply.Differs, "≠", "", "differs", Style.Yellow},
		{apply.Keep, "=", "keep", "kept", Style.Yellow},
		{apply.Skip, "!", "skip", "skipped", Style.Yellow},
		{apply.Fail, "!", "fail", "failed", Style.Red},
		{apply.Absent, "=", "", "absent", Style.Dim},
		{apply.Unchanged, "", "", "unchanged", Style.Dim},
	}
}

// Write prints a line for each object that is not unchanged, and the totals.
func (r Report) Write(w io.Writer, result *apply.Result) error {
	if r.Markdown {
		return r.Comment(result).Write(w)
	}
	style, out := StyleFor(w), bufio.NewWriter(w)
	words, counts, unverified := map[apply.Action]actionLabel{}, map[apply.Action]int{}, 0
	for _, each := range actionLabels() {
		words[each.action] = each
	}
	summarized := false
	for _, change := range result.Changes {
		if counts[change.Action]++; change.Unverified {
			unverified++
		}
		if change.Action == apply.Unchanged {
			continue
		}
		fmt.Fprintln(out, r.heading(style, words[change.Action], change))
		if r.Fields {
			summarized = r.writeFields(out, style, change) || summarized
		}
		for _, leftover := range change.Leftovers {
			fmt.Fprintln(out, "   ", style.Yellow("= "+Printable(leftover.Path)+" stays:"), Printable(leftover.Reason))
		}
	}
	r.writeRelease(out, style)
	if summarized {
		fmt.Fprintln(out, style.Dim("The schemas of CRDs are summarised; --show-schema lists each change."))
	}
	fmt.Fprintln(out, style.Bold(r.totals(counts, unverified)))
	return out.Flush()
}

// writeRelease prints the hooks in their order, and says why a run has work to do although no object changes.
func (r Report) writeRelease(w io.Writer, style Style) {
	if r.Release == nil {
		return
	}
	line := func(planned, done, subject string) {
		if !r.Preview {
			planned = done
		}
		fmt.Fprintln(w, style.Yellow(fmt.Sprintf("> %-9s", planned)), Printable(subject))
	}
	for _, hook := range r.Release.Hooks {
		line("run", "ran", fmt.Sprintf("%s (%s hook)", hook.Object, hook.Event))
	}
	if r.Release.RetiresHelm {
		line("retire", "retired", "Helm's record of the release")
	}
	if r.Release.Pending && !r.Release.Result.Changed() {
		line("record", "recorded", "the new state of the release")
	}
}

func (r Report) heading(style Style, words actionLabel, change apply.Change) string {
	verb := words.done
	if r.Preview && words.planned != "" {
		verb = words.planned
	}
	line := words.paint(style, fmt.Sprintf("%s %-9s", words.symbol, verb)) + " " + Printable(change.Object.String())
	note := change.Note
	switch {
	case change.Unverified:
		note = "not checked by the server: " + note
	case change.Action == apply.Claim && len(change.Leftovers) == 0:
		note = "its content matches; only its ownership is recorded"
	}
	if note != "" {
		line += " " + style.Dim("("+Printable(note)+")")
	}
	return line
}

func (r Report) totals(counts map[apply.Action]int, unverified int) string {
	var parts []string
	for _, words := range actionLabels() {
		switch n := counts[words.action]; {
		case n == 0:
		case r.Preview && words.action == apply.Fail:
			parts = append(parts, fmt.Sprintf("%d would fail", n))
		case r.Preview && words.planned != "":
			parts = append(parts, fmt.Sprintf("%d to %s", n, words.planned))
		default:
			parts = append(parts, fmt.Sprintf("%d %s", n, words.done))
		}
	}
	if len(parts) == 0 {
		return "nothing to do"
	}
	totals := strings.Join(parts, ", ")
	if unverified > 0 {
		totals += fmt.Sprintf("; %d not checked by the server", unverified)
	}
	return totals
}

type jsonResult struct {
	DryRun     bool                 `json:"dryRun"`
	Changed    bool                 `json:"changed"`
	Summary    map[apply.Action]int `json:"summary"`
	Changes    []jsonChange         `json:"changes"`
	Warnings   []jsonWarning        `json:"warnings"`
	Hooks      []release.HookRun    `json:"hooks,omitempty"`
	Revision   int                  `json:"revision,omitempty"`
	RollbackTo int                  `json:"rollbackTo,omitempty"`
}

type jsonChange struct {
	apply.ObjectID
	Source     string              `json:"source,omitempty"`
	Action     apply.Action        `json:"action"`
	Fields     []apply.FieldChange `json:"fields,omitempty"`
	Leftovers  []apply.Leftover    `json:"leftovers,omitempty"`
	Unverified bool                `json:"unverified,omitempty"`
	Note       string              `json:"note,omitempty"`
	Error      string              `json:"error,omitempty"`
}

type jsonWarning struct {
	Source  string `json:"source"`
	Message string `json:"message"`
}

// WriteJSON prints the whole result as one JSON document.
func (r Report) WriteJSON(w io.Writer, result *apply.Result) error {
	doc := jsonResult{DryRun: r.Preview, Changed: result.Changed(), Summary: map[apply.Action]int{},
		Changes: []jsonChange{}, Warnings: []jsonWarning{}}
	if r.Release != nil {
		doc.Changed, doc.Hooks = r.Release.Changed(), r.Release.Hooks
		doc.Revision, doc.RollbackTo = r.Release.Revision, r.Release.RollbackTo
	}
	for _, change := range result.Changes {
		entry := jsonChange{ObjectID: change.Object, Source: change.Source.String(), Action: change.Action,
			Fields: change.Fields, Leftovers: change.Leftovers, Unverified: change.Unverified, Note: change.Note}
		if change.Err != nil {
			entry.Error = change.Err.Error()
		}
		doc.Summary[change.Action]++
		doc.Changes = append(doc.Changes, entry)
	}
	for _, warning := range result.Warnings {
		doc.Warnings = append(doc.Warnings, jsonWarning{Source: warning.Position.String(), Message: warning.Message})
	}
	return WriteJSON(w, doc)
}
