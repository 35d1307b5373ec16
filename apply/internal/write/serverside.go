package write

import (
	"context"
	"slices"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/send"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// serverSide updates one existing object by server-side apply or, where that cannot
// give the merger's target, by a rewrite that leaves the same managedFields behind.
type serverSide struct {
	sender send.Sender
	it     *plan.Item
	merger *merge.Merger
	// forceConflicts is the option, and force is what the apply is sent with.
	forceConflicts, force bool
	// target is set once the preview has chosen a rewrite.
	target *meta.Object
}

// preview also decides how the write must be made.
func (s *serverSide) preview(ctx context.Context) (*meta.Object, error) {
	m := s.merger
	var applied *meta.Object
	var rejection error
	if m.AllowsApply() {
		switch applied, rejection = s.dryRunApply(ctx); {
		case servererr.IsUnencodedResult(rejection):
		case rejection != nil && !servererr.MayBeMergeError(rejection):
			return nil, rejection
		case rejection == nil && m.IsTarget(applied):
			return applied, nil
		}
	}
	if meta.KindOf(m.Live).IsCustom() {
		m.ConvertOwners(servererr.IsVersionError(rejection))
	}
	dryRun := func(target *meta.Object) (*meta.Object, error) { return s.send(ctx, target, true) }
	target, after, err := m.FindValidTarget(dryRun)
	switch {
	case err != nil && rejection != nil && servererr.IsUnknownField(err):
		return nil, rejection // it says the same without quoting the whole patch
	case err != nil:
		return nil, err
	case applied != nil && jsontree.Equal(meta.Content(applied), meta.Content(after)):
		return applied, nil
	}
	s.target = target
	return after, s.checkConflicts(m.Live, after)
}

// dryRunApply overrides manual edits, and other owners only when told to.
func (s *serverSide) dryRunApply(ctx context.Context) (*meta.Object, error) {
	s.force = s.forceConflicts
	after, err := s.sender.Apply(ctx, s.it, s.merger.Body, s.options(true))
	conflicts := servererr.Conflicts(err)
	if len(conflicts) == 0 {
		return after, err
	}
	if foreign := slices.DeleteFunc(conflicts, s.merger.Overrides); len(foreign) > 0 {
		return nil, s.sender.ConflictError(foreign, s.it, s.merger.ConflictsWithTool(foreign))
	}
	s.force = true
	return s.sender.Apply(ctx, s.it, s.merger.Body, s.options(true))
}

// checkConflicts checks a rewrite for conflicts, as the server checks an apply.
func (s *serverSide) checkConflicts(before, after *meta.Object) error {
	m := s.merger
	if conflicts := m.Conflicts(before, after); len(conflicts) > 0 && !s.forceConflicts {
		return s.sender.ConflictError(conflicts, s.it, m.ConflictsWithTool(conflicts))
	}
	return nil
}

func (s *serverSide) changesRecords(after *meta.Object) bool {
	applied := after
	if s.target != nil {
		applied = nil
	}
	return s.merger.ChangesOwners(applied) || !meta.SameBookkeeping(after, s.merger.Live)
}

func (s *serverSide) write(ctx context.Context) (*meta.Object, error) {
	if s.target != nil {
		written, err := s.send(ctx, s.target, false)
		if err != nil {
			return nil, err
		}
		return s.sender.RecordApplied(ctx, s.it, written, s.merger.Applied)
	}
	body := s.merger.Body
	if s.force && !s.forceConflicts {
		// Force applies to the owners that the preview saw, and to no later one.
		body = meta.EditableCopy(body)
		body.SetResourceVersion(s.merger.Live.GetResourceVersion())
	}
	return s.sender.Apply(ctx, s.it, body, s.options(false))
}

func (s *serverSide) send(ctx context.Context, target *meta.Object, dryRun bool) (*meta.Object, error) {
	target = s.merger.WithOwners(target)
	return s.sender.Rewrite(ctx, s.it.Ref(), s.merger.Live, target, s.sender.RewriteOptions(s.it, dryRun))
}

func (s *serverSide) options(dryRun bool) kube.WriteOptions {
	opts := s.sender.WriteOptions(s.it, dryRun)
	opts.Force = s.force
	return opts
}
