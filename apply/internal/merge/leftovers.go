package merge

import (
	"slices"
	"strconv"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// LeftoverPaths predicts where the target differs from fresh, the target of a run with TakeOver.
// fresh is nil if they do not differ.
func (m *Merger) LeftoverPaths(target *meta.Object) (paths []string, fresh *meta.Object) {
	if m.takeOver {
		return nil, nil
	}
	if fresh = m.TakenOver().Target(); defaults.StoredAlike(m.model.Root, target, fresh) {
		return nil, nil
	}
	return m.differingPaths(target, fresh), fresh
}

func (m *Merger) differingPaths(a, b *meta.Object) []string {
	a, b = defaults.AsStored(m.model.Root, a, b)
	return diff.Paths(diff.Objects(a, b, m.Body))
}

// EarlierManagersByPath returns, for each path of target, the quoted names of the earlier owners that set it.
func (m *Merger) EarlierManagersByPath(target *meta.Object) map[string][]string {
	isCurrent := func(other *owner) bool { return !other.isEarlier() }
	keep := m.Applied.Union(m.pinned).Union(m.owners.fieldsOf(isCurrent))
	managers := map[string][]string{}
	for _, other := range m.owners.others {
		if other.isEarlier() {
			for _, path := range m.differingPaths(target, fieldset.Without(target, other.removable().Abandoned(keep))) {
				managers[path] = append(managers[path], strconv.Quote(other.manager()))
			}
		}
	}
	return managers
}

// EarlierManagers returns the quoted names of the tools and the manual edits that TakeOver would replace.
func (m *Merger) EarlierManagers() (names []string) {
	for _, other := range m.owners.others {
		if other.isEarlier() {
			names = append(names, strconv.Quote(other.manager()))
		}
	}
	return slices.Compact(names)
}

// NeedsRecreation returns a leftover that only a new object would be rid of, if there is one.
func (m *Merger) NeedsRecreation() (path string, needed bool) {
	if paths := m.UncontrolledPaths(defaults.FixedAtCreation(m.Live, m.Body)); len(paths) > 0 {
		return paths[0], true
	}
	return "", false
}

// UncontrolledPaths returns the paths of those fields that no controller owns.
func (m *Merger) UncontrolledPaths(fields fieldset.Set) []string {
	if fields == nil {
		return nil
	}
	return fields.Outside(m.owners.fieldsOf(hasRole(roleController))).Paths("")
}
