// Package kubeadm turns a Cluster into kubeadm's configuration. It does no I/O.
package kubeadm

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/network"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// Where kubeadm keeps things on a host.
const (
	PKIDir       = "/etc/kubernetes/pki"
	ManifestsDir = "/etc/kubernetes/manifests"
	// EncryptionFile holds the key for Secrets. It is stored with the other keys, which the API server mounts.
	EncryptionFile = PKIDir + "/encryption.yaml"
	// CRISocket is where containerd listens.
	CRISocket        = "unix:///run/containerd/containerd.sock"
	encryptionFlag   = "encryption-provider-config"
	officialRegistry = "registry.k8s.io"
	defaultEtcdDir   = "/var/lib/etcd"
)

// Config is a cluster's upstream configuration: the user's, merged over Pando's defaults.
type Config struct {
	// Endpoint is where nodes reach the API, as host:port.
	Endpoint string
	// EtcdDir is empty with an external etcd.
	EtcdDir string
	// ProxyMode is empty without kube-proxy.
	ProxyMode string
	// DNSDomain and DNSAddress say how to ask CoreDNS. The address is invalid without it.
	DNSDomain     string
	DNSAddress    netip.Addr
	AllowSwap     bool
	AllowCgroupV1 bool
	// ProtectsKernel says that some kubelets require the kernel's settings to be right, and do not set them.
	ProtectsKernel bool
	// OwnResolvConf says that the spec names the file whose nameservers pods get.
	OwnResolvConf bool
	// OwnEncryption says that Pando makes EncryptionFile.
	OwnEncryption bool
	PodCIDR       netip.Prefix
	ServiceCIDR   netip.Prefix
	// MaxNodes is how many pod ranges fit in PodCIDR.
	MaxNodes int
	// KubeletHealth is where a kubelet answers /healthz, as host:port.
	KubeletHealth string
	// Timeout lengthens kubeadm's own waits, where it is longer than they are.
	Timeout time.Duration

	release versions.Release
	network cluster.Network
	// gates are the feature gates of the kubelet and of kube-proxy, by their field of spec.kubeadm.
	gates     map[string]map[string]bool
	cluster   clusterConfiguration
	certSANs  []string
	kubelet   document
	kubeProxy document
	pools     map[string]poolKubelet
	cloud     v1alpha1.CloudProvider
}

// New checks spec.kubeadm strictly and merges it over the defaults. The Config is usable only without errors.
func New(c *v1alpha1.Cluster) (*Config, validate.Errors) {
	var errs validate.Errors
	config := &Config{gates: map[string]map[string]bool{}}
	config.release, _ = versions.Lookup(c.Spec.Version) // package validate reports one that is not supported
	// Package validate reports a bad range.
	config.PodCIDR, _ = netip.ParsePrefix(cmp.Or(c.Spec.Network.PodCIDR, cluster.DefaultPodCIDR))
	config.ServiceCIDR, _ = netip.ParsePrefix(cmp.Or(c.Spec.Network.ServiceCIDR, cluster.DefaultServiceCIDR))
	config.Endpoint = net.JoinHostPort("127.0.0.1", strconv.Itoa(cluster.LocalProxyPort))
	if outside := c.Spec.ControlPlaneEndpoint; outside != nil {
		config.Endpoint = net.JoinHostPort(outside.Host, fmt.Sprint(cmp.Or(outside.Port, cluster.APIPort)))
	}
	config.network = network.Resolve(c.Spec)
	config.mergeCluster(c, &errs)
	config.fitDualStack(c.Spec, &errs)
	config.mergeKubelet(c.Spec, &errs)
	config.mergePools(c.Spec.Pools, &errs)
	config.mergeKubeProxy(c.Spec, &errs)
	config.cloud = c.Spec.CloudProvider
	return config, errs
}

