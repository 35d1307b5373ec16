package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// The network's defaults.
const (
	DefaultPodCIDR     = "10.244.0.0/16"
	DefaultServiceCIDR = "10.96.0.0/12"
	DefaultProxyMode   = "nftables"
)

// Path leads to a field of a Cluster, through keys and list indexes.
type Path []string

// To returns the path of a field below p.
func (p Path) To(keys ...string) Path { return slices.Concat(p, keys) }

// Index returns the path of an item of the list at p.
func (p Path) Index(i int) Path { return p.To(strconv.Itoa(i)) }

func (p Path) String() string {
	var text strings.Builder
	for i, key := range p {
		if _, err := strconv.Atoi(key); err == nil {
			text.WriteString("[" + key + "]")
			continue
		}
		if i > 0 {
			text.WriteByte('.')
		}
		text.WriteString(key)
	}
	return text.String()
}

// ValidationError is a mistake in a Cluster.
type ValidationError struct {
	Path    Path
	Message string
}

// ValidationErrors are all the mistakes in a Cluster.
type ValidationErrors []ValidationError

// Add records a mistake.
func (f *ValidationErrors) Add(at Path, format string, args ...any) {
	*f = append(*f, ValidationError{at, fmt.Sprintf(format, args...)})
}

func (f ValidationErrors) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fault.Path.String() + ": " + fault.Message
	}
	return strings.Join(lines, "\n")
}

// Validate returns every mistake in c, but for those inside spec.kubeadm.
func Validate(c *v1alpha1.Cluster) ValidationErrors {
	var f ValidationErrors
	if want := v1alpha1.GroupVersion.String(); c.APIVersion != want {
		f.Add(Path{"apiVersion"}, "must be %s", want)
	}
	if c.Kind != "Cluster" {
		f.Add(Path{"kind"}, "must be Cluster")
	}
	f.name(Path{"metadata", "name"}, c.Name)
	spec := Path{"spec"}
	f.version(spec.To("version"), c.Spec.Version)
	f.components(spec.To("components"), c.Spec.Components)
	f.ssh(spec.To("ssh"), c.Spec.SSH)
	f.hosts(spec.To("hosts"), c.Spec)
	f.network(spec.To("network"), c.Spec.Network)
	if endpoint := c.Spec.ControlPlaneEndpoint; endpoint != nil {
		f.address(spec.To("controlPlaneEndpoint", "host"), endpoint.Host)
		f.port(spec.To("controlPlaneEndpoint", "port"), endpoint.Port)
	}
	if external := c.Spec.Etcd.External; external != nil {
		f.ExternalEtcd(spec.To("etcd", "external"), external)
	}
	if tag := c.Spec.Etcd.Version; tag != "" && (!etcdTagPattern.MatchString(tag) || c.Spec.Etcd.External != nil) {
		f.Add(spec.To("etcd", "version"), "must be the tag of a stacked etcd's image, such as 3.6.5-0")
	}
	if c.Spec.Upgrade.MaxUnavailable < 0 {
		f.Add(spec.To("upgrade", "maxUnavailable"), "must be at least 1")
	}
	f.registries(spec.To("registries"), c.Spec.Registries)
	f.proxy(spec.To("proxy"), c.Spec.Proxy)
	f.files(spec.To("files"), c.Spec.Files)
	f.addons(spec.To("addons"), c.Spec.Addons)
	f.operation(spec, c.Spec)
	return f
}

func (f *ValidationErrors) version(at Path, text string) {
	v, err := version.ParseSemantic(text)
	switch _, supported := versions.Lookup(text); {
	case err != nil || "v"+v.String() != text || v.BuildMetadata() != "":
		f.Add(at, "%q is not a version such as %s", text, versions.Newest().Latest)
	case !supported:
		f.Add(at, "%s is not supported: this release of Pando runs Kubernetes %s", text, versions.Supported())
	}
}

