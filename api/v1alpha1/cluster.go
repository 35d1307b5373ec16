package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Cluster declares a Kubernetes cluster on hosts that are reached over SSH.
// Whoever can write one has root on its hosts.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pcl
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=".status.version"
// +kubebuilder:printcolumn:name="Hosts",type=string,JSONPath=".status.readyHosts"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="Backup",type=date,JSONPath=".status.lastBackup.time"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Certificates",type=string,JSONPath=".status.certificatesExpire",priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message",priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name may have at most 63 characters"
// +kubebuilder:validation:XValidation:rule="self.spec.version == oldSelf.spec.version || !oldSelf.?status.?version.hasValue() || int(self.spec.version.split('.')[1]) * 1000 + int(self.spec.version.split('.')[2].split('-')[0]) >= int(oldSelf.status.version.split('.')[1]) * 1000 + int(oldSelf.status.version.split('.')[2].split('-')[0])",message="spec.version is older than what the cluster runs, and a cluster cannot be downgraded"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.network.plugin == oldSelf.spec.network.plugin",message="spec.network.plugin cannot change on a running cluster"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.network.podCIDR == oldSelf.spec.network.podCIDR",message="spec.network.podCIDR cannot change on a running cluster"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.network.serviceCIDR == oldSelf.spec.network.serviceCIDR",message="spec.network.serviceCIDR cannot change on a running cluster"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?appliedGeneration.hasValue() || has(self.spec.network.ipv6) == has(oldSelf.spec.network.ipv6) && (!has(self.spec.network.ipv6) || self.spec.network.ipv6 == oldSelf.spec.network.ipv6)",message="spec.network.ipv6 cannot change on a running cluster"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.?encryptSecrets.orValue(true) || !oldSelf.spec.?encryptSecrets.orValue(true)",message="spec.encryptSecrets cannot change from true to false on a running cluster"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?appliedGeneration.hasValue() || has(self.spec.cloudProvider) == has(oldSelf.spec.cloudProvider)",message="spec.cloudProvider cannot change on a running cluster"
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterList is a list of Clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Cluster `json:"items"`
}

