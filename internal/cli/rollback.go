package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
)

// rollbackTarget is the input of a job that is a rollback.
type rollbackTarget struct {
	set      history.Set
	revision *history.Revision
	// number is that of revision, unless that is an earlier attempt at the same rollback.
	number  int
	content *history.Content
}

func newRollbackCommand(a *app) *cobra.Command {
	job := manifestJob{fields: true}
	var to int
	cmd := &cobra.Command{
		Use:   "rollback SET [--to REVISION]",
		Short: "Apply an earlier revision of a set again",
		Long: `Apply the objects of an earlier revision again, and prune the members that it did not have.

Without --to, it goes to the newest earlier revision that succeeded. At a terminal, it shows the diff and
asks first. A chart's rollback hooks run, and the CRDs of its crds/ stay as they are.`,
		Example: `  pando rollback shop --dry-run
  pando rollback shop --to 3 --wait`,
		Args: oneSet,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("to") && to < 1 {
				return errors.New("--to needs the number of a revision, as 'pando history' shows it")
			}
			return a.rollBack(cmd.Context(), &job, args[0], to)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&to, "to", 0, "the revision to go back to (default: the last good one before the newest)")
	flags.VarPF(oneOf(&job.dryRun, dryRunNone, dryRunServer, dryRunClient, dryRunNone), "dry-run", "",
		"only show the diff").NoOptDefVal = dryRunServer
	flags.BoolVarP(&job.yes, "yes", "y", false, "do not ask first")
	flags.BoolVar(&job.wait, "wait", false, "wait until applied objects are ready and deleted ones are gone")
	flags.DurationVar(&job.options.Timeout, "timeout", 5*time.Minute, "how long to wait")
	flags.BoolVar(&job.options.PruneData, "prune-data", false, "prune volumes, their claims and SubNamespaces too")
	flags.BoolVar(&job.chart.noHooks, "no-hooks", false, "do not run the hooks of charts")
	flags.Var(limitFlag{&job.options.MaxPrune}, "max-prune",
		"change nothing if more members than this would be pruned, as a number or a percentage")
	job.addWriteFlags(cmd)
	job.output.addTo(cmd)
	return cmd
}

func (a *app) rollBack(ctx context.Context, job *manifestJob, name string, to int) error {
	h, err := a.openHistory(ctx, name)
	if err != nil {
		return err
	}
	target, err := h.rollbackTarget(to)
	if err != nil {
		return err
	}
	if target.content, err = h.store.Load(ctx, target.revision); err != nil {
		return fmt.Errorf("%w; choose another with --to, or apply the earlier input again", err)
	}
	if status := target.revision.Status; to != 0 && status != history.Succeeded {
		a.connection.warn(fmt.Sprintf("the status of revision %d is %q", to, status))
	}
	if summarizeSet(h.set).Type == "addon" {
		a.connection.warn("an Addon delivers this set, and undoes the rollback unless it is paused or changed")
	}
	job.rollback, job.historyLimit = target, cmp.Or(h.revisions.Last().Limit, history.DefaultLimit)
	job.options = target.content.RollbackOptions(job.options)
	job.options.ApplySet = h.set.Name
	fmt.Fprintf(a.ErrOut, "Rollback of %s to revision %d\n", h, target.number)
	_, err = a.runManifestJob(ctx, job)
	return err
}

// rollbackTarget finds revision to, or the default if that is 0.
func (h *setHistory) rollbackTarget(to int) (*rollbackTarget, error) {
	last := h.revisions.Last()
	if last == nil {
		return nil, errors.New(h.noRevisions())
	}
	r := h.revisions.Previous()
	isRetry := r == last && (to == 0 || to == last.RollbackTo)
	if isRetry { // The history may have lost the revision itself to make room for the first attempt.
		return &rollbackTarget{set: h.set, revision: last, number: last.RollbackTo}, nil
	}
	if to != 0 {
		r = h.revisions.Find(to)
	}
	if r != nil {
		return &rollbackTarget{set: h.set, revision: r, number: r.Number}, nil
	}
	if to == 0 {
		return nil, fmt.Errorf("%s has no revision before %d that succeeded; choose one with --to", h, last.Number)
	}
	var numbers []string
	for _, r := range h.revisions {
		numbers = append(numbers, strconv.Itoa(r.Number))
	}
	return nil, fmt.Errorf("%s has no revision %d, only %s", h, to, shorten.List(numbers))
}

func (t *rollbackTarget) prepare(ctx context.Context, client *kube.Client, job *manifestJob) (manifestWork, error) {
	plain := plainWork{applier: apply.New(client, job.options), job: job, objects: t.content.Objects}
	if t.content.Release == nil && t.content.Addon == nil {
		return plain, nil
	}
	open := release.OpenSet
	name, isChart := strings.CutPrefix(t.set.Name, release.SetPrefix)
	if isChart {
		open = release.Open
	}
	r, err := open(ctx, client, name, job.releaseOptions())
	if err != nil {
		return nil, err
	}
	if t.content.Release == nil && !r.Exists() { // Otherwise the addon has got charts since, and they have to go.
		return plain, nil
	}
	return releaseWork{r, release.RollbackContent(t.content)}, nil
}

// confirmRollback shows the diff at a terminal, and asks. A script is never asked, and gets the diff with the result.
func (a *app) confirmRollback(ctx context.Context, job *manifestJob, work manifestWork, progress *ui.Progress) error {
	if _, atTerminal := terminalInput(a.In); !atTerminal || job.yes || job.dryRun != dryRunNone {
		return nil
	}
	plan, planErr := work.do(ctx, dryRunServer)
	progress.Clear()
	if plan == nil {
		return inputError(planErr)
	}
	if planErr == nil && !plan.Changed() {
		return nil
	}
	err := ui.Report{Preview: true, Fields: true, Release: plan}.Write(a.ErrOut, plan.Result)
	if err := errors.Join(planErr, err); err != nil {
		return fmt.Errorf("%w\nnothing was changed", err)
	}
	job.fields = false
	agreed, err := a.agrees(ctx, fmt.Sprintf("Roll back %s? [y/N] ", job.place()))
	if err == nil && !agreed {
		return errors.New("nothing was changed; add --yes to go ahead without the question")
	}
	return err
}
