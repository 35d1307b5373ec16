package meta

import (
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
)

// The labels and annotations that appliers write.
const (
	// ManagedLabel is on every object applied server-side, so that one list finds them all.
	ManagedLabel = "pando.dev/managed"
	// RecordOfLabel has a set's ID on the Secrets that only tell about that set, such as its history.
	RecordOfLabel = "pando.dev/record-of"
	// PartOfLabel holds the ID of the ApplySet that an object belongs to.
	PartOfLabel = "applyset.kubernetes.io/part-of"
	// AdoptedAnnotation names the manager that created an object which a manifest declares only in part.
	// Pruning removes the manifest's fields from such an object, and does not delete it.
	AdoptedAnnotation     = "pando.dev/adopted-from"
	LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
)

// SetOf returns the ID of the ApplySet that an object is labelled with, or "".
func SetOf(obj *Object) string { return jsontree.Text(obj.Object, "metadata", "labels", PartOfLabel) }

// AdoptedFrom returns the value of AdoptedAnnotation.
func AdoptedFrom(obj *Object) string {
	return jsontree.Text(obj.Object, "metadata", "annotations", AdoptedAnnotation)
}

// LastApplied returns the value of LastAppliedAnnotation.
func LastApplied(obj *Object) string {
	return jsontree.Text(obj.Object, "metadata", "annotations", LastAppliedAnnotation)
}

// SameBookkeeping reports whether the labels and annotations that appliers keep for themselves are equal.
func SameBookkeeping(a, b *Object) bool {
	managed := func(obj *Object) string { return jsontree.Text(obj.Object, "metadata", "labels", ManagedLabel) }
	return managed(a) == managed(b) &&
		AdoptedFrom(a) == AdoptedFrom(b) && LastApplied(a) == LastApplied(b)
}

// ControllerAnnotations are those in which controllers keep their state. An exported manifest has them too.
func ControllerAnnotations() []string {
	return []string{
		"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
		"autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics",
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
		"endpoints.kubernetes.io/last-change-trigger-time",
	}
}

// IsBuiltInFinalizer reports whether Kubernetes' own controllers, which are never pruned, remove a finalizer.
func IsBuiltInFinalizer(name string) bool {
	domain, _, qualified := strings.Cut(name, "/")
	return !qualified && (name == "orphan" || name == "foregroundDeletion") ||
		domain == "kubernetes.io" || domain == "batch.kubernetes.io" || domain == "service.kubernetes.io"
}

// ManagedFields returns the entries of metadata.managedFields.
func ManagedFields(obj *Object) []map[string]any {
	return jsontree.Maps(obj.Object, "metadata", "managedFields")
}
