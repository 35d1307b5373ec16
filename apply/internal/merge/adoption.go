package merge

import (
	"slices"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// NoteAdoption annotates, at the first apply to it, an object that has content from another creator. Later it
// could not be told from one that we created and others added to.
func (m *Merger) NoteAdoption() {
	if m.takeOver || m.owners.ours != nil {
		return
	}
	if creator := m.creator(); creator != nil {
		jsontree.Set(m.Body.Object, creator.manager(), "metadata", "annotations", meta.AdoptedAnnotation)
		m.Applied = m.Applied.Union(fieldset.Annotations(meta.AdoptedAnnotation))
	}
}

// creator returns the other owner that created the object, or nil.
func (m *Merger) creator() *owner {
	target, keep := m.Target(), m.Applied.Union(m.pinned).Union(fieldset.Of("spec", "replicas"))
	byTool := slices.ContainsFunc(m.owners.others, (*owner).isEarlier)
	for _, other := range m.owners.others {
		if other.isEarlier() != byTool || jsontree.Text(other.entry, "subresource") != "" {
			continue
		}
		theirs := other.fields.Content()
		if other.guessed { // the annotation is also how the next run recognises it
			theirs = other.removable()
		}
		if (!byTool && m.Applied.Content() == nil) ||
			!defaults.StoredAlike(m.model.Root, target, fieldset.Without(target, theirs.Abandoned(keep))) {
			return other
		}
	}
	return nil
}

// CreatorOf returns the other manager that created a member of a set and still has fields in it, or "".
func CreatorOf(live *meta.Object, manager string) string {
	owners := readOwnership(live, nil, manager)
	if creator := meta.AdoptedFrom(live); creator != "" {
		if owners.fieldsOf(func(other *owner) bool { return other.role != rolePredecessor }).Minus(owners.ours) == nil {
			return ""
		}
		return creator
	}
	// Without the annotation, a member counts as adopted if we own no content, and an earlier manager does.
	created := jsontree.Text(live.Object, "metadata", "creationTimestamp")
	if owners.ours == nil || owners.ours.Content() != nil || owners.appliedAt <= created {
		return ""
	}
	for _, other := range owners.others {
		if other.fields.Content() != nil && jsontree.Text(other.entry, "time") <= owners.appliedAt &&
			!isKnownController(other.manager()) {
			return other.manager()
		}
	}
	return ""
}

// ReleasedFields returns what to remove from an adopted object that leaves its set: all that only its manifest
// set or, if the object is invalid without those, the minimal labels and annotations.
func (m *Merger) ReleasedFields() (all, minimal fieldset.Set) {
	tracking := bookkeepingFields().Union(fieldset.Of("metadata", "labels", meta.PartOfLabel))
	// Here a field stays for a manual edit too, since that may be what created the object.
	all = m.owners.ours.Abandoned(m.pinned.Union(m.owners.fieldsOf(anyOwner))).Union(tracking)
	return all, tracking.Union(fieldset.Annotations(meta.LastAppliedAnnotation))
}

// Released returns the live object without the given fields, and without our entry in managedFields.
func (m *Merger) Released(gone fieldset.Set) *meta.Object {
	return meta.WithManagedFields(fieldset.Without(m.Live, gone), m.owners.entries(nil))
}
