package kubeadm

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

// Tags are the versions of the images that the host has, which may differ from kubeadm's own choice.
type Tags struct {
	Etcd    string `json:"etcd"`
	CoreDNS string `json:"coredns"`
}

// Init returns the configuration with which a host creates the cluster, and later uploads changes to it.
// Kubeadm's preflight is left out: Pando's own has run, and knows that a built-in feature needs no module.
func (c *Config) Init(host *cluster.Host, ip, ipv6 netip.Addr, tags Tags) []byte {
	init := c.newInit(host, ip)
	init.NodeRegistration.addNodeIP(ipv6)
	init.BootstrapTokens = []bootstrapToken{{TTL: "1s"}} // kubeadm insists on one; each join gets its own
	init.SkipPhases = []string{"preflight", "show-join-command"}
	init.Timeouts, init.Patches = c.timeouts(), c.patchesFor(host)
	return documents(init, c.tagged(tags), c.kubelet, c.kubeProxy)
}

// timeouts returns kubeadm's waits: each its default, or Timeout if that is longer.
func (c *Config) timeouts() timeouts {
	atLeast := func(minutes int) string { return max(c.Timeout, time.Duration(minutes)*time.Minute).String() }
	return timeouts{
		ControlPlaneComponentHealthCheck: atLeast(4), KubeletHealthCheck: atLeast(4), KubernetesAPICall: atLeast(1),
		EtcdAPICall: atLeast(2), TLSBootstrap: atLeast(5), Discovery: atLeast(5),
	}
}

// Upgrade returns the configuration with which a node fetches the kubelet's settings from the cluster.
func (c *Config) Upgrade(host *cluster.Host) []byte {
	kind := metav1.TypeMeta{APIVersion: apiVersion, Kind: "UpgradeConfiguration"}
	return documents(upgradeConfiguration{kind, c.timeouts(), upgradeNode{c.patchesFor(host)}})
}

// EtcdImage names the official image of etcd with a tag.
func EtcdImage(tag string) string { return officialRegistry + "/etcd:" + tag }

// EtcdImagePatch returns a JSON patch that gives etcd's static pod the official image with a tag.
// It is nil if the spec says which image to run.
func (c *Config) EtcdImagePatch(tag string) []byte {
	local := c.cluster.Etcd.Local
	if local == nil || local.ImageTag != "" || !c.official(local.image) || tag == "" {
		return nil
	}
	return fmt.Appendf(nil, `[{"op":"replace","path":"/spec/containers/0/image","value":%s}]`, mustJSON(EtcdImage(tag)))
}

// Manifests returns the configuration from which a control plane that has joined renders its static pods.
func (c *Config) Manifests(host *cluster.Host, ip netip.Addr, tags Tags) []byte {
	cc := c.tagged(tags)
	if local := cc.Etcd.Local; local != nil {
		// Should its data ever be lost, the member must fail, and not start an empty cluster.
		local.ExtraArgs = append(slices.Clip(local.ExtraArgs), arg{"initial-cluster-state", "existing"})
	}
	return documents(c.newInit(host, ip), cc)
}

// EtcdTag returns the tag of the etcd image to run, given those that the host has.
func (c *Config) EtcdTag(tags Tags) string {
	if local := c.tagged(tags).Etcd.Local; local != nil {
		return local.ImageTag
	}
	return ""
}

// PinnedTags returns the tags that the spec sets for images of the official registry, which a bundle can hold.
func (c *Config) PinnedTags() Tags {
	var tags Tags
	if dns := c.cluster.DNS; c.official(dns.image) {
		tags.CoreDNS = dns.ImageTag
	}
	if local := c.cluster.Etcd.Local; local != nil && c.official(local.image) {
		tags.Etcd = local.ImageTag
	}
	return tags
}

func (c *Config) official(i image) bool {
	return cmp.Or(i.ImageRepository, c.cluster.ImageRepository, officialRegistry) == officialRegistry
}

// tagged returns a copy of the cluster's configuration in which each image has a tag.
func (c *Config) tagged(tags Tags) clusterConfiguration {
	cc := c.cluster
	cc.DNS.ImageTag = cmp.Or(cc.DNS.ImageTag, tags.CoreDNS)
	if cc.Etcd.Local != nil {
		local := *cc.Etcd.Local
		local.ImageTag = cmp.Or(local.ImageTag, tags.Etcd)
		cc.Etcd.Local = &local
	}
	return cc
}

// Certificates returns the configuration with which a control plane issues its own certificates into dir.
// Their names differ from host to host, so they stay out of the configuration that the cluster shares.
func (c *Config) Certificates(host *cluster.Host, ip netip.Addr, dir string) []byte {
	cc := c.cluster
	cc.APIServer.CertSANs, cc.CertificatesDir = host.CertSANs, dir
	return documents(c.newInit(host, ip), cc)
}

