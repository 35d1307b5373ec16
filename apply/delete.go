package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

func (r *run) delete(ctx context.Context, objects []manifest.Object) (*Result, error) {
	if r.opts.ApplySet != "" {
		if len(objects) > 0 {
			return nil, errors.New("delete takes objects or a set, not both")
		}
		return r.deleteSet(ctx)
	}
	if err := (&loader{run: r, deleting: true}).load(ctx, objects); err != nil {
		return nil, err
	}
	err := each(ctx, r.items, func(ctx context.Context, it *item) (err error) {
		if it.settled() {
			return nil
		}
		if it.live, err = r.get(ctx, it.ref()); err != nil {
			return it.absorb(ctx, err)
		}
		if it.live == nil {
			it.change.Action = Absent
		} else {
			it.live = outline(it.live)
		}
		return nil
	})
	if err == nil {
		err = r.remove(ctx, r.items)
	}
	return r.result(nil, err)
}

const recordsMembers = "it records the members that remain"

func (r *run) deleteSet(ctx context.Context) (*Result, error) {
	if err := r.openSet(ctx); err != nil {
		return nil, err
	}
	parent := &item{key: r.set.key(), resource: r.set.ref.Resource, change: Change{Object: r.set.objectID()}}
	if r.set.parent == nil {
		parent.change.Action, parent.change.Note = Absent, "there is no such set in this namespace"
		return r.result([]Change{parent.change}, nil)
	}
	before := r.set.parent
	changes, err := r.prune(ctx)
	joined := r.mode == modeWrite && len(r.set.recorded().kinds) > 0 // by the members of another run
	if err != nil || joined || slices.ContainsFunc(changes, func(c Change) bool { return !leavesSet(c) }) {
		parent.keep(recordsMembers)
	} else {
		parent.live = outline(cmp.Or(r.set.parent, before))
		err = parent.absorb(ctx, r.removeItem(ctx, parent))
	}
	return r.result(append(changes, changesOf([]*item{parent})...), err)
}

// remove deletes the unsettled items, in the reverse of the order that installs them.
func (r *run) remove(ctx context.Context, items []*item) error {
	items = slices.DeleteFunc(slices.Clone(items), (*item).settled)
	link(items, indexByKey(items))
	waves := groupInOrder(items, removalRank)
	r.finished = 0
	for i, wave := range waves {
		failures := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !it.failed() })
		failed := indexContents(failures)
		failedBelow := indexContents(slices.DeleteFunc(failures, func(it *item) bool {
			return it.key.kind != kindSubNamespace
		}))
		err := each(ctx, wave, func(ctx context.Context, it *item) error {
			defer r.advance("deleting", len(items))
			if inside := failed.inside(it); inside != nil {
				it.skip(fmt.Sprintf("it holds %s, which was not deleted", inside.change.Object))
				return nil
			}
			if child := failedBelow.byNamespace[it.key.namespace]; child != nil && isPolicy(it) {
				it.skip(fmt.Sprintf("it is policy for %s, which was not deleted", child.change.Object))
				return nil
			}
			err := r.removeItem(ctx, it)
			if err != nil && r.mode == modeDryRun && isTreeRefusal(err, it) {
				if i := slices.IndexFunc(items, func(other *item) bool { return slices.Contains(other.needs, it) }); i >= 0 {
					it.change.Action, it.change.Unverified, it.change.Note = Delete, true, fmt.Sprintf("%s goes first", items[i].change.Object)
					return nil
				}
			}
			return it.absorb(ctx, err)
		})
		if err == nil && i < len(waves)-1 {
			err = r.awaitFinalizers(ctx, wave)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removalRank reverses the waves, and takes custom resources before the controllers that finalize them.
func removalRank(it *item) int {
	rank := -2 * it.rank
	if it.key.kind.isCustom() || needsFinalizing(it) {
		rank--
	}
	return rank
}

// needsFinalizing reports whether an object waits for a controller that may be among the workloads being deleted.
// That goes by its finalizers: an Ingress or a Service can have one as well as a custom object.
func needsFinalizing(it *item) bool {
	return (it.key.kind.isCustom() || tierOf(it.key.kind) == tierMain) &&
		slices.ContainsFunc(it.live.GetFinalizers(), func(name string) bool {
			return it.key.kind.isCustom() || !isBuiltInFinalizer(name)
		})
}

// awaitFinalizers gives controllers the time to clean up after their objects, before they go themselves.
func (r *run) awaitFinalizers(ctx context.Context, wave []*item) error {
	var targets []*target
	for _, it := range wave {
		if r.mode == modeWrite && it.change.pending != nil && needsFinalizing(it) {
			targets = append(targets, awaitGone(it.resource, it.live))
		}
	}
	return r.awaitAll(ctx, targets)
}

// removeItem deletes the very object that was seen and, of a set's members, only one that still is a member.
func (r *run) removeItem(ctx context.Context, it *item) error {
	if it.live.GetDeletionTimestamp() != nil {
		it.change.Action, it.change.Note, it.change.pending = Absent, whyStillThere(it.live), awaitGone(it.resource, it.live)
		return nil
	}
	if r.mode == modeRead {
		it.change.Action, it.change.Unverified, it.change.Note = Delete, true, notAsked
		return nil
	}
	isCandidate := r.set != nil && it.key != r.set.key()
	for range attempts {
		opts := r.deleteOptions(it.live)
		if r.set != nil {
			opts.ResourceVersion = it.live.GetResourceVersion()
		}
		err := r.client.Delete(ctx, it.ref(), opts)
		if err == nil || apierrors.IsNotFound(err) { // a retried delete finds its own work done
			it.change.Action, it.change.pending = Delete, awaitGone(it.resource, it.live)
			return nil
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		now, err := r.get(ctx, it.ref())
		switch {
		case err != nil:
			return err
		case now == nil || now.GetDeletionTimestamp() != nil:
			it.change.Action, it.change.pending = Delete, awaitGone(it.resource, it.live)
			return nil
		case now.GetUID() != it.live.GetUID():
			it.keep("another object has taken its name since it was seen")
			return nil
		case isCandidate && !r.isMember(now):
			it.keep("it has left the set since it was seen")
			return nil
		case isCandidate && keepMark(now) != "":
			it.keep(fmt.Sprintf("it has been marked %q since it was seen", keepMark(now)))
			return nil
		case r.set != nil && !isCandidate && r.mode == modeWrite && now.GetAnnotations()[kindsAnnotation] != "":
			it.keep(recordsMembers)
			return nil
		}
		it.live = outline(now)
	}
	return errStale
}

func (r *run) deleteOptions(live *object) kube.DeleteOptions {
	return kube.DeleteOptions{DryRun: r.mode != modeWrite, Propagation: r.opts.Cascade, UID: live.GetUID()}
}

// isGone reports whether a write failed because its object, or the namespace around it, is going or gone.
func isGone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, metav1.CauseType("NamespaceTerminating"))
}
