package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster"
)

// planComment shows a plan as Markdown.
func planComment(spec cluster.Spec, plan cluster.Plan) ui.Comment {
	summary := fmt.Sprintf("steps: %d, of which destructive: %d", len(plan.Steps), len(plan.Destructive()))
	switch {
	case len(plan.Blockers) > 0:
		summary = "blocked"
	case plan.Partial:
		summary += "; more may follow once the cluster answers"
	case len(plan.Steps) == 0:
		summary = "up to date, nothing to do"
	}
	comment := ui.Comment{
		Title:   fmt.Sprintf("Plan for cluster %s (%s): %s", spec.Name, spec.Version, summary),
		Columns: []string{"Step", "On", "Why", "Restarts", "Destroys"},
	}
	addProblems := func(title string, problems []cluster.Problem) {
		for _, problem := range problems {
			comment.Notes = append(comment.Notes, title+": "+problem.String())
		}
	}
	addProblems("Blocker", plan.Blockers)
	addProblems("Warning", plan.Waits)
	addProblems("Note", plan.Warnings)
	steps := plan.WithoutDigests().Steps
	for _, step := range steps {
		comment.Rows = append(comment.Rows, ui.Row{Urgent: step.Destroys != "", Cells: []string{
			string(step.Action), step.Subject(), step.Reason, strings.Join(step.Restarts, ", "), step.Destroys,
		}})
	}
	for _, step := range slices.DeleteFunc(steps, func(s cluster.Step) bool { return len(s.Changes) == 0 }) {
		comment.Details = append(comment.Details,
			ui.Detail{Title: step.String(), Text: strings.Join(step.Changes, "\n")})
	}
	return comment
}
