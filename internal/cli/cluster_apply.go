package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/text/shell"
)

func newClusterPlanCommand(a *app) *cobra.Command {
	flags, output := clusterFlags{usesBundle: true, mayAdopt: true}, textOutput
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what apply would do",
		Long: `Show each step that apply would take, with its reason, and change nothing.
The exit code is 0 with nothing to do, 1 with steps to take, and 2 if apply would refuse or the
cluster does not answer.`,
		Example: "  pando cluster plan -f cluster.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return flags.withConnection(ctx, a, func(conn *converge.Connection, progress *clusterProgress) error {
				plan, err := conn.Plan(ctx, progress)
				if err != nil {
					return err
				}
				progress.Stop()
				if output == markdownOutput {
					err = planComment(conn.Spec(), plan).Write(a.Out)
				} else {
					err = output.print(a.Out, plan, func() { printPlan(a.Out, conn.Spec(), plan) })
				}
				switch {
				case err != nil:
					return err
				case len(plan.Blockers) > 0:
					return &converge.BlockedError{Problems: plan.Blockers}
				case plan.Partial && len(plan.Steps) == 0:
					return &converge.BlockedError{Problems: plan.Waits}
				}
				if err := flags.savePlan(ctx, conn, plan); err != nil || len(plan.Steps) == 0 {
					return err
				}
				return errChanges
			})
		},
	}
	flags.addTo(cmd)
	flags.plan.addSaveFlag(cmd)
	output.addTo(cmd)
	output.allowMarkdown(cmd)
	return exitsLikeDiff(cmd)
}

func newClusterApplyCommand(a *app) *cobra.Command {
	flags, output := clusterFlags{usesBundle: true, mayAdopt: true}, textOutput
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Make the hosts match the declared cluster",
		Long: `Create the cluster, add and remove hosts, and repair what has drifted. It shows its plan first, and asks
before it destroys anything. It is safe to stop at any point: run it again, and it finishes the job.`,
		Example: `  pando cluster apply -f cluster.yaml
  pando cluster apply -f cluster.yaml --bundle v1.37.3.tar --yes   # offline, and without a question
  pando cluster apply -f cluster.yaml --adopt                      # take over a cluster that kubeadm made`,
		RunE: func(cmd *cobra.Command, _ []string) error { return convergeCluster(cmd, a, &flags, output) },
	}
	flags.addTo(cmd)
	flags.plan.addFollowFlag(cmd)
	output.addTo(cmd)
	return cmd
}

func newClusterDeleteCommand(a *app) *cobra.Command {
	flags, output := clusterFlags{deletes: true}, textOutput
	cmd := &cobra.Command{
		Use:   "delete -f FILE",
		Short: "Remove the cluster from its hosts",
		Long: `Remove the cluster, its data and all that Pando installed from every host in the file,
so that they can be reused. Nothing on a mounted volume is deleted, nor the data in an external etcd.`,
		Example: "  pando cluster delete -f cluster.yaml",
		RunE:    func(cmd *cobra.Command, _ []string) error { return convergeCluster(cmd, a, &flags, output) },
	}
	flags.addTo(cmd)
	output.addTo(cmd)
	return cmd
}

// clusterResult is what apply and delete did.
type clusterResult struct {
	Name  string            `json:"name"`
	Steps []cluster.Step    `json:"steps"`
	Notes []cluster.Problem `json:"notes,omitempty"`
}

func convergeCluster(cmd *cobra.Command, a *app, flags *clusterFlags, output outputFormat) error {
	ctx, began := cmd.Context(), time.Now()
	saved, err := flags.readPlan()
	if err != nil {
		return err
	}
	return flags.withConnection(ctx, a, func(conn *converge.Connection, progress *clusterProgress) (err error) {
		var request converge.Request
		if flags.request != nil {
			if request, err = flags.request(ctx, conn, progress); err != nil {
				return err
			}
		}
		binding, err := flags.binding(ctx, conn, saved)
		if err != nil {
			return err
		}
		result := clusterResult{Name: conn.Spec().Name}
		err = conn.Apply(ctx, converge.ApplyOptions{
			Holder: fmt.Sprintf("%s by %s, process %d, since %s",
				cmd.CommandPath(), localUser(), os.Getpid(), began.UTC().Format(time.RFC3339)),
			Unattended: flags.yes,
			Binding:    binding,
			Request:    request,
			Progress:   progress,
			Review: func(plan cluster.Plan) error {
				progress.Clear()
				result.Notes = plan.Warnings
				if len(plan.Steps) == 0 {
					printProblems(a.ErrOut, "note", plan.Warnings)
					return nil
				}
				printPlan(a.ErrOut, conn.Spec(), plan)
				if flags.yes || binding != nil || len(plan.Destructive()) == 0 {
					return nil
				}
				return confirmDestruction(ctx, a)
			},
		})
		if err != nil {
			return err
		}
		progress.Stop()
		result.Steps = append([]cluster.Step{}, progress.done...)
		summary := flags.summary(conn.Spec(), result, time.Since(began))
		return output.print(a.Out, result, func() { fmt.Fprint(a.Out, summary) })
	})
}

func confirmDestruction(ctx context.Context, a *app) error {
	yes, err := a.agrees(ctx,
		ui.StyleFor(a.ErrOut).Bold("The steps with ! above are destructive. Type yes to continue: "))
	if err == nil && !yes {
		return errors.New("not confirmed, and nothing was changed; answer yes, or pass --yes")
	}
	return err
}

// summary says what a run did, and how to use the cluster.
func (f *clusterFlags) summary(spec cluster.Spec, result clusterResult, took time.Duration) string {
	switch {
	case f.deletes && len(result.Steps) == 0:
		return fmt.Sprintf("No host that can be reached has cluster %s. Nothing to do.\n", spec.Name)
	case f.deletes:
		return fmt.Sprintf("Cluster %s is deleted.\n", spec.Name)
	case f.reboots:
		return rebootSummary(spec, result, took) + f.afterRotations(result.Steps)
	case f.rotates != "":
		return rotationSummary(spec, f.rotates, took) + f.afterRotations(result.Steps)
	case len(result.Steps) == 0:
		return fmt.Sprintf("Cluster %s is up to date. Nothing to do.\n", spec.Name)
	}
	done := fmt.Sprintf("Cluster %s is up to date, after %s.", spec.Name, took.Round(time.Second))
	if rest := f.afterRotations(result.Steps); rest != "" {
		return done + "\n" + rest
	}
	return fmt.Sprintf("%s To use it:\n\n  %s\n  kubectl --context %s get nodes\n",
		done, f.kubeconfigCommand(), spec.Name)
}

// kubeconfigCommand returns the command that merges a new kubeconfig, with this one's way to the hosts.
func (f *clusterFlags) kubeconfigCommand() string {
	command := []string{"pando cluster kubeconfig -f", shell.Quote(f.file)}
	if f.hosts != "" {
		command = append(command, "--hosts", shell.Quote(f.hosts))
	}
	for _, key := range f.keys {
		command = append(command, "--ssh-key", shell.Quote(key))
	}
	if f.knownHosts != "" {
		command = append(command, "--known-hosts", shell.Quote(f.knownHosts))
	}
	return strings.Join(command, " ") + " --merge"
}
