package apply

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

const (
	lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
	// managedLabel is on every object applied server-side, so that one list finds them all
	// without reading anyone else's.
	managedLabel = "pando.dev/managed"
)

// remark is a warning or a fault about one field of an object.
type remark struct {
	path    []string
	message string
	fatal   bool
	// subresource is set if the field has to be written through a subresource.
	subresource bool
}

// normalize rewrites an editableCopy into the form that the server can merge and that compares
// equal to what the server then stores.
func normalize(obj *object, statusIsSeparate func() bool) []remark {
	var remarks []remark
	if kindOf(obj).isCustom() {
		obj.Object["metadata"] = withoutNulls(obj.Object["metadata"], builtInNulls{})
	} else {
		obj.Object = mapAt(withoutNulls(obj.Object, builtInNulls{kind: kindOf(obj)}))
	}
	dropServerMetadata(obj)
	if status, has := obj.Object["status"]; has && (!kindOf(obj).isCustom() && isBlank(status) || statusIsSeparate()) {
		delete(obj.Object, "status")
		if !isBlank(status) {
			remarks = append(remarks, remark{path: []string{"status"},
				message: "status is ignored", subresource: true})
		}
	}
	switch kindOf(obj) {
	case kindSecret:
		remarks = append(remarks, foldStringData(obj)...)
	case kindService:
		dropUnallocated(obj)
	case kindClusterRole:
		// The aggregation controller fills the rules in; an empty list would fight it.
		if obj.Object["aggregationRule"] != nil && isBlank(obj.Object["rules"]) {
			delete(obj.Object, "rules")
		}
	}
	if podSpec := podSpecPath(kindOf(obj)); podSpec != nil {
		remarks = append(remarks, dropShadowedEnv(obj, podSpec)...)
	}
	return remarks
}

// dropServerMetadata removes from an editableCopy what a manifest exported from a cluster carries along.
func dropServerMetadata(obj *object) {
	dropServerMetadataOnly(obj)
	if len(mapAt(obj.Object, "metadata", "annotations")) > 0 {
		for _, name := range controllerAnnotations() {
			deleteAt(obj.Object, "metadata", "annotations", name)
		}
	}
	dropBookkeeping(obj)
}

// dropServerMetadataOnly leaves the labels and annotations alone.
func dropServerMetadataOnly(obj *object) {
	metadata := mapAt(obj.Object, "metadata")
	for _, name := range []string{
		"resourceVersion", "uid", "generation", "creationTimestamp", "selfLink", "managedFields",
		"deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		delete(metadata, name)
	}
}

// dropUnallocated removes the empty values by which a Service asks for an address or a port, as leaving them out does.
func dropUnallocated(service *object) {
	spec := mapAt(service.Object, "spec")
	if spec["clusterIP"] == "" {
		deleteAt(service.Object, "spec", "clusterIP")
	}
	ports := slices.Clone(listAt(spec, "ports"))
	for i, port := range ports {
		if valueAt(port, "nodePort") == int64(0) {
			ports[i] = withoutFields(port, fieldAt("nodePort"))
			setAt(service.Object, ports, "spec", "ports")
		}
	}
}

// bookkeepingFields are ours whoever owns them: they go as soon as an apply does not set them.
func bookkeepingFields() fieldSet {
	return fieldAt("metadata", "labels", managedLabel).union(annotationFields(adoptedAnnotation))
}

func sameBookkeeping(a, b *object) bool {
	return text(a.Object, "metadata", "labels", managedLabel) == text(b.Object, "metadata", "labels", managedLabel) &&
		adoptedFrom(a) == adoptedFrom(b) && lastAppliedText(a) == lastAppliedText(b)
}

// dropBookkeeping removes the marks that appliers keep for themselves from an editableCopy.
func dropBookkeeping(obj *object) {
	deleteAt(obj.Object, "metadata", "annotations", lastAppliedAnnotation)
	deleteAt(obj.Object, "metadata", "annotations", adoptedAnnotation)
	deleteAt(obj.Object, "metadata", "labels", managedLabel)
	metadata := mapAt(obj.Object, "metadata")
	for _, name := range []string{"labels", "annotations"} {
		if fields, isMap := metadata[name].(map[string]any); metadata[name] == nil || (isMap && len(fields) == 0) {
			delete(metadata, name)
		}
	}
}

