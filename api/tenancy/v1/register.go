// Package v1 contains an older version of SubNamespace that is still served. New code should use v2.
//
// +kubebuilder:object:generate=true
// +groupName=accurate.cybozu.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's types.
var GroupVersion = schema.GroupVersion{Group: "accurate.cybozu.com", Version: "v1"}

// AddToScheme registers this package's types with scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &SubNamespace{}, &SubNamespaceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
