package v1alpha1

import (
	"k8s.io/apimachinery/pkg/runtime"
)

// Pool holds the settings of a group of hosts. A change to it affects only those hosts.
type Pool struct {
	// Name is what a host's pool field refers to.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Labels are kept on each Node of the pool. A host's own label of the same key wins.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are kept on each Node of the pool. A host's own taint of the same key and effect wins.
	Taints []Taint `json:"taints,omitempty"`
	// KubeletConfiguration is a JSON merge patch on spec.kubeadm.kubeletConfiguration.
	// +kubebuilder:pruning:PreserveUnknownFields
	KubeletConfiguration *runtime.RawExtension `json:"kubeletConfiguration,omitempty"`
	// Files are put on the pool's hosts. One replaces the file of spec.files that has the same path.
	// +listType=map
	// +listMapKey=path
	// +kubebuilder:validation:MaxItems=256
	Files []File `json:"files,omitempty"`
	// Sysctls are set at once, and at each boot. One that is removed here keeps its value until the host reboots.
	Sysctls map[string]SysctlValue `json:"sysctls,omitempty"`
	// KernelModules are loaded at once, and at each boot.
	KernelModules []string `json:"kernelModules,omitempty"`
}

// SecretKeyRef names one value of a Secret. The operator reads it in the Cluster's namespace.
type SecretKeyRef struct {
	// Name is the name of the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
	// Key may be left out if the Secret has only one, or has one that is named like the file.
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// CloudProvider says who gives Nodes their provider ID, zone and addresses.
// +kubebuilder:validation:Enum=external
type CloudProvider string

// CloudExternal leaves that to a cloud controller manager.
const CloudExternal CloudProvider = "external"
