package cli

import (
	"fmt"
	"io"

	"github.com/pando-k8s/pando/internal/cli/ui"
)

// addonComment joins the previews of all targets into one comment, which has one limit on its length.
type addonComment struct {
	joined                   ui.Comment
	targets, changed, failed int
}

func (c *addonComment) add(target string, result targetResult, preview ui.Comment) {
	c.targets++
	rows := preview.Rows
	switch {
	case result.err != nil:
		c.failed++
		rows = append(rows, ui.Row{Cells: []string{"error", "", result.err.Error()}, Urgent: true})
	case result.skipped != "":
		rows = append(rows, ui.Row{Cells: []string{"skip", "", result.skipped}, Urgent: true})
	case result.changed():
		c.changed++
	}
	for _, row := range rows {
		c.joined.Rows = append(c.joined.Rows, ui.Row{Cells: append([]string{target}, row.Cells...), Urgent: row.Urgent})
	}
	for _, note := range preview.Notes {
		c.joined.Notes = append(c.joined.Notes, target+": "+note)
	}
	for _, detail := range preview.Details {
		c.joined.Details = append(c.joined.Details, ui.Detail{Title: target + ": " + detail.Title, Text: detail.Text})
	}
	c.joined.Columns = append([]string{"Target"}, preview.Columns...)
}

func (c *addonComment) write(out io.Writer) error {
	c.joined.Title = fmt.Sprintf("Pando addon diff: %d of %d targets to change", c.changed, c.targets)
	if c.failed > 0 {
		c.joined.Title += fmt.Sprintf(", %d with errors", c.failed)
	}
	return c.joined.Write(out)
}
