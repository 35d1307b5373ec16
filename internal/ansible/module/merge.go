package module

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// itemKey names the field that tells the items of a list apart, or is empty for a list that is taken whole. path reads
// like Pod.spec.containers.env. Kubernetes' schema has more such lists, but playbooks expect those to be replaced.
func itemKey(path string) string {
	kind, rest, _ := strings.Cut(path, ".")
	switch kind + " " + rest {
	case "Service spec.ports":
		return "port"
	case "ServiceAccount secrets", "ValidatingWebhookConfiguration webhooks", "MutatingWebhookConfiguration webhooks":
		return "name"
	}
	podSpec := "spec.template.spec."
	if kind == "Pod" {
		podSpec = "spec."
	} else if !slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet", "Job"}, kind) {
		return ""
	}
	rest, inPodSpec := strings.CutPrefix(rest, podSpec)
	list, inner, _ := strings.Cut(rest, ".")
	switch {
	case inPodSpec && (rest == "volumes" || rest == "imagePullSecrets"):
		return "name"
	case inPodSpec && (list == "containers" || list == "initContainers" || list == "ephemeralContainers"):
		return map[string]string{
			"": "name", "env": "name", "ports": "containerPort", "volumeMounts": "mountPath",
			"volumeDevices": "devicePath",
		}[inner]
	}
	return ""
}

// keyedList is a list whose items can be found by their identity.
type keyedList struct {
	order []string
	items map[string]object
}

// byKey fails if an item lacks the key, or if two are the same. A port for TCP and one for UDP are not.
func byKey(list []any, key string) (keyedList, bool) {
	keyed := keyedList{items: map[string]object{}}
	for _, value := range list {
		item, _ := value.(object)
		id := fmt.Sprint(item[key])
		if protocol, _ := item["protocol"].(string); protocol != "" && protocol != "TCP" {
			id += "/" + protocol
		}
		if item[key] == nil || keyed.items[id] != nil {
			return keyedList{}, false
		}
		keyed.order, keyed.items[id] = append(keyed.order, id), item
	}
	return keyed, true
}

// threeWay returns live with all that wanted sets, and without what only last, the previous apply, has set.
func threeWay(path string, last, wanted, live object) object {
	merged := object{}
	for key, value := range live {
		if _, applied := last[key]; !applied || wanted[key] != nil {
			merged[key] = value
		}
	}
	for key, value := range wanted {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case object:
			lastMap, _ := last[key].(object)
			liveMap, _ := live[key].(object)
			merged[key] = threeWay(path+"."+key, lastMap, value, liveMap)
		case []any:
			lastList, _ := last[key].([]any)
			liveList, _ := live[key].([]any)
			// A list that stays empty is left to its controller, as are the rules of an aggregated ClusterRole.
			if len(value)+len(lastList) > 0 || live[key] == nil {
				merged[key] = threeWayList(path+"."+key, lastList, value, liveList)
			}
		default:
			merged[key] = value
		}
	}
	return merged
}

func threeWayList(path string, lastList, wantedList, liveList []any) []any {
	key := itemKey(path)
	last, lastOK := byKey(lastList, key)
	wanted, wantedOK := byKey(wantedList, key)
	live, liveOK := byKey(liveList, key)
	if key == "" || len(lastList) == 0 || !lastOK || !wantedOK || !liveOK {
		return wantedList
	}
	merged := []any{}
	for _, id := range wanted.order {
		if last.items[id] == nil {
			merged = append(merged, wanted.items[id])
		} else {
			merged = append(merged, threeWay(path, last.items[id], wanted.items[id], live.items[id]))
		}
	}
	for _, id := range live.order {
		if last.items[id] == nil && wanted.items[id] == nil {
			merged = append(merged, live.items[id])
		}
	}
	return merged
}

// mergePatch returns the JSON merge patch that turns from into to.
func mergePatch(from, to object) object {
	patch := object{}
	for key := range from {
		if _, stays := to[key]; !stays {
			patch[key] = nil
		}
	}
	for key, value := range to {
		if reflect.DeepEqual(from[key], value) {
			continue
		}
		patch[key] = value
		fromMap, wasMap := from[key].(object)
		if toMap, isMap := value.(object); wasMap && isMap {
			patch[key] = mergePatch(fromMap, toMap)
		}
	}
	return patch
}

// changesNothing reports whether a patch is sure to leave live as it is, so that it need not be sent.
func changesNothing(live, patch object, strategic bool) bool {
	patch = asStored(live, patch)
	if contains(live, patch) {
		return true
	}
	typed, err := scheme.Scheme.New(wrap(live).GroupVersionKind())
	if !strategic || err != nil {
		return false
	}
	patched, err := strategicMerge(live, patch, typed)
	return err == nil && reflect.DeepEqual(patched, live)
}

func strategicMerge(live, patch object, typed runtime.Object) (patched object, err error) {
	defer func() {
		// The library panics on some malformed patches, such as one whose merge key is a dict. The server says why.
		if recover() != nil {
			err = errors.New("malformed patch")
		}
	}()
	return strategicpatch.StrategicMergeMapPatch(runtime.DeepCopyJSON(live), runtime.DeepCopyJSON(patch), typed)
}

func contains(live, patch object) bool {
	for key, value := range patch {
		liveMap, wasMap := live[key].(object)
		if patchMap, isMap := value.(object); wasMap && isMap {
			if !contains(liveMap, patchMap) {
				return false
			}
		} else if !reflect.DeepEqual(live[key], value) || strings.HasPrefix(key, "$") {
			return false
		}
	}
	return true
}

// asStored returns patch without the two things that the server never stores: the namespace of an object that can have
// none, and a Secret's stringData, which becomes data.
func asStored(live, patch object) object {
	patch = maps.Clone(patch)
	if metadata, ok := patch["metadata"].(object); ok && wrap(live).GetNamespace() == "" {
		metadata = maps.Clone(metadata)
		delete(metadata, "namespace")
		patch["metadata"] = metadata
	}
	plain, ok := patch["stringData"].(object)
	given, isMap := patch["data"].(object)
	if _, hasData := patch["data"]; !ok || !isSecret(live) || hasData && !isMap {
		return patch
	}
	data := object{}
	maps.Copy(data, given)
	for key, value := range plain {
		text, ok := value.(string)
		if !ok && value != nil {
			return patch
		} else if ok {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	delete(patch, "stringData")
	patch["data"] = data
	return patch
}
