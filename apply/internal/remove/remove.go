// Package remove deletes objects in the reverse of the order that installs them, and waits for their finalizers.
package remove

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/retry"
	"github.com/pando-k8s/pando/apply/internal/send"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/apply/internal/wait"
)

// ParentKeptNote is the note on a set's parent that is kept.
const ParentKeptNote = "it records the members that remain"

// Deleter deletes items.
type Deleter struct {
	*plan.Env
	sender send.Sender
	set    *applyset.Set // nil when objects are deleted by name
}

// New returns the deleter of a run. set may be nil.
func New(e *plan.Env, set *applyset.Set) *Deleter {
	return &Deleter{Env: e, sender: send.New(e), set: set}
}

// DeleteAll deletes the items that have no outcome yet, in the reverse of the order that installs them.
func (d *Deleter) DeleteAll(ctx context.Context, items []*plan.Item) error {
	items = slices.DeleteFunc(slices.Clone(items), (*plan.Item).IsDecided)
	plan.Link(items, plan.IndexByKey(items))
	waves := plan.GroupInOrder(items, removalRank)
	d.Report.Restart()
	for i, wave := range waves {
		failures := plan.Filter(items, (*plan.Item).Failed)
		failed := plan.IndexContents(failures)
		failedBelow := plan.IndexContents(slices.DeleteFunc(failures, func(it *plan.Item) bool {
			return it.Key.Kind != meta.KindSubNamespace
		}))
		err := parallel.Each(ctx, wave, func(ctx context.Context, it *plan.Item) error {
			defer d.Report.Advance("deleting", len(items))
			if inside := failed.Inside(it); inside != nil {
				it.Skip(fmt.Sprintf("it holds %s, which was not deleted", inside.Change.Object))
				return nil
			}
			if child := failedBelow.InNamespace(it.Key.Namespace); child != nil && plan.IsPolicy(it) {
				it.Skip(fmt.Sprintf("it is policy for %s, which was not deleted", child.Change.Object))
				return nil
			}
			err := d.Delete(ctx, it)
			if err != nil && d.Mode == plan.ModeDryRun && plan.IsTreeRejection(err, it) {
				isDependent := func(other *plan.Item) bool { return slices.Contains(other.Dependencies, it) }
				if i := slices.IndexFunc(items, isDependent); i >= 0 {
					it.Change.Action, it.Change.Unverified = plan.Delete, true
					it.Change.Note = fmt.Sprintf("%s goes first", items[i].Change.Object)
					return nil
				}
			}
			return it.RecordError(ctx, err)
		})
		if err == nil && i < len(waves)-1 {
			err = d.awaitFinalizers(ctx, wave)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removalRank reverses the waves, and takes custom resources before the controllers that finalize them.
func removalRank(it *plan.Item) int {
	rank := -2 * it.Rank
	if it.Key.Kind.IsCustom() || needsFinalizing(it) {
		rank--
	}
	return rank
}

// needsFinalizing reports whether an object waits for a controller that may be among the workloads being deleted.
// Its finalizers decide that: an Ingress or a Service can have one as well as a custom object.
func needsFinalizing(it *plan.Item) bool {
	return (it.Key.Kind.IsCustom() || plan.TierOf(it.Key.Kind) == plan.TierMain) &&
		slices.ContainsFunc(it.Live.GetFinalizers(), func(name string) bool {
			return it.Key.Kind.IsCustom() || !meta.IsBuiltInFinalizer(name)
		})
}

// awaitFinalizers lets controllers clean up after their objects before they are deleted themselves.
func (d *Deleter) awaitFinalizers(ctx context.Context, wave []*plan.Item) error {
	var targets []*wait.Target
	for _, it := range wave {
		if d.Mode == plan.ModeWrite && it.Change.Pending != nil && needsFinalizing(it) {
			targets = append(targets, wait.ForDeletion(it.Resource, it.Live))
		}
	}
	return d.Waiter.AwaitAll(ctx, targets...)
}

// Delete deletes exactly the object that was read and, in a set, only if it is still a member.
func (d *Deleter) Delete(ctx context.Context, it *plan.Item) error {
	if it.Live.GetDeletionTimestamp() != nil {
		it.Change.Action, it.Change.Note = plan.Absent, wait.WhyStillThere(it.Live)
		it.Change.Pending = wait.ForDeletion(it.Resource, it.Live)
		return nil
	}
	if d.Mode == plan.ModeRead {
		it.Change.Action, it.Change.Unverified, it.Change.Note = plan.Delete, true, plan.NoDryRun
		return nil
	}
	if err := d.Approve(ctx, it.Change, plan.Delete); err != nil {
		return err
	}
	isCandidate := d.set != nil && it.Key != d.set.ParentKey()
	for range retry.Attempts {
		opts := d.sender.DeleteOptions(it.Live)
		if d.set != nil {
			opts.ResourceVersion = it.Live.GetResourceVersion()
		}
		err := d.Client.Delete(ctx, it.Ref(), opts)
		if err == nil || apierrors.IsNotFound(err) { // a retried delete gets NotFound
			it.Change.Action, it.Change.Pending = plan.Delete, wait.ForDeletion(it.Resource, it.Live)
			return nil
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		now, err := d.Reader.Get(ctx, it.Ref())
		switch {
		case err != nil:
			return err
		case now == nil || now.GetDeletionTimestamp() != nil:
			it.Change.Action, it.Change.Pending = plan.Delete, wait.ForDeletion(it.Resource, it.Live)
			return nil
		case now.GetUID() != it.Live.GetUID():
			it.Keep("another object has taken its name since it was seen")
			return nil
		case isCandidate && !d.set.IsMember(now):
			it.Keep("it has left the set since it was seen")
			return nil
		case isCandidate && KeepPolicy(now) != "":
			it.Keep(fmt.Sprintf("it has been marked %q since it was seen", KeepPolicy(now)))
			return nil
		case d.set != nil && !isCandidate && d.Mode == plan.ModeWrite && applyset.RecordsAnyKind(now):
			it.Keep(ParentKeptNote)
			return nil
		}
		it.Live = meta.Summary(now)
	}
	return servererr.ErrStale
}
