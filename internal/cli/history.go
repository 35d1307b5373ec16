package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
)

// setSummary is a set as the user names it.
type setSummary struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Type is manifests, chart or addon.
	Type         string            `json:"type"`
	LastRevision *history.Revision `json:"lastRevision,omitempty"`
}

func summarizeSet(set history.Set) setSummary {
	if name, isChart := strings.CutPrefix(set.Name, release.SetPrefix); isChart {
		return setSummary{Namespace: set.Namespace, Name: name, Type: "chart"}
	}
	if set.IsAddon() {
		return setSummary{Namespace: set.Namespace, Name: set.Name, Type: "addon"}
	}
	return setSummary{Namespace: set.Namespace, Name: set.Name, Type: "manifests"}
}

func newSetsCommand(a *app) *cobra.Command {
	var output outputFormat
	var everywhere bool
	cmd := &cobra.Command{
		Use:   "sets",
		Short: "List the sets, charts' releases and Addons, with their last revision",
		Example: `  pando sets -n shop
  pando sets -A -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listSets(cmd.Context(), everywhere, output) },
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the sets of all namespaces")
	output.addTo(cmd)
	return cmd
}

func (a *app) listSets(ctx context.Context, everywhere bool, output outputFormat) error {
	client, namespace, err := a.clientAndNamespace()
	if err != nil {
		return err
	}
	place := fmt.Sprintf("namespace %q", namespace)
	if everywhere {
		namespace, place = "", "any namespace"
	}
	listed, warning, err := release.ListSets(ctx, client, namespace)
	if err != nil {
		return err
	}
	if warning != nil {
		a.connection.warn(warning.Error())
	}
	sets := []setSummary{}
	for _, set := range listed {
		summary := summarizeSet(set.Set)
		summary.LastRevision = set.Last
		sets = append(sets, summary)
	}
	slices.SortStableFunc(sets, func(a, b setSummary) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return output.print(a.Out, map[string]any{"sets": sets}, func() {
		if len(sets) == 0 {
			fmt.Fprintln(a.ErrOut, "There is no set in", place)
			return
		}
		rows := [][]string{slices.Concat([]string{"NAMESPACE", "NAME", "TYPE"}, revisionHeadings)}
		for _, set := range sets {
			rows = append(rows, append([]string{set.Namespace, set.Name, set.Type}, revisionCells(set.LastRevision)...))
		}
		for i := 0; i < len(rows) && !everywhere; i++ {
			rows[i] = rows[i][1:]
		}
		writeRows(a.Out, rows)
	})
}

func newHistoryCommand(a *app) *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "history SET",
		Short: "Show who applied a set, when, and from which commit or chart",
		Long: `Show who applied a set, when, and from which commit or chart version.

SET is a name that 'pando sets' lists. Charts and Addons have a history, and so has a set applied with --history.`,
		Example: `  pando history shop
  pando history web -n web -o json`,
		Args: oneSet,
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := a.openHistory(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printHistory(h, output)
		},
	}
	output.addTo(cmd)
	return cmd
}

func oneSet(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("name one set, as 'pando sets' lists it; see '%s --help'", cmd.CommandPath())
	}
	return nil
}

func (a *app) printHistory(h *setHistory, output outputFormat) error {
	rows := [][]string{revisionHeadings}
	for _, r := range h.revisions {
		if r.Err != nil {
			a.connection.warn(r.Err.Error())
		}
		rows = append(rows, revisionCells(&r))
	}
	document := struct {
		setSummary
		Revisions history.Revisions `json:"revisions"`
	}{summarizeSet(h.set), append(history.Revisions{}, h.revisions...)}
	return output.print(a.Out, document, func() {
		if len(h.revisions) == 0 {
			fmt.Fprintln(a.ErrOut, h.noRevisions())
			return
		}
		writeRows(a.Out, rows)
	})
}

// setHistory is the revisions of a set that the user has named.
type setHistory struct {
	set       history.Set
	store     *history.Store
	revisions history.Revisions
}

func (h *setHistory) String() string {
	return history.Set{Namespace: h.set.Namespace, Name: summarizeSet(h.set).Name}.String()
}

func (h *setHistory) noRevisions() string {
	return h.String() + " has no history; apply it with --history to start one"
}

func (a *app) clientAndNamespace() (*kube.Client, string, error) {
	client, err := a.connection.client()
	if err != nil {
		return nil, "", err
	}
	namespace, _, err := a.connection.namespace()
	return client, namespace, err
}

// openHistory refuses a set that has neither a parent nor revisions.
func (a *app) openHistory(ctx context.Context, name string) (*setHistory, error) {
	client, namespace, err := a.clientAndNamespace()
	if err != nil {
		return nil, err
	}
	h := &setHistory{set: history.Set{Namespace: namespace, Name: name}}
	found, err := release.Find(ctx, client, release.Options{Apply: apply.Options{Namespace: namespace, ApplySet: name}})
	if err != nil {
		return nil, err
	} else if found != nil {
		h.set = found.Set()
	}
	h.store = history.New(client, namespace, h.set.Name)
	if h.revisions, err = h.store.List(ctx); err != nil || len(h.revisions) > 0 {
		return h, err
	}
	sets, _, err := release.ListSets(ctx, client, namespace)
	if err == nil && !slices.ContainsFunc(sets, func(s history.Listed) bool { return s.ID() == h.set.ID() }) {
		err = fmt.Errorf("there is no %s; %s", h, suggestSet(ctx, client, name))
	}
	return h, err
}

// suggestSet looks for the name in other namespaces, and among the addons, whose sets have longer ones.
func suggestSet(ctx context.Context, client *kube.Client, name string) string {
	sets, _, _ := release.ListSets(ctx, client, metav1.NamespaceAll) // Not everyone may.
	var found []string
	for _, set := range sets {
		shown := summarizeSet(set.Set).Name
		if shown == name || shown == "pando-addon-"+name || (set.IsAddon() && strings.HasSuffix(shown, "."+name)) {
			found = append(found, fmt.Sprintf("'%s -n %s'", shown, set.Namespace))
		}
	}
	if len(found) == 0 {
		return "'pando sets -A' lists them all"
	}
	return "did you mean " + shorten.Join(found, " or ") + "?"
}

var revisionHeadings = []string{"REVISION", "STATUS", "TIME (UTC)", "USER", "SOURCE"}

func revisionCells(r *history.Revision) []string {
	if r == nil {
		return make([]string, len(revisionHeadings))
	}
	when := ""
	if !r.Time.IsZero() {
		when = r.Time.UTC().Format(time.DateTime)
	}
	return []string{strconv.Itoa(r.Number), string(r.Status), when, r.User, describeSource(r)}
}

func describeSource(r *history.Revision) string {
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	add(r.RollbackTo != 0, fmt.Sprint("rollback to ", r.RollbackTo))
	add(r.Addon != "", "Addon "+r.Addon)
	add(r.Chart != "", "chart "+r.Chart)
	add(r.Commit != "", fmt.Sprintf("commit %.12s", r.Commit))
	add(r.Uncommitted, "with uncommitted changes")
	return strings.Join(parts, ", ")
}

// writeRows prints a table, with a dash in each empty cell.
func writeRows(out io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(ui.Printable(strings.Join(strings.Fields(cell), " ")), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}
