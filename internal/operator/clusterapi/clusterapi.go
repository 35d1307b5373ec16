// Package clusterapi has the names and conventions of Cluster API that the operator follows.
package clusterapi

import "k8s.io/apimachinery/pkg/runtime/schema"

const (
	Group            = "cluster.x-k8s.io"
	KindCluster      = "Cluster"
	AnnotationPaused = Group + "/paused"
	LabelClusterName = Group + "/cluster-name"

	// A cluster's kubeconfig is under KubeconfigKey, in a Secret of SecretType named NAME-kubeconfig.
	SecretType       = Group + "/secret"
	KubeconfigSuffix = "-kubeconfig"
	KubeconfigKey    = "value"
)

// ClusterKind has no version, so that the server's preferred one is used.
var ClusterKind = schema.GroupVersionKind{Group: Group, Kind: KindCluster}
