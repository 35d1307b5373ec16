package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// addonRun previews or delivers one Addon.
type addonRun struct {
	job     *addonJob
	addon   *v1alpha1.Addon
	file    string
	fetched *addon.Fetched
	targets *addonTargets
	report  *addonReport
	// dependencies are the runs before this one. status is where apply has ended.
	dependencies []*addonRun
	status       v1alpha1.AddonStatus
}

// inParallel returns what do returns for each item, in their order.
func inParallel[In, Out any](items []In, do func(In) Out) []Out {
	results := make([]Out, len(items))
	var group errgroup.Group
	group.SetLimit(16)
	for i, item := range items {
		group.Go(func() error { results[i] = do(item); return nil })
	}
	_ = group.Wait()
	return results
}

func (r *addonRun) connect(t rollout.Target) (*addon.Engine, addon.Goal, error) {
	live, _ := r.targets.liveStatus(t.Name)
	goal := addon.Goal{
		Fetched: r.fetched, Name: t.Name, Labels: t.Labels, Jobs: live.Jobs, JobsUnknown: len(live.Jobs) == 0,
	}
	var err error
	if goal.Config, err = r.targets.config(t.Name); err != nil {
		return nil, goal, err
	}
	client, err := r.job.connection.clientFor(goal.Config)
	options := addon.OptionsFor(r.addon)
	options.Paths = []string{r.file}
	options.OnHook = func(hook release.HookRun) {
		r.report.log(fmt.Sprintf("%s: running the %s hook %s", t.Name, hook.Event, hook.Object))
	}
	return addon.NewEngine(client, options), goal, err
}

// inStages returns the selected targets in the order in which they get a change.
func (r *addonRun) inStages() (targets []rollout.Target) {
	for _, i := range slices.Concat(rollout.Stages(r.addon.Spec.Rollout.Stages, r.targets.list)...) {
		targets = append(targets, r.targets.list[i])
	}
	return targets
}

// diff also shows what the operator would remove from the clusters that leave the selection.
func (r *addonRun) diff(ctx context.Context) error {
	targets := r.inStages()
	for _, t := range r.targets.list {
		live, _ := r.targets.liveStatus(t.Name)
		if !t.Selected && live.Revision != "" && r.addon.Spec.DeletionPolicy == v1alpha1.AddonDelete {
			targets = append(targets, t)
		}
	}
	if r.addon.Spec.Paused {
		r.report.warn("Addon " + r.addon.Name + " is paused; this is what happens once it is not")
	}
	return r.report.add(r.addon, inParallel(targets, func(t rollout.Target) targetResult { return r.preview(ctx, t) }))
}

func (r *addonRun) preview(ctx context.Context, t rollout.Target) targetResult {
	result := targetResult{name: t.Name, skipped: t.Blocker()}
	if result.skipped != "" {
		return result
	}
	engine, goal, err := r.connect(t)
	if err == nil && t.Selected {
		result.Result, err = engine.Preview(ctx, goal)
	} else if err == nil {
		var removal *apply.Result
		if removal, err = engine.PlanDelete(ctx); removal != nil {
			result.Result.Result = *removal
		}
	}
	result.err = err
	return result
}

func (r *addonRun) apply(ctx context.Context) error {
	if r.addon.Spec.Paused {
		r.report.warn("Addon " + r.addon.Name + " is paused, so it is not applied")
		return nil
	}
	r.checkDependencies()
	status := v1alpha1.AddonStatus{Revision: r.fetched.Revision}
	var contested []string
	for _, found := range inParallel(r.inStages(), func(t rollout.Target) inspection { return r.inspect(ctx, t) }) {
		if status.Clusters = append(status.Clusters, found.AddonClusterStatus); found.isContested {
			contested = append(contested, found.Name)
		}
	}
	if len(contested) > 0 {
		return r.contestedError(contested)
	}
	var failures error
	r.status = rollout.Run(r.addon.Spec, r.targets.list, status,
		func(wave []v1alpha1.AddonClusterStatus) (errs []error) {
			results := inParallel(wave, func(c v1alpha1.AddonClusterStatus) targetResult { return r.deliver(ctx, c) })
			failures = errors.Join(failures, r.report.add(r.addon, results))
			for _, result := range results {
				errs = append(errs, result.err)
			}
			return errs
		})
	return errors.Join(failures, r.reportSkipped())
}

