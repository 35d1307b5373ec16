package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/tenancy/nsclient"
)

// treeChange is one run of a command that changes a tree, as its flags describe it.
type treeChange struct {
	dryRun, yes, wait bool
	timeout           time.Duration
	output            outputFormat
}

type treePlanner func(ctx context.Context, c *nsclient.Client, args []string, job *treeChange) (*nsclient.Plan, error)

func newTreeChangeCommands(a *app) []*cobra.Command {
	var request nsclient.Request
	var create *cobra.Command
	create = newTreeChangeCommand(a, "create NAME PARENT",
		"Create a sub-namespace, and wait until it has what it inherits",
		"  pando ns create team-shop-dev team-shop --labels stage=dev",
		func(ctx context.Context, c *nsclient.Client, args []string, _ *treeChange) (*nsclient.Plan, error) {
			if create.Flags().Changed("ttl") {
				if _, err := tenancy.ParseTTL(request.TTL); err != nil {
					return nil, fmt.Errorf("--ttl: %w", err)
				}
			}
			return c.Create(ctx, args[0], args[1], request)
		})
	create.Long = "" // it loses nothing, and so has nothing to preview
	create.Flags().StringToStringVar(&request.Spec.Labels, "labels", nil,
		"labels for the namespace, as far as the operator's config allows")
	create.Flags().StringToStringVar(&request.Spec.Annotations, "annotations", nil,
		"annotations for the namespace, as far as the operator's config allows")
	create.Flags().StringVar(&request.TTL, "ttl", "", "delete it after this long, as in 36h or 7d")

	var recursive bool
	remove := newTreeChangeCommand(a, "delete NAME", "Delete a sub-namespace, or a whole tree, with everything in it",
		"  pando ns delete team-shop-dev --recursive --dry-run\n  pando ns delete team-shop --recursive",
		func(ctx context.Context, c *nsclient.Client, args []string, job *treeChange) (*nsclient.Plan, error) {
			opts := nsclient.DeleteOptions{Recursive: recursive, Wait: job.wait, Timeout: job.timeout}
			return c.Delete(ctx, args[0], opts)
		})
	remove.Flags().BoolVarP(&recursive, "recursive", "R", false,
		"delete the namespaces below it too; a root needs this")
	remove.Flags().Lookup("wait").Usage = "wait until the namespaces are gone"

	return []*cobra.Command{
		create, remove,
		newTreeChangeCommand(a, "move NAME PARENT", "Put a sub-namespace, with all below it, under another parent",
			"  pando ns move team-shop-preview team-shop-prod --dry-run",
			func(ctx context.Context, c *nsclient.Client, args []string, _ *treeChange) (*nsclient.Plan, error) {
				return c.Move(ctx, args[0], args[1])
			}),
		newTreeChangeCommand(a, "graft NAME PARENT",
			"Make an existing namespace a sub-namespace; it loses its type and its template",
			"  pando ns graft legacy-shop team-shop",
			func(ctx context.Context, c *nsclient.Client, args []string, _ *treeChange) (*nsclient.Plan, error) {
				return c.Graft(ctx, args[0], args[1])
			}),
		newTreeChangeCommand(a, "cut NAME", "Make a sub-namespace a root, with all below it",
			"  pando ns cut team-shop-dev --dry-run",
			func(ctx context.Context, c *nsclient.Client, args []string, _ *treeChange) (*nsclient.Plan, error) {
				return c.Cut(ctx, args[0])
			}),
		newTreeChangeCommand(a, "set-type NAME root|template|none", "Make a namespace a root, a template, or neither",
			"  pando ns set-type team-shop root",
			func(ctx context.Context, c *nsclient.Client, args []string, _ *treeChange) (*nsclient.Plan, error) {
				switch args[1] {
				case v2.TypeRoot, v2.TypeTemplate:
					return c.SetType(ctx, args[0], args[1])
				case "none":
					return c.SetType(ctx, args[0], "")
				}
				return nil, fmt.Errorf("there is no type %q; use root, template or none", args[1])
			}),
		newTreeChangeCommand(a, "set-template NAME TEMPLATE", "Have a namespace inherit from a template",
			"  pando ns set-template team-shop tenant-baseline",
			func(ctx context.Context, c *nsclient.Client, args []string, _ *treeChange) (*nsclient.Plan, error) {
				return c.SetTemplate(ctx, args[0], args[1])
			}),
		newTreeChangeCommand(a, "unset-template NAME", "Have a namespace stop inheriting from its template",
			"  pando ns unset-template team-shop --dry-run",
			func(ctx context.Context, c *nsclient.Client, args []string, _ *treeChange) (*nsclient.Plan, error) {
				return c.SetTemplate(ctx, args[0], "")
			}),
	}
}

