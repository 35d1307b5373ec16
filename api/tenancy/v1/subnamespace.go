package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SubNamespace requests a namespace of the same name, below the namespace that it is in.
// Deleting it deletes that namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type SubNamespace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec SubNamespaceSpec `json:"spec,omitzero"`

	// +optional
	Status SubNamespaceStatus `json:"status,omitempty"`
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

// SubNamespaceStatus is ok, conflict, or empty while the operator is reconciling.
//
// +kubebuilder:validation:Enum=ok;conflict
type SubNamespaceStatus string

// The values of a status.
const (
	StatusOK       SubNamespaceStatus = "ok"
	StatusConflict SubNamespaceStatus = "conflict"
)

// SubNamespaceList is a list of SubNamespaces.
//
// +kubebuilder:object:root=true
type SubNamespaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SubNamespace `json:"items"`
}