// foldStringData moves stringData into data. The server stores only data,
// so it would never remove a key that was dropped from stringData.
func foldStringData(secret *object) []remark {
	var remarks []remark
	fault := func(message string, path ...string) {
		remarks = append(remarks, remark{path: path, message: fieldpath.Join(path...) + " " + message, fatal: true})
	}
	data := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		entries := mapAt(secret.Object, field)
		if entries == nil && secret.Object[field] != nil {
			fault("must be a map", field)
		}
		for _, name := range sortedKeys(entries) {
			value, isText := entries[name].(string)
			raw, err := []byte(value), error(nil)
			if field == "data" {
				raw, err = base64.StdEncoding.DecodeString(value)
			}
			switch {
			case !isText && entries[name] != nil:
				fault("must be a string; put the value in quotes", field, name)
			case err != nil:
				fault("is not base64; plain text belongs under stringData", field, name)
			}
			data[name] = base64.StdEncoding.EncodeToString(raw)
		}
		delete(secret.Object, field)
	}
	if len(data) > 0 {
		secret.Object["data"] = data
	}
	return remarks
}

// podSpecPath says where a built-in workload keeps its pod spec, or nil.
func podSpecPath(kind kindName) []string {
	switch kind {
	case kindPod:
		return []string{"spec"}
	case "PodTemplate":
		return []string{"template", "spec"}
	case kindDeployment, kindStatefulSet, kindDaemonSet, "ReplicaSet.apps", "ReplicationController", kindJob:
		return []string{"spec", "template", "spec"}
	case "CronJob.batch":
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	}
	return nil
}

// dropShadowedEnv keeps the last of a container's variables of one name, as the kubelet does.
func dropShadowedEnv(obj *object, podSpec []string) []remark {
	var remarks []remark
	for _, list := range []string{"initContainers", "containers"} {
		listPath := extend(podSpec, list)
		containers := slices.Clone(listAt(obj.Object, listPath...))
		for i, container := range containers {
			env := listAt(container, "env")
			kept, repeats := lastOfEachName(env)
			for _, at := range repeats {
				remarks = append(remarks, remark{path: extend(listPath, strconv.Itoa(i), "env", strconv.Itoa(at)),
					message: fmt.Sprintf("env %s is set more than once; the last entry wins", text(env[at], "name"))})
			}
			if len(kept) < len(env) {
				edited := maps.Clone(mapAt(container))
				edited["env"], containers[i] = kept, edited
				setAt(obj.Object, containers, listPath...)
			}
		}
	}
	return remarks
}

var envReference = regexp.MustCompile(`\$\(([^()]*)\)`)

// lastOfEachName also returns where each name is first repeated. If a $(NAME) needs an earlier value, all entries stay.
func lastOfEachName(env []any) (kept []any, repeats []int) {
	if len(env) < 2 {
		return env, nil
	}
	// These hold positions in kept: of each variable, and of the last one that refers to it.
	definedAt, usedAt := make(map[string]int, len(env)), map[string]int{}
	repeated, moved, needsAll := map[string]bool{}, map[int]bool{}, false
	for i, variable := range env {
		name, value := text(variable, "name"), text(variable, "value")
		refers := strings.Contains(value, "$(")
		if refers {
			for _, match := range envReference.FindAllStringSubmatch(value, -1) {
				usedAt[match[1]] = len(kept)
			}
		}
		if earlier, isRepeat := definedAt[name]; isRepeat && name != "" {
			if !repeated[name] {
				repeated[name], repeats = true, append(repeats, i)
			}
			if needsAll = needsAll || usedAt[name] > earlier; !refers {
				kept[earlier] = variable
				continue
			}
			moved[earlier] = true // it must stay behind what it refers to
		}
		definedAt[name], kept = len(kept), append(kept, variable)
	}
	if needsAll {
		return env, repeats
	}
	rest := kept[:0]
	for i, variable := range kept {
		if !moved[i] {
			rest = append(rest, variable)
		}
	}
	return rest, repeats
}
