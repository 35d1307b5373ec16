package prune

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/retry"
	"github.com/pando-k8s/pando/apply/internal/secrets"
	"github.com/pando-k8s/pando/apply/internal/servererr"
)

// release takes a member out of the set, together with the fields that only its manifest set.
func (p *Pruner) release(ctx context.Context, it *plan.Item) error {
	// Its fields are known only from the server's answer.
	if err := p.Approve(ctx, plan.Change{Object: it.Change.Object, Unverified: true}, plan.Update); err != nil {
		return err
	}
	for range retry.Attempts {
		if err := p.releaseOnce(ctx, it); !servererr.IsStale(err) {
			return p.sender.Explain(err, it)
		}
	}
	return servererr.ErrStale
}

func (p *Pruner) releaseOnce(ctx context.Context, it *plan.Item) error {
	live, err := p.Reader.Get(ctx, it.Ref())
	if err != nil {
		return err
	}
	if live == nil || live.GetUID() != it.Live.GetUID() || meta.SetOf(live) != p.set.ID {
		it.Keep("it has left the set since it was seen")
		return nil
	}
	nothing := &meta.Object{Object: map[string]any{"metadata": map[string]any{}}}
	nothing.SetGroupVersionKind(live.GroupVersionKind())
	kind, err := p.Schemas.Model(ctx, live.GroupVersionKind(), nil)
	if err != nil {
		return err
	}
	opts := p.Opts.MergeOptions()
	opts.TakeOver = false
	m := merge.New(kind, live, nothing, opts)
	fields, minimal := m.ReleasedFields()
	after := fieldset.Without(live, fields)
	if p.Mode != plan.ModeRead {
		write := func(gone fieldset.Set) (*meta.Object, error) {
			opts := p.sender.RewriteOptions(it, p.Mode != plan.ModeWrite)
			return p.sender.Rewrite(ctx, it.Ref(), live, m.Released(gone), opts)
		}
		if after, err = write(fields); apierrors.IsInvalid(err) { // it requires a field that we overwrote
			after, err = write(minimal)
		}
		if err != nil {
			return secrets.RedactError(err, live)
		}
	}
	it.Change.Action, it.Change.Unverified = plan.Update, p.Mode == plan.ModeRead
	it.Change.Fields = diff.Objects(live, after, nothing)
	it.Change.Note = fmt.Sprintf("it leaves the set and is not deleted, since %q made it", it.Creator)
	return nil
}
