package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// LabelSubtreeQuota is on every namespace that a SubtreeQuota covers. The operator keeps it, and its webhooks
// select by it.
const LabelSubtreeQuota = "pando.dev/subtree-quota"

// SubtreeQuota limits what its namespace and all sub-namespaces below it use together.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Used",type=string,JSONPath=".status.summary"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type SubtreeQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec has the limits.
	Spec SubtreeQuotaSpec `json:"spec"`
	// Status is written by the operator.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status SubtreeQuotaStatus `json:"status,omitzero"`
}

// SubtreeQuotaSpec has the limits of a subtree.
type SubtreeQuotaSpec struct {
	// Hard is the limit for each resource, under the names that a ResourceQuota uses.
	// +optional
	Hard corev1.ResourceList `json:"hard,omitempty"`
}

// SubtreeQuotaStatus says how much of each limit is used.
type SubtreeQuotaStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Hard has the limits that the operator has seen.
	// +optional
	Hard corev1.ResourceList `json:"hard,omitempty"`

	// Used is what the subtree uses, including requests that are admitted and not yet stored.
	// A resource that has not been counted yet is missing.
	// +optional
	Used corev1.ResourceList `json:"used,omitempty"`

	// Summary repeats Used and Hard for people to read.
	// +optional
	Summary string `json:"summary,omitempty"`

	// Reservations are the requests that were admitted and have not been counted yet.
	// +optional
	// +listType=atomic
	Reservations []QuotaReservation `json:"reservations,omitempty"`

	// Conditions has Ready, and Reconciling or Stalled while that is false.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// QuotaReservation holds quota for one request, until the operator has seen its result or the request has timed out.
type QuotaReservation struct {
	// Request is the UID of the admission request.
	Request types.UID `json:"request"`
	// Resource is RESOURCE or RESOURCE.GROUP. It is "namespaces" for a move into, within or out of the subtree.
	Resource string `json:"resource"`
	// Namespace is that of the object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is that of the object.
	Name string `json:"name"`
	// UID is that of the object.
	// +optional
	UID types.UID `json:"uid,omitempty"`
	// ResourceVersion is the version that an update replaces. It is empty for a new object.
	// +optional
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// Usage is all that the object uses if the request succeeds.
	// +optional
	Usage corev1.ResourceList `json:"usage,omitempty"`
}

// SubtreeQuotaList is a list of SubtreeQuotas.
//
// +kubebuilder:object:root=true
type SubtreeQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SubtreeQuota `json:"items"`
}
