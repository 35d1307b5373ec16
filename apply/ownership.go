package apply

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// owner is one entry of managedFields, decoded.
type owner struct {
	entry  map[string]any
	role   role
	fields fieldSet
	// guessed is set for a tool that is known only by what it has written.
	guessed bool
}

func (o *owner) manager() string { return text(o.entry, "manager") }

func (o *owner) version() string { return text(o.entry, "apiVersion") }

func (o *owner) applies() bool { return text(o.entry, "operation") == operationApply }

// isEarlier reports whether the owner's fields are part of the object's past, which --take-over removes.
func (o *owner) isEarlier() bool {
	return (o.role == roleHand || o.role == roleTool) && text(o.entry, "subresource") == ""
}

// yields reports whether the manifest overrules the owner without --force-conflicts.
func (o *owner) yields() bool { return o.role == roleHand || o.role == roleOperator }

// removable returns the fields that go with the owner. Finalizers and owners go only with a tool known by name.
func (o *owner) removable() fieldSet {
	if !o.guessed {
		return o.fields
	}
	metadata := o.fields.at("metadata")
	return o.fields.minus(metadata.at("finalizers").under("metadata", "finalizers")).
		minus(metadata.at("ownerReferences").under("metadata", "ownerReferences"))
}

// ownership is an object's managedFields, being edited. An apply removes the fields that are ours
// and that the manifest no longer sets; so who owns what beforehand decides what it removes.
type ownership struct {
	manager string
	ours    fieldSet
	// foreign is the part of ours that was recorded in another API version than the object was read in.
	foreign   fieldSet
	version   string
	appliedAt string // in RFC 3339, which sorts
	others    []*owner
	// edited is set once this no longer is what the server has.
	edited bool
}

// readOwnership decodes live's managedFields. want, the manifest, tells installers from controllers; it may be nil.
func readOwnership(live, want *object, manager string) *ownership {
	o := &ownership{manager: manager, version: live.GetAPIVersion()}
	for _, entry := range managedFieldsOf(live) {
		found := &owner{entry: entry, role: roleOf(entry, live, manager),
			fields: asData(parseFieldSet(mapAt(entry, "fieldsV1")), live)}
		if found.role == roleSelf {
			o.add(found.fields, found.version())
			o.appliedAt = text(entry, "time")
			continue
		}
		o.others = append(o.others, found)
	}
	if want != nil {
		o.guessTools(live, want)
	}
	return o
}

// guessTools finds the installers among the managers whose names say nothing: one that has set what
// the manifest sets, and one that made the object, unless it did so as the object's controller.
func (o *ownership) guessTools(live, want *object) {
	writers := slices.DeleteFunc(slices.Clone(o.others), func(other *owner) bool {
		return text(other.entry, "subresource") != "" || isKnownController(other.manager())
	})
	for _, other := range writers {
		made := (o.ours == nil && len(writers) == 1) || other.manager() == adoptedFrom(live)
		if other.role == roleController &&
			((made && metav1.GetControllerOfNoCopy(live) == nil) || declaresAny(want, other.fields)) {
			other.role, other.guessed = roleTool, true
		}
	}
}

// declaresAny reports whether the manifest gives a value to one of the fields.
func declaresAny(want *object, fields fieldSet) bool {
	if fields.at("data").hasSelf() && len(mapAt(want.Object, "data")) > 0 {
		return true // it made the map, whichever keys the manifest has now
	}
	declared := withoutKeys(fields).where(want.Object, nil, func(name string, value, _ any) bool {
		return !isPlaceholder(name, value)
	})
	return declared.content() != nil || declared.at("metadata", "labels") != nil
}

// withoutKeys leaves out the key fields of list elements, which whoever adds to an element shares.
func withoutKeys(fields fieldSet) fieldSet {
	if len(fields) == 0 {
		return fields
	}
	rest := fieldSet{}
	for name, child := range fields.children() {
		if child = child.withoutKeyOf(name); !child.isLeaf() || !strings.HasPrefix(name, "k:") {
			rest.put(name, withoutKeys(child))
		}
	}
	return rest.done(false)
}

// assumeUnknown gives the fields of an object without managedFields the owner that the server would.
func (o *ownership) assumeUnknown(fields fieldSet) {
	if fields != nil {
		o.others = append(o.others, &owner{role: roleHand, fields: fields,
			entry: newEntry(unknownManager, "Update", o.version, fields)})
	}
}

func newEntry(manager, operation, version string, fields fieldSet) map[string]any {
	return map[string]any{
		"manager": manager, "operation": operation, "apiVersion": version,
		"time": time.Now().UTC().Format(time.RFC3339), "fieldsType": "FieldsV1", "fieldsV1": fields.raw(),
	}
}

// asData adds data.KEY for each stringData.KEY of a Secret, which is how the server stored it.
func asData(fields fieldSet, live *object) fieldSet {
	if fields.at("stringData") == nil || kindOf(live) != kindSecret {
		return fields
	}
	return fields.union(fields.at("stringData").leaves().under("data"))
}

// fieldsOf returns all that the matching owners hold.
func (o *ownership) fieldsOf(match func(*owner) bool) (fields fieldSet) {
	for _, other := range o.others {
		if match(other) {
			fields = fields.union(other.fields)
		}
	}
	return fields
}

func hasRole(wanted role) func(*owner) bool { return func(o *owner) bool { return o.role == wanted } }

func anyOwner(*owner) bool { return true }

// overrules reports whether the manifest wins a conflict without --force-conflicts.
func (o *ownership) overrules(c conflict) bool {
	return isHand(c.manager) || (c.manager == defaultManager && !slices.ContainsFunc(o.others, func(other *owner) bool {
		return other.manager() == c.manager && !other.yields()
	}))
}

func (o *ownership) add(fields fieldSet, version string) {
	if o.ours = o.ours.union(fields); version != o.version {
		o.foreign = o.foreign.union(fields)
	}
}

// absorb makes fields ours. They are spelled in the given API version.
func (o *ownership) absorb(fields fieldSet, version string) {
	o.add(fields, version)
	o.edited = true
}

// dismiss forgets the matching owners.
func (o *ownership) dismiss(match func(*owner) bool) {
	before := len(o.others)
	o.others = slices.DeleteFunc(slices.Clone(o.others), match)
	o.edited = o.edited || len(o.others) < before
}

// succeed takes the place of the matching owners.
func (o *ownership) succeed(match func(*owner) bool) {
	for _, other := range o.others {
		if match(other) {
			o.absorb(other.removable(), other.version())
		}
	}
	o.dismiss(match)
}

// entries returns the managedFields that say that fields are ours, and that leave the others as they are.
func (o *ownership) entries(fields fieldSet) []any {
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
