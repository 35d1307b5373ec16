package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/planfile"
	"github.com/pando-k8s/pando/kube"
)

// planPath is the value of --plan or --save-plan. It refuses an empty one, which an unset variable in a script
// would give, and which must not mean "without a plan".
type planPath string

func (p *planPath) String() string { return string(*p) }
func (*planPath) Type() string     { return "FILE" }

func (p *planPath) Set(path string) error {
	if path == "" || path == "-" {
		return errors.New("name a file")
	}
	*p = planPath(path)
	return nil
}

// planFlags are --save-plan for a preview, and --plan for the command that carries it out.
type planFlags struct{ saveTo, follow planPath }

func (f *planFlags) addSaveFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&f.saveTo, "save-plan", "write what is shown to a file, for 'apply --plan'")
}

func (f *planFlags) addFollowFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&f.follow, "plan", "refuse to do anything that is not in this saved plan")
}

// withPlanRemedy is for an error from before the first write.
func withPlanRemedy(err error) error {
	if _, ok := errors.AsType[*planfile.MismatchError](err); ok {
		return fmt.Errorf("%w\nnothing was changed; save a new plan with --save-plan, and review it", err)
	}
	return err
}

// manifestPlanner saves or follows the plan of one job. Without either flag it does nothing.
type manifestPlanner struct {
	app    *app
	config *rest.Config
	client *kube.Client
	job    *manifestJob
	// stdin keeps standard input, since charts are rendered twice for a plan.
	stdin   bytes.Buffer
	file    *planfile.File
	checker *planfile.Checker
}

// prepare is prepareWork, and holds the work to the plan that the job follows.
func (p *manifestPlanner) prepare(ctx context.Context) (_ manifestWork, err error) {
	a := *p.app
	if p.job.plan.saveTo != "" {
		a.In = io.TeeReader(a.In, &p.stdin)
	}
	if p.job.plan.follow != "" {
		if p.file, err = planfile.Read(string(p.job.plan.follow), planfile.ForManifests); err != nil {
			return nil, err
		}
		p.job.yes = true // The deletions have been reviewed.
		p.job.options.Approve = func(ctx context.Context, c apply.Change) error { return p.checker.Approve(ctx, c) }
	}
	return a.prepareWork(ctx, p.config, p.client, p.job)
}

// do is work.do, after the check of a plan or before one is saved.
func (p *manifestPlanner) do(ctx context.Context, work manifestWork) (*release.Result, error) {
	if p.file != nil {
		if applied, err := p.check(ctx, work); applied != nil || err != nil {
			return applied, withPlanRemedy(err)
		}
	}
	result, err := work.do(ctx, p.job.dryRun)
	if err == nil && p.job.plan.saveTo != "" {
		err = p.save(ctx, work, result)
	}
	return result, err
}

// check returns a result only if the work must be left out, because the plan has been applied already.
func (p *manifestPlanner) check(ctx context.Context, work manifestWork) (_ *release.Result, err error) {
	if p.checker, err = planfile.NewChecker(ctx, p.client, p.file, p.inputOf(work)); err != nil {
		return nil, err
	}
	dryRun := dryRunServer
	if p.file.IsEstimated() {
		dryRun = dryRunClient
	}
	now, previewErr := work.do(ctx, dryRun)
	if now == nil {
		return nil, previewErr
	}
	isApplied, err := p.checker.Check(ctx, now)
	if err != nil || previewErr != nil || !isApplied {
		return nil, errors.Join(previewErr, err)
	}
	for i, change := range now.Changes {
		if change.Action == apply.Update {
			now.Changes[i].Action, now.Changes[i].Fields, now.Changes[i].Unverified = apply.Unchanged, nil, false
		}
	}
	return &release.Result{Result: now.Result}, nil
}

func (p *manifestPlanner) save(ctx context.Context, work manifestWork, result *release.Result) error {
	in := p.inputOf(work)
	preview := planfile.Preview{Input: in, Result: result, Estimated: p.job.dryRun == dryRunClient}
	if len(in.Charts) > 0 {
		a := *p.app
		a.In = &p.stdin
		again, err := a.prepareWork(ctx, p.config, p.client, p.job)
		if err != nil {
			return err
		}
		preview.Again = p.inputOf(again)
	}
	file, err := planfile.NewForManifests(ctx, p.client, preview)
	if err != nil {
		return err
	}
	return file.Write(string(p.job.plan.saveTo))
}

func (p *manifestPlanner) inputOf(work manifestWork) planfile.Input {
	j := p.job
	in := planfile.Input{Options: j.boundOptions(), Namespace: j.options.Namespace, Charts: j.kustomizedCharts}
	content := work.input()
	in.Objects, in.Hooks, in.Revision = slices.Concat(content.CRDs, content.Objects), content.Hooks, content.Revision
	if j.chart.location != "" {
		in.Charts, in.OnlyCharts = []string{content.Digest}, true
	}
	return in
}

// boundOptions are the flags that decide what is written. Those for waiting, limits and output may differ.
func (j *manifestJob) boundOptions() map[string]string {
	o, set := j.options, "--applyset"
	if j.chart.location != "" {
		set = "--release"
	}
	options := map[string]string{"--namespace": o.Namespace, "--field-manager": o.FieldManager, set: o.ApplySet}
	options["--history"] = strconv.Itoa(j.historyLimit) // A lower limit deletes revisions.
	for name, value := range map[string]bool{
		"--prune": o.Prune, "--prune-data": o.PruneData, "--force-conflicts": o.ForceConflicts,
		"--take-over": o.TakeOver, "--recreate": o.Recreate, "--full-check": o.FullCheck,
		"--server-side": !o.ClientSide, "--no-hooks": j.chart.noHooks,
		"--create-namespace": j.chart.createNamespace, "--reset-values": j.chart.resetValues,
	} {
		options[name] = strconv.FormatBool(value)
	}
	return options
}
