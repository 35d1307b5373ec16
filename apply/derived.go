package apply

import (
	"cmp"
	"maps"
	"slices"
)

// This file knows the values that the server derives from other fields. It derives them once, so they outlive
// what they came from: nobody owns them, and no apply removes them.

const (
	singleStack = "SingleStack"
	headless    = "None"
)

// staleDefaults returns the derived values in live that a fresh install of body would not get. A pull policy
// counts only with a new image or under takeOver, since putting it right restarts the pods.
func staleDefaults(live, body *object, ours fieldSet, takeOver bool) (stale fieldSet) {
	kind := kindOf(body)
	have, want := mapAt(live.Object, "spec"), mapAt(body.Object, "spec")
	if path := podSpecPath(kind); path != nil && mapAt(body.Object, path...) != nil {
		havePod, wantPod := mapAt(live.Object, path...), mapAt(body.Object, path...)
		account := fieldAt("serviceAccount").union(fieldAt("serviceAccountName"))
		// Admission gives a Pod its account, and its pull policy cannot change.
		if accountOf(havePod) != accountOf(wantPod) &&
			(kind != kindPod || account.minus(account.minus(ours.at(path...))) != nil) {
			stale = account.under(path...)
		}
		if kind != kindPod {
			stale = stale.union(stalePullPolicies(havePod, wantPod, takeOver).under(path...))
		}
	}
	return stale.union(staleInSpec(kind, have, want).under("spec"))
}

func staleInSpec(kind kindName, have, want map[string]any) fieldSet {
	switch kind {
	case kindStatefulSet: // only a strategy without a type gets a partition
		if (text(want, "updateStrategy", "type") == "") != (valueAt(have, "updateStrategy", "rollingUpdate") != nil) {
			return fieldAt("type").union(fieldAt("rollingUpdate")).under("updateStrategy")
		}
	case kindNetworkPolicy:
		if len(listAt(want, "policyTypes")) == 0 && !sameJSON(have["policyTypes"], defaultPolicyTypes(want)) {
			return fieldAt("policyTypes")
		}
	case kindService:
		if isSingleStackByDefault(have, want) && have["ipFamilyPolicy"] != singleStack {
			return fieldAt("ipFamilyPolicy")
		}
	case "ReplicationController":
		if want["selector"] == nil && !sameJSON(have["selector"], valueAt(want, "template", "metadata", "labels")) {
			return fieldAt("selector")
		}
	}
	return nil
}

func stalePullPolicies(have, want map[string]any, all bool) fieldSet {
	stale := fieldSet{}
	for _, list := range []string{"initContainers", "containers"} {
		containers, existing := fieldSet{}, byName(have[list])
		for _, container := range mapsAt(want, list) {
			before, image := existing[text(container, "name")], text(container, "image")
			if before != nil && image != "" && text(container, "imagePullPolicy") == "" &&
				before["imagePullPolicy"] != defaultPullPolicy(image) && (all || before["image"] != image) {
				containers[keyed("name", container["name"])] = fieldAt("imagePullPolicy")
			}
		}
		stale.put("f:"+list, containers.done(false))
	}
	return stale.done(false)
}

func byName(list any) map[string]map[string]any {
	found := map[string]map[string]any{}
	for _, element := range mapsAt(list) {
		found[text(element, "name")] = element
	}
	return found
}

// excludedDefaults returns the defaults in live that are invalid beside what body asks for, whoever owns them.
func excludedDefaults(live, body *object) (excluded fieldSet) {
	path := podSpecPath(kindOf(body))
	if path == nil {
		return nil
	}
	for _, field := range []string{"strategy", "updateStrategy"} {
		if strategy := text(body.Object, "spec", field, "type"); strategy == "Recreate" || strategy == "OnDelete" {
			if text(live.Object, "spec", field, "type") != strategy {
				excluded = fieldAt("spec", field, "rollingUpdate")
			}
		}
	}
	volumes, existing := fieldSet{}, byName(valueAt(live.Object, extend(path, "volumes")...))
	for _, volume := range mapsAt(body.Object, extend(path, "volumes")...) {
		if len(volume) > 1 && volume["emptyDir"] == nil && existing[text(volume, "name")]["emptyDir"] != nil {
			volumes[keyed("name", volume["name"])] = fieldAt("emptyDir")
		}
	}
	return excluded.union(volumes.done(false).under(extend(path, "volumes")...))
}

