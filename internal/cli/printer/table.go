package printer

import (
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/kube"
)

// serverTable lays out the rows that the server made, as kubectl does.
type serverTable struct {
	options *Printer
	out     interface {
		io.Writer
		Flush() error
	}
	wroteHeader bool
}

func newServerTable(out io.Writer, o *Printer) *serverTable {
	return &serverTable{options: o, out: printers.GetNewTabWriter(out), wroteHeader: o.NoHeaders}
}

func (t *serverTable) flush() error { return t.out.Flush() }

// printAnswer prints a whole Table, or the object that a server sent in its place.
func (t *serverTable) printAnswer(answer *unstructured.Unstructured) error {
	rows, isTable := answer.Object["rows"].([]any)
	if !isTable || answer.GetKind() != "Table" {
		rows = []any{map[string]any{"metadata": answer.Object["metadata"]}}
	}
	for _, row := range rows {
		if row, ok := row.(map[string]any); ok {
			row["columnDefinitions"] = answer.Object["columnDefinitions"]
			if err := t.add(kube.Event{Object: &unstructured.Unstructured{Object: row}}); err != nil {
				return err
			}
		}
	}
	return t.flush()
}

// add takes an object in the shape of kube.ListOptions.Table.
func (t *serverTable) add(event kube.Event) error {
	var header, row []string
	put := func(name, cell string) {
		row = append(row, cell)
		if !t.wroteHeader {
			header = append(header, strings.ToUpper(name))
		}
	}
	if t.options.WatchEvents {
		put("event", fmt.Sprintf("%-8s", event.Type))
	}
	if t.options.WithNamespace {
		put("namespace", event.Object.GetNamespace())
	}
	columns, _ := event.Object.Object["columnDefinitions"].([]any)
	cells, _ := event.Object.Object["cells"].([]any)
	for i, column := range columns[:min(len(columns), len(cells))] {
		definition, _ := column.(map[string]any)
		name, _ := definition["name"].(string)
		if priority, _ := definition["priority"].(int64); priority == 0 || t.options.Format == "wide" {
			put(cellText(name), cellText(cells[i]))
		}
	}
	if len(columns) == 0 || len(cells) == 0 { // The server offers no table, or the object is gone.
		put("name", cellText(event.Object.GetName()))
		if created := event.Object.GetCreationTimestamp(); !created.IsZero() {
			put("age", duration.HumanDuration(time.Since(created.Time)))
		}
	}
	if !t.wroteHeader {
		t.wroteHeader = true
		fmt.Fprintln(t.out, strings.Join(header, "\t"))
	}
	_, err := fmt.Fprintln(t.out, strings.Join(row, "\t"))
	return err
}

// cellText keeps a value to one line, and escapes its control characters.
func cellText(value any) string {
	if value == nil {
		return ""
	}
	text := fmt.Sprint(value)
	if end := strings.IndexAny(text, "\n\r\f"); end >= 0 {
		text = text[:end] + "..."
	}
	return strings.ReplaceAll(ui.Printable(text), "\t", " ")
}
