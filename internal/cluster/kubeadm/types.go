package kubeadm

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// kubeadm publishes its API only inside k8s.io/kubernetes, which cannot be imported.
// These types follow kubeadm.k8s.io/v1beta4: ClusterConfiguration in full, the rest as far as Pando writes it.

const apiVersion = "kubeadm.k8s.io/v1beta4"

type clusterConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	ClusterName                 string           `json:"clusterName,omitempty"`
	KubernetesVersion           string           `json:"kubernetesVersion,omitempty"`
	ControlPlaneEndpoint        string           `json:"controlPlaneEndpoint,omitempty"`
	Networking                  networking       `json:"networking,omitzero"`
	Etcd                        etcd             `json:"etcd,omitzero"`
	APIServer                   apiServer        `json:"apiServer,omitzero"`
	ControllerManager           component        `json:"controllerManager,omitzero"`
	Scheduler                   component        `json:"scheduler,omitzero"`
	DNS                         dns              `json:"dns,omitzero"`
	Proxy                       proxy            `json:"proxy,omitzero"`
	CertificatesDir             string           `json:"certificatesDir,omitempty"`
	ImageRepository             string           `json:"imageRepository,omitempty"`
	FeatureGates                map[string]bool  `json:"featureGates,omitempty"`
	EncryptionAlgorithm         string           `json:"encryptionAlgorithm,omitempty"`
	CertificateValidityPeriod   *metav1.Duration `json:"certificateValidityPeriod,omitempty"`
	CACertificateValidityPeriod *metav1.Duration `json:"caCertificateValidityPeriod,omitempty"`
}

type networking struct {
	ServiceSubnet string `json:"serviceSubnet,omitempty"`
	PodSubnet     string `json:"podSubnet,omitempty"`
	DNSDomain     string `json:"dnsDomain,omitempty"`
}

type etcd struct {
	Local    *localEtcd    `json:"local,omitempty"`
	External *externalEtcd `json:"external,omitempty"`
}

type externalEtcd struct {
	v1alpha1.ExternalEtcd `json:",inline"`

	HTTPEndpoints []string `json:"httpEndpoints,omitempty"`
}

type localEtcd struct {
	image `json:",inline"`

	DataDir        string          `json:"dataDir,omitempty"`
	ExtraArgs      []arg           `json:"extraArgs,omitempty"`
	ExtraEnvs      []corev1.EnvVar `json:"extraEnvs,omitempty"`
	ServerCertSANs []string        `json:"serverCertSANs,omitempty"`
	PeerCertSANs   []string        `json:"peerCertSANs,omitempty"`
}

type image struct {
	ImageRepository string `json:"imageRepository,omitempty"`
	ImageTag        string `json:"imageTag,omitempty"`
}

type component struct {
	ExtraArgs    []arg           `json:"extraArgs,omitempty"`
	ExtraVolumes []volume        `json:"extraVolumes,omitempty"`
	ExtraEnvs    []corev1.EnvVar `json:"extraEnvs,omitempty"`
}

type apiServer struct {
	component `json:",inline"`

	CertSANs []string `json:"certSANs,omitempty"`
}

type dns struct {
	image `json:",inline"`

	Disabled bool `json:"disabled,omitempty"`
}

type proxy struct {
	Disabled bool `json:"disabled,omitempty"`
}

type arg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type volume struct {
	Name      string              `json:"name"`
	HostPath  string              `json:"hostPath"`
	MountPath string              `json:"mountPath"`
	ReadOnly  bool                `json:"readOnly,omitempty"`
	PathType  corev1.HostPathType `json:"pathType,omitempty"`
}

type initConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	BootstrapTokens  []bootstrapToken `json:"bootstrapTokens,omitempty"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	LocalAPIEndpoint apiEndpoint      `json:"localAPIEndpoint"`
	SkipPhases       []string         `json:"skipPhases,omitempty"`
	Timeouts         timeouts         `json:"timeouts,omitzero"`
	Patches          patches          `json:"patches,omitzero"`
}

type timeouts struct {
	ControlPlaneComponentHealthCheck string `json:"controlPlaneComponentHealthCheck"`
	KubeletHealthCheck               string `json:"kubeletHealthCheck"`
	KubernetesAPICall                string `json:"kubernetesAPICall"`
	EtcdAPICall                      string `json:"etcdAPICall"`
	TLSBootstrap                     string `json:"tlsBootstrap"`
	Discovery                        string `json:"discovery"`
}

type upgradeConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	Timeouts timeouts    `json:"timeouts"`
	Node     upgradeNode `json:"node,omitzero"`
}

type upgradeNode struct {
	Patches patches `json:"patches"`
}

type patches struct {
	Directory string `json:"directory"`
}

type bootstrapToken struct {
	TTL string `json:"ttl"`
}

type joinConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	NodeRegistration nodeRegistration  `json:"nodeRegistration"`
	Discovery        discovery         `json:"discovery"`
	ControlPlane     *joinControlPlane `json:"controlPlane,omitempty"`
	SkipPhases       []string          `json:"skipPhases,omitempty"`
	Patches          patches           `json:"patches,omitzero"`
	Timeouts         timeouts          `json:"timeouts"`
}

type nodeRegistration struct {
	Name             string           `json:"name"`
	CRISocket        string           `json:"criSocket"`
	Taints           []v1alpha1.Taint `json:"taints"` // null would mean kubeadm's default
	KubeletExtraArgs []arg            `json:"kubeletExtraArgs"`
}

type apiEndpoint struct {
	AdvertiseAddress string `json:"advertiseAddress"`
}

type discovery struct {
	File struct {
		KubeConfigPath string `json:"kubeConfigPath"`
	} `json:"file"`
}

type joinControlPlane struct {
	LocalAPIEndpoint apiEndpoint `json:"localAPIEndpoint"`
}
