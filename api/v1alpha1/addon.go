package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Addon keeps manifests applied to the clusters of its namespace that a selector matches.
// Whoever can write one is an admin of all those clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name may have at most 63 characters"
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=".status.ready"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type Addon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which manifests go to which clusters, and how they are rolled out.
	Spec AddonSpec `json:"spec"`
	// Status is written by the operator.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status AddonStatus `json:"status,omitzero"`
}

// AddonList is a list of Addons.
//
// +kubebuilder:object:root=true
type AddonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Addon `json:"items"`
}

// AddonSpec says which manifests go to which clusters, and how they are rolled out.
type AddonSpec struct {
	// ClusterSelector selects clusters by their labels. An empty one selects all.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// Sources contain the manifests. Objects that name no namespace go to kube-system.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	Sources []AddonSource `json:"sources"`
	// Vars turns on ${NAME} in the manifests and in charts' values, where ${CLUSTER_NAME} is the cluster's name.
	// An undefined name is an error, and $${NAME} stands for the text ${NAME}.
	// +optional
	Vars map[string]string `json:"vars,omitempty"`
	// Overrides give some clusters their own variables and values. Of those that match, a later one wins.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Overrides []AddonOverride `json:"overrides,omitempty"`
	// Paused stops the operator from writing to the clusters.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// DependsOn names Addons that must be ready on a cluster before this one goes there.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	DependsOn []string `json:"dependsOn,omitempty"`
	// Rollout controls how fast a change of the manifests reaches the clusters.
	// +optional
	// +kubebuilder:default={}
	Rollout AddonRollout `json:"rollout,omitzero"`
	// Interval is how often each cluster is checked for drift, and each branch, tag or range for a new version.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	Interval *metav1.Duration `json:"interval,omitempty"`
	// Recreate deletes and creates an object whose change cannot be made in place, unless it contains data.
	// +optional
	Recreate bool `json:"recreate,omitempty"`
	// DeletionPolicy says what happens to the objects when a cluster leaves the selection, or the Addon is deleted.
	// +optional
	// +kubebuilder:default=Retain
	DeletionPolicy AddonDeletionPolicy `json:"deletionPolicy,omitempty"`
}

// AddonSource is one place that manifests come from.
//
// +kubebuilder:validation:XValidation:rule="[has(self.configMap), has(self.secret), has(self.url), has(self.chart), has(self.git), has(self.oci), has(self.path)].exists_one(set, set)",message="give exactly one of configMap, secret, url, chart, git and oci"
// +kubebuilder:validation:XValidation:rule="!has(self.path)",message="only the pando command reads a path; use git, oci or configMap"
// +kubebuilder:validation:XValidation:rule="has(self.url) == has(self.sha256)",message="url and sha256 go together"
type AddonSource struct {
	// ConfigMap contains manifests under its keys.
	// +optional
	ConfigMap *AddonSourceRef `json:"configMap,omitempty"`
	// Secret contains manifests under its keys.
	// +optional
	Secret *AddonSourceRef `json:"secret,omitempty"`
	// URL must be on a host that downloadHosts in the operator's config allows.
	// +optional
	// +kubebuilder:validation:Pattern=`^https?://`
	URL string `json:"url,omitempty"`
	// SHA256 is the checksum of what the URL serves.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
	SHA256 string `json:"sha256,omitempty"`
	// Chart is a Helm chart.
	// +optional
	Chart *ChartSource `json:"chart,omitempty"`
	// Git is a folder or a file in a Git repository.
	// +optional
	Git *GitSource `json:"git,omitempty"`
	// OCI is a folder or a file in an OCI artifact.
	// +optional
	OCI *OCISource `json:"oci,omitempty"`
	// Path is a kustomization, a chart, a folder or a file, relative to the document. Only the pando command reads it.
	// +optional
	Path string `json:"path,omitempty"`
}

// AddonSourceRef names a ConfigMap or a Secret in the Addon's namespace.
type AddonSourceRef struct {
	// Name is the name of an object in the Addon's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
	// Key is the one key to read. Without it, all are read.
	// +optional
	Key string `json:"key,omitempty"`
}

