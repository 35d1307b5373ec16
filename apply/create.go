package apply

import (
	"cmp"
	"context"

	"github.com/pando-k8s/pando/kube"
)

const notAsked = "the server was not asked"

func (r *run) create(ctx context.Context, it *item) error {
	if r.mode == modeWrite {
		created, err := r.sendNew(ctx, it, false)
		if err == nil {
			it.settle(Create, created)
		}
		return err
	}
	why := it.awaitedProvider()
	if why == "" && r.mode == modeRead {
		why = notAsked
	}
	var admitted *object
	if why == "" {
		var err error
		if admitted, err = r.sendNew(ctx, it, true); err == nil && it.live == nil {
			err = r.checkAddress(ctx, it.desired)
		}
		if err != nil && !passedUnseen(err) {
			if why = r.whyUncheckable(it, err); why == "" {
				return err
			}
		}
	}
	if r.mode == modeDryRun {
		if err := r.chargeQuotas(ctx, it, nil, cmp.Or(admitted, it.desired)); err != nil {
			return err
		}
	}
	r.planCreate(it, why)
	return nil
}

// planCreate settles an item as one to create. why is the reason the server has not checked that, if any.
func (r *run) planCreate(it *item, why string) {
	it.change.Action, it.change.Unverified, it.change.Note = Create, why != "", why
	it.change.Fields = diff(nil, it.desired, it.desired)
}

// sendNew writes an object that does not exist.
func (r *run) sendNew(ctx context.Context, it *item, dryRun bool) (*object, error) {
	body, opts := r.body(it, it.live), r.writeOptions(it, dryRun)
	deleteAt(body.Object, "metadata", "annotations", adoptedAnnotation)
	if r.opts.ClientSide {
		if err := recordLastApplied(body, it, nil, &r.opts); err != nil {
			return nil, err
		}
		return r.post(ctx, it, body, opts)
	}
	created, err := r.client.Apply(ctx, it.ref(), body, opts)
	if !isUnmergeable(err) {
		return created, err
	}
	kind, err := r.schemas.of(ctx, it)
	if err != nil {
		return nil, err
	}
	if created, err = r.post(ctx, it, body, r.rewriteOptions(it, dryRun)); err != nil || dryRun {
		return created, err
	}
	return r.recordApplied(ctx, it, created, kind.fieldsSetBy(body))
}

func (r *run) post(ctx context.Context, it *item, body *object, opts kube.WriteOptions) (*object, error) {
	created, err := r.client.Create(ctx, it.ref(), body, opts)
	if mayHaveArrived(ctx, err) {
		return nil, errStale // a create cannot be repeated blindly: look first
	}
	return created, err
}

// createOnceGone handles an object that is being deleted, by a run that was cut short, say.
func (r *run) createOnceGone(ctx context.Context, it *item) error {
	it.wasLeaving = true
	if r.mode != modeWrite {
		r.planCreate(it, "it is being deleted, and is created once it is gone")
		return nil
	}
	if err := r.awaitAll(ctx, []*target{awaitGone(it.resource, it.live)}); err != nil {
		return err
	}
	it.presence = absent
	return r.create(ctx, it)
}
