package tenancy

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// The field managers of copies. Labels and annotations travel with an exported object, so only the API server's
// record of who wrote an object can prove that it is a copy.
const (
	// updateCopyManager is followed by "/NAMESPACE", except on the copies of earlier releases.
	updateCopyManager = "pando-update-copy"
	createCopyManager = "pando-create-copy"
)

// admissionTime is how long before its creationTimestamp the server may have recorded the write that made an object.
const admissionTime = time.Minute

// CopyManager is the field manager under which the copy in a slot is written.
func (s Slot) CopyManager() string {
	if s.Source.Mode == v2.PropagateUpdate {
		return updateCopyManager + "/" + s.Namespace
	}
	return createCopyManager
}

// WritesSyncedCopy reports whether manager is the one under which a copy in update mode is written in namespace.
func WritesSyncedCopy(manager, namespace string) bool {
	return manager == updateCopyManager+"/"+namespace
}

func writesCopies(manager string) bool {
	name, _, _ := strings.Cut(manager, "/")
	return name == updateCopyManager || name == createCopyManager || name == FieldManager
}

// copiedAs returns the mode in which the operator or Accurate wrote u as a copy where it now is, or "" if
// nothing proves that either did. mode is u's propagate annotation.
func copiedAs(u *unstructured.Unstructured, mode string) (copied string) {
	for _, entry := range managedFields(u) {
		switch manager := managerOf(entry); {
		case !writesCopies(manager), predates(entry, u):
		case manager == updateCopyManager, manager == updateCopyManager+"/"+u.GetNamespace():
			return v2.PropagateUpdate
		case manager == createCopyManager:
			copied = v2.PropagateCreate
		case manager == FieldManager && copied == "" && ownsCopyKeys(entry):
			copied = mode // Accurate has one manager for both modes
		}
	}
	return copied
}

// predates reports whether an entry is about an earlier object: a restore from a backup brings such entries along.
func predates(entry map[string]any, u *unstructured.Unstructured) bool {
	text, _ := entry["time"].(string)
	written, err := time.Parse(time.RFC3339, text)
	return err == nil && u.GetCreationTimestamp().Sub(written) > admissionTime
}

// ownsCopyKeys distinguishes Accurate's copies from the sources that it annotated for propagate-generated.
func ownsCopyKeys(entry map[string]any) bool {
	return slices.Contains(appendKeys(nil, ownedUnder(entry, "f:annotations")), v2.AnnotationFrom) ||
		slices.Contains(appendKeys(nil, ownedUnder(entry, "f:labels")), labelCreatedBy)
}

// managedFields returns u's entries as they are. The typed accessor would encode each of them anew,
// which costs more than all the rest of a summary.
func managedFields(u *unstructured.Unstructured) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "managedFields")
	return objectsIn(field)
}

func objectsIn(list any) []map[string]any {
	items, _ := list.([]any)
	objects := make([]map[string]any, 0, len(items))
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func managerOf(entry map[string]any) string {
	manager, _ := entry["manager"].(string)
	return manager
}

func writtenKeys(u *unstructured.Unstructured) Keys {
	var keys Keys
	for _, entry := range managedFields(u) {
		if writesCopies(managerOf(entry)) {
			keys.Labels = appendKeys(keys.Labels, ownedUnder(entry, "f:labels"))
			keys.Annotations = appendKeys(keys.Annotations, ownedUnder(entry, "f:annotations"))
		}
	}
	return keys
}

func ownedUnder(entry map[string]any, field string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(entry, "fieldsV1", "f:metadata", field)
	owned, _ := value.(map[string]any)
	return owned
}
