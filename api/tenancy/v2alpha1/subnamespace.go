package v2alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SubNamespace requests a namespace of the same name, below the namespace that it is in.
// Deleting it deletes that namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.state"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=".status.conditions[0].reason"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[0].message",priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type SubNamespace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec SubNamespaceSpec `json:"spec,omitzero"`

	// Status is Reconciling from the moment of creation, before the operator has seen the object.
	// +optional
	// +kubebuilder:default={state: "Reconciling", conditions: {{type: "Reconciling", status: "True", reason: "Pending", message: "waiting for the operator", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status SubNamespaceStatus `json:"status,omitzero"`
}

// SubNamespaceSpec is what the new namespace gets besides what it inherits.
type SubNamespaceSpec struct {
	// Labels are put on the namespace, if subNamespaceLabelKeys in the config allows them.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are put on the namespace, if subNamespaceAnnotationKeys in the config allows them.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// SubNamespaceStatus says whether the namespace exists with all that it inherits.
type SubNamespaceStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// State is Ready, Reconciling or Stalled. It repeats the conditions for people to read.
	// +optional
	State string `json:"state,omitempty"`

	// Conditions has Reconciling or Stalled, and nothing when all is well.
	// +optional
	// +listType=atomic
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SubNamespaceList is a list of SubNamespaces.
//
// +kubebuilder:object:root=true
type SubNamespaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SubNamespace `json:"items"`
}
