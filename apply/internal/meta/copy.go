package meta

import (
	"maps"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
)

// EditableCopy returns an object whose top level and metadata may be set without touching obj.
// All else is shared, and is edited through Set and Delete alone.
func EditableCopy(obj *Object) *Object {
	fields := maps.Clone(obj.Object)
	if metadata := jsontree.Map(fields, "metadata"); metadata != nil {
		fields["metadata"] = maps.Clone(metadata)
	}
	return &Object{Object: fields}
}

// WithManagedFields returns an EditableCopy with other managedFields.
func WithManagedFields(obj *Object, entries []any) *Object {
	edited := EditableCopy(obj)
	jsontree.Set(edited.Object, entries, "metadata", "managedFields")
	return edited
}

// WithoutManagedFields returns an EditableCopy with no managedFields.
func WithoutManagedFields(obj *Object) *Object {
	bare := EditableCopy(obj)
	delete(jsontree.Map(bare.Object, "metadata"), "managedFields")
	return bare
}

// Summary returns only what pruning needs of an object: its metadata, and a StatefulSet's spec.
func Summary(live *Object) *Object {
	kept := &Object{Object: map[string]any{
		"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "metadata": live.Object["metadata"],
	}}
	if KindOf(live) == KindStatefulSet {
		kept.Object["spec"] = live.Object["spec"]
	}
	return kept
}

// Content returns an object without its name, and without what servers and appliers write for themselves.
func Content(obj *Object) map[string]any {
	if obj == nil {
		return map[string]any{"metadata": map[string]any{}}
	}
	view := EditableCopy(obj)
	DropServerMetadata(view)
	view.SetName("")
	view.SetNamespace("")
	if !KindOf(obj).IsCustom() {
		delete(view.Object, "status")
	}
	delete(view.Object, "apiVersion")
	delete(view.Object, "kind")
	return view.Object
}

// DropServerMetadata removes from an EditableCopy the metadata that a manifest exported from a cluster has.
func DropServerMetadata(obj *Object) {
	DropServerFields(obj)
	if len(jsontree.Map(obj.Object, "metadata", "annotations")) > 0 {
		for _, name := range ControllerAnnotations() {
			jsontree.Delete(obj.Object, "metadata", "annotations", name)
		}
	}
	dropBookkeeping(obj)
}

// DropServerFields removes the metadata fields that the server sets, and leaves labels and annotations
// alone.
func DropServerFields(obj *Object) {
	metadata := jsontree.Map(obj.Object, "metadata")
	for _, name := range []string{
		"resourceVersion", "uid", "generation", "creationTimestamp", "selfLink", "managedFields",
		"deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		delete(metadata, name)
	}
}

// dropBookkeeping removes from an EditableCopy the labels and annotations that appliers keep for themselves.
func dropBookkeeping(obj *Object) {
	jsontree.Delete(obj.Object, "metadata", "annotations", LastAppliedAnnotation)
	jsontree.Delete(obj.Object, "metadata", "annotations", AdoptedAnnotation)
	jsontree.Delete(obj.Object, "metadata", "labels", ManagedLabel)
	metadata := jsontree.Map(obj.Object, "metadata")
	for _, name := range []string{"labels", "annotations"} {
		if fields, isMap := metadata[name].(map[string]any); metadata[name] == nil || (isMap && len(fields) == 0) {
			delete(metadata, name)
		}
	}
}
