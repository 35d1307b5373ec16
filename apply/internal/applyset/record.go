package applyset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/retry"
	"github.com/pando-k8s/pando/apply/internal/send"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// The parent's record must cover every member, also while several runs share a set. There is no lock that a killed
// run could leave behind. A run that has written members reads the record again, and a run that has narrowed the
// record lists the members again, so at least one of the two sees the other.

// RecordInput widens the record to the kinds and namespaces of the input.
func (s *Set) RecordInput(ctx context.Context) error { return s.widen(ctx, s.inputScope()) }

// widen adds a scope to the record, also if others write the parent meanwhile.
func (s *Set) widen(ctx context.Context, e Scope) (err error) {
	for range retry.Attempts {
		err = s.writeParent(ctx, s.Recorded().union(e))
		if vanished := apierrors.IsNotFound(err) && s.parent != nil; !vanished &&
			!servererr.IsStale(err) && !servererr.MayHaveArrived(ctx, err) {
			break
		}
		if err := s.readParent(ctx); err != nil {
			return err
		}
	}
	if apierrors.IsNotFound(err) && s.parent == nil {
		return &servererr.Reworded{Message: fmt.Sprintf("record the set: namespace %q does not exist%s",
			s.ParentRef.Namespace, s.Opts.Advice(plan.ReasonSetNamespace, s.ParentID())), Cause: err}
	}
	if err != nil {
		return fmt.Errorf("record the set in %s: %w", s.ParentID(), err)
	}
	return nil
}

// ConfirmRecord widens the record again if another run has narrowed or deleted it while this one wrote members.
// It does so for a run that is being interrupted too.
func (s *Set) ConfirmRecord(ctx context.Context) error {
	touched := func(it *plan.Item) bool {
		return it.Change.Action != plan.Unchanged && it.Change.Action != plan.Differs
	}
	if s.Mode != plan.ModeWrite || !slices.ContainsFunc(s.input.Items, touched) {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
	}
	if err := s.readParent(ctx); err != nil {
		return err
	}
	return s.RecordInput(ctx)
}

// Narrow records only the kinds and namespaces in which members remain.
func (s *Set) Narrow(ctx context.Context, candidates, unlisted []*plan.Item) error {
	if s.Mode != plan.ModeWrite || s.parent == nil {
		return nil
	}
	before, remaining, seen := s.Recorded(), s.inputScope(), sets.New[types.UID]()
	for _, it := range slices.Concat(candidates, unlisted) {
		if !it.HasLeftSet() {
			remaining.add(it.Key)
		} else {
			seen.Insert(it.Live.GetUID())
		}
	}
	if len(unlisted) > 0 {
		remaining.Namespaces = remaining.Namespaces.Union(before.Namespaces)
	}
	if s.sameRecord(before, remaining) {
		return nil
	}
	err := s.writeParent(ctx, remaining)
	if servererr.IsStale(err) { // another run has written it since, and its wider record is safe to leave
		err = s.readParent(ctx)
	}
	if servererr.IsGone(err) || (err == nil && s.parent == nil) {
		s.parent = nil
		return nil
	}
	if err != nil {
		return fmt.Errorf("record the set in %s: %w", s.ParentID(), err)
	}
	return s.recordNewMembers(ctx, before, remaining, seen)
}

// recordNewMembers widens the record to the members that another run has put into the part of before that is
// not in now. seen holds those that this run has pruned.
func (s *Set) recordNewMembers(ctx context.Context, before, now Scope, seen sets.Set[types.UID]) error {
	var mu sync.Mutex
	found := s.emptyScope()
	err := parallel.Each(ctx, sets.List(before.Kinds), func(ctx context.Context, kind meta.Kind) error {
		namespaces := before.Namespaces
		resource, err := s.Client.ResolveKind(ctx, kind.GroupKind().WithVersion(""))
		if now.Kinds.Has(kind) {
			if namespaces = namespaces.Difference(now.Namespaces); len(namespaces) == 0 || !resource.Namespaced {
				return nil
			}
		}
		if _, unknown := errors.AsType[*kube.UnknownError](err); unknown {
			return nil
		}
		if err != nil {
			return err
		}
		return s.ListMembers(ctx, resource, namespaces, true, func(live *meta.Object) {
			if !seen.Has(live.GetUID()) && live.GetDeletionTimestamp() == nil && s.IsMember(live) {
				mu.Lock()
				defer mu.Unlock()
				found.add(meta.KeyOf(live))
			}
		})
	})
	switch {
	case servererr.IsFatal(ctx, err):
		return err
	case err != nil && !apierrors.IsForbidden(err): // a tenant's permissions end with the namespace
		found = before
	case len(found.Kinds) == 0:
		return nil
	}
	return s.widen(ctx, found)
}

// writeParent records a scope, unless the parent has it already or has changed since it was read.
func (s *Set) writeParent(ctx context.Context, e Scope) error {
	opts := kube.WriteOptions{DryRun: s.Mode != plan.ModeWrite, FieldManager: s.Opts.FieldManager}
	edit := &meta.Object{}
	edit.SetAnnotations(s.annotations(e))
	var written *meta.Object
	var err error
	if s.parent == nil {
		edit.SetAPIVersion("v1")
		edit.SetKind(s.ParentRef.Resource.Kind)
		edit.SetName(s.ParentRef.Name)
		edit.SetLabels(map[string]string{setIDLabel: s.ID})
		written, err = s.Client.Create(ctx, s.ParentRef, edit, opts)
	} else {
		if s.parent.GetAnnotations()[toolingAnnotation] == tooling && s.sameRecord(s.Recorded(), e) {
			return nil
		}
		edit.SetResourceVersion(s.parent.GetResourceVersion())
		written, err = send.New(s.Env).MergePatch(ctx, s.ParentRef, edit, opts)
	}
	if err == nil && s.Mode == plan.ModeWrite {
		s.parent = written
	}
	return err
}
