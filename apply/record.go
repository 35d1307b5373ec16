package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/kube"
)

// This file keeps the parent's record wide enough to find every member, also while several runs share a set.
// There is no lock for a killed run to leave behind. A run that has written members reads the record again,
// and a run that has narrowed the record looks for members again, so at least one of the two sees the other.

// recordSet widens the record to the input before any member is written,
// so that a run cut short leaves nothing that a later one cannot find.
func (r *run) recordSet(ctx context.Context) error {
	if r.set == nil || r.mode == modeRead || len(r.items) == 0 {
		return nil
	}
	home := r.set.home
	if home == nil || home.presence != absent {
		return r.widen(ctx, r.inputExtent())
	}
	if r.mode != modeWrite {
		return nil
	}
	// The parent cannot precede its own namespace.
	if err := r.applyFirst(ctx, home); err != nil {
		return err
	}
	parent := &item{key: r.set.key(), needs: []*item{home}}
	return r.whileSettling(ctx, parent, func() error { return r.widen(ctx, r.inputExtent()) })
}

// applyFirst applies an item, and what it cannot exist without, ahead of its wave.
func (r *run) applyFirst(ctx context.Context, it *item) error {
	for _, need := range it.needs {
		if need.presence == absent && !need.settled() {
			if err := r.applyFirst(ctx, need); err != nil {
				return err
			}
		}
	}
	if err := it.absorb(ctx, r.applyItem(ctx, it)); err != nil {
		return err
	}
	return r.awaitProviders(ctx)
}

// widen adds an extent to the record, whoever else writes it meanwhile.
func (r *run) widen(ctx context.Context, e extent) (err error) {
	for range attempts {
		err = r.writeParent(ctx, r.set.recorded().union(e))
		if vanished := apierrors.IsNotFound(err) && r.set.parent != nil; !vanished &&
			!isStale(err) && !mayHaveArrived(ctx, err) {
			break
		}
		if err := r.readParent(ctx); err != nil {
			return err
		}
	}
	if apierrors.IsNotFound(err) && r.set.parent == nil {
		return &reworded{fmt.Sprintf("record the set: namespace %q does not exist%s",
			r.set.ref.Namespace, r.opts.advice(ReasonSetNamespace, r.set.objectID())), err}
	}
	if err != nil {
		return fmt.Errorf("record the set in %s: %w", r.set.objectID(), err)
	}
	return nil
}

// confirmRecord widens the record again if another run has narrowed or deleted it while this one wrote members.
// It does so for a run that is being interrupted too.
func (r *run) confirmRecord(ctx context.Context) error {
	untouched := func(it *item) bool { return it.change.Action == Unchanged || it.change.Action == Differs }
	if r.set == nil || r.mode != modeWrite ||
		!slices.ContainsFunc(r.items, func(it *item) bool { return !untouched(it) }) {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
	}
	if err := r.readParent(ctx); err != nil {
		return err
	}
	return r.widen(ctx, r.inputExtent())
}

// narrowSet records only where members remain.
func (r *run) narrowSet(ctx context.Context, candidates, unseen []*item) error {
	if r.mode != modeWrite || r.set.parent == nil {
		return nil
	}
	before, remaining, seen := r.set.recorded(), r.inputExtent(), sets.New[types.UID]()
	for _, it := range slices.Concat(candidates, unseen) {
		if !it.hasLeft() {
			remaining.add(it.key)
		} else {
			seen.Insert(it.live.GetUID())
		}
	}
	if len(unseen) > 0 {
		remaining.namespaces = remaining.namespaces.Union(before.namespaces)
	}
	if r.set.sameRecord(before, remaining) {
		return nil
	}
	err := r.writeParent(ctx, remaining)
	if isStale(err) { // another run has written it since, and its wider record is safe to leave
		err = r.readParent(ctx)
	}
	if isGone(err) || (err == nil && r.set.parent == nil) {
		r.set.parent = nil
		return nil
	}
	if err != nil {
		return fmt.Errorf("record the set in %s: %w", r.set.objectID(), err)
	}
	return r.recordLatecomers(ctx, before, remaining, seen)
}

// recordLatecomers widens the record to the members that another run has put into the part of before that is
// not in now. seen holds those that this run has pruned.
func (r *run) recordLatecomers(ctx context.Context, before, now extent, seen sets.Set[types.UID]) error {
	found := r.set.emptyExtent()
	err := each(ctx, sets.List(before.kinds), func(ctx context.Context, kind kindName) error {
		namespaces := before.namespaces
		resource, err := r.client.ResolveKind(ctx, kind.groupKind().WithVersion(""))
		if now.kinds.Has(kind) {
			if namespaces = namespaces.Difference(now.namespaces); len(namespaces) == 0 || !resource.Namespaced {
				return nil
			}
		}
		if _, unknown := errors.AsType[*kube.UnknownError](err); unknown {
			return nil
		}
		if err != nil {
			return err
		}
		return r.listMembers(ctx, resource, namespaces, true, func(live *object) {
			if !seen.Has(live.GetUID()) && live.GetDeletionTimestamp() == nil && r.isMember(live) {
				r.mu.Lock()
				defer r.mu.Unlock()
				found.add(keyOf(live))
			}
		})
	})
	switch {
	case endsRun(ctx, err):
		return err
	case err != nil && !apierrors.IsForbidden(err): // a tenant's rights go with the namespace
		found = before
	case len(found.kinds) == 0:
		return nil
	}
	return r.widen(ctx, found)
}

func (s *applySet) sameRecord(a, b extent) bool {
	return maps.Equal(s.annotations(a), s.annotations(b))
}

// writeParent records an extent, unless the parent has it already or has changed since it was read.
func (r *run) writeParent(ctx context.Context, e extent) error {
	s, opts := r.set, kube.WriteOptions{DryRun: r.mode != modeWrite, FieldManager: r.opts.FieldManager}
	edit := &object{}
	edit.SetAnnotations(s.annotations(e))
	var written *object
	var err error
	if s.parent == nil {
		edit.SetAPIVersion("v1")
		edit.SetKind(s.ref.Resource.Kind)
		edit.SetName(s.ref.Name)
		edit.SetLabels(map[string]string{setIDLabel: s.id})
		written, err = r.client.Create(ctx, s.ref, edit, opts)
	} else {
		if s.parent.GetAnnotations()[toolingAnnotation] == tooling && s.sameRecord(s.recorded(), e) {
			return nil
		}
		edit.SetResourceVersion(s.parent.GetResourceVersion())
		written, err = r.mergePatch(ctx, s.ref, edit, opts)
	}
	if err == nil && r.mode == modeWrite {
		s.parent = written
	}
	return err
}
