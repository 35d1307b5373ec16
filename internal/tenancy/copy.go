package tenancy

import (
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/text/apierror"
)

// copyMetadata returns the labels and annotations that a copy gets from its source.
func (r *Rules) copyMetadata(slot Slot) Metadata {
	want := Metadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	portable := func(excluded Globs) func(string) bool {
		return func(key string) bool {
			return !isTrackingKey(key) && !isControllerKey(key) && !r.isHNCKey(key) && !excluded.match(key)
		}
	}
	copyKeys(want.Labels, slot.Source.Labels, portable(r.PropagateLabelKeyExcludes))
	copyKeys(want.Annotations, slot.Source.Annotations, portable(r.PropagateAnnotationKeyExcludes))
	want.Labels[labelCreatedBy] = createdBy
	want.Annotations[v2.AnnotationFrom] = slot.Upstream
	want.Annotations[v2.AnnotationPropagate] = slot.Source.Mode
	if selector := slot.Source.Selector(); selector != "" {
		// A copy can become a source: in create mode, or when it is restored from a backup.
		want.Annotations[v2.AnnotationSelect] = selector
	}
	return want
}

// NewCopy returns the object to create in a slot.
func (r *Rules) NewCopy(slot Slot) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	if err := json.Unmarshal([]byte(slot.Source.content), &u.Object); err != nil {
		return nil, fmt.Errorf("read the source in %s: %w", slot.Source.Namespace, err)
	}
	want := r.copyMetadata(slot)
	u.SetNamespace(slot.Namespace)
	u.SetName(slot.Name)
	u.SetLabels(want.Labels)
	u.SetAnnotations(want.Annotations)
	return u, nil
}

// UpdatedCopy returns the object to write over live. Its content is the source's and nothing else;
// what others put into live's metadata stays, and so do its allocated fields.
func (r *Rules) UpdatedCopy(slot Slot, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	u, err := r.NewCopy(slot)
	if err != nil {
		return nil, err
	}
	for _, field := range allocatedFields(live) {
		if value, found, _ := unstructured.NestedFieldNoCopy(live.Object, field...); found {
			if err := unstructured.SetNestedField(u.Object, value, field...); err != nil {
				return nil, fmt.Errorf("keep %s: %w", strings.Join(field, "."), err)
			}
		}
	}
	want, written := r.copyMetadata(slot), writtenKeys(live)
	if r.isHNCCopy(live) {
		written.Labels = append(written.Labels, hncInheritedFrom, "app.kubernetes.io/managed-by")
	}
	u.Object["metadata"] = runtime.DeepCopyJSONValue(live.Object["metadata"])
	if status, ok := live.Object["status"]; ok {
		u.Object["status"] = status // a custom resource without the status subresource would lose it
	}
	u.SetLabels(Overlay(live.GetLabels(), written.Labels, want.Labels))
	u.SetAnnotations(Overlay(live.GetAnnotations(), written.Annotations, want.Annotations))

	// The server would record only the keys that this write changes. Naming them all keeps managedFields
	// complete, even where somebody has cleared it.
	entries := []any{map[string]any{
		"manager": slot.CopyManager(), "operation": string(metav1.ManagedFieldsOperationUpdate),
		"apiVersion": u.GetAPIVersion(), "fieldsType": "FieldsV1",
		"fieldsV1": map[string]any{"f:metadata": map[string]any{
			"f:labels": fieldSet(want.Labels), "f:annotations": fieldSet(want.Annotations),
		}},
	}}
	for _, entry := range managedFields(live) {
		if !writesCopies(managerOf(entry)) {
			entries = append(entries, entry)
		}
	}
	if err := unstructured.SetNestedSlice(u.Object, entries, "metadata", "managedFields"); err != nil {
		return nil, fmt.Errorf("record the copied keys: %w", err)
	}
	return u, nil
}

// Overlay returns the labels or annotations that result when want takes the place of the keys written before.
func Overlay(live map[string]string, written []string, want map[string]string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, live)
	for _, key := range written {
		delete(out, key)
	}
	maps.Copy(out, want)
	return out
}

func fieldSet(values map[string]string) map[string]any {
	set := map[string]any{}
	for key := range values {
		set["f:"+key] = map[string]any{}
	}
	return set
}

// NeedsRecreation reports whether an update was rejected for a reason that does not apply to a new object:
// an immutable field, or so much of others' metadata that the source's does not fit.
// The API has no codes for these, so it goes by the server's wording.
func NeedsRecreation(err error) bool {
	says := func(phrase string) bool { return strings.Contains(err.Error(), phrase) }
	switch {
	case err == nil:
		return false
	case apierrors.IsInvalid(err):
		return apierror.IsImmutable(err) || len(apierror.Causes(err)) == 0 && apierror.SaysImmutable(err.Error()) ||
			says("metadata.annotations: Too long")
	default:
		return apierrors.IsRequestEntityTooLargeError(err) || says("request is too large") || says("larger than max")
	}
}
