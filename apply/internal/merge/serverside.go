package merge

import (
	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// AllowsApply reports whether a server-side apply is worth a dry run. The server cannot merge a list that repeats a
// key, and cannot be told to assume other owners.
func (m *Merger) AllowsApply() bool { return !m.owners.edited && !m.model.RepeatsKeys(m.Body) }

// IsTarget reports whether the result of a server-side apply has the content of the target.
func (m *Merger) IsTarget(applied *meta.Object) bool {
	return m.onlyAdds() || defaults.StoredAlike(m.model.Root, applied, m.Target())
}

// ConvertOwners records the owners of a custom object under its current API version: all of them, or those whose
// fields exist in it. An entry in a version that lacks a field, or that is gone, fails every apply.
func (m *Merger) ConvertOwners(all bool) {
	m.owners.moveToCurrentVersion(func(other *owner) bool { return all || allExistIn(other.fields, m.Live) })
}

// WithOwners returns target with the managedFields that an apply of the manifest would leave.
func (m *Merger) WithOwners(target *meta.Object) *meta.Object {
	return meta.WithManagedFields(target, m.owners.entries(m.Applied))
}

// ChangesOwners reports whether a write would change who owns which field. applied is the result of a server-side
// apply, or nil for a rewrite.
func (m *Merger) ChangesOwners(applied *meta.Object) bool {
	next := m.Applied
	if applied != nil {
		next = readOwnership(applied, nil, m.owners.manager).ours
	}
	return m.owners.edited || m.owners.foreign != nil || !m.owners.ours.SameLeaves(next)
}

// AsApplied returns a rewritten object with managedFields in which manager has applied the fields, or nil if it
// has those already.
func AsApplied(written *meta.Object, manager string, fields fieldset.Set) *meta.Object {
	owners := readOwnership(written, nil, manager)
	owners.remove(func(other *owner) bool { return other.manager() == RewriteManager })
	if !owners.edited && owners.ours.SameLeaves(fields) {
		return nil
	}
	return meta.WithManagedFields(written, owners.entries(fields))
}
