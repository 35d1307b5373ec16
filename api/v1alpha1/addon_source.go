package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ChartSource is a Helm chart.
//
// +kubebuilder:validation:XValidation:rule="!has(self.path) && has(self.url) && (self.url.startsWith('oci://') || self.url.startsWith('https://') || self.url.startsWith('http://'))",message="needs a url that starts with oci://, https:// or http://; only the pando command reads a local chart"
type ChartSource struct {
	// URL is oci://REFERENCE, REPOSITORY_URL/NAME or the URL of an archive.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url,omitempty"`
	// Path is a folder or an archive, relative to the document, in place of URL. Only the pando command reads it.
	// +optional
	Path string `json:"path,omitempty"`
	// Version is a version, or a range such as ^1.2. It defaults to the newest.
	// +optional
	Version string `json:"version,omitempty"`
	// SecretRef names a Secret with username and password, or with .dockerconfigjson.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	ChartSettings `json:",inline"`
}

// ChartSettings say how a chart is installed.
type ChartSettings struct {
	// Release is the chart's .Release.Name. It defaults to the chart's name.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Release string `json:"release,omitempty"`
	// Namespace is for the chart's objects that name none, and is created if it is missing. It defaults to kube-system.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
	// ValuesFrom has files of values for the chart, which are merged in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`
	// Values are the chart's values. They are laid over ValuesFrom.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
	// TakeOver adopts and retires a Helm release of the same name. Without it, such a release is an error.
	// +optional
	TakeOver bool `json:"takeOver,omitempty"`
}

// ValuesSource is a file of values in a ConfigMap, in a Secret or at a path.
//
// +kubebuilder:validation:XValidation:rule="!has(self.path) && has(self.configMap) != has(self.secret)",message="give either configMap or secret; only the pando command reads a path"
type ValuesSource struct {
	// ConfigMap contains values under its keys.
	// +optional
	ConfigMap *AddonSourceRef `json:"configMap,omitempty"`
	// Secret contains values under its keys.
	// +optional
	Secret *AddonSourceRef `json:"secret,omitempty"`
	// Path is a file, relative to the document. Only the pando command reads it.
	// +optional
	Path string `json:"path,omitempty"`
}

// GitSource is a kustomization, a chart or plain files in a Git repository.
type GitSource struct {
	// URL is https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?://|ssh://|[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:)`
	URL string `json:"url"`
	// Ref is a branch, a tag or a full commit ID. It defaults to the repository's default branch.
	// +optional
	Ref string `json:"ref,omitempty"`
	// Path is a folder or a file in the repository. It defaults to the top.
	// +optional
	Path string `json:"path,omitempty"`
	// SecretRef names a Secret with username and password or, for SSH, with ssh-privatekey and known_hosts.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	ChartSettings `json:",inline"`
}

// OCISource is a kustomization, a chart or plain files in an OCI artifact, as `flux push artifact` makes one.
type OCISource struct {
	// URL is oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@DIGEST.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^oci://`
	URL string `json:"url"`
	// Path is a folder or a file in the artifact. It defaults to the top.
	// +optional
	Path string `json:"path,omitempty"`
	// SecretRef names a Secret with username and password, or with .dockerconfigjson.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	ChartSettings `json:",inline"`
}

// AddonOverride gives some of an Addon's clusters their own variables and values.
type AddonOverride struct {
	// ClusterSelector selects clusters by their labels. An empty one selects all.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// Vars replace the Addon's variables of the same names.
	// +optional
	Vars map[string]string `json:"vars,omitempty"`
	// Values are laid over those of each chart.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
	// Release limits Values to the chart with this release name.
	// +optional
	Release string `json:"release,omitempty"`
}

// AddonResolvedSource is what a chart, a Git ref or an OCI tag stood for when it was last read.
type AddonResolvedSource struct {
	// Kind is Chart, Git or OCI.
	Kind string `json:"kind"`
	// URL is the source's, without any login or query.
	URL string `json:"url"`
	// Version is the chart's version, or the Git ref.
	// +optional
	Version string `json:"version,omitempty"`
	// Digest is the commit ID, the digest of the OCI artifact, or that of the chart's files.
	Digest string `json:"digest"`
}
