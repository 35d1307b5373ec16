package merge

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// owner is one entry of managedFields, decoded.
type owner struct {
	entry  map[string]any
	role   role
	fields fieldset.Set
	// guessed is set for a tool that is known only by what it has written.
	guessed bool
}

func (o *owner) manager() string { return jsontree.Text(o.entry, "manager") }

func (o *owner) version() string { return jsontree.Text(o.entry, "apiVersion") }

func (o *owner) applies() bool { return jsontree.Text(o.entry, "operation") == operationApply }

// isEarlier reports whether the owner is an earlier tool or a manual edit, whose fields TakeOver removes.
func (o *owner) isEarlier() bool {
	return (o.role == roleManual || o.role == roleTool) && jsontree.Text(o.entry, "subresource") == ""
}

// yields reports whether the manifest overrides the owner without ForceConflicts.
func (o *owner) yields() bool { return o.role == roleManual || o.role == roleOperator }

// removable returns the fields that are removed with the owner. Finalizers and ownerReferences are removed only
// with a tool that is known by name.
func (o *owner) removable() fieldset.Set {
	if !o.guessed {
		return o.fields
	}
	metadata := o.fields.At("metadata")
	return o.fields.Minus(metadata.At("finalizers").Under("metadata", "finalizers")).
		Minus(metadata.At("ownerReferences").Under("metadata", "ownerReferences"))
}

// ownership is an object's managedFields, being edited. An apply removes the fields that are ours
// and that the manifest no longer sets; so who owns what beforehand decides what it removes.
type ownership struct {
	manager string
	ours    fieldset.Set
	// foreign is the part of ours that was recorded in another API version than the object was read in.
	foreign   fieldset.Set
	version   string
	appliedAt string // in RFC 3339, which sorts
	others    []*owner
	// edited is set once this differs from what the server has.
	edited bool
}

// readOwnership decodes live's managedFields. want, the manifest, tells installers from controllers; it may be nil.
func readOwnership(live, want *meta.Object, manager string) *ownership {
	o := &ownership{manager: manager, version: live.GetAPIVersion()}
	for _, entry := range meta.ManagedFields(live) {
		found := &owner{entry: entry, role: roleOf(entry, live, manager),
			fields: asData(fieldset.Parse(jsontree.Map(entry, "fieldsV1")), live)}
		if found.role == roleSelf {
			o.add(found.fields, found.version())
			o.appliedAt = jsontree.Text(entry, "time")
			continue
		}
		o.others = append(o.others, found)
	}
	if want != nil {
		o.guessTools(live, want)
	}
	return o
}

// guessTools finds the installers among the unknown managers: one that has set what the manifest sets, and one
// that created the object, unless it did so as the object's controller.
func (o *ownership) guessTools(live, want *meta.Object) {
	writers := slices.DeleteFunc(slices.Clone(o.others), func(other *owner) bool {
		return jsontree.Text(other.entry, "subresource") != "" || isKnownController(other.manager())
	})
	for _, other := range writers {
		created := (o.ours == nil && len(writers) == 1) || other.manager() == meta.AdoptedFrom(live)
		if other.role == roleController &&
			((created && metav1.GetControllerOfNoCopy(live) == nil) || declaresAny(want, other.fields)) {
			other.role, other.guessed = roleTool, true
		}
	}
}

// declaresAny reports whether the manifest gives a value to one of the fields.
func declaresAny(want *meta.Object, fields fieldset.Set) bool {
	if fields.At("data").HasSelf() && len(jsontree.Map(want.Object, "data")) > 0 {
		return true // it created the map, whichever keys the manifest has
	}
	declared := withoutKeys(fields).Where(want.Object, nil, func(name string, value, _ any) bool {
		return !isPlaceholder(name, value)
	})
	return declared.Content() != nil || declared.At("metadata", "labels") != nil
}

// withoutKeys leaves out the key fields of list elements, which whoever adds to an element shares.
func withoutKeys(fields fieldset.Set) fieldset.Set {
	if len(fields) == 0 {
		return fields
	}
	rest := fieldset.Set{}
	for name, child := range fields.Children() {
		if child = child.WithoutKeyOf(name); !child.IsLeaf() || !strings.HasPrefix(name, "k:") {
			rest.Put(name, withoutKeys(child))
		}
	}
	return rest.Done(false)
}

// assumeUnknown gives the fields of an object without managedFields the owner that the server would.
func (o *ownership) assumeUnknown(fields fieldset.Set) {
	if fields != nil {
		o.others = append(o.others, &owner{role: roleManual, fields: fields,
			entry: newEntry(unknownManager, "Update", o.version, fields)})
	}
}

func newEntry(manager, operation, version string, fields fieldset.Set) map[string]any {
	return map[string]any{
		"manager": manager, "operation": operation, "apiVersion": version,
		"time": time.Now().UTC().Format(time.RFC3339), "fieldsType": "FieldsV1", "fieldsV1": fields.Raw(),
	}
}

// asData adds data.KEY for each stringData.KEY of a Secret, which is how the server stored it.
func asData(fields fieldset.Set, live *meta.Object) fieldset.Set {
	if fields.At("stringData") == nil || meta.KindOf(live) != meta.KindSecret {
		return fields
	}
	return fields.Union(fields.At("stringData").Leaves().Under("data"))
}

// fieldsOf returns all fields of the matching owners.
func (o *ownership) fieldsOf(match func(*owner) bool) (fields fieldset.Set) {
	for _, other := range o.others {
		if match(other) {
			fields = fields.Union(other.fields)
		}
	}
	return fields
}

func hasRole(wanted role) func(*owner) bool { return func(o *owner) bool { return o.role == wanted } }

func anyOwner(*owner) bool { return true }

func (o *ownership) add(fields fieldset.Set, version string) {
	if o.ours = o.ours.Union(fields); version != o.version {
		o.foreign = o.foreign.Union(fields)
	}
}

// acquire makes fields ours. Their paths are those of the given API version.
func (o *ownership) acquire(fields fieldset.Set, version string) {
	o.add(fields, version)
	o.edited = true
}

// remove removes the matching owners.
func (o *ownership) remove(match func(*owner) bool) {
	before := len(o.others)
	o.others = slices.DeleteFunc(slices.Clone(o.others), match)
	o.edited = o.edited || len(o.others) < before
}

// takeOver removes the matching owners, and makes their fields ours.
func (o *ownership) takeOver(match func(*owner) bool) {
	for _, other := range o.others {
		if match(other) {
			o.acquire(other.removable(), other.version())
		}
	}
	o.remove(match)
}

// entries returns the managedFields that say that fields are ours, and that leave the others as they are.
func (o *ownership) entries(fields fieldset.Set) []any {
	var entries []any
	if fields != nil {
		entries = append(entries, newEntry(o.manager, operationApply, o.version, fields))
	}
	for _, other := range o.others {
		entries = append(entries, other.entry)
	}
	if entries == nil {
		return []any{map[string]any{}} // an empty list would leave managedFields as it is
	}
	return entries
}

// moveToCurrentVersion records the matching owners' fields under the API version that the object was read in.
func (o *ownership) moveToCurrentVersion(match func(*owner) bool) {
	for i, other := range o.others {
		if other.version() != o.version && match(other) {
			moved := *other
			moved.entry = maps.Clone(other.entry)
			moved.entry["apiVersion"] = o.version
			o.others[i] = &moved
		}
	}
}
