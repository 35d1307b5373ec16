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
	for _, wave := range plan.Waves(r.input.Items) {
		if err := r.applyWave(ctx, wave); err != nil {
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
	if err != nil {
		return err
	}
	return r.awaitDependencies(ctx)
}

// awaitDependencies waits until the CRDs applied so far can be used, and likewise those
// SubNamespaces and APIServices that items still to come depend on.
func (r *run) awaitDependencies(ctx context.Context) error {
	dependencies := map[*wait.Target]*plan.Item{}
	for _, it := range r.input.Items {
		if it.Key.Kind == meta.KindCRD && it.Change.Pending != nil {
			dependencies[it.Change.Pending] = it
		}
		for _, dependency := range it.Dependencies {
			r.forgetIfOutdated(it, dependency)
			if dependency.Change.Pending != nil && !it.IsDecided() {
				dependencies[dependency.Change.Pending] = dependency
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
