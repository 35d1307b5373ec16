package tenancy

import (
	"encoding/json"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/pando-k8s/pando/api/tenancy/v1"
	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/tenancy/v2alpha1"
)

// The annotations in which v1 carries the parts of the status that its single string cannot.
const (
	annotationObservedGeneration = "internal.accurate.cybozu.com/observed-generation"
	annotationConditions         = "internal.accurate.cybozu.com/conditions"
	annotationState              = "internal.pando.dev/state"
)

// ToV1 converts in to out, which may then share memory. FromV1 reverses it without loss.
func ToV1(in *v2.SubNamespace, out *v1.SubNamespace) error {
	out.ObjectMeta, out.Spec = *in.ObjectMeta.DeepCopy(), v1.SubNamespaceSpec(in.Spec)
	switch status := in.Status; {
	case meta.IsStatusConditionTrue(status.Conditions, string(v2.StateStalled)):
		out.Status = v1.StatusConflict
	case status.ObservedGeneration != 0 && status.ObservedGeneration == in.Generation && len(status.Conditions) == 0:
		out.Status = v1.StatusOK
	}
	if generation := in.Status.ObservedGeneration; generation != 0 {
		metav1.SetMetaDataAnnotation(&out.ObjectMeta, annotationObservedGeneration, strconv.FormatInt(generation, 10))
	}
	if in.Status.State != "" {
		metav1.SetMetaDataAnnotation(&out.ObjectMeta, annotationState, string(in.Status.State))
	}
	if len(in.Status.Conditions) > 0 {
		conditions, err := json.Marshal(in.Status.Conditions)
		if err != nil {
			return fmt.Errorf("convert SubNamespace %s/%s: %w", in.Namespace, in.Name, err)
		}
		metav1.SetMetaDataAnnotation(&out.ObjectMeta, annotationConditions, string(conditions))
	}
	return nil
}

// FromV1 converts in to out, which may then share memory. An annotation that it cannot read stays an annotation:
// an error would make every list of SubNamespaces fail.
func FromV1(in *v1.SubNamespace, out *v2.SubNamespace) {
	out.ObjectMeta, out.Spec = *in.ObjectMeta.DeepCopy(), v2.SubNamespaceSpec(in.Spec)
	if generation, err := strconv.ParseInt(in.Annotations[annotationObservedGeneration], 10, 64); err == nil {
		out.Status.ObservedGeneration = generation
		delete(out.Annotations, annotationObservedGeneration)
	}
	var conditions []metav1.Condition
	if json.Unmarshal([]byte(in.Annotations[annotationConditions]), &conditions) == nil {
		out.Status.Conditions = conditions
		delete(out.Annotations, annotationConditions)
	}
	out.Status.State = v2.State(in.Annotations[annotationState])
	delete(out.Annotations, annotationState)
	if len(out.Annotations) == len(in.Annotations) && in.Status != "" {
		// The object was stored as v1, and has only the status string.
		var problems []Problem
		if in.Status == v1.StatusConflict {
			problems = []Problem{NameTaken(in.Name)}
		}
		out.Status = Status(out, problems, in.CreationTimestamp)
	}
	if len(out.Annotations) == 0 {
		out.Annotations = nil
	}
}

// NameTaken is the problem of a SubNamespace whose name belongs to another namespace.
func NameTaken(name string) Problem {
	return Problem{
		Reason: v2.ReasonConflict,
		Message: fmt.Sprintf("namespace %s already exists and is not a child of this namespace; choose another name",
			name),
	}
}

// ToV2alpha1 converts in to out, which may then share memory.
func ToV2alpha1(in *v2.SubNamespace, out *v2alpha1.SubNamespace) {
	out.ObjectMeta, out.Spec = in.ObjectMeta, v2alpha1.SubNamespaceSpec(in.Spec)
	out.Status = v2alpha1.SubNamespaceStatus{
		ObservedGeneration: in.Status.ObservedGeneration, State: string(in.Status.State),
		Conditions: in.Status.Conditions,
	}
}

// FromV2alpha1 converts in to out, which may then share memory.
func FromV2alpha1(in *v2alpha1.SubNamespace, out *v2.SubNamespace) {
	out.ObjectMeta, out.Spec = in.ObjectMeta, v2.SubNamespaceSpec(in.Spec)
	out.Status = v2.SubNamespaceStatus{
		ObservedGeneration: in.Status.ObservedGeneration, State: v2.State(in.Status.State),
		Conditions: in.Status.Conditions,
	}
}