// getsBothFamilies recognises a headless Service without a selector.
// An update cannot give it that default, or take it away.
func getsBothFamilies(spec map[string]any) bool {
	return spec["clusterIP"] == headless && len(mapAt(spec, "selector")) == 0
}

// isSingleStackByDefault reports whether a Service, as it is and as it is to be,
// gets singleStack when it names no policy.
func isSingleStackByDefault(have, want map[string]any) bool {
	return want != nil && want["ipFamilyPolicy"] == nil && have["ipFamilyPolicy"] != nil &&
		want["type"] != "ExternalName" &&
		!getsBothFamilies(have) && !getsBothFamilies(want)
}

// resetIPFamilyPolicy spells out a default that the server would replace with the Service's earlier value.
func resetIPFamilyPolicy(target, live *object) {
	if kindOf(live) == kindService && isSingleStackByDefault(mapAt(live.Object, "spec"), mapAt(target.Object, "spec")) {
		setAt(target.Object, singleStack, "spec", "ipFamilyPolicy")
	}
}

// changedDefaults returns the fields of a custom object whose values are not the default that its schema now gives.
func (n node) changedDefaults(value any) fieldSet {
	found := fieldSet{}
	if n.schema == nil || n.isAtomicMap() {
		return nil
	}
	for name, child := range mapAt(value) {
		switch field, _ := n.field(name); {
		case name == "metadata", name == "status":
		case field.defaultValue() != nil && mapAt(child) == nil && !sameJSON(child, asDecoded(field.defaultValue())):
			found["f:"+name] = fieldSet{}
		default:
			found.put("f:"+name, field.changedDefaults(child))
		}
	}
	for i, name := range n.elementNames(listAt(value)) {
		found.put(name, n.element().changedDefaults(listAt(value)[i]))
	}
	return found.done(false)
}

// emptyListsOutside returns the empty lists in the content of a custom object that are not in a set.
// The server records no owner for a list without elements, so no apply removes one.
func emptyListsOutside(set fieldSet, live *object) fieldSet {
	if !mayHaveUnownedLists(live) {
		return nil
	}
	return set.emptyListsOutside(contentOf(live))
}

func mayHaveUnownedLists(live *object) bool {
	return kindOf(live).isCustom() && hasEmptyList(contentOf(live))
}

func contentOf(obj *object) map[string]any {
	content := maps.Clone(obj.Object)
	delete(content, "metadata")
	delete(content, "status")
	return content
}

func (s fieldSet) emptyListsOutside(value any) fieldSet {
	found, elements := fieldSet{}, locator{value: value}
	for field, child := range mapAt(value) {
		switch below := s["f:"+field]; {
		case below.isLeaf(): // it is owned whole
		case below == nil && listAt(child) != nil && isEmpty(child):
			found["f:"+field] = fieldSet{}
		default:
			found.put("f:"+field, below.emptyListsOutside(child))
		}
	}
	for name, below := range s.children() {
		if isElement(name) {
			element, _ := elements.get(name)
			found.put(name, below.emptyListsOutside(element))
		}
	}
	return found.done(false)
}

func hasEmptyList(value any) bool {
	for _, child := range mapAt(value) {
		if hasEmptyList(child) {
			return true
		}
	}
	list, isList := value.([]any)
	return isList && (len(list) == 0 || slices.ContainsFunc(list, hasEmptyList))
}

// fixedAtCreation returns the defaults that a fresh install of body would not have, and that no update can change.
func fixedAtCreation(obj, body *object) fieldSet {
	have, want := mapAt(obj.Object, "spec"), mapAt(body.Object, "spec")
	switch kindOf(obj) {
	case kindService:
		if have["clusterIP"] == headless && want != nil &&
			cmp.Or(text(want, "clusterIP"), firstText(want["clusterIPs"])) == "" {
			return fieldAt("spec", "clusterIP")
		}
		if have["clusterIP"] == headless && want["clusterIP"] == headless &&
			want["ipFamilyPolicy"] == nil && want["ipFamilies"] == nil &&
			getsBothFamilies(want) != (have["ipFamilyPolicy"] == "RequireDualStack") {
			return fieldAt("spec", "ipFamilyPolicy")
		}
	case kindJob:
		if have["completions"] != nil && want["completions"] == nil && want["parallelism"] != nil {
			return fieldAt("spec", "completions")
		}
	}
	return nil
}

func firstText(list any) string {
	if elements := listAt(list); len(elements) > 0 {
		return text(elements[0])
	}
	return ""
}
