package write

import (
	"cmp"
	"context"

	"github.com/pando-k8s/pando/apply/internal/compare"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/apply/internal/wait"
)

func (w *Writer) create(ctx context.Context, it *plan.Item) error {
	if w.Mode == plan.ModeWrite {
		if err := w.Approve(ctx, it.Change, plan.Create); err != nil {
			return err
		}
		created, err := w.sendNew(ctx, it, false)
		if err == nil {
			it.SetOutcome(plan.Create, created)
		}
		return err
	}
	why := it.MissingDependency()
	if why == "" && w.Mode == plan.ModeRead {
		why = plan.NoDryRun
	}
	var admitted *meta.Object
	if why == "" {
		var err error
		if admitted, err = w.sendNew(ctx, it, true); err == nil && it.Live == nil {
			err = w.checkAddress(ctx, it.Desired)
		}
		if err != nil && !servererr.IsUnencodedResult(err) {
			if why = w.whyUncheckable(it, err); why == "" {
				return err
			}
		}
	}
	if w.Mode == plan.ModeDryRun {
		if err := w.quotas.Charge(ctx, it, nil, cmp.Or(admitted, it.Desired)); err != nil {
			return err
		}
	}
	it.PlanCreate(why)
	return nil
}

// sendNew writes an object that does not exist.
func (w *Writer) sendNew(ctx context.Context, it *plan.Item, dryRun bool) (*meta.Object, error) {
	body, opts := w.comparer.Body(it, it.Live), w.sender.WriteOptions(it, dryRun)
	jsontree.Delete(body.Object, "metadata", "annotations", meta.AdoptedAnnotation)
	if w.Opts.ClientSide {
		if err := compare.RecordLastApplied(body, it, nil, &w.Opts); err != nil {
			return nil, err
		}
		return w.sender.Create(ctx, it, body, opts)
	}
	opts.WithoutSpec = it.Key.Kind == meta.KindCRD // Its status alone says whether it is ready.
	created, err := w.Client.Apply(ctx, it.Ref(), body, opts)
	if !servererr.IsUnmergeable(err) {
		return created, err
	}
	kind, err := it.Model(ctx, w.Schemas)
	if err != nil {
		return nil, err
	}
	if created, err = w.sender.Create(ctx, it, body, w.sender.RewriteOptions(it, dryRun)); err != nil || dryRun {
		return created, err
	}
	return w.sender.RecordApplied(ctx, it, created, kind.FieldsSetBy(body))
}

// createOnceGone handles an object that is being deleted, for example by an interrupted run.
func (w *Writer) createOnceGone(ctx context.Context, it *plan.Item) error {
	it.WasTerminating = true
	if w.Mode != plan.ModeWrite {
		it.PlanCreate("it is being deleted, and is created once it is gone")
		return nil
	}
	if err := w.Waiter.AwaitAll(ctx, wait.ForDeletion(it.Resource, it.Live)); err != nil {
		return err
	}
	it.Presence = plan.Missing
	return w.create(ctx, it)
}