func (c *Config) mergeCluster(declared *v1alpha1.Cluster, errs *validate.Errors) {
	at, spec, cc := validate.Path{"spec", "kubeadm", "clusterConfiguration"}, declared.Spec, &c.cluster
	decode(at, spec.Kubeadm.ClusterConfiguration, apiVersion, "ClusterConfiguration", cc, errs)
	cc.APIVersion, cc.Kind = apiVersion, "ClusterConfiguration"
	checkCluster(at, cc, errs)
	c.certSANs, cc.APIServer.CertSANs = cc.APIServer.CertSANs, nil
	if floating := c.network.APIAddress; floating.IsValid() {
		c.certSANs = append(c.certSANs, floating.String())
	}
	if spec.LocalhostAPI {
		c.certSANs = append(c.certSANs, "localhost")
	}
	pods, services := c.subnets()

	enforce(errs, at.To("kubernetesVersion"), &cc.KubernetesVersion, spec.Version, "set spec.version instead")
	enforce(errs, at.To("controlPlaneEndpoint"), &cc.ControlPlaneEndpoint, c.Endpoint,
		"set spec.controlPlaneEndpoint instead")
	enforce(errs, at.To("networking", "podSubnet"), &cc.Networking.PodSubnet, pods,
		"set spec.network.podCIDR instead")
	enforce(errs, at.To("networking", "serviceSubnet"), &cc.Networking.ServiceSubnet, services,
		"set spec.network.serviceCIDR instead")
	enforce(errs, at.To("certificatesDir"), &cc.CertificatesDir, PKIDir, "it must be "+PKIDir)
	cc.ClusterName = cmp.Or(cc.ClusterName, declared.Name)
	c.mergeEtcd(at.To("etcd"), spec.Etcd, errs)

	encrypts := spec.EncryptSecrets == nil || *spec.EncryptSecrets
	c.OwnEncryption = encrypts && flag(cc.APIServer.ExtraArgs, encryptionFlag) == ""
	if c.OwnEncryption {
		cc.APIServer.ExtraArgs = append(cc.APIServer.ExtraArgs, arg{encryptionFlag, EncryptionFile})
	}
	c.mountFiles(spec.Files)

	c.DNSDomain = cmp.Or(cc.Networking.DNSDomain, "cluster.local")
	if !cc.DNS.Disabled {
		c.DNSAddress = c.serviceAddress(10)
	}
	if bits := c.nodeMask("", c.nodeMask("-ipv4", 24)) - c.PodCIDR.Bits(); bits >= 0 {
		c.MaxNodes = 1 << min(bits, 30)
	}
	if flag(cc.ControllerManager.ExtraArgs, "allocate-node-cidrs") == "false" {
		c.MaxNodes = 1 << 30 // the pod network divides the range itself
	}
}

func (c *Config) mergeEtcd(at validate.Path, declared v1alpha1.Etcd, errs *validate.Errors) {
	etcd, external := &c.cluster.Etcd, declared.External
	if external != nil && etcd.External != nil {
		errs.Add(at.To("external"), "spec.etcd.external is set too; keep one")
	}
	if external != nil {
		etcd.External = &externalEtcd{ExternalEtcd: *external}
	}
	if etcd.External != nil {
		if etcd.Local != nil {
			errs.Add(at.To("local"), "cannot go with an external etcd")
		}
		return
	}
	etcd.Local = cmp.Or(etcd.Local, &localEtcd{})
	etcd.Local.DataDir = cmp.Or(etcd.Local.DataDir, defaultEtcdDir)
	errs.AbsolutePath(at.To("local", "dataDir"), etcd.Local.DataDir)
	enforce(errs, at.To("local", "imageTag"), &etcd.Local.ImageTag, cmp.Or(declared.Version, etcd.Local.ImageTag),
		"spec.etcd.version says otherwise")
	c.EtcdDir = etcd.Local.DataDir
	minor := versions.Minor(etcd.Local.ImageTag)
	if versions.Older(minor, c.release.OldestEtcd) || versions.Older(c.release.NewestEtcd, minor) {
		if at = at.To("local", "imageTag"); declared.Version != "" {
			at = validate.Path{"spec", "etcd", "version"}
		}
		errs.Add(at, "etcd %s does not start with the flags that the kubeadm of %s gives it; use %s to %s",
			minor, c.release, c.release.OldestEtcd, c.release.NewestEtcd)
	}
}