// checkDependencies holds back the targets on which an Addon of the same run has not become ready.
func (r *addonRun) checkDependencies() {
	for _, name := range r.addon.Spec.DependsOn {
		i := slices.IndexFunc(r.dependencies, func(other *addonRun) bool {
			return other.addon.Name == name && other.addon.Namespace == r.addon.Namespace
		})
		if i < 0 {
			r.report.warn(fmt.Sprintf("Addon %s depends on %s, which is not in the input and is taken to be ready",
				r.addon.Name, name))
			continue
		}
		statuses := rollout.ByName(r.dependencies[i].status.Clusters)
		for n, t := range r.targets.list {
			if statuses[t.Name].State != v1alpha1.AddonReady {
				r.targets.list[n].WaitsFor = cmp.Or(t.WaitsFor, name)
			}
		}
	}
}

// inspection is what apply needs to know of a target before it writes to any.
type inspection struct {
	v1alpha1.AddonClusterStatus
	// isContested says that the run would change what the operator delivers.
	isContested bool
}

// inspect leaves a target that does not answer to fail in its wave.
func (r *addonRun) inspect(ctx context.Context, t rollout.Target) (found inspection) {
	found.Name = t.Name
	if t.Blocker() != "" {
		return found
	}
	var revisions history.Revisions
	if engine, _, err := r.connect(t); err == nil {
		revisions, _ = engine.History(ctx)
	}
	if good := revisions.LastGood(); good != nil {
		found.LastGoodRevision = good.AddonRevision
	}
	_, isOperators := r.targets.liveStatus(t.Name)
	if last := revisions.Last(); len(r.job.contexts) > 0 && last != nil {
		isOperators = last.Operator && !r.job.takeOver
	}
	if isOperators {
		preview := r.preview(ctx, t)
		found.isContested = preview.changed() || (preview.err != nil && len(preview.Changes) > 0)
	}
	return found
}

func (r *addonRun) contestedError(targets []string) error {
	remedy := "give the change to the operator with 'pando apply', or set spec.paused on its Addon first"
	if len(r.job.contexts) > 0 {
		remedy += " and add --take-over"
	}
	return fmt.Errorf("the operator delivers Addon %s/%s to %s and would undo this change, so it was not made; %s",
		r.addon.Namespace, r.addon.Name, shorten.List(targets), remedy)
}

func (r *addonRun) target(name string) rollout.Target {
	return r.targets.list[slices.IndexFunc(r.targets.list, func(t rollout.Target) bool { return t.Name == name })]
}

func (r *addonRun) deliver(ctx context.Context, cluster v1alpha1.AddonClusterStatus) targetResult {
	result := targetResult{name: cluster.Name, rolledBack: cluster.State == v1alpha1.AddonRollingBack}
	engine, goal, err := r.connect(r.target(cluster.Name))
	switch {
	case err != nil:
	case result.rolledBack:
		result.Result, err = engine.RollBack(ctx, cluster.Revision, goal.Jobs)
	default:
		result.Result, err = engine.Deliver(ctx, goal)
	}
	if result.err = err; errors.Is(err, addon.ErrJobTimeout) {
		result.err = fmt.Errorf("%w; raise rollout.timeout if it needs longer", err)
	}
	return result
}

// reportSkipped fails if the rollout has stopped short of a cluster that was neither paused nor yet to be built.
func (r *addonRun) reportSkipped() error {
	var skipped []targetResult
	var missed []string
	for _, cluster := range r.status.Clusters {
		if cluster.State == v1alpha1.AddonPending {
			skipped = append(skipped, targetResult{name: cluster.Name, skipped: cluster.Message})
			if r.target(cluster.Name).Usable() {
				missed = append(missed, cluster.Name)
			}
		}
	}
	err := r.report.add(r.addon, skipped)
	if back := rollout.InState(r.status.Clusters, v1alpha1.AddonRolledBack); len(back) > 0 {
		err = errors.Join(err, fmt.Errorf("rolled back %s to the last good revision", shorten.List(back)))
	}
	if len(missed) > 0 {
		err = errors.Join(err, fmt.Errorf("the rollout of %s stopped before %s", r.addon.Name, shorten.List(missed)))
	}
	return err
}
