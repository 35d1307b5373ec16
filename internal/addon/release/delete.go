package release

import (
	"context"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/manifest"
)

func (r *Release) deleteHooks() hookRunner {
	var hooks []chart.Hook
	if !r.options.NoHooks {
		for _, object := range r.record.DeleteHooks {
			at := manifest.Position{File: r.record.Chart}
			hooks = append(hooks, chart.Hook{Object: manifest.Object{Unstructured: object, Position: at}})
		}
	}
	return newHookRunner(r, hooks, "delete")
}

func (r *Release) deleter() *apply.Applier {
	options := r.options.Apply
	options.Prune = false
	return apply.New(r.client, options)
}

// PlanDelete says what Delete would do.
func (r *Release) PlanDelete(ctx context.Context) (*Result, error) {
	objects, err := r.deleter().PlanDelete(ctx, nil)
	if objects == nil {
		return nil, err
	}
	hooks := r.deleteHooks().remaining(chart.PreDelete, chart.PostDelete)
	return &Result{Result: objects, Hooks: hooks, Pending: r.record.Format != 0}, err
}

// Delete prunes all of the release, between its delete hooks, and then removes its history and its record.
func (r *Release) Delete(ctx context.Context) (*Result, error) {
	hooks := r.deleteHooks()
	if len(hooks.hooks) > 0 {
		if err := hooks.begin(ctx); err != nil {
			return nil, err
		}
		if err := hooks.run(ctx, chart.PreDelete); err != nil {
			return nil, err
		}
	}
	objects, err := r.deleter().Delete(ctx, nil)
	if objects == nil {
		return nil, err
	}
	if err == nil && r.options.Wait {
		err = r.deleter().Wait(ctx, objects)
	}
	if err == nil {
		err = hooks.run(ctx, chart.PostDelete)
	}
	if err == nil {
		// The record goes last, since it is how the next run finds a release whose deletion was killed.
		if err := history.New(r.client, r.Set().Namespace, r.Set().Name).Delete(ctx); err != nil {
			objects.Warnings = append(objects.Warnings, history.Warning(err))
		}
		err = r.records.delete(ctx)
	}
	return &Result{Result: objects, Hooks: hooks.ran, Pending: r.record.Format != 0}, err
}
