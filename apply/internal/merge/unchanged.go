package merge

import (
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
)

// ProveApplied returns a merger, which has no schema, if neither a server-side apply nor TakeOver would change
// live. Nil means only "not proven".
func ProveApplied(desired, body, live *meta.Object, opts Options) *Merger {
	manager := opts.FieldManager
	if !applyIsNoOp(body, live, manager) {
		return nil
	}
	m := &Merger{model: &openapi.Model{}, Live: live, Body: body, owners: &ownership{}}
	if !hasOtherWriters(live, manager) && defaults.Stale(live, body, nil, true) == nil &&
		!defaults.MayHaveUnownedLists(live) {
		return m // the common case, decided without decoding managedFields
	}
	m.owners = readOwnership(live, body, manager)
	m.Applied = m.owners.ours
	m.pinned = defaults.Assigned(live).Union(fieldset.Of("spec", "replicas"))
	m.KeepFilled(FilledPlaceholders(live, desired, opts))
	fresh := m.TakenOver()
	if (opts.TakeOver && fresh.owners.edited) ||
		!defaults.StoredAlike(openapi.Node{}, live, fieldset.Without(live, fresh.removals())) {
		return nil
	}
	return m
}

// applyIsNoOp proves, from the live object alone, that a server-side apply would change nothing. That is so when
// manager owns exactly the fields that body sets, and each has body's value.
func applyIsNoOp(body, live *meta.Object, manager string) bool {
	var owned map[string]any
	for _, entry := range meta.ManagedFields(live) {
		switch roleOf(entry, live, manager) {
		case roleSelf:
			if jsontree.Text(entry, "apiVersion") == body.GetAPIVersion() {
				owned = jsontree.Map(entry, "fieldsV1")
			}
		case rolePredecessor:
			return false
		default:
		}
	}
	if owned == nil {
		return false
	}
	want := meta.EditableCopy(body)
	// No manager owns the fields that identify an object.
	delete(want.Object, "apiVersion")
	delete(want.Object, "kind")
	delete(jsontree.Map(want.Object, "metadata"), "name")
	delete(jsontree.Map(want.Object, "metadata"), "namespace")
	if (proof{}).matches(want.Object, want.Object, live.Object, owned) {
		return true
	}
	stored, known := defaults.StoredForm(body)
	return known && proof{builtIn: true}.matches(want.Object, stored, live.Object, owned)
}

// proof walks four trees in step: what the manifest says, how the server would store that,
// what is live, and the manager's FieldsV1.
type proof struct {
	builtIn bool
}

func (p proof) matches(want, stored, live any, owned map[string]any) bool {
	if _, self := owned[fieldset.SelfName]; len(owned) == 0 || (self && len(owned) == 1) {
		return p.leafMatches(want, stored, live)
	}
	switch w := want.(type) {
	case map[string]any:
		return p.fieldsMatch(w, stored, live, owned)
	case []any:
		storedList, _ := stored.([]any)
		liveList, _ := live.([]any)
		return len(storedList) == len(w) && p.elementsMatch(w, storedList, liveList, owned)
	}
	return false
}

// leafMatches compares a value that is owned whole.
func (p proof) leafMatches(want, stored, live any) bool {
	// In a custom resource, a null that is stored differs from a field that is not.
	return (p.builtIn || want != nil) && jsontree.Equal(stored, live)
}

func (p proof) fieldsMatch(want map[string]any, stored, live any, owned map[string]any) bool {
	matched := 0
	for name, value := range want {
		child, isOwned := owned["f:"+name].(map[string]any)
		if !isOwned {
			// The server records no owner for an empty list that it merges by key.
			if list, isList := value.([]any); isList && len(list) == 0 && p.builtIn && jsontree.Get(live, name) == nil {
				continue
			}
			return false
		}
		if !p.matches(value, jsontree.Get(stored, name), jsontree.Get(live, name), child) {
			return false
		}
		matched++
	}
	return matched == countChildren(owned)
}

// elementsMatch compares a list that merges by key or by value. Others may own further elements, but ours must be
// in the manifest's order.
func (p proof) elementsMatch(want, stored, live []any, owned map[string]any) bool {
	if len(want) != countChildren(owned) {
		return false
	}
	inWant, inLive := fieldset.Locator{Value: want}, fieldset.Locator{Value: live}
	livePositions := slices.Repeat([]int{-1}, len(want))
	for name, child := range owned {
		if !fieldset.IsElement(name) {
			continue
		}
		key := fieldset.ElementKey(name)
		wanted, found := inWant.PositionsOf(name, key), inLive.PositionsOf(name, key)
		if len(wanted) != 1 || len(found) != 1 {
			return false
		}
		i, at := wanted[0], found[0]
		if strings.HasPrefix(name, "k:") && !p.matches(want[i], stored[i], live[at], jsontree.Map(child)) {
			return false
		}
		livePositions[i] = at
	}
	return livePositions[0] >= 0 && slices.IsSorted(livePositions)
}

func countChildren(owned map[string]any) int {
	if _, self := owned[fieldset.SelfName]; self {
		return len(owned) - 1
	}
	return len(owned)
}
