// Package validate checks a Cluster resource without contacting any host.
package validate

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// Cluster returns every error in c, except those inside spec.kubeadm, which package kubeadm checks.
func Cluster(c *v1alpha1.Cluster) Errors {
	var e Errors
	if want := v1alpha1.GroupVersion.String(); c.APIVersion != want {
		e.Add(Path{"apiVersion"}, "must be %s", want)
	}
	if c.Kind != "Cluster" {
		e.Add(Path{"kind"}, "must be Cluster")
	}
	e.name(Path{"metadata", "name"}, c.Name)
	spec := Path{"spec"}
	e.version(spec.To("version"), c.Spec.Version)
	e.components(spec.To("components"), c.Spec.Components)
	e.ssh(spec.To("ssh"), c.Spec.SSH)
	e.hosts(spec.To("hosts"), c.Spec)
	e.pools(spec, c.Spec)
	oneOf(&e, spec.To("cloudProvider"), c.Spec.CloudProvider, v1alpha1.CloudExternal)
	e.network(spec.To("network"), c.Spec.Network)
	if endpoint := c.Spec.ControlPlaneEndpoint; endpoint != nil {
		e.sharedAddress(spec.To("controlPlaneEndpoint", "host"), endpoint.Host)
		e.port(spec.To("controlPlaneEndpoint", "port"), endpoint.Port)
		if c.Spec.LocalhostAPI {
			e.Add(spec.To("localhostAPI"), "does not go with a controlPlaneEndpoint, since nodes then have no proxy")
		}
		if c.Spec.Network.APIAddress != "" {
			e.Add(spec.To("network", "apiAddress"),
				"does not go with a controlPlaneEndpoint, which clients use instead")
		}
	}
	if external := c.Spec.Etcd.External; external != nil {
		e.ExternalEtcd(spec.To("etcd", "external"), external)
	}
	if tag := c.Spec.Etcd.Version; tag != "" && (!etcdTagPattern.MatchString(tag) || c.Spec.Etcd.External != nil) {
		e.Add(spec.To("etcd", "version"), "must be the tag of a stacked etcd's image, such as 3.6.5-0")
	}
	if c.Spec.Upgrade.MaxUnavailable < 0 {
		e.Add(spec.To("upgrade", "maxUnavailable"), "must be at least 1")
	}
	e.registries(spec.To("registries"), c.Spec.Registries)
	e.proxy(spec.To("proxy"), c.Spec.Proxy)
	e.files(spec.To("files"), c.Spec.Files)
	e.addons(spec.To("addons"), c.Spec.Addons)
	e.operatorFields(spec, c.Spec)
	return e
}

func (e *Errors) version(at Path, text string) {
	v, err := version.ParseSemantic(text)
	switch _, supported := versions.Lookup(text); {
	case err != nil || "v"+v.String() != text || v.BuildMetadata() != "":
		e.Add(at, "%q is not a version such as %s", text, versions.Newest().Latest)
	case !supported:
		e.Add(at, "%s is not supported: this release of Pando runs Kubernetes %s", text, versions.Supported())
	}
}

func (e *Errors) components(at Path, pins v1alpha1.Components) {
	examples := versions.Newest().Components
	for _, pin := range []struct{ field, value, example string }{
		{"containerd", pins.Containerd, examples.Containerd}, {"runc", pins.Runc, examples.Runc},
		{"cniPlugins", pins.CNIPlugins, examples.CNIPlugins}, {"haproxy", pins.HAProxy, examples.HAProxy},
	} {
		if pin.value != "" && !pinPattern.MatchString(pin.value) {
			e.Add(at.To(pin.field), "%q is not a version such as %s", pin.value, versions.Number(pin.example))
		}
	}
}

func (e *Errors) network(at Path, network v1alpha1.Network) {
	oneOf(e, at.To("plugin"), network.Plugin, v1alpha1.NetworkBridge, v1alpha1.NetworkVXLAN, v1alpha1.NetworkNone)
	oneOf(e, at.To("proxyMode"), network.ProxyMode, "nftables", "iptables", "ipvs")
	pods := e.cidr(at.To("podCIDR"), cmp.Or(network.PodCIDR, cluster.DefaultPodCIDR))
	services := e.cidr(at.To("serviceCIDR"), cmp.Or(network.ServiceCIDR, cluster.DefaultServiceCIDR))
	if pods.Overlaps(services) {
		e.Add(at.To("podCIDR"), "%s overlaps serviceCIDR %s", pods, services)
	}
	if services.IsValid() && (services.Bits() < 12 || services.Bits() > 28) {
		e.Add(at.To("serviceCIDR"), "must be between a /12 and a /28")
	}
	e.networkAddresses(at, network, pods, services)
}

func (e *Errors) cidr(at Path, text string) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || !prefix.Addr().Is4():
		e.Add(at, "%q is not an IPv4 range such as %s", text, cluster.DefaultPodCIDR)
		return netip.Prefix{}
	case prefix != prefix.Masked():
		e.Add(at, "%s does not start its range; did you mean %s?", prefix, prefix.Masked())
	}
	return prefix
}

// ExternalEtcd checks the settings of an external etcd.
func (e *Errors) ExternalEtcd(at Path, etcd *v1alpha1.ExternalEtcd) {
	if len(etcd.Endpoints) == 0 {
		e.Add(at.To("endpoints"), "needs at least one URL")
	}
	for i, endpoint := range etcd.Endpoints {
		e.url(at.To("endpoints").Index(i), endpoint)
	}
	if (etcd.CertFile == "") != (etcd.KeyFile == "") || etcd.CertFile != "" && etcd.CAFile == "" {
		e.Add(at, "a client certificate needs all of caFile, certFile and keyFile")
	}
	for _, file := range [][2]string{{"caFile", etcd.CAFile}, {"certFile", etcd.CertFile}, {"keyFile", etcd.KeyFile}} {
		if file[1] != "" {
			e.AbsolutePath(at.To(file[0]), file[1])
		}
	}
}

func (e *Errors) name(at Path, name string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > validation.DNS1123LabelMaxLength {
		e.Add(at, "%q is not a name: use 1 to 63 lower-case letters, digits, '-' and '.'", name)
	}
}

// url does not repeat the text, which may hold a password.
func (e *Errors) url(at Path, text string) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || !printable(text) {
		e.Add(at, "must be an http:// or https:// URL")
	}
}

// printable reports whether text is ASCII without spaces or control characters.
func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// oneOf accepts the choices, and the empty value that stands for a default.
func oneOf[T ~string](e *Errors, at Path, value T, choices ...T) {
	if value != "" && !slices.Contains(choices, value) {
		e.Add(at, "%q is not one of %q", value, choices)
	}
}

// unique rejects a key that an earlier item of the list has.
func (e *Errors) unique(seen map[string]bool, at Path, key string) {
	if seen[key] && key != "" {
		e.Add(at, "%s is listed twice", key)
	}
	seen[key] = true
}
