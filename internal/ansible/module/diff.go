package module

import (
	"maps"
	"reflect"
	"regexp"

	"github.com/pando-k8s/pando/internal/redact"
)

// diff is what Ansible prints for --diff. Each side has only the fields that differ.
type diff struct {
	Before       object `json:"before,omitzero"`
	After        object `json:"after,omitzero"`
	BeforeHeader string `json:"before_header,omitempty"`
	AfterHeader  string `json:"after_header,omitempty"`
}

// compare sets r.Changed, and r.Diff if the task shows one. before is empty for a new object.
func (t *task) compare(r *result, before, after object) {
	d := difference(wrap(before).GetKind(), before, after)
	r.Changed = d.Before != nil && !d.isOnlyVersions()
	t.showDiff(r, d, before, after)
}

// showDiff sets r.Diff to d, which is the difference between two versions of an object.
func (t *task) showDiff(r *result, d diff, before, after object) {
	if !t.Diff {
		return
	}
	if d.Before != nil && (isSecret(before) || isSecret(after)) {
		// With equal placeholders, Ansible would print no line for a changed value.
		d.Before, d.After = hideSecret(d.Before, " before", before, after), hideSecret(d.After, " after", before, after)
	}
	r.Diff = d
}

// isOnlyVersions recognises a write that the server has counted, though it changed nothing.
func (d diff) isOnlyVersions() bool {
	for _, side := range []object{d.Before, d.After} {
		metadata, ok := side["metadata"].(object)
		if !ok || len(side) > 1 {
			return false
		}
		for key := range metadata {
			if key != "generation" && key != "resourceVersion" {
				return false
			}
		}
	}
	return true
}

// difference returns the zero diff for equal objects. path is as for itemKey.
func difference(path string, before, after object) diff {
	if reflect.DeepEqual(before, after) {
		return diff{}
	}
	d := diff{Before: object{}, After: object{}}
	maps.Copy(d.Before, before)
	maps.Copy(d.After, after)
	for key, old := range before {
		if value, inBoth := after[key]; inBoth {
			var differs bool
			if d.Before[key], d.After[key], differs = valueDifference(path+"."+key, old, value); !differs {
				delete(d.Before, key)
				delete(d.After, key)
			}
		}
	}
	if len(d.Before)+len(d.After) == 0 {
		return diff{}
	}
	return d
}

func valueDifference(path string, old, value any) (before, after any, differs bool) {
	switch old := old.(type) {
	case object:
		if value, ok := value.(object); ok {
			d := difference(path, old, value)
			return d.Before, d.After, d.Before != nil
		}
	case []any:
		if value, ok := value.([]any); ok {
			if before, after := listDifference(path, old, value); len(before)+len(after) > 0 {
				return before, after, true
			}
		}
	}
	return old, value, !reflect.DeepEqual(old, value)
}

// listDifference returns the items that have gone or come, and then the changes within the others. It returns nothing
// for a list without keys, and for one that differs only in its order.
func listDifference(path string, oldList, newList []any) (before, after []any) {
	key := itemKey(path)
	old, oldOK := byKey(oldList, key)
	current, currentOK := byKey(newList, key)
	if key == "" || !oldOK || !currentOK {
		return nil, nil
	}
	onlyIn := func(list, other keyedList) []any {
		items := []any{}
		for _, id := range list.order {
			if other.items[id] == nil {
				items = append(items, list.items[id])
			}
		}
		return items
	}
	before, after = onlyIn(old, current), onlyIn(current, old)
	for _, id := range old.order {
		if d := difference(path, old.items[id], current.items[id]); current.items[id] != nil && d.Before != nil {
			d.Before[key], d.After[key] = old.items[id][key], old.items[id][key]
			before, after = append(before, d.Before), append(after, d.After)
		}
	}
	return before, after
}

func isSecret(o object) bool { return o["kind"] == "Secret" && o["apiVersion"] == "v1" }

// embeddedSecret matches the copy of a Secret that an apply keeps in an annotation. It may hold earlier values.
var embeddedSecret = regexp.MustCompile(`"(data|stringData)"\s*:`)

// hideSecret returns a Secret, or a part of one, with a placeholder and then suffix in place of each value.
// Annotations are searched for the values of all the given versions.
func hideSecret(part object, suffix string, versions ...object) object {
	hidden := object{}
	maps.Copy(hidden, part)
	if data, ok := part["data"].(object); ok {
		hidden["data"] = mapValues(data, func(string) string { return redact.Placeholder + suffix })
	}
	annotations, ok := field(part, "metadata", "annotations").(object)
	if !ok {
		return hidden
	}
	var values redact.Redactor
	for _, version := range versions {
		values.AddSecret(version)
	}
	metadata, _ := part["metadata"].(object)
	metadata = maps.Clone(metadata)
	hidden["metadata"], metadata["annotations"] = metadata, mapValues(annotations, func(text string) string {
		if embeddedSecret.MatchString(text) {
			return redact.Placeholder + suffix
		}
		return values.Text(text)
	})
	return hidden
}

func mapValues(texts object, change func(string) string) object {
	changed := object{}
	for key, value := range texts {
		text, _ := value.(string)
		changed[key] = change(text)
	}
	return changed
}
