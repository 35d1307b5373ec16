package apply

import (
	"slices"
	"strings"
)

// applyIsNoOp proves, from the live object alone, that a server-side apply would change nothing.
// That holds when manager owns exactly the fields that body sets, and each has body's value.
// False means only "not proven": the server is asked then.
func applyIsNoOp(body, live *object, manager string) bool {
	var owned map[string]any
	for _, entry := range managedFieldsOf(live) {
		switch roleOf(entry, live, manager) {
		case roleSelf:
			if text(entry, "apiVersion") == body.GetAPIVersion() {
				owned = mapAt(entry, "fieldsV1")
			}
		case rolePredecessor:
			return false
		default:
		}
	}
	if owned == nil {
		return false
	}
	want := editableCopy(body)
	// No manager owns the fields that identify an object.
	delete(want.Object, "apiVersion")
	delete(want.Object, "kind")
	delete(mapAt(want.Object, "metadata"), "name")
	delete(mapAt(want.Object, "metadata"), "namespace")
	if (proof{}).holds(want.Object, want.Object, live.Object, owned) {
		return true
	}
	stored, known := storedForm(body)
	return known && proof{builtIn: true}.holds(want.Object, stored, live.Object, owned)
}

// proof walks four trees in step: what the manifest says, how the server would store that,
// what is live, and the manager's FieldsV1.
type proof struct {
	builtIn bool
}

func (p proof) holds(want, stored, live any, owned map[string]any) bool {
	if _, self := owned[selfName]; len(owned) == 0 || (self && len(owned) == 1) {
		return p.leafHolds(want, stored, live)
	}
	switch w := want.(type) {
	case map[string]any:
		return p.fieldsHold(w, stored, live, owned)
	case []any:
		storedList, _ := stored.([]any)
		liveList, _ := live.([]any)
		return len(storedList) == len(w) && p.elementsHold(w, storedList, liveList, owned)
	}
	return false
}

// leafHolds judges a value that is owned whole.
func (p proof) leafHolds(want, stored, live any) bool {
	// In a custom resource, a null that is stored differs from a field that is not.
	return (p.builtIn || want != nil) && sameJSON(stored, live)
}

func (p proof) fieldsHold(want map[string]any, stored, live any, owned map[string]any) bool {
	matched := 0
	for name, value := range want {
		child, isOwned := owned["f:"+name].(map[string]any)
		if !isOwned {
			// The server records no owner for an empty list that it merges by key.
			if list, isList := value.([]any); isList && len(list) == 0 && p.builtIn && valueAt(live, name) == nil {
				continue
			}
			return false
		}
		if !p.holds(value, valueAt(stored, name), valueAt(live, name), child) {
			return false
		}
		matched++
	}
	return matched == countChildren(owned)
}

// elementsHold judges a list that merges by key or by value. Others may own further elements,
// but ours must stand in the manifest's order.
func (p proof) elementsHold(want, stored, live []any, owned map[string]any) bool {
	if len(want) != countChildren(owned) {
		return false
	}
	inWant, inLive := locator{value: want}, locator{value: live}
	livePositions := slices.Repeat([]int{-1}, len(want))
	for name, child := range owned {
		if !isElement(name) {
			continue
		}
		key := elementKey(name)
		wanted, found := inWant.positionsOf(name, key), inLive.positionsOf(name, key)
		if len(wanted) != 1 || len(found) != 1 {
			return false
		}
		i, at := wanted[0], found[0]
		if strings.HasPrefix(name, "k:") && !p.holds(want[i], stored[i], live[at], mapAt(child)) {
			return false
		}
		livePositions[i] = at
	}
	return livePositions[0] >= 0 && slices.IsSorted(livePositions)
}

func countChildren(owned map[string]any) int {
	if _, self := owned[selfName]; self {
		return len(owned) - 1
	}
	return len(owned)
}
