package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/wait"
)

func (r *run) applyWaves(ctx context.Context) error {
	waves := plan.Waves(r.input.Items)
	for i, wave := range waves {
		if err := r.applyWave(ctx, wave); err != nil {
			return err
		}
		needsCRDs := i+1 == len(waves) || slices.ContainsFunc(waves[i+1], plan.MayUseCRDs)
		if err := r.awaitDependencies(ctx, needsCRDs); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) applyWave(ctx context.Context, wave []*plan.Item) error {
	wave = slices.DeleteFunc(wave, (*plan.Item).IsDecided)
	r.input.SkipDependents(wave)
	if err := r.quotas.AwaitEnforcement(ctx, wave); err != nil {
		return err
	}
	stage := "checking"
	if r.Mode == plan.ModeWrite {
		stage = "applying"
	}
	total := r.Report.Done() + plan.CountUndecided(r.input.Items)
	err := parallel.Each(ctx, wave, func(ctx context.Context, it *plan.Item) error {
		if it.IsDecided() {
			return nil
		}
		err := r.writer.Apply(ctx, it)
		r.Report.Advance(stage, total)
		return it.RecordError(ctx, err)
	})
	if err == nil && r.Opts.Prune {
		err = r.displacer.makeRoom(ctx, wave)
	}
	return err
}

// awaitDependencies waits until the SubNamespaces and APIServices that items still to come depend on can be used and,
// with needsCRDs, all CRDs applied so far.
func (r *run) awaitDependencies(ctx context.Context, needsCRDs bool) error {
	dependencies := map[*wait.Target]*plan.Item{}
	add := func(it *plan.Item) {
		if it.Change.Pending != nil && (needsCRDs || it.Key.Kind != meta.KindCRD) {
			dependencies[it.Change.Pending] = it
		}
	}
	for _, it := range r.input.Items {
		if it.Key.Kind == meta.KindCRD {
			add(it)
		}
		for _, dependency := range it.Dependencies {
			if r.forgetIfOutdated(it, dependency); !it.IsDecided() {
				add(dependency)
			}
		}
	}
	if r.Mode != plan.ModeWrite {
		return nil
	}
	if err := r.Waiter.Await(ctx, slices.Collect(maps.Keys(dependencies))); err != nil {
		return err
	}
	for t, dependency := range dependencies {
		if dependency.Change.Pending = nil; t.Err != nil {
			dependency.Presence = plan.Missing
			dependency.Fail(t.Err)
		}
	}
	return nil
}

// forgetIfOutdated drops what was observed of an item before its dependency was written.
func (r *run) forgetIfOutdated(it, dependency *plan.Item) {
	switch {
	case it.IsDecided() && it.Presence != plan.UpToDate:
	case dependency.Change.Action == plan.Create && dependency.WasTerminating:
		// The item's object was deleted with it.
		it.Presence, it.Live = plan.Missing, nil
		it.Reset()
	case dependency.Change.Action == plan.Update && dependency.Key.Kind == meta.KindCRD &&
		it.Presence == plan.Missing && r.Mode == plan.ModeWrite:
		it.Presence = plan.Unread // its version may not have been served when it was read
	}
}
