package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/load"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/prune"
	"github.com/pando-k8s/pando/apply/internal/remove"
	"github.com/pando-k8s/pando/manifest"
)

// Delete deletes objects or, with Options.ApplySet, the whole set. The result is nil if the input is refused.
func Delete(ctx context.Context, e *plan.Env, objects []manifest.Object) (*Result, error) {
	if e.Opts.ApplySet != "" {
		if len(objects) > 0 {
			return nil, errors.New("delete takes objects or a set, not both")
		}
		return deleteSet(ctx, e)
	}
	in, err := load.ForDelete(ctx, e, objects)
	if err != nil {
		return nil, err
	}
	err = parallel.Each(ctx, in.Items, func(ctx context.Context, it *plan.Item) (err error) {
		if it.IsDecided() {
			return nil
		}
		if it.Live, err = e.Reader.Get(ctx, it.Ref()); err != nil {
			return it.RecordError(ctx, err)
		}
		if it.Live == nil {
			it.Change.Action = plan.Absent
		} else {
			it.Live = meta.Summary(it.Live)
		}
		return nil
	})
	if err == nil {
		err = remove.New(e, nil).DeleteAll(ctx, in.Items)
	}
	return newResult(e, in.Changes(), err)
}

// deleteSet prunes every member and then, if none remains, deletes the parent.
func deleteSet(ctx context.Context, e *plan.Env) (*Result, error) {
	nothing := plan.NewInput()
	set, err := applyset.Open(ctx, e, nothing)
	if err != nil {
		return nil, err
	}
	parent := &plan.Item{
		Key: set.ParentKey(), Resource: set.ParentRef.Resource, Change: plan.Change{Object: set.ParentID()},
	}
	before := set.Parent()
	if before == nil {
		parent.Change.Action, parent.Change.Note = plan.Absent, "there is no such set in this namespace"
		return newResult(e, []*plan.Change{&parent.Change}, nil)
	}
	changes, err := prune.New(e, nothing, set).Prune(ctx)
	hasNewMembers := e.Mode == plan.ModeWrite && len(set.Recorded().Kinds) > 0 // another run has added them
	stays := func(c *plan.Change) bool { return !plan.LeavesSet(c) }
	if err != nil || hasNewMembers || slices.ContainsFunc(changes, stays) {
		parent.Keep(remove.ParentKeptNote)
	} else {
		parent.Live = meta.Summary(cmp.Or(set.Parent(), before))
		err = parent.RecordError(ctx, remove.New(e, set).Delete(ctx, parent))
	}
	return newResult(e, append(changes, plan.ChangesOf([]*plan.Item{parent})...), err)
}