// mountFiles lets the API server see the spec's files that its flags name, unless a volume already does.
func (c *Config) mountFiles(files []v1alpha1.File) {
	server := &c.cluster.APIServer
	for _, file := range files {
		named := slices.ContainsFunc(server.ExtraArgs, func(a arg) bool { return a.Value == file.Path })
		covers := func(v volume) bool { return within(v.MountPath, file.Path) }
		mounted := within(PKIDir, file.Path) || slices.ContainsFunc(server.ExtraVolumes, covers)
		if named && !mounted {
			server.ExtraVolumes = append(server.ExtraVolumes, volume{
				Name: fmt.Sprintf("pando-file-%.4x", sha256.Sum256([]byte(file.Path))), HostPath: file.Path,
				MountPath: file.Path, ReadOnly: true, PathType: corev1.HostPathFile,
			})
		}
	}
}

func within(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

func (c *Config) mergeKubelet(spec v1alpha1.ClusterSpec, errs *validate.Errors) {
	at := validate.Path{"spec", "kubeadm", "kubeletConfiguration"}
	var typed kubeletv1beta1.KubeletConfiguration
	version := kubeletv1beta1.SchemeGroupVersion.String()
	c.kubelet = decode(at, spec.Kubeadm.KubeletConfiguration, version, "KubeletConfiguration", &typed, errs)
	enforce(errs, at.To("cgroupDriver"), &typed.CgroupDriver, "systemd", "it must be systemd")
	enforce(errs, at.To("staticPodPath"), &typed.StaticPodPath, ManifestsDir, "it must be "+ManifestsDir)
	enforce(errs, at.To("containerRuntimeEndpoint"), &typed.ContainerRuntimeEndpoint, CRISocket,
		"it must be "+CRISocket)
	c.kubelet.set("cgroupDriver", typed.CgroupDriver)
	c.requestServingCertificates(at, errs)
	port := cmp.Or(typed.HealthzPort, new(int32(10248)))
	if *port == 0 {
		errs.Add(at.To("healthzPort"), "cannot be 0: kubeadm and Pando check the kubelet there")
	}
	c.KubeletHealth = net.JoinHostPort(cmp.Or(typed.HealthzBindAddress, "127.0.0.1"), fmt.Sprint(*port))
	c.ProtectsKernel = typed.ProtectKernelDefaults
	c.AllowSwap = typed.FailSwapOn != nil && !*typed.FailSwapOn
	c.AllowCgroupV1 = !*cmp.Or(typed.FailCgroupV1, new(!c.release.CgroupV1))
	c.OwnResolvConf, c.gates["kubeletConfiguration"] = typed.ResolverConfig != nil, typed.FeatureGates
}

func (c *Config) mergeKubeProxy(spec v1alpha1.ClusterSpec, errs *validate.Errors) {
	at := validate.Path{"spec", "kubeadm", "kubeProxyConfiguration"}
	var typed proxyv1alpha1.KubeProxyConfiguration
	version := proxyv1alpha1.SchemeGroupVersion.String()
	c.kubeProxy = decode(at, spec.Kubeadm.KubeProxyConfiguration, version, "KubeProxyConfiguration", &typed, errs)
	mode := string(typed.Mode)
	enforce(errs, at.To("mode"), &mode, cmp.Or(spec.Network.ProxyMode, mode, cluster.DefaultProxyMode),
		"spec.network.proxyMode says otherwise")
	c.kubeProxy.set("mode", mode)
	if !c.cluster.Proxy.Disabled {
		c.ProxyMode, c.gates["kubeProxyConfiguration"] = mode, typed.FeatureGates
	}
	if c.ProxyMode == "ipvs" && c.network.Announces() && !typed.IPVS.StrictARP {
		errs.Add(validate.Path{"spec", "network", "proxyMode"}, "ipvs needs %s: true, "+
			"or every node would answer for the announced addresses", at.To("ipvs", "strictARP"))
	}
}

// serviceAddress returns the nth address of the Service range.
func (c *Config) serviceAddress(n int) netip.Addr {
	ip := c.ServiceCIDR.Addr()
	for range n {
		ip = ip.Next()
	}
	return ip
}

// flag returns the last value of a flag, or "".
func flag(args []arg, name string) string {
	for _, a := range slices.Backward(args) {
		if a.Name == name {
			return a.Value
		}
	}
	return ""
}

// document is a ComponentConfig as the user wrote it. Written out from its Go type,
// it would gain zero values, and fields that the cluster's release does not have.
type document map[string]json.RawMessage

func (d document) set(field, value string) { d[field] = json.RawMessage(strconv.Quote(value)) }
