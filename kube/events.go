package kube

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// EventType says what an [Event] reports.
type EventType string

// The kinds of event.
const (
	Added    EventType = "ADDED"
	Modified EventType = "MODIFIED"
	Deleted  EventType = "DELETED"
	// Synced comes once, with no object, after an Added for everything that existed at the start.
	Synced EventType = "SYNCED"
)

// Event is one change to a watched collection.
type Event struct {
	Type EventType
	// Object is the state after the change, or the last state if it was deleted. If the deletion
	// was found by listing again, it has only apiVersion, kind, name, namespace and uid.
	Object *unstructured.Unstructured
}

type objectVersion struct {
	uid             types.UID
	resourceVersion string
}

// emit yields an event for u, unless the consumer has seen this version already. Like the other methods here, it
// reports false once the consumer has left the loop.
func (w *watcher) emit(u *unstructured.Unstructured) bool {
	key, now := keyOf(u), objectVersion{u.GetUID(), u.GetResourceVersion()}
	before, known := w.known[key]
	if known && before == now && now.resourceVersion != "" {
		return true
	}
	if known && before.uid != now.uid {
		if !w.emitDeleted(w.tombstone(key)) {
			return false
		}
		known = false
	}
	w.known[key], w.advanced = now, true
	if known {
		return w.yield(Event{Type: Modified, Object: u}, nil)
	}
	return w.yield(Event{Type: Added, Object: u}, nil)
}

func (w *watcher) emitDeleted(u *unstructured.Unstructured) bool {
	delete(w.known, keyOf(u))
	return w.yield(Event{Type: Deleted, Object: u}, nil)
}

func (w *watcher) emitDeletedExcept(present map[objectKey]bool) bool {
	var gone []objectKey
	for key := range w.known {
		if !present[key] {
			gone = append(gone, key)
		}
	}
	slices.SortFunc(gone, func(a, b objectKey) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	for _, key := range gone {
		if !w.emitDeleted(w.tombstone(key)) {
			return false
		}
	}
	return true
}

func (w *watcher) tombstone(key objectKey) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(w.resource.GroupVersionKind())
	u.SetNamespace(key.namespace)
	u.SetName(key.name)
	u.SetUID(w.known[key].uid)
	return u
}
