package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// adoptedAnnotation names the manager that made an object which a manifest declares only in part.
// Pruning takes back the manifest's fields, and leaves the object.
const adoptedAnnotation = "pando.dev/adopted-from"

func adoptedFrom(obj *object) string {
	return text(obj.Object, "metadata", "annotations", adoptedAnnotation)
}

// noteAdoption marks, at the first apply to it, an object that holds content of whoever made it.
// Later it could not be told from one that we made and others added to.
func (m *merger) noteAdoption() {
	if m.takeOver || m.owners.ours != nil {
		return
	}
	if maker := m.maker(); maker != nil {
		setAt(m.body.Object, maker.manager(), "metadata", "annotations", adoptedAnnotation)
		m.applied = m.applied.union(annotationFields(adoptedAnnotation))
	}
}

func (m *merger) maker() *owner {
	target, keep := m.target(), m.applied.union(m.pinned).union(fieldAt("spec", "replicas"))
	byTool := slices.ContainsFunc(m.owners.others, (*owner).isEarlier)
	for _, other := range m.owners.others {
		if other.isEarlier() != byTool || text(other.entry, "subresource") != "" {
			continue
		}
		theirs := other.fields.content()
		if other.guessed { // the annotation is also how the next run knows it
			theirs = other.removable()
		}
		if (!byTool && m.applied.content() == nil) ||
			!storedAlike(m.model.root, target, without(target, theirs.abandoned(keep))) {
			return other
		}
	}
	return nil
}

// makerOf returns the other manager that made a member of a set and still has fields in it, or "".
func makerOf(live *object, manager string) string {
	owners := readOwnership(live, nil, manager)
	if maker := adoptedFrom(live); maker != "" {
		if owners.fieldsOf(func(other *owner) bool { return other.role != rolePredecessor }).minus(owners.ours) == nil {
			return ""
		}
		return maker
	}
	// A member from before that annotation: we own no content, and came later than someone who does.
	created := text(live.Object, "metadata", "creationTimestamp")
	if owners.ours == nil || owners.ours.content() != nil || owners.appliedAt <= created {
		return ""
	}
	for _, other := range owners.others {
		if other.fields.content() != nil && text(other.entry, "time") <= owners.appliedAt &&
			!isKnownController(other.manager()) {
			return other.manager()
		}
	}
	return ""
}

// release takes a member out of the set, together with the fields that only its manifest set.
func (r *run) release(ctx context.Context, it *item) error {
	for range attempts {
		if err := r.releaseOnce(ctx, it); !isStale(err) {
			return explain(err, it, &r.opts)
		}
	}
	return errStale
}

func (r *run) releaseOnce(ctx context.Context, it *item) error {
	live, err := r.get(ctx, it.ref())
	if err != nil {
		return err
	}
	if live == nil || live.GetUID() != it.live.GetUID() || setOf(live) != r.set.id {
		it.keep("it has left the set since it was seen")
		return nil
	}
	nothing := &object{Object: map[string]any{"metadata": map[string]any{}}}
	nothing.SetGroupVersionKind(live.GroupVersionKind())
	kind, err := r.schemas.of(ctx, &item{desired: nothing})
	if err != nil {
		return err
	}
	opts := r.opts
	opts.TakeOver = false
	m := newMerger(kind, live, nothing, opts)
	marks := bookkeepingFields().union(fieldAt("metadata", "labels", partOfLabel))
	// Here a field stays for a manual edit too: that may be what made the object.
	fields := m.owners.ours.abandoned(m.pinned.union(m.owners.fieldsOf(anyOwner))).union(marks)
	after := without(live, fields)
	if r.mode != modeRead {
		write := func(gone fieldSet) (*object, error) {
			target := withManagedFields(without(live, gone), m.owners.entries(nil))
			return r.rewrite(ctx, it.ref(), live, target, r.rewriteOptions(it, r.mode != modeWrite))
		}
		if after, err = write(fields); apierrors.IsInvalid(err) { // it cannot do without a field that we overwrote
			after, err = write(marks.union(annotationFields(lastAppliedAnnotation)))
		}
		if err != nil {
			return concealError(err, live)
		}
	}
	it.change.Action, it.change.Fields, it.change.Unverified = Update, diff(live, after, nothing), r.mode == modeRead
	it.change.Note = fmt.Sprintf("it leaves the set and is not deleted, since %q made it", it.maker)
	return nil
}