// AddonRollout controls how fast a change of the manifests reaches the clusters.
type AddonRollout struct {
	// WaveSize is how many clusters get a change at once: a number, or a percentage of the selected ones, rounded up.
	// +optional
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 100000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be from 1 to 100000, or from 1% to 100%"
	WaveSize *intstr.IntOrString `json:"waveSize,omitempty"`
	// MaxFailures is how many clusters may have failed when the next wave starts.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	MaxFailures int32 `json:"maxFailures,omitempty"`
	// Timeout is how long the objects on one cluster have to become ready.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// Stages order the clusters: each is in the first stage that selects it, and the others come last.
	// A stage gets a change once the stages before it are ready.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Stages []metav1.LabelSelector `json:"stages,omitempty"`
	// RollbackOnFailure returns the clusters of a failed wave to their last good revision.
	// +optional
	RollbackOnFailure bool `json:"rollbackOnFailure,omitempty"`
}

// AddonDeletionPolicy is Retain or Delete.
//
// +kubebuilder:validation:Enum=Retain;Delete
type AddonDeletionPolicy string

// The deletion policies.
const (
	AddonRetain AddonDeletionPolicy = "Retain"
	AddonDelete AddonDeletionPolicy = "Delete"
)

// AddonStatus is the progress of the rollout.
type AddonStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Revision identifies the content of the sources.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Sources lists the ConfigMaps and Secrets that this status describes, with the versions that were read.
	// Changing one does not change the Addon's generation, so a client that waits for the change must check here.
	// +optional
	// +listType=atomic
	Sources []AddonSourceStatus `json:"sources,omitempty"`
	// Resolved says what each chart, Git ref and OCI tag stands for at Revision.
	// +optional
	// +listType=atomic
	Resolved []AddonResolvedSource `json:"resolved,omitempty"`
	// RolledBack is set while Revision is held back, because a wave failed and was rolled back.
	// +optional
	RolledBack *AddonRollback `json:"rolledBack,omitempty"`
	// Ready counts the clusters that are ready at Revision, and the selected ones, as in 3/5.
	// +optional
	Ready string `json:"ready,omitempty"`
	// Conditions has Ready and, while that is false, Reconciling or Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Clusters lists the selected clusters, and those from which the objects are being removed.
	// +optional
	// +listType=map
	// +listMapKey=name
	Clusters []AddonClusterStatus `json:"clusters,omitempty"`
}

// AddonRollback says why a revision was rolled back.
type AddonRollback struct {
	// Revision is the one that failed.
	Revision string `json:"revision"`
	// Message names a cluster on which it failed, and the cause.
	Message string `json:"message"`
}

// AddonSourceStatus is the version of a ConfigMap or a Secret that the operator has read.
type AddonSourceStatus struct {
	// Kind is ConfigMap or Secret.
	Kind string `json:"kind"`
	// Name is the name of an object in the Addon's namespace.
	Name string `json:"name"`
	// ResourceVersion is the version of the object that was read. It is empty if there was none.
	// +optional
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// AddonClusterStatus is an Addon's state on one cluster.
type AddonClusterStatus struct {
	// Name is the name of the cluster.
	Name string `json:"name"`
	// State is Pending, Progressing, Ready, Failed, RollingBack, RolledBack or Removing.
	State AddonState `json:"state"`
	// Revision is the last revision that was sent to the cluster, if any was.
	// +optional
	Revision string `json:"revision,omitempty"`
	// LastGoodRevision is what rollbackOnFailure would return the cluster to.
	// +optional
	LastGoodRevision string `json:"lastGoodRevision,omitempty"`
	// Reason is ClusterPaused if that keeps the cluster in its state, and RunFailed if the last run there has failed.
	// +optional
	Reason AddonClusterReason `json:"reason,omitempty"`
	// Message says what the cluster waits for, why it has failed, or what pruning has kept.
	// +optional
	Message string `json:"message,omitempty"`
	// Jobs identifies the Jobs with a TTL that have been created there, and so are not created again.
	// +optional
	// +listType=set
	Jobs []string `json:"jobs,omitempty"`
}

// AddonState is an Addon's state on one cluster.
type AddonState string

// The states. Later releases may add more.
const (
	AddonPending     AddonState = "Pending"     // it waits for its wave, or for what its message says
	AddonProgressing AddonState = "Progressing" // it is being applied, or not ready yet
	AddonReady       AddonState = "Ready"
	AddonFailed      AddonState = "Failed" // it is retried
	AddonRemoving    AddonState = "Removing"
	AddonRollingBack AddonState = "RollingBack" // it is being returned to its last good revision
	AddonRolledBack  AddonState = "RolledBack"  // it is ready at that revision
)

// AddonClusterReason says why a cluster has not moved on from its state.
type AddonClusterReason string

// The reasons. Later releases may add more.
const (
	AddonClusterPaused AddonClusterReason = "ClusterPaused"
	AddonRunFailed     AddonClusterReason = "RunFailed"
)
