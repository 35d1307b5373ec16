package apply

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/kube"
)

// attempts is how often an object is read and planned anew while others keep writing it.
const attempts = 10

var errStale = errors.New("others kept changing it during the apply; try again")

// applyItem settles one item or returns why it could not.
func (r *run) applyItem(ctx context.Context, it *item) error {
	if it.resolveLate {
		if done, err := r.resolveLate(ctx, it); done || err != nil {
			return err
		}
	}
	err := r.whileSettling(ctx, it, func() error {
		for range attempts {
			if err := r.applyOnce(ctx, it); !isStale(err) {
				return err
			}
			it.presence = unread
		}
		return errStale
	})
	if err != nil {
		return explain(err, it, &r.opts)
	}
	if it.doubt != "" && it.written() && !it.change.Unverified {
		it.change.Unverified, it.change.Note = true, it.doubt
	}
	it.live = nil
	return nil
}

// isStale reports whether the object changed between a read and the write that relied on it.
func isStale(err error) bool {
	return errors.Is(err, errStale) || apierrors.IsAlreadyExists(err) || (apierrors.IsConflict(err) && len(conflictsIn(err)) == 0)
}

func (r *run) applyOnce(ctx context.Context, it *item) error {
	if it.presence == unread {
		live, err := r.get(ctx, it.ref())
		if err != nil {
			return err
		}
		if it.presence, it.live = present, live; live == nil {
			it.presence = absent
		}
	}
	if it.presence == absent {
		return r.create(ctx, it)
	}
	if err := r.checkMembership(ctx, it.live); err != nil {
		return err
	}
	if it.live.GetDeletionTimestamp() != nil {
		return r.createOnceGone(ctx, it)
	}
	return r.update(ctx, it)
}

// body is the desired object with the labels that tie it to this applier and its set, and without
// the placeholders that are filled in. Applied with no set, a member stays a member. live may be nil.
func (r *run) body(it *item, live *object) *object {
	body := editableCopy(it.desired)
	if live != nil {
		body = without(body, filledPlaceholders(live, it.desired, r.opts))
		if maker := adoptedFrom(live); maker != "" && !r.opts.TakeOver {
			setAt(body.Object, maker, "metadata", "annotations", adoptedAnnotation)
		}
	}
	if !r.opts.ClientSide {
		setAt(body.Object, "true", "metadata", "labels", managedLabel)
	}
	if r.set != nil {
		setAt(body.Object, r.set.id, "metadata", "labels", partOfLabel)
	} else if live != nil && setOf(live) != "" {
		setAt(body.Object, setOf(live), "metadata", "labels", partOfLabel)
	}
	return body
}

// settle records the item's outcome, given the object as it now stands.
func (it *item) settle(action Action, now *object) {
	it.change.Action = action
	it.noteOwners(now)
	it.change.pending = awaitReady(it.resource, now)
}

func (r *run) writeOptions(it *item, dryRun bool) kube.WriteOptions {
	return kube.WriteOptions{DryRun: dryRun, FieldManager: r.opts.FieldManager, Strict: true, OnWarning: func(message string) {
		r.warn(it.source.Position, "%s: %s", it.change.Object, concealerFor(it.desired, it.live).text(message))
	}}
}

// quietOptions are for a dry run that only answers a question of ours, and whose warnings are not the user's concern.
func (r *run) quietOptions(it *item) kube.WriteOptions {
	opts := r.writeOptions(it, true)
	opts.OnWarning = func(string) {}
	return opts
}
