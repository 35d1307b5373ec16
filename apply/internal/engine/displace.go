package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pando-k8s/pando/apply/internal/gc"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/prune"
	"github.com/pando-k8s/pando/apply/internal/quota"
	"github.com/pando-k8s/pando/apply/internal/remove"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/apply/internal/wait"
	"github.com/pando-k8s/pando/apply/internal/write"
)

// displacer prunes a member early when a renamed object needs what that member still has, such as a node port.
type displacer struct {
	*plan.Env
	input   *plan.Input
	writer  *write.Writer
	pruner  *prune.Pruner
	deleter *remove.Deleter
}

// makeRoom deletes, ahead of the rest of the pruning, the members that keep items of a wave from being applied.
func (d *displacer) makeRoom(ctx context.Context, wave []*plan.Item) error {
	if !slices.ContainsFunc(wave, d.mayBeBlocked) {
		return nil
	}
	blocked := plan.Filter(wave, d.mayBeBlocked)
	blockers, err := d.findBlockers(ctx, blocked)
	failedOtherwise := func(it *plan.Item) bool { return it.Failed() && blockers[it] == nil }
	if err != nil || slices.ContainsFunc(d.input.Items, failedOtherwise) {
		return err // nothing is pruned after a failed apply
	}
	for _, it := range wave {
		if blockers[it] == nil {
			continue
		}
		if err := it.RecordError(ctx, d.displace(ctx, it, blockers[it])); err != nil || it.Failed() {
			return err
		}
	}
	return nil
}

// mayBeBlocked reports whether a member that is due to be pruned may block the item.
func (d *displacer) mayBeBlocked(it *plan.Item) bool {
	switch it.Change.Action {
	case plan.Fail:
		return servererr.ExceedsQuota(it.Change.Err) || servererr.IsTaken(it.Change.Err)
	case plan.Create, plan.Update, plan.Recreate: // a dry run does not try every allocation
		return d.Mode != plan.ModeWrite && write.HasExclusiveValues(it.Desired)
	}
	return false
}

// blocker is a prune candidate that has to be deleted before an item can be applied.
type blocker struct {
	*plan.Item
	whole *meta.Object
	why   string
}

func (d *displacer) findBlockers(ctx context.Context, blocked []*plan.Item) (map[*plan.Item][]blocker, error) {
	candidates, _, err := d.pruner.Plan(ctx)
	if err != nil {
		return nil, err
	}
	blockers := map[*plan.Item][]blocker{}
	for _, old := range candidates {
		var whole *meta.Object
		for _, it := range blocked {
			hasRoom := blockers[it] != nil && servererr.ExceedsQuota(it.Change.Err)
			if old.IsDecided() || it.Key.Kind != old.Key.Kind || hasRoom {
				continue
			}
			if whole == nil {
				if whole, err = d.Reader.Get(ctx, old.Ref()); err != nil {
					return nil, fmt.Errorf("read %s: %w", old.Change.Object, err)
				} else if whole == nil {
					break
				}
			}
			// An object whose deletion would lose data is never deleted early.
			if why := whyBlocks(whole, it); why != "" && gc.LossOnDelete(whole) == "" {
				blockers[it] = append(blockers[it], blocker{old, whole, why})
				if servererr.ExceedsQuota(it.Change.Err) {
					break // the quota that it frees counts for one item only
				}
			}
		}
	}
	return blockers, nil
}

// displace deletes the blockers and applies the item. If that fails, they are put back.
func (d *displacer) displace(ctx context.Context, it *plan.Item, blockers []blocker) error {
	var deleted []blocker
	err := func() error {
		for _, old := range blockers {
			if old.IsDecided() {
				continue // it was in the way of another item too
			}
			if err := d.deleter.Delete(ctx, old.Item); err != nil {
				return fmt.Errorf("delete %s, which is in its way: %w", old.Change.Object, err)
			}
			old.Change.Note = fmt.Sprintf("it goes before %s: %s", it.Change.Object, old.why)
			if deleted = append(deleted, old); d.Mode == plan.ModeWrite {
				if err := d.Waiter.AwaitAll(ctx, wait.ForDeletion(old.Resource, old.whole)); err != nil {
					return err
				}
			}
		}
		return d.writer.ApplyAgain(ctx, it, fmt.Sprintf("%s goes first", blockers[0].Change.Object))
	}()
	for _, old := range deleted {
		mustRestore := err != nil && d.Mode == plan.ModeWrite && !servererr.IsFatal(ctx, err)
		if mustRestore && d.writer.Restore(ctx, old.Item, old.whole) == nil {
			err = fmt.Errorf("%w; %s was deleted to make room, and is put back", err, old.Change.Object)
		} else {
			d.pruner.AddDisplaced(old.Item)
		}
	}
	return err
}

// whyBlocks says how old, a prune candidate of the item's kind, blocks the item, or returns "".
func whyBlocks(old *meta.Object, it *plan.Item) string {
	if value := write.SharedExclusiveValue(old, it.Desired); value != "" {
		return "it holds " + value
	}
	switch err := it.Change.Err; {
	case err == nil, old.GetNamespace() != it.Key.Namespace && servererr.ExceedsQuota(err):
	case servererr.ExceedsQuota(err):
		if quota.FitsWithout(err, it.Resource, old) {
			return "the quota has no room for both"
		}
	case namesObject(err.Error(), old): // the default PriorityClass, or an Ingress with the same host and path
		return "the server does not allow both"
	}
	return ""
}

func namesObject(message string, obj *meta.Object) bool {
	name := strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/")
	return slices.ContainsFunc(strings.Fields(message), func(word string) bool {
		return strings.TrimFunc(word, unicode.IsPunct) == name
	})
}
