// Package v1alpha1 contains the pando.dev/v1alpha1 API.
//
// +kubebuilder:object:generate=true
// +groupName=pando.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "pando.dev", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Cluster{}, &ClusterList{}, &Addon{}, &AddonList{},
		&SubtreeQuota{}, &SubtreeQuotaList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
