package release

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/manifest"
)

func isDeleteEvent(event chart.Event) bool {
	return event == chart.PreDelete || event == chart.PostDelete
}

// deleteHooksAmong returns what a record keeps of hooks.
func deleteHooksAmong(hooks []chart.Hook) (kept []*unstructured.Unstructured) {
	for _, hook := range hooks {
		if hook.RunsAt(chart.PreDelete) || hook.RunsAt(chart.PostDelete) {
			kept = append(kept, hook.Unstructured)
		}
	}
	return kept
}

// deleteHooksOf returns those of some parts, and those that belong to no part.
func (r record) deleteHooksOf(parts []string) (hooks []chart.Hook) {
	add := func(source string, objects []*unstructured.Unstructured) {
		for _, object := range objects {
			at := manifest.Position{File: source}
			hooks = append(hooks, chart.Hook{Object: manifest.Object{Unstructured: object, Position: at}})
		}
	}
	add(r.Chart, r.DeleteHooks)
	for _, name := range parts {
		add(name, r.Parts[name].DeleteHooks)
	}
	return hooks
}

func (r record) allDeleteHooks() []chart.Hook {
	return r.deleteHooksOf(slices.Sorted(maps.Keys(r.Parts)))
}

func (r *Release) deleteHooks() hookRunner {
	runner := newHookRunner(r, nil, "delete")
	if !r.options.NoHooks {
		runner.deleteHooks = r.record.allDeleteHooks()
	}
	return runner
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
	if len(hooks.deleteHooks) > 0 {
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
