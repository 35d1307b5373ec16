package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SecretRef names a Secret in the namespace of the Cluster or the Addon.
type SecretRef struct {
	// Name is the name of a Secret in the Cluster's namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// ClusterDeletionPolicy is Retain or Reset.
//
// +kubebuilder:validation:Enum=Retain;Reset
type ClusterDeletionPolicy string

const (
	// ClusterRetain leaves the cluster running.
	ClusterRetain ClusterDeletionPolicy = "Retain"
	// ClusterReset removes the cluster and its data from the hosts.
	ClusterReset ClusterDeletionPolicy = "Reset"
)

// Backup says when the operator takes backups, and where it keeps them.
type Backup struct {
	// Schedule is a cron expression in UTC, such as "0 3 * * *", or one such as @daily or "@every 6h".
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^(@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [0-9][0-9.hms]*[hms])|[0-9*?][^ ]*( +[^ ]+){4})$')",message="must be five cron fields, or such as @daily or @every 6h"
	Schedule string `json:"schedule"`
	// Keep is how many backups are kept. It defaults to 7.
	// +kubebuilder:validation:Minimum=1
	Keep int32 `json:"keep,omitempty"`
	// Recipients are the age public keys to encrypt to. The operator cannot read what it has written.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.startsWith('age1'))",message="must be age public keys, which start with age1"
	Recipients []string `json:"recipients"`
	// S3 is the store. Without it, backups go to the operator's --backup-dir.
	S3 *S3Store `json:"s3,omitempty"`
}

// S3Store is a bucket of an S3-compatible store.
type S3Store struct {
	// Endpoint is the store's URL, with no path. Its host must be among downloadHosts in the operator's config.
	// +kubebuilder:validation:Pattern=`^https?://[^/@?#]+/?$`
	Endpoint string `json:"endpoint"`
	// Bucket must exist.
	// +kubebuilder:validation:MinLength=3
	Bucket string `json:"bucket"`
	// Prefix is a folder in the bucket. Backups go below it, into NAMESPACE/NAME.
	Prefix string `json:"prefix,omitempty"`
	// Region defaults to the one in the name of an Amazon endpoint, and else to us-east-1.
	Region string `json:"region,omitempty"`
	// VirtualHosted calls BUCKET.HOST, for a store that does not accept the bucket in the path.
	// downloadHosts must allow that name.
	VirtualHosted bool `json:"virtualHosted,omitempty"`
	// SecretRef names a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN for temporary keys,
	// and ca.crt for a private CA.
	SecretRef SecretRef `json:"secretRef"`
}

// Healing says when the operator acts on an unhealthy node, and how often.
//
// +kubebuilder:validation:XValidation:rule="duration(self.?window.orValue('24h')) >= duration(self.?after.orValue('5m'))",message="window must be at least as long as after"
type Healing struct {
	// Enabled turns healing on.
	Enabled bool `json:"enabled,omitempty"`
	// After is how long a node is unhealthy before the first action, and how long each action has to work.
	// It defaults to 5m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	After *metav1.Duration `json:"after,omitempty"`
	// MaxUnhealthy is how many nodes may be down for healing to go on: a number, or a percentage,
	// which is rounded down but to no less than 1. It defaults to 40%.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 5000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be from 1 to 5000, or from 1% to 100%"
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
	// MaxActions is how many restarts, repairs and spares there may be within Window. It defaults to 6.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxActions int32 `json:"maxActions,omitempty"`
	// Window defaults to 24h.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	Window *metav1.Duration `json:"window,omitempty"`
}