// ClusterSpec is the desired state of the cluster.
//
// +kubebuilder:validation:XValidation:rule="!has(self.backup) || !self.?etcd.?external.hasValue()",message="backups are of a stacked etcd; back up an external one with its own tools"
type ClusterSpec struct {
	// Version is the Kubernetes version, such as v1.37.3.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^v1[.](33|34|35|36|37)[.](0|[1-9][0-9]{0,2})(-[0-9A-Za-z.-]+)?$')",message="must be a release of Kubernetes v1.33 to v1.37, such as v1.37.3"
	Version string `json:"version"`
	// Components pins the versions of what runs on every host beside Kubernetes.
	Components Components `json:"components,omitzero"`
	// SSH says how to reach every host. A host may override any part.
	SSH SSH `json:"ssh,omitzero"`
	// DirectTransfer sends every host its programs and images over SSH. By default each is sent once, and hosts pass
	// it on to one another, checked by digest but not encrypted.
	DirectTransfer bool `json:"directTransfer,omitempty"`
	// Hosts are the cluster's machines.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:XValidation:rule="self.exists(h, h.?state.orValue('present') == 'present' && has(h.roles) && 'control-plane' in h.roles)",message="needs a host with the control-plane role that is present"
	Hosts []Host `json:"hosts"`
	// Pools hold the settings of groups of hosts.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Pools []Pool `json:"pools,omitempty"`
	// CloudProvider is external if a cloud controller manager initializes the Nodes.
	CloudProvider CloudProvider `json:"cloudProvider,omitempty"`
	// Network sets up the pod and Service networks.
	// +kubebuilder:default={plugin: bridge, podCIDR: "10.244.0.0/16", serviceCIDR: "10.96.0.0/12"}
	Network Network `json:"network,omitzero"`
	// ControlPlaneEndpoint is an external load balancer in front of the API servers.
	// Without one, each node reaches them through an HAProxy of its own.
	ControlPlaneEndpoint *Endpoint `json:"controlPlaneEndpoint,omitempty"`
	// LocalhostAPI makes the API answer on 127.0.0.1:6443 of every node, as it does in a cluster that Kubespray built.
	// It does not go with a controlPlaneEndpoint.
	LocalhostAPI bool `json:"localhostAPI,omitempty"`
	// Etcd says where the cluster keeps its data: by default on the hosts with the etcd role or, if there
	// are none, on the control planes.
	Etcd Etcd `json:"etcd,omitzero"`
	// EncryptSecrets encrypts Secrets in etcd with a key that Pando makes. It defaults to true, and can be switched
	// on later, but not off.
	EncryptSecrets *bool `json:"encryptSecrets,omitempty"`
	// SignKubeletCertificates has the cluster's CA sign each kubelet's serving certificate, as metrics-server needs.
	// Control planes approve one only for its node's name and its host's addresses.
	SignKubeletCertificates bool `json:"signKubeletCertificates,omitempty"`
	// Kubeadm is upstream configuration, merged over Pando's defaults.
	Kubeadm Kubeadm `json:"kubeadm,omitzero"`
	// Registries sets mirrors and logins for image registries.
	// +listType=map
	// +listMapKey=name
	Registries []Registry `json:"registries,omitempty"`
	// Proxy is the HTTP proxy through which hosts pull images.
	Proxy Proxy `json:"proxy,omitzero"`
	// Files are put on the hosts before Kubernetes starts.
	// +listType=map
	// +listMapKey=path
	Files []File `json:"files,omitempty"`
	// Addons are manifests that are applied to the cluster, in order.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Addons []ClusterAddon `json:"addons,omitempty"`
	// Upgrade says how changes of version and of the kubelet's settings are rolled out to the workers.
	Upgrade Upgrade `json:"upgrade,omitzero"`

	// Paused stops the operator: it then does not even log in to the hosts.
	Paused bool `json:"paused,omitempty"`
	// Interval is how often the operator reconciles the cluster. It defaults to 1m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	Interval *metav1.Duration `json:"interval,omitempty"`
	// DeletionPolicy says what the operator does to the hosts when this resource is deleted. It defaults to Retain.
	DeletionPolicy ClusterDeletionPolicy `json:"deletionPolicy,omitempty"`
	// Backup has the operator take backups on a schedule.
	Backup *Backup `json:"backup,omitempty"`
	// Healing lets the operator act on nodes that stay unhealthy.
	Healing Healing `json:"healing,omitzero"`
}

// Components pins versions, which are rolled out a node at a time. A pin may be older than what a node runs.
// Without one, a node keeps its version until an upgrade or a bundle brings a newer one.
type Components struct {
	// Containerd is a release such as 2.3.8. A node is drained for another minor version, but not for a patch.
	// +kubebuilder:validation:Pattern=`^v?[0-9]+[.][0-9]+[.][0-9]+$`
	Containerd string `json:"containerd,omitempty"`
	// Runc is a release such as 1.5.4. Changing it restarts nothing.
	// +kubebuilder:validation:Pattern=`^v?[0-9]+[.][0-9]+[.][0-9]+$`
	Runc string `json:"runc,omitempty"`
	// CNIPlugins is a release of containernetworking/plugins, such as 1.10.0. Changing it restarts nothing.
	// +kubebuilder:validation:Pattern=`^v?[0-9]+[.][0-9]+[.][0-9]+$`
	CNIPlugins string `json:"cniPlugins,omitempty"`
	// HAProxy is a release such as 3.2.27, for each node's proxy to the API servers.
	// +kubebuilder:validation:Pattern=`^v?[0-9]+[.][0-9]+[.][0-9]+$`
	HAProxy string `json:"haproxy,omitempty"`
}

