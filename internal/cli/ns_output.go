package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/pando-k8s/pando/internal/text/shorten"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/tenancy/nsclient"
)

func writeTrees(w io.Writer, trees []*nsclient.Node) error {
	type row struct {
		label string
		node  *nsclient.Node
	}
	var rows []row
	width := 0
	var walk func(node *nsclient.Node, branch, indent string)
	walk = func(node *nsclient.Node, branch, indent string) {
		rows = append(rows, row{branch + node.Name, node})
		width = max(width, utf8.RuneCountInString(branch+node.Name))
		for i, child := range node.Children {
			if i < len(node.Children)-1 {
				walk(child, indent+"├── ", indent+"│   ")
			} else {
				walk(child, indent+"└── ", indent+"    ")
			}
		}
	}
	for _, tree := range trees {
		walk(tree, "", "")
	}
	style, out := ui.StyleFor(w), bufio.NewWriter(w)
	for _, r := range rows {
		note := strings.TrimSpace(style.Dim(r.node.Type) + " " + statusText(style, r.node.Status))
		if !r.node.Expires.IsZero() {
			note += "  " + style.Yellow(expiryText(r.node.Expires))
		}
		for _, q := range r.node.Quotas {
			note = strings.TrimSpace(note + "  " + oneLine("quota "+q.Name+" ("+q.Summary+")"))
		}
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("%-*s  %s", width, r.label, note), " "))
	}
	return out.Flush()
}

func statusText(style ui.Style, status nsclient.Status) string {
	paint := style.Yellow
	switch status.State {
	case v2.StateReady:
		paint = style.Green
	case v2.StateStalled:
		paint = style.Red
	}
	if status.Message == "" {
		return paint(ui.Printable(string(status.State)))
	}
	return paint(ui.Printable(fmt.Sprintf("%s (%s)", status.State, status.Reason))) + ": " + oneLine(status.Message)
}

func expiryText(expires time.Time) string {
	if left := time.Until(expires); left > 0 {
		return "expires in " + duration.HumanDuration(left)
	}
	return "expired"
}

func oneLine(text string) string { return ui.Printable(strings.Join(strings.Fields(text), " ")) }

func writeDescription(w io.Writer, d *nsclient.Description) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(out, "%s:\t%s\n", name, value)
		}
	}
	field("Name", d.Name)
	field("Type", d.Type)
	field("Parent", d.Parent)
	field("Template", d.Template)
	field("State", statusText(ui.StyleFor(w), d.Status))
	if !d.Expires.IsZero() {
		field("TTL", expiryText(d.Expires))
	}
	field("Inherits from", cmp.Or(strings.Join(d.Above, " > "), "nothing"))
	field("Children", strings.Join(d.Children, ", "))
	keys := func(heading string, keys []nsclient.Key) {
		for i, key := range keys {
			if i == 0 {
				fmt.Fprintf(out, "\n%s\tVALUE\tFROM\n", heading)
			}
			if key.Locked {
				key.From += " (locked)"
			}
			fmt.Fprintf(out, "%s\t%s\t%s\n", key.Key, oneLine(key.Value), key.From)
		}
	}
	keys("LABEL", d.Labels)
	keys("ANNOTATION", d.Annotations)
	for i, o := range d.Objects {
		if i == 0 {
			fmt.Fprint(out, "\nKIND\tNAME\tMODE\tFROM\tSTATE\n")
		}
		if o.Select != "" {
			o.State += " (" + oneLine(o.Select) + ")"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n",
			o.Kind, oneLine(o.Name), oneLine(o.Mode), cmp.Or(oneLine(o.From), "-"), o.State)
	}
	for i, q := range d.Quotas {
		if i == 0 {
			fmt.Fprint(out, "\nQUOTA\tNAME\tIN\tUSED\n")
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", q.Kind, q.Name, q.Namespace, oneLine(q.Summary))
	}
	if len(d.Unseen) > 0 {
		fmt.Fprintf(out, "\nNot shown, since you may not list them: %s\n", strings.Join(d.Unseen, ", "))
	}
	return out.Flush()
}

func writePreview(w io.Writer, preview nsclient.Preview) error {
	style, out := ui.StyleFor(w), bufio.NewWriter(w)
	verbs := map[nsclient.Change]string{
		nsclient.Gained: style.Green("+ gains   "), nsclient.Lost: style.Red("- loses   "),
		nsclient.Changed: style.Yellow("~ changes "), nsclient.Replaced: style.Red("± replaces"),
		nsclient.Blocked: style.Yellow("! misses  "),
	}
	notes := map[nsclient.Change]string{
		nsclient.Replaced: " (its own, by a copy)",
		nsclient.Blocked:  " (its own is in the way, or the source cannot be copied)",
	}
	for i, effect := range preview.Effects {
		if i == 0 || preview.Effects[i-1].Namespace != effect.Namespace {
			fmt.Fprintln(out, style.Bold(effect.Namespace))
		}
		fmt.Fprintf(out, "  %s %s %s%s\n", verbs[effect.Change], effect.Kind, oneLine(effect.Name),
			style.Dim(notes[effect.Change]))
	}
	if len(preview.Unseen) > 0 {
		fmt.Fprintln(out, style.Dim("not shown, since you may not list them everywhere: "+shorten.List(preview.Unseen)))
	}
	for _, warning := range preview.Warnings {
		fmt.Fprintln(out, style.Yellow("warning: ")+oneLine(warning))
	}
	return out.Flush()
}
