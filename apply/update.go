package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tenancy "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/text/apierror"
)

// updater changes one existing object, by one of the two kinds of apply.
type updater interface {
	// preview returns the object as the write would leave it, from the server's dry run.
	preview(ctx context.Context) (*object, error)
	// checkConflicts refuses a change to the fields of others.
	checkConflicts(before, after *object) error
	// changesRecords reports whether a write that leaves the content alone is still due.
	changesRecords(after *object) bool
	// write makes the change that preview showed.
	write(ctx context.Context) (*object, error)
}

// update settles an item whose object exists.
func (r *run) update(ctx context.Context, it *item) error {
	m, err := r.mergerFor(ctx, it, it.live)
	if err != nil {
		return err
	}
	if source := copiedFrom(it.live); source != "" {
		return settleCopy(it, m, r.originOf(ctx, it, source))
	}
	var u updater = &serverSide{run: r, it: it, merger: m}
	if r.opts.ClientSide {
		u = &clientSide{run: r, it: it, merger: m}
	}
	if r.mode == modeRead {
		return r.estimateUpdate(ctx, it, m, u, notAsked)
	}
	after, err := u.preview(ctx)
	if err != nil {
		if why := r.whyUncheckable(it, err); why != "" {
			return r.estimateUpdate(ctx, it, m, u, why)
		}
		return r.handleRefusal(ctx, it, m, err)
	}
	action := Unchanged
	if !sameJSON(substance(it.live), substance(after)) {
		if after.GetResourceVersion() != it.live.GetResourceVersion() {
			return errStale // the diff would show someone else's change as ours
		}
		action, it.change.Fields = Update, diff(it.live, after, m.body)
	} else if u.changesRecords(after) {
		action = Claim
	}
	leftovers, err := r.findLeftovers(ctx, it, m, after)
	if err != nil {
		return err
	}
	if path, needed := m.needsRecreation(); needed && r.opts.Recreate {
		return r.recreate(ctx, it, m, errors.New(path+" cannot be changed in place"), r.checkReplacement(ctx, it))
	}
	if r.mode == modeWrite && action != Unchanged {
		after, err = u.write(ctx)
	} else if action == Update {
		err = r.chargeQuotas(ctx, it, it.live, after)
	}
	if err == nil {
		it.settle(action, after)
		it.report(leftovers)
	}
	return err
}

func (r *run) mergerFor(ctx context.Context, it *item, live *object) (*merger, error) {
	kind, err := r.schemas.of(ctx, it)
	if err != nil {
		return nil, err
	}
	body := r.body(it, live)
	if r.opts.ClientSide {
		if kind.root.schema == nil && !it.key.kind.isCustom() {
			return nil, errors.New("the server shows no schema for this kind, which a client-side merge needs; " +
				"apply server-side")
		}
		if err := recordLastApplied(body, it, live, &r.opts); err != nil {
			return nil, err
		}
	}
	m := newMerger(kind, live, body, r.opts)
	m.spareFilled(filledPlaceholders(live, it.desired, r.opts))
	if r.dropsReplicas(ctx, it, live) {
		m.release(fieldAt("spec", "replicas"))
	}
	m.noteAdoption()
	return m, nil
}

// dropsReplicas reports whether the manifest leaves the count to whoever scales the object.
func (r *run) dropsReplicas(ctx context.Context, it *item, live *object) bool {
	if valueAt(it.desired.Object, "spec", "replicas") != nil || valueAt(live.Object, "spec", "replicas") == nil {
		return false
	}
	_, err := r.client.Subresource(ctx, it.resource, "scale")
	return err == nil
}

// handleRefusal finds out whether the server has refused the new object, or only the way there from the old one.
func (r *run) handleRefusal(ctx context.Context, it *item, m *merger, refusal error) error {
	if !isValidationError(refusal) {
		return refusal
	}
	if r.blamesLeftovers(ctx, it, m) {
		var managers []string
		for _, other := range m.owners.others {
			if other.isEarlier() {
				managers = append(managers, strconv.Quote(other.manager()))
			}
		}
		return &reworded{fmt.Sprintf("%v; it clashes with what was set before by %s%s",
			explain(refusal, it, &r.opts), strings.Join(slices.Compact(managers), " and "),
			r.opts.advice(ReasonLeftover, it.change.Object)), refusal}
	}
	cause, immutable := explain(refusal, it, &r.opts), apierror.IsImmutable(refusal)
	if changesAddress(m.live, m.body) { // the server may complain of what follows from that instead
		cause, immutable = &reworded{"spec.clusterIP: may not change once set", refusal}, true
	}
	// Whatever the wording, a change is immutable if the server takes the same object as a new one.
	replacementErr := r.checkReplacement(ctx, it)
	if replacementErr != nil && !exceedsQuota(replacementErr) && !immutable {
		return refusal
	}
	return r.recreate(ctx, it, m, cause, replacementErr)
}

