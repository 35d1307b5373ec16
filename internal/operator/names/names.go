// Package names names the objects in deploy/, and those that the operator makes beside them.
// Clusters have them stored, so no name may change.
package names

const (
	Namespace = "pando-system"
	// Operator names the Deployment, its ServiceAccount and roles, and the Lease.
	Operator = "pando-operator"
	// WatchesRole is the ClusterRole with the permissions on the watched kinds.
	WatchesRole = "pando-operator-watches"
	// CountsRole is the ClusterRole with the permission to read what else the SubtreeQuotas count.
	CountsRole = "pando-operator-counts"
	// Webhooks names both webhook configurations and their Service.
	Webhooks = "pando-webhooks"
	// WebhookSecret stores the certificates that the operator makes.
	WebhookSecret = "pando-webhook-tls"
	// Config is the ConfigMap with the config file, under ConfigKey.
	Config    = "pando-config"
	ConfigKey = "config.yaml"
	// PublishedRules is the ConfigMap in which the operator shows every user the config in effect, under ConfigKey.
	PublishedRules = "pando-rules"
	// LastGoodConfig is the ConfigMap with the last config in effect that set anything, under ConfigKey.
	LastGoodConfig = "pando-config-last-good"

	SubNamespaceCRD = "subnamespaces.accurate.cybozu.com"
	SubtreeQuotaCRD = "subtreequotas.pando.dev"
	AddonCRD        = "addons.pando.dev"
	// AddonFinalizer delays an Addon's deletion until its objects have been removed from its clusters.
	AddonFinalizer = "pando.dev/addon"

	ClusterCRD = "clusters.pando.dev"
	// ClusterFinalizer delays a Cluster's deletion until its hosts have been reset.
	ClusterFinalizer = "pando.dev/cluster"
)
