package defaults

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// The server derives some values from other fields, once. They have no owner, so no apply removes them, and they
// outlive the fields that they were derived from.

const (
	singleStack = "SingleStack"
	Headless    = "None"
)

// Stale returns the derived values in live that a fresh install of body would not get. A pull policy
// counts only with a new image or with takeOver, since correcting it restarts the pods.
func Stale(live, body *meta.Object, ours fieldset.Set, takeOver bool) (stale fieldset.Set) {
	kind := meta.KindOf(body)
	have, want := jsontree.Map(live.Object, "spec"), jsontree.Map(body.Object, "spec")
	if path := meta.PodSpecPath(kind); path != nil && jsontree.Map(body.Object, path...) != nil {
		havePod, wantPod := jsontree.Map(live.Object, path...), jsontree.Map(body.Object, path...)
		account := fieldset.Of("serviceAccount").Union(fieldset.Of("serviceAccountName"))
		// Admission gives a Pod its account, and its pull policy cannot change.
		if accountOf(havePod) != accountOf(wantPod) &&
			(kind != meta.KindPod || account.Minus(account.Minus(ours.At(path...))) != nil) {
			stale = account.Under(path...)
		}
		if kind != meta.KindPod {
			stale = stale.Union(StalePullPolicies(havePod, wantPod, takeOver).Under(path...))
		}
	}
	return stale.Union(staleInSpec(kind, have, want).Under("spec"))
}

func staleInSpec(kind meta.Kind, have, want map[string]any) fieldset.Set {
	switch kind {
	case meta.KindStatefulSet: // only a strategy without a type gets a partition
		wantsPartition := jsontree.Text(want, "updateStrategy", "type") == ""
		if wantsPartition != (jsontree.Get(have, "updateStrategy", "rollingUpdate") != nil) {
			return fieldset.Of("type").Union(fieldset.Of("rollingUpdate")).Under("updateStrategy")
		}
	case meta.KindNetworkPolicy:
		isDefaulted := len(jsontree.List(want, "policyTypes")) == 0
		if isDefaulted && !jsontree.Equal(have["policyTypes"], defaultPolicyTypes(want)) {
			return fieldset.Of("policyTypes")
		}
	case meta.KindService:
		if isSingleStackByDefault(have, want) && have["ipFamilyPolicy"] != singleStack {
			return fieldset.Of("ipFamilyPolicy")
		}
	case "ReplicationController":
		podLabels := jsontree.Get(want, "template", "metadata", "labels")
		if want["selector"] == nil && !jsontree.Equal(have["selector"], podLabels) {
			return fieldset.Of("selector")
		}
	}
	return nil
}

// StalePullPolicies returns the defaulted pull policies in the pod spec have that the images in want would not
// get. Unless all is set, only containers whose image changes count.
func StalePullPolicies(have, want map[string]any, all bool) fieldset.Set {
	stale := fieldset.Set{}
	for _, list := range []string{"initContainers", "containers"} {
		containers, existing := fieldset.Set{}, byName(have[list])
		for _, container := range jsontree.Maps(want, list) {
			before, image := existing[jsontree.Text(container, "name")], jsontree.Text(container, "image")
			if before != nil && image != "" && jsontree.Text(container, "imagePullPolicy") == "" &&
				before["imagePullPolicy"] != defaultPullPolicy(image) && (all || before["image"] != image) {
				containers[fieldset.Keyed("name", container["name"])] = fieldset.Of("imagePullPolicy")
			}
		}
		stale.Put("f:"+list, containers.Done(false))
	}
	return stale.Done(false)
}

func byName(list any) map[string]map[string]any {
	found := map[string]map[string]any{}
	for _, element := range jsontree.Maps(list) {
		found[jsontree.Text(element, "name")] = element
	}
	return found
}

