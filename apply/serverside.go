package apply

import (
	"context"
	"slices"

	"github.com/pando-k8s/pando/kube"
)

// serverSide updates one existing object by server-side apply or, where that cannot
// give the merger's target, by a rewrite that leaves the same managedFields behind.
type serverSide struct {
	*run
	it     *item
	merger *merger
	force  bool
	// target is set once the preview has chosen a rewrite.
	target *object
}

// preview also settles how the write must be made.
func (s *serverSide) preview(ctx context.Context) (*object, error) {
	m := s.merger
	var applied *object
	var refusal error
	// The server cannot be told to assume other owners for a dry run.
	if !m.owners.edited && !m.model.repeatsKeys(m.body) {
		switch applied, refusal = s.dryRunApply(ctx); {
		case passedUnseen(refusal):
		case refusal != nil && !mayBeMergeFault(refusal):
			return nil, refusal
		case refusal == nil && (m.onlyAdds() || storedAlike(m.model.root, applied, m.target())):
			return applied, nil
		}
	}
	if kindOf(m.live).isCustom() {
		// An entry in a version that lacks a field, or that is gone, fails every apply.
		m.owners.moveToCurrentVersion(func(other *owner) bool {
			return isVersionFault(refusal) || holdsIn(other.fields, m.live)
		})
	}
	target, after, err := findValidTarget(m, func(target *object) (*object, error) { return s.send(ctx, target, true) })
	switch {
	case err != nil && refusal != nil && isSchemaRefusal(err):
		return nil, refusal // the same, without the whole patch in it
	case err != nil:
		return nil, err
	case applied != nil && sameJSON(substance(applied), substance(after)):
		return applied, nil
	}
	s.target = target
	return after, s.checkConflicts(m.live, after)
}

// dryRunApply overrides manual edits, and other owners only when told to.
func (s *serverSide) dryRunApply(ctx context.Context) (*object, error) {
	s.force = s.opts.ForceConflicts
	after, err := s.client.Apply(ctx, s.it.ref(), s.merger.body, s.options(true))
	conflicts := conflictsIn(err)
	if len(conflicts) == 0 {
		return after, err
	}
	if foreign := slices.DeleteFunc(conflicts, s.merger.owners.overrules); len(foreign) > 0 {
		return nil, conflictError(foreign, s.merger.owners, s.it.change.Object, &s.opts)
	}
	s.force = true
	return s.client.Apply(ctx, s.it.ref(), s.merger.body, s.options(true))
}

// checkConflicts holds a rewrite to the rule that the server holds an apply to.
func (s *serverSide) checkConflicts(before, after *object) error {
	m := s.merger
	if conflicts := m.owners.conflicts(m.applied, m.body, before, after); len(conflicts) > 0 && !s.opts.ForceConflicts {
		return conflictError(conflicts, m.owners, s.it.change.Object, &s.opts)
	}
	return nil
}

func (s *serverSide) changesRecords(after *object) bool {
	owners, next := s.merger.owners, s.merger.applied
	if s.target == nil {
		next = readOwnership(after, nil, owners.manager).ours
	}
	return owners.edited || owners.foreign != nil ||
		!owners.ours.sameLeaves(next) || !sameBookkeeping(after, s.merger.live)
}

func (s *serverSide) write(ctx context.Context) (*object, error) {
	if s.target != nil {
		written, err := s.send(ctx, s.target, false)
		if err != nil {
			return nil, err
		}
		return s.recordApplied(ctx, s.it, written, s.merger.applied)
	}
	body := s.merger.body
	if s.force && !s.opts.ForceConflicts {
		// Force was meant for the owners that the preview met, and for no later one.
		body = editableCopy(body)
		body.SetResourceVersion(s.merger.live.GetResourceVersion())
	}
	return s.client.Apply(ctx, s.it.ref(), body, s.options(false))
}

func (s *serverSide) send(ctx context.Context, target *object, dryRun bool) (*object, error) {
	m := s.merger
	target = withManagedFields(target, m.owners.entries(m.applied))
	return s.rewrite(ctx, s.it.ref(), m.live, target, s.rewriteOptions(s.it, dryRun))
}

func (s *serverSide) options(dryRun bool) kube.WriteOptions {
	opts := s.writeOptions(s.it, dryRun)
	opts.Force = s.force
	return opts
}
