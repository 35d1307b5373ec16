// Package diff lists the fields in which two versions of an object differ, with the values of Secrets hidden.
package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

// FieldChange is one difference. Old is nil for an added field, and New for a removed one.
type FieldChange struct {
	Path     string
	Old, New any
}

// Objects lists how after differs from before, which is nil for a new object. Of what is added it
// shows what the manifest, want, says, and not the server's defaults. Secret values are hidden.
func Objects(before, after, want *meta.Object) []FieldChange {
	d := differ{storesNulls: meta.KindOf(after).IsCustom()}
	d.compare("", meta.Content(before), meta.Content(after), want.Object)
	if len(d.changes) == 0 {
		d.changes = d.serverAdded // only the server changes it, so show what it adds
	}
	if meta.KindOf(after) == meta.KindSecret {
		redactFields(d.changes, before, after)
	}
	return d.changes
}

type differ struct {
	storesNulls bool // a null differs from a field that is not set
	changes     []FieldChange
	serverAdded []FieldChange // additions that the manifest did not ask for
}

func (d *differ) compare(path string, before, after, want any) {
	if jsontree.Equal(before, after) {
		return
	}
	beforeMap, afterMap := jsontree.Map(before), jsontree.Map(after)
	beforeList, _ := before.([]any)
	afterList, _ := after.([]any)
	switch {
	case beforeMap != nil && afterMap != nil,
		isKeyValueMap(path) && (len(beforeMap) > 0 || len(afterMap) > 0):
		names := slices.Concat(jsontree.SortedKeys(beforeMap), jsontree.SortedKeys(afterMap))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			was, wasSet := beforeMap[name]
			is, isSet := afterMap[name]
			if d.storesNulls && was == nil && is == nil && wasSet != isSet {
				d.changes = append(d.changes, FieldChange{Path: fieldpath.Child(path, name)})
			}
			d.compare(fieldpath.Child(path, name), was, is, jsontree.Get(want, name))
		}
	case beforeList != nil && afterList != nil:
		wantList, _ := want.([]any)
		d.compareLists(path, beforeList, afterList, wantList)
	case before == nil && want == nil:
		d.serverAdded = append(d.serverAdded, FieldChange{Path: path, New: after})
	case before == nil:
		d.changes = append(d.changes, FieldChange{Path: path, New: asWritten(after, want)})
	default:
		d.changes = append(d.changes, FieldChange{Path: path, Old: withoutDefaults(before), New: after})
	}
}

// isKeyValueMap reports whether a map is shown key by key even when it is added or removed whole.
func isKeyValueMap(path string) bool {
	return path == "data" || strings.HasSuffix(path, "metadata.labels") ||
		strings.HasSuffix(path, "metadata.annotations")
}

// asWritten returns the parts of a stored value that the manifest sets.
func asWritten(stored, want any) any {
	switch w := want.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, value := range jsontree.Map(stored) {
			if child, set := w[name]; set {
				kept[name] = asWritten(value, child)
			}
		}
		return kept
	case []any:
		if list, _ := stored.([]any); len(list) == len(w) {
			kept := make([]any, len(list))
			for i := range list {
				kept[i] = asWritten(list[i], w[i])
			}
			return kept
		}
	}
	return stored
}

func (d *differ) compareLists(path string, before, after, want []any) {
	field := identifyingField(before, after)
	if field == "" {
		d.compareByPosition(path, before, after, want)
		return
	}
	id := func(element any) string { return fmt.Sprint(jsontree.Get(element, field)) }
	index := func(list []any) map[string]any {
		byID := make(map[string]any, len(list))
		for _, element := range slices.Backward(list) { // of a repeated one, the first counts
			byID[id(element)] = element
		}
		return byID
	}
	was, is, wanted := index(before), index(after), index(want)
	var orderBefore, orderAfter []any
	for _, element := range before {
		name := id(element)
		d.compare(fmt.Sprintf("%s[%s=%s]", path, field, name), element, is[name], wanted[name])
		if is[name] != nil {
			orderBefore = append(orderBefore, name)
		}
	}
	for _, element := range after {
		if name := id(element); was[name] == nil {
			d.compare(fmt.Sprintf("%s[%s=%s]", path, field, name), nil, element, wanted[name])
		} else {
			orderAfter = append(orderAfter, name)
		}
	}
	if !slices.Equal(orderBefore, orderAfter) {
		d.changes = append(d.changes, FieldChange{Path: path + "[*]." + field, Old: orderBefore, New: orderAfter})
	}
}

// identifyingField returns a field that tells apart the elements of each list, or "".
func identifyingField(lists ...[]any) string {
	for _, field := range []string{"name", "mountPath", "containerPort", "port"} {
		identifies := func(list []any) bool {
			seen := map[any]bool{}
			for _, element := range list {
				switch value := jsontree.Get(element, field).(type) {
				case string, int64:
					seen[value] = true
				}
			}
			return len(seen) == len(list)
		}
		if !slices.ContainsFunc(lists, func(list []any) bool { return !identifies(list) }) {
			return field
		}
	}
	return ""
}

// compareByPosition skips what both lists begin and end with, so that one insertion is one change.
func (d *differ) compareByPosition(path string, before, after, want []any) {
	if len(want) != len(after) {
		want = after
	}
	start := 0
	for start < min(len(before), len(after)) && jsontree.Equal(before[start], after[start]) {
		start++
	}
	for min(len(before), len(after)) > start && jsontree.Equal(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	for i := start; i < max(len(before), len(after)); i++ {
		var was, is, wanted any
		if i < len(before) {
			was = before[i]
		}
		if i < len(after) {
			is, wanted = after[i], want[i]
		}
		if at := fmt.Sprintf("%s[%d]", path, i); was == nil && is == nil && len(before) != len(after) {
			d.changes = append(d.changes, FieldChange{Path: at}) // a null element is added or removed
		} else {
			d.compare(at, was, is, wanted)
		}
	}
}

// withoutDefaults returns a removed container, port or probe without what the server had filled in.
func withoutDefaults(value any) any {
	switch v := value.(type) {
	case map[string]any:
		kept := maps.Clone(v)
		for name, child := range v {
			if kept[name] = withoutDefaults(child); isDefault(name, child) {
				delete(kept, name)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(v))
		for i, child := range v {
			kept[i] = withoutDefaults(child)
		}
		return kept
	}
	return value
}

func isDefault(name string, value any) bool {
	switch name {
	case "resources", "securityContext":
		return jsontree.IsBlank(value)
	case "terminationMessagePath", "terminationMessagePolicy", "imagePullPolicy", "protocol", "scheme",
		"dnsPolicy", "schedulerName":
		return slices.Contains([]string{
			"/dev/termination-log", "File", "IfNotPresent", "TCP", "HTTP", "ClusterFirst", "default-scheduler",
		}, jsontree.Text(value))
	case "defaultMode":
		return value == int64(0o644)
	case "successThreshold", "timeoutSeconds":
		return value == int64(1)
	case "failureThreshold":
		return value == int64(3)
	case "periodSeconds":
		return value == int64(10)
	case "terminationGracePeriodSeconds":
		return value == int64(30)
	}
	return false
}

// Paths returns the path of each change.
func Paths(changes []FieldChange) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}