// Upgrade says how changes are rolled out to the workers.
type Upgrade struct {
	// MaxUnavailable is how many workers are updated at once. It defaults to 1.
	// +kubebuilder:validation:Minimum=1
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`
	// RebootIfNeeded has each run drain and reboot the hosts that ask for it, as after a kernel update.
	RebootIfNeeded bool `json:"rebootIfNeeded,omitempty"`
}

// NetworkPlugin chooses the pod network.
// +kubebuilder:validation:Enum=bridge;vxlan;none
type NetworkPlugin string

const (
	// NetworkBridge uses the upstream CNI plugins and host routes. The hosts must share one network.
	NetworkBridge NetworkPlugin = "bridge"
	// NetworkVXLAN is NetworkBridge with flannel's overlay in place of host routes, so it works across subnets.
	NetworkVXLAN NetworkPlugin = "vxlan"
	// NetworkNone leaves the pod network to an addon.
	NetworkNone NetworkPlugin = "none"
)

// Network sets up the pod and Service networks.
//
// +kubebuilder:validation:XValidation:rule="!cidr(self.podCIDR).containsCIDR(cidr(self.serviceCIDR)) && !cidr(self.serviceCIDR).containsCIDR(cidr(self.podCIDR))",message="podCIDR and serviceCIDR must not overlap"
type Network struct {
	// Plugin is the pod network.
	// +kubebuilder:default=bridge
	Plugin NetworkPlugin `json:"plugin,omitempty"`
	// PodCIDR is the range of the pods. Each node takes a /24 of it.
	// +kubebuilder:default="10.244.0.0/16"
	// +kubebuilder:validation:MaxLength=18
	// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self) == cidr(self).masked()",message="must be an IPv4 range such as 10.244.0.0/16"
	PodCIDR string `json:"podCIDR,omitempty"`
	// ServiceCIDR is the range of the Services.
	// +kubebuilder:default="10.96.0.0/12"
	// +kubebuilder:validation:MaxLength=18
	// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self) == cidr(self).masked() && cidr(self).prefixLength() >= 12 && cidr(self).prefixLength() <= 28",message="must be an IPv4 range between a /12 and a /28, such as 10.96.0.0/12"
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
	// ProxyMode is kube-proxy's mode: nftables (the default), iptables or ipvs.
	// +kubebuilder:validation:Enum=iptables;nftables;ipvs
	ProxyMode string `json:"proxyMode,omitempty"`
	// Policy enforces NetworkPolicy, with kube-network-policies.
	Policy bool `json:"policy,omitempty"`
	// IPv6 gives pods and Services IPv6 addresses too. It cannot change on a running cluster.
	IPv6 *IPv6Network `json:"ipv6,omitempty"`
	// APIAddress is an unused IPv4 address on the control planes' network, at which clients reach the API
	// whichever of them is up.
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:XValidation:rule="isIP(self) && ip(self).family() == 4",message="must be an IPv4 address such as 192.0.2.100"
	APIAddress string `json:"apiAddress,omitempty"`
	// LoadBalancer serves Services of type LoadBalancer.
	LoadBalancer *LoadBalancer `json:"loadBalancer,omitempty"`
}

// Endpoint is where a server listens.
type Endpoint struct {
	// Host is an IP address or a DNS name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host"`
	// Port is the TCP port.
	// +kubebuilder:default=6443
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// Etcd says where the cluster keeps its data.
//
// +kubebuilder:validation:XValidation:rule="!has(self.version) || !has(self.external)",message="version is that of a stacked etcd, and does not go with external"
type Etcd struct {
	// Version pins the tag of a stacked etcd's image, such as 3.6.5-0. By default it follows Kubernetes.
	Version string `json:"version,omitempty"`
	// External names an etcd that someone else runs.
	External *ExternalEtcd `json:"external,omitempty"`
}

// ExternalEtcd is an etcd that someone else runs. Its files are paths on the control planes.
type ExternalEtcd struct {
	// Endpoints are the URLs of its members.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Pattern=`^https?://`
	Endpoints []string `json:"endpoints"`
	// CAFile contains the CA to trust.
	CAFile string `json:"caFile,omitempty"`
	// CertFile contains the API server's client certificate.
	CertFile string `json:"certFile,omitempty"`
	// KeyFile contains that certificate's key.
	KeyFile string `json:"keyFile,omitempty"`
}

// Kubeadm is upstream configuration. Unknown fields are rejected.
type Kubeadm struct {
	// ClusterConfiguration has the fields of kubeadm.k8s.io/v1beta4.
	// +kubebuilder:pruning:PreserveUnknownFields
	ClusterConfiguration *runtime.RawExtension `json:"clusterConfiguration,omitempty"`
	// KubeletConfiguration has the fields of kubelet.config.k8s.io/v1beta1.
	// +kubebuilder:pruning:PreserveUnknownFields
	KubeletConfiguration *runtime.RawExtension `json:"kubeletConfiguration,omitempty"`
	// KubeProxyConfiguration has the fields of kubeproxy.config.k8s.io/v1alpha1.
	// +kubebuilder:pruning:PreserveUnknownFields
	KubeProxyConfiguration *runtime.RawExtension `json:"kubeProxyConfiguration,omitempty"`
}

// Registry sets mirrors and a login for one image registry.
type Registry struct {
	// Name is the registry as images name it, such as docker.io.
	Name string `json:"name"`
	// Mirrors are URLs that are tried, in order, before the registry itself.
	// +kubebuilder:validation:items:Pattern=`^https?://`
	Mirrors []string `json:"mirrors,omitempty"`
	// CA contains PEM certificates to trust for the registry and its mirrors.
	CA string `json:"ca,omitempty"`
	// SecretRef names a Secret with username and password, or with .dockerconfigjson. Every pod can pull with it,
	// and it is also offered to the mirrors.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}

// Proxy is an HTTP proxy.
type Proxy struct {
	// HTTP is the proxy's URL for http:// requests.
	HTTP string `json:"http,omitempty"`
	// HTTPS is the proxy's URL for https:// requests.
	HTTPS string `json:"https,omitempty"`
	// NoProxy lists names and ranges to reach directly, beside loopback and the cluster's own ranges.
	NoProxy []string `json:"noProxy,omitempty"`
}

// File is a file on the hosts, such as an audit policy.
type File struct {
	// Path is absolute. A file that an API server flag names is mounted into the API server.
	// +kubebuilder:validation:Pattern=`^/.`
	Path string `json:"path"`
	// Content is plain text, and is visible to anyone who can read the Cluster.
	// +optional
	Content string `json:"content"`
	// SecretRef takes the content from a Secret instead.
	SecretRef *SecretKeyRef `json:"secretRef,omitempty"`
	// Mode is in octal, and defaults to "0600".
	// +kubebuilder:validation:Pattern=`^0?[0-7]{3}$`
	Mode string `json:"mode,omitempty"`
	// Roles selects the hosts that get the file: by default, all.
	Roles []Role `json:"roles,omitempty"`
}

// ClusterAddon is a set of manifests that belongs to a cluster. It has Manifests, a URL or Sources.
//
// +kubebuilder:validation:XValidation:rule="self.?state.orValue('present') == 'absent' || [has(self.manifests), has(self.url), has(self.sources)].exists_one(set, set)",message="needs either manifests or url, or else sources"
// +kubebuilder:validation:XValidation:rule="self.?state.orValue('present') == 'absent' || has(self.url) == has(self.sha256)",message="url and sha256 go together"
type ClusterAddon struct {
	// Name identifies the addon. Its ApplySet is named pando-addon-NAME.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Manifests is YAML text.
	Manifests string `json:"manifests,omitempty"`
	// URL is where the manifests are fetched from. It needs SHA256.
	// +kubebuilder:validation:Pattern=`^https?://`
	URL string `json:"url,omitempty"`
	// SHA256 is the checksum of what the URL serves.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	SHA256 string `json:"sha256,omitempty"`
	// Sources are as in an Addon: charts, Git repositories, OCI artifacts and more, in order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Sources []AddonSource `json:"sources,omitempty"`
	// Vars turns on ${NAME} in the manifests and in charts' values, as in an Addon.
	Vars map[string]string `json:"vars,omitempty"`
	// State is present (the default), or absent to delete the addon's objects.
	// +kubebuilder:validation:Enum=present;absent
	State State `json:"state,omitempty"`
}
