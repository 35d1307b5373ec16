// Package engine runs the stages of an apply or a delete in their order. Each stage is a package beside this one.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/compare"
	"github.com/pando-k8s/pando/apply/internal/load"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/observe"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/prune"
	"github.com/pando-k8s/pando/apply/internal/quota"
	"github.com/pando-k8s/pando/apply/internal/remove"
	"github.com/pando-k8s/pando/apply/internal/write"
	"github.com/pando-k8s/pando/manifest"
)

// run is one call of Apply, from the first write on.
type run struct {
	*plan.Env
	input  *plan.Input
	quotas *quota.Ledger
	writer *write.Writer
	// These are nil without Options.ApplySet.
	set       *applyset.Set
	pruner    *prune.Pruner
	displacer *displacer
}

// Apply makes the cluster match objects or, depending on the mode, plans that.
// The result is nil if the input is refused.
func Apply(ctx context.Context, e *plan.Env, objects []manifest.Object) (*Result, error) {
	// 1. Load. Errors are kept for later, so that one report has those of the schemas too.
	in, inputErr := load.ForApply(ctx, e, objects)
	if inputErr == nil && len(in.Items) == 0 && e.Opts.Prune && !e.Opts.AllowEmpty {
		return nil, fmt.Errorf("the input holds no objects, so pruning would delete all of set %q%s",
			e.Opts.ApplySet, e.Opts.Advice(plan.ReasonEmptyInput, meta.ID{Name: e.Opts.ApplySet}))
	}
	set, err := applyset.Open(ctx, e, in)
	if err != nil {
		return nil, errors.Join(inputErr, err)
	}
	// 2. Observe. An object that is proven unchanged needs no schema and no further request.
	comparer := compare.New(e, in, set)
	if err := observe.Items(ctx, e, in.Items, set, comparer); err != nil {
		return nil, errors.Join(inputErr, err)
	}
	// 3. Validate the remaining objects and the extent of the pruning, before anything is written.
	if err := errors.Join(inputErr, load.Validate(ctx, e, in.Items)); err != nil {
		return nil, err
	}
	r := newRun(e, in, set, comparer)
	if e.Opts.Prune {
		if err := r.pruner.Check(ctx); err != nil {
			return nil, err
		}
	}
	pruned, err := r.write(ctx)
	if r.pruner != nil {
		pruned = append(r.pruner.DisplacedChanges(), pruned...)
	}
	return newResult(e, append(in.Changes(), pruned...), err)
}

func newRun(e *plan.Env, in *plan.Input, set *applyset.Set, comparer *compare.Comparer) *run {
	r := &run{Env: e, input: in, set: set, quotas: quota.NewLedger(e, in.Items)}
	r.writer = write.New(e, in, set, comparer, r.quotas)
	if set != nil {
		r.pruner = prune.New(e, in, set)
		r.displacer = &displacer{Env: e, input: in, writer: r.writer, pruner: r.pruner, deleter: remove.New(e, set)}
	}
	return r
}

// write runs the stages that change the cluster, and returns the outcomes of the pruning.
func (r *run) write(ctx context.Context) ([]*plan.Change, error) {
	// 4. Record the set first, so that an interrupted run leaves no member that a later one cannot find.
	if err := r.recordSet(ctx); err != nil {
		return nil, err
	}
	// 5. Apply, in waves, so that an object's namespace and kind exist before it.
	err := r.applyWaves(ctx)
	if r.set != nil {
		err = cmp.Or(err, r.set.ConfirmRecord(ctx))
	}
	if err != nil || !r.Opts.Prune {
		return nil, err
	}
	// 6. Prune last, so that nothing is deleted before its replacement exists.
	return r.pruner.Prune(ctx)
}

// recordSet widens the set's record to the input.
func (r *run) recordSet(ctx context.Context) error {
	if r.set == nil || r.Mode == plan.ModeRead || len(r.input.Items) == 0 {
		return nil
	}
	namespace := r.set.NamespaceItem()
	if namespace == nil || namespace.Presence != plan.Missing {
		return r.set.RecordInput(ctx)
	}
	if r.Mode != plan.ModeWrite {
		return nil
	}
	// The parent cannot precede its own namespace.
	if err := r.applyFirst(ctx, namespace); err != nil {
		return err
	}
	parent := &plan.Item{Key: r.set.ParentKey(), Dependencies: []*plan.Item{namespace}}
	return r.writer.WhileServerLags(ctx, parent, func() error { return r.set.RecordInput(ctx) })
}

// applyFirst applies an item and its missing dependencies ahead of their waves.
func (r *run) applyFirst(ctx context.Context, it *plan.Item) error {
	for _, dependency := range it.Dependencies {
		if dependency.Presence == plan.Missing && !dependency.IsDecided() {
			if err := r.applyFirst(ctx, dependency); err != nil {
				return err
			}
		}
	}
	if err := it.RecordError(ctx, r.writer.Apply(ctx, it)); err != nil {
		return err
	}
	return r.awaitDependencies(ctx, true)
}