// Incompatible returns the defaults in live that are invalid beside what body asks for, whoever owns them.
func Incompatible(live, body *meta.Object) (excluded fieldset.Set) {
	path := meta.PodSpecPath(meta.KindOf(body))
	if path == nil {
		return nil
	}
	for _, field := range []string{"strategy", "updateStrategy"} {
		strategy := jsontree.Text(body.Object, "spec", field, "type")
		if strategy == "Recreate" || strategy == "OnDelete" {
			if jsontree.Text(live.Object, "spec", field, "type") != strategy {
				excluded = fieldset.Of("spec", field, "rollingUpdate")
			}
		}
	}
	volumes, existing := fieldset.Set{}, byName(jsontree.Get(live.Object, jsontree.Extend(path, "volumes")...))
	for _, volume := range jsontree.Maps(body.Object, jsontree.Extend(path, "volumes")...) {
		if len(volume) > 1 && volume["emptyDir"] == nil && existing[jsontree.Text(volume, "name")]["emptyDir"] != nil {
			volumes[fieldset.Keyed("name", volume["name"])] = fieldset.Of("emptyDir")
		}
	}
	return excluded.Union(volumes.Done(false).Under(jsontree.Extend(path, "volumes")...))
}

// getsBothFamilies recognises a headless Service without a selector.
// An update cannot give it that default, or take it away.
func getsBothFamilies(spec map[string]any) bool {
	return spec["clusterIP"] == Headless && len(jsontree.Map(spec, "selector")) == 0
}

// isSingleStackByDefault reports whether a Service, as it is and as it is to be,
// gets singleStack when it names no policy.
func isSingleStackByDefault(have, want map[string]any) bool {
	return want != nil && want["ipFamilyPolicy"] == nil && have["ipFamilyPolicy"] != nil &&
		want["type"] != "ExternalName" &&
		!getsBothFamilies(have) && !getsBothFamilies(want)
}

// ResetIPFamilyPolicy sets explicitly a default that the server would replace with the Service's earlier value.
func ResetIPFamilyPolicy(target, live *meta.Object) {
	have, want := jsontree.Map(live.Object, "spec"), jsontree.Map(target.Object, "spec")
	if meta.KindOf(live) == meta.KindService && isSingleStackByDefault(have, want) {
		jsontree.Set(target.Object, singleStack, "spec", "ipFamilyPolicy")
	}
}

// EmptyListsOutside returns the empty lists in the content of a custom object that are not in a set.
// The server records no owner for a list without elements, so no apply removes one.
func EmptyListsOutside(set fieldset.Set, live *meta.Object) fieldset.Set {
	if !MayHaveUnownedLists(live) {
		return nil
	}
	return set.EmptyListsOutside(contentOf(live))
}

// MayHaveUnownedLists reports whether a custom object has an empty list, for which the server records no owner.
func MayHaveUnownedLists(live *meta.Object) bool {
	return meta.KindOf(live).IsCustom() && hasEmptyList(contentOf(live))
}

func contentOf(obj *meta.Object) map[string]any {
	content := maps.Clone(obj.Object)
	delete(content, "metadata")
	delete(content, "status")
	return content
}

func hasEmptyList(value any) bool {
	for _, child := range jsontree.Map(value) {
		if hasEmptyList(child) {
			return true
		}
	}
	list, isList := value.([]any)
	return isList && (len(list) == 0 || slices.ContainsFunc(list, hasEmptyList))
}

// FixedAtCreation returns the defaults that a fresh install of body would not have, and that no update can change.
func FixedAtCreation(obj, body *meta.Object) fieldset.Set {
	have, want := jsontree.Map(obj.Object, "spec"), jsontree.Map(body.Object, "spec")
	switch meta.KindOf(obj) {
	case meta.KindService:
		if have["clusterIP"] == Headless && want != nil &&
			cmp.Or(jsontree.Text(want, "clusterIP"), firstText(want["clusterIPs"])) == "" {
			return fieldset.Of("spec", "clusterIP")
		}
		if have["clusterIP"] == Headless && want["clusterIP"] == Headless &&
			want["ipFamilyPolicy"] == nil && want["ipFamilies"] == nil &&
			getsBothFamilies(want) != (have["ipFamilyPolicy"] == "RequireDualStack") {
			return fieldset.Of("spec", "ipFamilyPolicy")
		}
	case meta.KindJob:
		if have["completions"] != nil && want["completions"] == nil && want["parallelism"] != nil {
			return fieldset.Of("spec", "completions")
		}
	}
	return nil
}

func firstText(list any) string {
	if elements := jsontree.List(list); len(elements) > 0 {
		return jsontree.Text(elements[0])
	}
	return ""
}