func newTreeChangeCommand(a *app, use, short, example string, planner treePlanner) *cobra.Command {
	job := &treeChange{}
	cmd := &cobra.Command{
		Use: use, Short: short, Example: example, Args: namedArguments,
		Long: short + `.

It first shows what would be gained and lost and, on a terminal, asks before anything is lost.
If it is interrupted, run it again to finish.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := a.namespaces()
			if err != nil {
				return err
			}
			plan, err := planner(cmd.Context(), client, args, job)
			if err != nil {
				return err
			}
			return job.run(cmd.Context(), a, plan)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&job.dryRun, "dry-run", false, "only show what would be gained and lost")
	flags.BoolVarP(&job.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&job.wait, "wait", true, "wait until the operator has reconciled the change")
	flags.DurationVar(&job.timeout, "timeout", 2*time.Minute, "how long to wait")
	job.output.addTo(cmd)
	return cmd
}

func (j *treeChange) run(ctx context.Context, a *app, plan *nsclient.Plan) error {
	var err error
	if j.output == jsonOutput {
		err = ui.WriteJSON(a.Out, struct {
			nsclient.Preview
			DryRun  bool `json:"dryRun"`
			Changed bool `json:"changed"`
		}{plan.Preview, j.dryRun, !plan.Empty()})
	} else {
		err = writePreview(a.Out, plan.Preview)
	}
	if err != nil {
		return err
	}
	outcome := "done"
	switch {
	case plan.Empty():
		outcome = "nothing to do"
	case j.dryRun:
		outcome = "dry run"
	case !j.yes && plan.Loses():
		if err := a.askOnTerminal(ctx, plan.Summary); err != nil {
			return err
		}
	}
	if !j.dryRun {
		if err := j.do(ctx, a, plan); err != nil {
			return err
		}
	}
	if plan.Unfinished() && (!j.dryRun || plan.Empty()) {
		outcome = "in progress"
	}
	if j.output != jsonOutput {
		_, err = fmt.Fprintln(a.Out, ui.StyleFor(a.Out).Bold(outcome+": "+ui.Printable(plan.Summary)))
	}
	return err
}

func (j *treeChange) do(ctx context.Context, a *app, plan *nsclient.Plan) error {
	if err := plan.Do(ctx); err != nil || !j.wait {
		return err
	}
	err := plan.Wait(ctx, j.timeout)
	// The preview has shown which objects conflict, and the user went ahead.
	if stalled, ok := errors.AsType[*nsclient.StalledError](err); ok && stalled.Reason == tenancy.ReasonObjectConflict {
		a.connection.warn(ui.Printable(err.Error()))
		return nil
	}
	return err
}

// askOnTerminal fails unless the user agrees. A script is not asked.
func (a *app) askOnTerminal(ctx context.Context, question string) error {
	if _, ok := terminalInput(a.In); !ok {
		return nil
	}
	yes, err := a.agrees(ctx, fmt.Sprintf("Go ahead and %s? [y/N] ", ui.Printable(question)))
	if err == nil && !yes {
		return errors.New("nothing was changed")
	}
	return err
}
