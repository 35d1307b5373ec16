package write

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/internal/text/apierror"
)

// updater changes one existing object, by one of the two kinds of apply.
type updater interface {
	// preview returns the object as the write would leave it, from the server's dry run.
	preview(ctx context.Context) (*meta.Object, error)
	// checkConflicts refuses a change to the fields of others.
	checkConflicts(before, after *meta.Object) error
	// changesRecords reports whether a write that leaves the content alone is still due.
	changesRecords(after *meta.Object) bool
	// write makes the change that preview showed.
	write(ctx context.Context) (*meta.Object, error)
}

// update applies an item whose object exists.
func (w *Writer) update(ctx context.Context, it *plan.Item) error {
	m, err := w.comparer.MergerFor(ctx, it, it.Live)
	if err != nil {
		return err
	}
	if source := merge.CopiedFrom(it.Live); source != "" {
		return checkCopy(it, m, w.originOf(ctx, it, source))
	}
	var u updater = &serverSide{sender: w.sender, it: it, merger: m, forceConflicts: w.Opts.ForceConflicts}
	if w.Opts.ClientSide {
		u = &clientSide{sender: w.sender, it: it, merger: m}
	}
	if w.Mode == plan.ModeRead {
		return w.estimateUpdate(ctx, it, m, u, plan.NoDryRun)
	}
	after, err := u.preview(ctx)
	if err != nil {
		if why := w.whyUncheckable(it, err); why != "" {
			return w.estimateUpdate(ctx, it, m, u, why)
		}
		return w.handleRejection(ctx, it, m, err)
	}
	action := plan.Unchanged
	if !jsontree.Equal(meta.Content(it.Live), meta.Content(after)) {
		if after.GetResourceVersion() != it.Live.GetResourceVersion() {
			return servererr.ErrStale // the diff would show someone else's change as ours
		}
		action, it.Change.Fields = plan.Update, diff.Objects(it.Live, after, m.Body)
	} else if u.changesRecords(after) {
		action = plan.Claim
	}
	leftovers, err := w.comparer.FindLeftovers(ctx, it, m, after)
	if err != nil {
		return err
	}
	if path, needed := m.NeedsRecreation(); needed && w.Opts.Recreate {
		cause := errors.New(path + " cannot be changed in place")
		return w.recreate(ctx, it, m, cause, w.checkReplacement(ctx, it))
	}
	if action == plan.Update {
		if err := w.Approve(ctx, it.Change, action); err != nil {
			return err
		}
	}
	if w.Mode == plan.ModeWrite && action != plan.Unchanged {
		after, err = u.write(ctx)
	} else if action == plan.Update {
		err = w.quotas.Charge(ctx, it, it.Live, after)
	}
	if err == nil {
		it.SetOutcome(action, after)
		it.SetLeftovers(leftovers)
	}
	return err
}

// handleRejection finds out whether the server has rejected the new object, or only the update from the old one.
func (w *Writer) handleRejection(ctx context.Context, it *plan.Item, m *merge.Merger, rejection error) error {
	if !servererr.IsValidationError(rejection) {
		return rejection
	}
	if w.comparer.IsRejectedForLeftovers(ctx, it, m) {
		message := fmt.Sprintf("%v; it clashes with what was set before by %s%s", w.sender.Explain(rejection, it),
			strings.Join(m.EarlierManagers(), " and "), w.Opts.Advice(plan.ReasonLeftover, it.Change.Object))
		return &servererr.Reworded{Message: message, Cause: rejection}
	}
	cause, immutable := w.sender.Explain(rejection, it), apierror.IsImmutable(rejection)
	if changesAddress(m.Live, m.Body) { // the server may report only a consequence of that
		cause = &servererr.Reworded{Message: "spec.clusterIP: may not change once set", Cause: rejection}
		immutable = true
	}
	// Whatever the wording, a change is immutable if the server takes the same object as a new one.
	replacementErr := w.checkReplacement(ctx, it)
	if replacementErr != nil && !servererr.ExceedsQuota(replacementErr) && !immutable {
		return rejection
	}
	return w.recreate(ctx, it, m, cause, replacementErr)
}

// estimateUpdate decides an item's outcome without a dry run. why is the reason for that.
func (w *Writer) estimateUpdate(ctx context.Context, it *plan.Item, m *merge.Merger, u updater, why string) error {
	before, after := m.StoredVersions()
	if err := u.checkConflicts(before, after); err != nil {
		return err
	}
	leftovers, err := w.comparer.FindLeftovers(ctx, it, m, nil)
	if err != nil {
		return err
	}
	it.Change.Action, it.Change.Fields = plan.Unchanged, diff.Objects(before, after, m.Body)
	if len(it.Change.Fields) > 0 {
		it.Change.Action, it.Change.Unverified, it.Change.Note = plan.Update, true, why
	}
	it.NoteOwners(m.Live)
	it.SetLeftovers(leftovers)
	return nil
}

// originOf returns the namespace of a copy's source, or the nearest to it that the user may read.
// A copy names only the namespace directly above, whose object may be a copy as well.
func (w *Writer) originOf(ctx context.Context, it *plan.Item, above string) string {
	ref := it.Ref()
	for seen := map[string]bool{}; !seen[above]; {
		ref.Namespace, seen[above] = above, true
		if live, _ := w.Reader.Get(ctx, ref); live != nil && merge.CopiedFrom(live) != "" {
			above = merge.CopiedFrom(live)
		}
	}
	return above
}

// checkCopy checks an inherited copy. It never writes one, since the operator would undo the write.
func checkCopy(it *plan.Item, m *merge.Merger, sourceNamespace string) error {
	source := it.Change.Object
	source.Namespace = sourceNamespace
	if it.Change.Fields = m.OverlayDiff(it.Desired); len(it.Change.Fields) > 0 {
		return fmt.Errorf("it is an inherited copy of %s, and a change to it would be undone; "+
			"change that object, or give this one another name", source)
	}
	it.SetOutcome(plan.Unchanged, m.Live)
	it.Change.Note = fmt.Sprintf("it is an inherited copy of %s", source)
	return nil
}
