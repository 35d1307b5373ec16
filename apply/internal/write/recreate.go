package write

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/gc"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/quota"
	"github.com/pando-k8s/pando/apply/internal/secrets"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/apply/internal/wait"
)

// recreate handles a change that cannot be made in place, for the reason in cause.
// replacementErr is what checkReplacement has found.
func (w *Writer) recreate(ctx context.Context, it *plan.Item, m *merge.Merger, cause, replacementErr error) error {
	it.Change.Fields = m.EstimateDiff()
	if loss := gc.LossOnDelete(it.Live); loss != "" {
		return fmt.Errorf("%w; deleting it would destroy %s, so it is never recreated: "+
			"undo the change, or delete it by name first", cause, loss)
	}
	claims, err := gc.ClaimsCollectedWith(ctx, w.Env, []*plan.Item{it})
	if err != nil {
		return err
	}
	if claim, found := claims[it]; found {
		return fmt.Errorf("%w; deleting it would destroy the data of %s, which it owns, so it is not recreated: "+
			"undo the change, or remove that ownerReference first", cause, claim)
	}
	if !w.Opts.Recreate {
		return fmt.Errorf("%w%s", cause, w.Opts.Advice(plan.ReasonImmutable, it.Change.Object))
	}
	if replacementErr != nil {
		return fmt.Errorf("left as it is, since its replacement would be refused: %w",
			w.sender.Explain(replacementErr, it))
	}
	if err := w.Approve(ctx, it.Change, plan.Recreate); err != nil {
		return err
	}
	err = w.Client.Delete(ctx, it.Ref(), w.sender.DeleteOptions(it.Live))
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	note := secrets.Redactor(it.Desired, it.Live).Text(cause.Error())
	if w.Mode != plan.ModeWrite {
		it.Change.Action, it.Change.Note = plan.Recreate, note
		return nil
	}
	if err := w.Waiter.AwaitAll(ctx, wait.ForDeletion(it.Resource, it.Live)); err != nil {
		return err
	}
	var created *meta.Object
	err = w.whileQuotaLags(ctx, func() (err error) {
		created, err = w.sendNew(ctx, it, false)
		return err
	})
	switch {
	case err == nil:
		it.SetOutcome(plan.Recreate, created)
		it.Change.Note = note
		return nil
	case servererr.IsFatal(ctx, err) || servererr.IsStale(err):
		return err // the next attempt, or the next run, creates it
	}
	if backErr := w.Restore(ctx, it, it.Live); backErr != nil {
		return fmt.Errorf("deleted, but not created again: %w; nor could the old one be put back: %w",
			w.sender.Explain(err, it), w.sender.Explain(backErr, it))
	}
	return fmt.Errorf("the old one was put back, since its replacement was refused: %w", w.sender.Explain(err, it))
}

// Restore creates a deleted object again as it was, with its managedFields.
func (w *Writer) Restore(ctx context.Context, it *plan.Item, old *meta.Object) error {
	body := fieldset.Without(old, defaults.GeneratedSelector(old))
	meta.DropServerFields(body)
	opts := w.sender.RewriteOptions(it, false)
	var restored *meta.Object
	err := w.whileQuotaLags(ctx, func() (err error) {
		restored, err = w.Client.Create(ctx, it.Ref(), body, opts)
		return err
	})
	if err != nil {
		return err
	}
	entries := jsontree.List(old.Object, "metadata", "managedFields")
	edit := meta.WithManagedFields(&meta.Object{Object: map[string]any{}}, entries)
	edit.SetUID(restored.GetUID())
	_, err = w.sender.MergePatch(ctx, it.Ref(), edit, opts)
	return err
}

// checkReplacement has the server admit and validate the new object while the old one still exists. The server
// checks the name last, so "already exists" is a pass. The old object's address, ports and quota count as free.
func (w *Writer) checkReplacement(ctx context.Context, it *plan.Item) error {
	body := withoutValuesTakenBy(w.comparer.Body(it, nil), it.Live)
	_, err := w.Client.Create(ctx, it.Ref(), body, w.sender.QuietOptions(it))
	if err == nil || apierrors.IsAlreadyExists(err) || quota.FitsWithout(err, it.Resource, it.Live) {
		return w.checkAddress(ctx, body)
	}
	return err
}
