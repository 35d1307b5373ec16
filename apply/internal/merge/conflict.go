package merge

import (
	"slices"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/servererr"
)

// Conflicts returns the manifest's fields that differ between before and after, and whose owners do not yield.
func (m *Merger) Conflicts(before, after *meta.Object) (found []servererr.Conflict) {
	ours := m.Applied.Leaves()
	for _, other := range m.owners.others {
		if other.yields() || other.role == rolePredecessor {
			continue
		}
		shared := ours.Minus(ours.Outside(other.fields)).Where(m.Body.Object, nil, func(_ string, value, _ any) bool {
			return jsontree.Map(value) == nil || !jsontree.IsEmpty(value) // {} says nothing of what is in the map
		})
		differs := func(_ string, a, b any) bool { return !jsontree.Equal(a, b) }
		changed := shared.Where(before.Object, after.Object, differs)
		for _, path := range changed.Paths("") {
			found = append(found, servererr.Conflict{Manager: other.manager(), Field: path})
		}
	}
	return found
}

// Overrides reports whether the manifest wins a conflict without ForceConflicts.
func (m *Merger) Overrides(c servererr.Conflict) bool {
	resists := func(other *owner) bool { return other.manager() == c.Manager && !other.yields() }
	return isManualEdit(c.Manager) || (c.Manager == DefaultManager && !slices.ContainsFunc(m.owners.others, resists))
}

// ConflictsWithTool reports whether one of the conflicts is with another installer.
func (m *Merger) ConflictsWithTool(conflicts []servererr.Conflict) bool {
	return slices.ContainsFunc(m.owners.others, func(o *owner) bool {
		isOwner := func(c servererr.Conflict) bool { return c.Manager == o.manager() }
		return o.role == roleTool && slices.ContainsFunc(conflicts, isOwner)
	})
}