// estimateUpdate settles an item without the server, and so without its checks. why is the reason for that.
func (r *run) estimateUpdate(ctx context.Context, it *item, m *merger, u updater, why string) error {
	before, after := asStored(m.model.root, m.live, m.target())
	if err := u.checkConflicts(before, after); err != nil {
		return err
	}
	leftovers, err := r.findLeftovers(ctx, it, m, nil)
	if err != nil {
		return err
	}
	it.change.Action, it.change.Fields = Unchanged, diff(before, after, m.body)
	if len(it.change.Fields) > 0 {
		it.change.Action, it.change.Unverified, it.change.Note = Update, true, why
	}
	it.noteOwners(m.live)
	it.report(leftovers)
	return nil
}

func estimateFields(m *merger) []FieldChange {
	before, after := asStored(m.model.root, m.live, m.target())
	return diff(before, after, m.body)
}

// report adds a settled item's leftovers. An object that has any is never called unchanged.
func (it *item) report(leftovers []Leftover) {
	if it.change.Leftovers = leftovers; len(leftovers) == 0 {
		return
	}
	if it.change.Action == Unchanged {
		it.change.Action = Differs
	}
	if it.change.Note == "" {
		it.change.Note = leftoverNote(leftovers)
	}
}

// copiedFrom returns the namespace from which tenancy keeps an object in step with its source, or "".
func copiedFrom(live *object) string {
	marks := mapAt(live.Object, "metadata", "annotations")
	isCopied := func(entry map[string]any) bool { return isCopyManager(text(entry, "manager")) }
	if marks[tenancy.AnnotationPropagate] != tenancy.PropagateUpdate || !slices.ContainsFunc(managedFieldsOf(live), isCopied) {
		return ""
	}
	return text(marks, tenancy.AnnotationFrom)
}

// originOf returns the namespace of a copy's source, or the nearest to it that the user may read.
// A copy names only the namespace directly above, whose object may be a copy as well.
func (r *run) originOf(ctx context.Context, it *item, above string) string {
	ref := it.ref()
	for seen := map[string]bool{}; !seen[above]; {
		ref.Namespace, seen[above] = above, true
		if live, _ := r.get(ctx, ref); live != nil && copiedFrom(live) != "" {
			above = copiedFrom(live)
		}
	}
	return above
}

// settleCopy never writes an inherited copy, since the operator would undo the write.
func settleCopy(it *item, m *merger, sourceNamespace string) error {
	source := it.change.Object
	source.Namespace = sourceNamespace
	before, after := asStored(m.model.root, m.live, m.model.overlay(m.live, it.desired))
	if it.change.Fields = diff(before, after, it.desired); len(it.change.Fields) > 0 {
		return fmt.Errorf("it is an inherited copy of %s, and a change to it would be undone; "+
			"change that object, or give this one another name", source)
	}
	it.settle(Unchanged, m.live)
	it.change.Note = fmt.Sprintf("it is an inherited copy of %s", source)
	return nil
}

// proveUnchanged settles an item without a request about its object. False means only "not proven".
func (r *run) proveUnchanged(ctx context.Context, it *item, live *object) bool {
	if live.GetDeletionTimestamp() != nil || r.otherSetOf(live) != "" {
		return false
	}
	var m *merger
	if r.opts.ClientSide {
		var err error
		if m, err = r.mergerFor(ctx, it, live); err != nil || !mergeIsNoOp(m) {
			return false
		}
	} else if m = r.proveApplied(it, live); m == nil {
		return false
	}
	if r.opts.Recreate {
		if _, needed := m.needsRecreation(); needed {
			return false
		}
	}
	it.settle(Unchanged, live)
	it.report(r.lastingLeftovers(it, m, live))
	return true
}

// proveApplied returns a merger, which has no schema, if neither an apply nor --take-over would change live.
func (r *run) proveApplied(it *item, live *object) *merger {
	body, manager := r.body(it, live), r.opts.FieldManager
	if !applyIsNoOp(body, live, manager) {
		return nil
	}
	m := &merger{model: &model{}, live: live, body: body, owners: &ownership{}}
	if !hasOtherWriters(live, manager) && staleDefaults(live, body, nil, true) == nil && !mayHaveUnownedLists(live) {
		return m // the common case, decided without decoding managedFields
	}
	m.owners = readOwnership(live, body, manager)
	m.applied = m.owners.ours
	m.pinned = assignedFields(live).union(fieldAt("spec", "replicas"))
	m.spareFilled(filledPlaceholders(live, it.desired, r.opts))
	fresh := m.takenOver()
	if (r.opts.TakeOver && fresh.owners.edited) || !storedAlike(node{}, live, without(live, fresh.removals())) {
		return nil
	}
	return m
}
