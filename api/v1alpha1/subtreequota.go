package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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

	// Conditions has Ready, and Reconciling or Stalled while that is false.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SubtreeQuotaList is a list of SubtreeQuotas.
//
// +kubebuilder:object:root=true
type SubtreeQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SubtreeQuota `json:"items"`
}