func (f *ValidationErrors) components(at Path, pins v1alpha1.Components) {
	examples := versions.Newest().Components
	for _, pin := range []struct{ field, value, example string }{
		{"containerd", pins.Containerd, examples.Containerd}, {"runc", pins.Runc, examples.Runc},
		{"cniPlugins", pins.CNIPlugins, examples.CNIPlugins}, {"haproxy", pins.HAProxy, examples.HAProxy},
	} {
		if pin.value != "" && !pinPattern.MatchString(pin.value) {
			f.Add(at.To(pin.field), "%q is not a version such as %s", pin.value, versions.Number(pin.example))
		}
	}
}

func (f *ValidationErrors) network(at Path, network v1alpha1.Network) {
	oneOf(f, at.To("plugin"), network.Plugin, v1alpha1.NetworkBridge, v1alpha1.NetworkNone)
	oneOf(f, at.To("proxyMode"), network.ProxyMode, "nftables", "iptables", "ipvs")
	pods := f.cidr(at.To("podCIDR"), cmp.Or(network.PodCIDR, DefaultPodCIDR))
	services := f.cidr(at.To("serviceCIDR"), cmp.Or(network.ServiceCIDR, DefaultServiceCIDR))
	if pods.Overlaps(services) {
		f.Add(at.To("podCIDR"), "%s overlaps serviceCIDR %s", pods, services)
	}
	if services.IsValid() && (services.Bits() < 12 || services.Bits() > 28) {
		f.Add(at.To("serviceCIDR"), "must be between a /12 and a /28")
	}
}

func (f *ValidationErrors) cidr(at Path, text string) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || !prefix.Addr().Is4():
		f.Add(at, "%q is not an IPv4 range such as %s", text, DefaultPodCIDR)
		return netip.Prefix{}
	case prefix != prefix.Masked():
		f.Add(at, "%s does not start its range; did you mean %s?", prefix, prefix.Masked())
	}
	return prefix
}

// ExternalEtcd checks the settings of an external etcd.
func (f *ValidationErrors) ExternalEtcd(at Path, etcd *v1alpha1.ExternalEtcd) {
	if len(etcd.Endpoints) == 0 {
		f.Add(at.To("endpoints"), "needs at least one URL")
	}
	for i, endpoint := range etcd.Endpoints {
		f.url(at.To("endpoints").Index(i), endpoint)
	}
	if (etcd.CertFile == "") != (etcd.KeyFile == "") || etcd.CertFile != "" && etcd.CAFile == "" {
		f.Add(at, "a client certificate needs all of caFile, certFile and keyFile")
	}
	for _, file := range [][2]string{{"caFile", etcd.CAFile}, {"certFile", etcd.CertFile}, {"keyFile", etcd.KeyFile}} {
		if file[1] != "" {
			f.AbsolutePath(at.To(file[0]), file[1])
		}
	}
}

func (f *ValidationErrors) name(at Path, name string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > validation.DNS1123LabelMaxLength {
		f.Add(at, "%q is not a name: use 1 to 63 lower-case letters, digits, '-' and '.'", name)
	}
}

// url does not repeat the text, which may hold a password.
func (f *ValidationErrors) url(at Path, text string) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || !printable(text) {
		f.Add(at, "must be an http:// or https:// URL")
	}
}

// printable reports whether text is ASCII without spaces or control characters.
func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// oneOf accepts the choices, and the empty value that stands for a default.
func oneOf[T ~string](f *ValidationErrors, at Path, value T, choices ...T) {
	if value != "" && !slices.Contains(choices, value) {
		f.Add(at, "%q is not one of %q", value, choices)
	}
}

// once refuses a key that an earlier item of the list has.
func (f *ValidationErrors) once(seen map[string]bool, at Path, key string) {
	if seen[key] && key != "" {
		f.Add(at, "%s is listed twice", key)
	}
	seen[key] = true
}