// Join returns the configuration with which a host joins, given the path of a kubeconfig with a bootstrap token
// and that of a folder of patches, which may be empty.
func (c *Config) Join(host *cluster.Host, ip, ipv6 netip.Addr, kubeconfig, patchDir string) []byte {
	join := joinConfiguration{
		TypeMeta:         metav1.TypeMeta{APIVersion: apiVersion, Kind: "JoinConfiguration"},
		NodeRegistration: c.registration(host, ip),
		SkipPhases:       []string{"preflight"},
		Timeouts:         c.timeouts(),
		Patches:          cmp.Or(patches{patchDir}, c.patchesFor(host)),
	}
	join.NodeRegistration.addNodeIP(ipv6)
	join.Discovery.File.KubeConfigPath = kubeconfig
	if host.ControlPlane {
		join.ControlPlane = &joinControlPlane{apiEndpoint{ip.String()}}
	}
	return documents(join)
}

// User returns the configuration with which a control plane issues a kubeconfig.
func (c *Config) User(host *cluster.Host, ip netip.Addr) []byte {
	// Without a version, kubeadm would ask the internet for the latest.
	cc := clusterConfiguration{TypeMeta: c.cluster.TypeMeta, KubernetesVersion: c.cluster.KubernetesVersion,
		EncryptionAlgorithm: c.cluster.EncryptionAlgorithm}
	return documents(c.newInit(host, ip), cc)
}

func (c *Config) newInit(host *cluster.Host, ip netip.Addr) initConfiguration {
	return initConfiguration{
		TypeMeta:         metav1.TypeMeta{APIVersion: apiVersion, Kind: "InitConfiguration"},
		NodeRegistration: c.registration(host, ip),
		LocalAPIEndpoint: apiEndpoint{ip.String()},
	}
}

func (c *Config) registration(host *cluster.Host, ip netip.Addr) nodeRegistration {
	flags := []arg{{"node-ip", ip.String()}}
	if c.cloud != "" {
		flags = append(flags, arg{"cloud-provider", string(c.cloud)})
	}
	return nodeRegistration{
		Name:             host.Name,
		CRISocket:        CRISocket,
		Taints:           append([]v1alpha1.Taint{}, host.Taints...),
		KubeletExtraArgs: flags,
	}
}

// documents writes each value as JSON, which is YAML that no text can break out of.
func documents(values ...any) []byte {
	var out bytes.Buffer
	for _, value := range values {
		fmt.Fprintf(&out, "---\n%s\n", mustJSON(value))
	}
	return out.Bytes()
}

// CertSANs returns the names that a host's API server must have beyond kubeadm's own.
func (c *Config) CertSANs(host cluster.Host) []string {
	return c.ExtraNames(slices.Concat(c.certSANs, []string{host.Address, host.InternalAddress}))
}

// ExtraNames returns those of names that a certificate can hold, but for the ones that kubeadm puts in every one.
func (c *Config) ExtraNames(names []string) []string {
	endpoint, _, _ := net.SplitHostPort(c.Endpoint)
	endpoint, _ = certificateName(endpoint)
	always := []string{
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + c.DNSDomain,
		c.serviceAddress(1).String(), endpoint,
	}
	var extra []string
	for _, name := range names {
		if name, ok := certificateName(name); ok && !slices.Contains(always, name) {
			extra = append(extra, name)
		}
	}
	slices.Sort(extra)
	return slices.Compact(extra)
}

// CertificateLife is how long the certificates that kubeadm issues are valid.
func (c *Config) CertificateLife() time.Duration {
	if life := c.cluster.CertificateValidityPeriod; life != nil {
		return life.Duration
	}
	return 365 * 24 * time.Hour
}

// SharedFiles lists the files that must be identical on every control plane.
func (c *Config) SharedFiles() []string {
	names := []string{"ca.crt", "ca.key", "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key"}
	if c.EtcdDir != "" {
		names = append(names, "etcd/ca.crt", "etcd/ca.key")
	}
	for i, name := range names {
		names[i] = PKIDir + "/" + name
	}
	if c.OwnEncryption {
		names = append(names, EncryptionFile)
	}
	return names
}

// NewEncryption returns the content of EncryptionFile, with a new key.
func NewEncryption() []byte {
	key := make([]byte, 32)
	rand.Read(key)
	return fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers:
  - secretbox:
      keys:
      - {name: key1, secret: %q}
  - identity: {}
`, base64.StdEncoding.EncodeToString(key))
}
