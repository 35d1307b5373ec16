// Package v2 contains the stored version of SubNamespace, and the labels and annotations that define a tenant tree.
// It is Accurate's API, so that manifests and clients written for Accurate work unchanged.
//
// +kubebuilder:object:generate=true
// +groupName=accurate.cybozu.com
package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's types.
var GroupVersion = schema.GroupVersion{Group: "accurate.cybozu.com", Version: "v2"}

// AddToScheme registers this package's types with scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &SubNamespace{}, &SubNamespaceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
