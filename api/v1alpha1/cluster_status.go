package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterStatus is the cluster as the operator last observed it.
type ClusterStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// AppliedGeneration is the last generation that was applied completely.
	AppliedGeneration int64 `json:"appliedGeneration,omitempty"`
	// Conditions has Ready, Available and Paused; Reconciling or Stalled while Ready is false;
	// and BackedUp with spec.backup.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Version is the version of the oldest API server.
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version,omitempty"`
	// ReadyHosts counts the hosts that are Ready, and those that should be nodes, as in 3/5.
	ReadyHosts string `json:"readyHosts,omitempty"`
	// Hosts lists the hosts in the spec, and the Nodes that are not in it.
	// +listType=map
	// +listMapKey=name
	Hosts []HostStatus `json:"hosts,omitempty"`
	// CurrentSteps are the steps in progress.
	CurrentSteps []ClusterStep `json:"currentSteps,omitempty"`
	// PendingSteps counts the steps that have yet to start.
	PendingSteps int32 `json:"pendingSteps,omitempty"`
	// Plan lists the first 50 pending steps.
	Plan []ClusterStep `json:"plan,omitempty"`
	// Holds are the blockers: problems that the operator cannot get past until someone fixes them.
	Holds []ClusterProblem `json:"holds,omitempty"`
	// Notes are warnings, which block nothing.
	Notes []ClusterProblem `json:"notes,omitempty"`
	// CertificatesExpire is when the first of the control planes' certificates expires, the CAs included.
	CertificatesExpire *metav1.Time `json:"certificatesExpire,omitempty"`
	// LastBackup is the latest backup that succeeded.
	LastBackup *BackupStatus `json:"lastBackup,omitempty"`
	// Healing is the state and history of the remediation of unhealthy nodes.
	Healing HealingStatus `json:"healing,omitzero"`
	// KubeconfigSecret names the Secret that contains an administrator's kubeconfig under the key value.
	KubeconfigSecret string `json:"kubeconfigSecret,omitempty"`
	// Initialization is for Cluster API. Its fields never change back to false.
	Initialization ClusterInitialization `json:"initialization,omitzero"`
}

// ClusterInitialization meets Cluster API's contracts for an infrastructure cluster and a control plane.
type ClusterInitialization struct {
	// Provisioned says that the cluster exists, and has a controlPlaneEndpoint.
	Provisioned bool `json:"provisioned,omitempty"`
	// ControlPlaneInitialized says that the API has answered.
	ControlPlaneInitialized bool `json:"controlPlaneInitialized,omitempty"`
}

// HostStatus is one host.
type HostStatus struct {
	// Name is the name of the Node.
	Name string `json:"name"`
	// State is Ready, NotReady, Unknown, Unreachable, Refused, Foreign, New, Installed, Joining, Leaving,
	// Absent, Spare or Unlisted.
	State string `json:"state"`
	// Version is the version of the kubelet.
	Version string `json:"version,omitempty"`
	// Address is where SSH reaches the host.
	Address string `json:"address,omitempty"`
	// InternalAddress is where other nodes reach the host.
	InternalAddress string `json:"internalAddress,omitempty"`
	// Etcd is Healthy, Learner or Down for a member.
	Etcd string `json:"etcd,omitempty"`
	// EtcdSizeMiB is the size of the member's database, rounded up.
	EtcdSizeMiB int32 `json:"etcdSizeMiB,omitempty"`
}

// ClusterStep is one step of a plan, on a host or for an addon.
type ClusterStep struct {
	// Action is the name of the action, as in `pando cluster plan`.
	Action string `json:"action"`
	// Host is unset for an addon.
	Host string `json:"host,omitempty"`
	// Addon is set for an addon.
	Addon string `json:"addon,omitempty"`
	// Reason says why the step is needed.
	Reason string `json:"reason,omitempty"`
	// Destroys says what is permanently lost.
	Destroys string `json:"destroys,omitempty"`
}

// ClusterProblem is something that the operator will not or cannot fix.
type ClusterProblem struct {
	// Host is unset if it is about the whole cluster.
	Host string `json:"host,omitempty"`
	// Reason says what is wrong.
	Reason string `json:"reason"`
	// Remedy says what to do.
	Remedy string `json:"remedy,omitempty"`
}

// BackupStatus is one backup.
type BackupStatus struct {
	// Time is when it was taken.
	Time metav1.Time `json:"time"`
	// Location is a path below the operator's --backup-dir, or s3://BUCKET/KEY.
	Location string `json:"location"`
}

// HealingStatus is what healing has seen and done. An action is recorded before it is taken.
type HealingStatus struct {
	// Hosts are those that are unhealthy, or that a spare was brought in for.
	// +listType=map
	// +listMapKey=name
	Hosts []HostHealing `json:"hosts,omitempty"`
	// Actions are the latest that count towards the budget, oldest first.
	Actions []HealingAction `json:"actions,omitempty"`
}

// HostHealing is a host that is unhealthy, or that a spare was brought in for.
type HostHealing struct {
	// Name is the name of the host.
	Name string `json:"name"`
	// UnhealthySince is unset while too many nodes are down, so that the wait starts again afterwards.
	UnhealthySince *metav1.Time `json:"unhealthySince,omitempty"`
	// Tried lists the actions since the host was last healthy.
	Tried []string `json:"tried,omitempty"`
	// Spare names the host that takes its place.
	Spare string `json:"spare,omitempty"`
}

// HealingAction is one thing that healing did for a host.
type HealingAction struct {
	// Time is when it began.
	Time metav1.Time `json:"time"`
	// Host is the unhealthy host.
	Host string `json:"host"`
	// Action is restart, configure or enlist-spare.
	Action string `json:"action"`
}
