package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster"
)

// printPlan leaves the blockers to the command's error.
func printPlan(out io.Writer, spec cluster.Spec, plan cluster.Plan) {
	style := ui.StyleFor(out)
	switch {
	case len(plan.Steps) > 0:
		fmt.Fprintln(out, style.Bold(fmt.Sprintf("Plan for cluster %s (%s):", spec.Name, spec.Version)))
	case len(plan.Blockers) == 0 && !plan.Partial:
		fmt.Fprintf(out, "Cluster %s is up to date. Nothing to do.\n", spec.Name)
	}
	actionWidth, subjectWidth := 0, 0
	for _, step := range plan.Steps {
		actionWidth, subjectWidth = max(actionWidth, len(step.Action)), max(subjectWidth, len(step.Subject()))
	}
	shown := map[string]string{} // the first host with each list of changes
	for _, step := range plan.Steps {
		sign, effect := " ", ""
		if len(step.Restarts) > 0 {
			sign, effect = style.Yellow("~"), style.Yellow(" [restarts "+strings.Join(step.Restarts, ", ")+"]")
		}
		if step.Destroys != "" {
			sign, effect = style.Red("!"), effect+style.Red(" [destroys "+step.Destroys+"]")
		}
		fmt.Fprintf(out, "%s %-*s  %-*s  %s%s\n", sign, actionWidth, step.Action, subjectWidth, step.Subject(),
			ui.Printable(step.Reason), effect)
		// The same lines for each of many hosts would bury the plan.
		changes, key := step.Changes, strings.Join(step.Changes, "\n")
		if first, again := shown[key]; again && key != "" {
			changes = []string{"as on " + first}
		} else {
			shown[key] = step.Subject()
		}
		for _, change := range changes {
			fmt.Fprintln(out, "      "+style.Dim(ui.Printable(change)))
		}
	}
	if plan.Partial && len(plan.Steps) > 0 {
		fmt.Fprintln(out, "More steps may follow once the cluster answers.")
	}
	if !plan.Partial || len(plan.Steps) > 0 {
		printProblems(out, "warning", plan.Waits)
	}
	printProblems(out, "note", plan.Warnings)
}

func printProblems(out io.Writer, kind string, problems []cluster.Problem) {
	for _, problem := range problems {
		fmt.Fprintln(out, ui.StyleFor(out).Yellow(kind+":"), ui.Printable(problem.String()))
	}
}

// clusterProgress shows one line for each host, and remembers the steps that succeeded.
type clusterProgress struct {
	*ui.Progress
	style   ui.Style
	done    []cluster.Step
	failed  bool
	running map[string]bool
	waiting map[string]bool
}

func newClusterProgress(out io.Writer) *clusterProgress {
	return &clusterProgress{Progress: ui.NewProgress(out), style: ui.StyleFor(out), running: map[string]bool{}}
}

func (p *clusterProgress) Started(step cluster.Step) {
	p.running[step.Subject()] = true
	p.Set(step.Subject(), string(step.Action)+" ...")
}

func (p *clusterProgress) Finished(step cluster.Step, took time.Duration, err error) {
	delete(p.running, step.Subject())
	p.Drop(step.Subject())
	outcome := p.style.Red("failed")
	p.failed = p.failed || err != nil
	if err == nil {
		p.done, outcome = append(p.done, step), p.style.Green("done")
	}
	line := fmt.Sprintf("%s: %s %s (%.1fs)", step.Subject(), step.Action, outcome, took.Seconds())
	if step.Action == cluster.RollOut {
		// Its host only runs kubeadm, and does not tell one roll-out from the next.
		for _, component := range step.Components {
			line += ": " + string(component)
		}
	}
	p.Log(line)
}

func (p *clusterProgress) Waiting(waits []cluster.Problem) {
	now := map[string]bool{}
	for _, wait := range waits {
		if key := cmp.Or(wait.Host, "cluster"); !now[key] && !p.running[key] {
			now[key] = true
			p.Set(key, "waiting: "+wait.Reason)
		}
	}
	for key := range p.waiting {
		if !now[key] && !p.running[key] {
			p.Drop(key)
		}
	}
	p.waiting = now
}
