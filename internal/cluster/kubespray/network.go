package kubespray

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/manifest"
)

// Kubespray's defaults, where Pando's are others.
const (
	defaultPodCIDR     = "10.233.64.0/18"
	defaultServiceCIDR = "10.233.0.0/18"
	defaultProxyMode   = "ipvs"
	defaultPlugin      = "calico"
)

// noteDefault notes the default that the Cluster gets for a variable that was not set or not carried over.
func (c *converter) noteDefault(r resolvedVar, field, value string) {
	why := "is not set"
	if r.isSet() {
		why = "could not be carried over"
	}
	c.report.note(Check, r.at(), r.name, "%s; %s is %s, Kubespray's default", why, field, value)
}

func (c *converter) convertNetwork() {
	c.draft.Spec.Network = v1alpha1.Network{
		Plugin: v1alpha1.NetworkNone, PodCIDR: defaultPodCIDR, ServiceCIDR: defaultServiceCIDR,
		ProxyMode: defaultProxyMode,
	}
	c.convertCIDRs()
	mode := resolve("kube_proxy_mode", c.controlPlanes...)
	if !c.convert(mode, func(d *draft, v ansible.Value) error {
		mode, err := asText(v)
		d.Spec.Network.ProxyMode = mode.Text
		return err
	}) {
		c.noteDefault(mode, "spec.network.proxyMode", defaultProxyMode)
	}

	const remedy = "spec.network.plugin is none, so add the plugin's manifests to spec.addons, " +
		"or choose vxlan or bridge"
	switch plugin := resolve("kube_network_plugin", c.nodes...); {
	case !plugin.isSet():
		c.report.warn(plugin, "is not set, which means %s; %s", defaultPlugin, remedy)
	case !plugin.value.IsScalar():
		c.report.warn(plugin, "%s; %s", cmp.Or(plugin.value.FirstUnknown(), "is no plugin's name"), remedy)
	case plugin.value.Text == "cni" || plugin.value.Text == "none":
		c.report.record(plugin, nil)
	case plugin.value.Text == "flannel":
		c.report.warn(plugin, "is flannel; spec.network.plugin is none, so set it to vxlan, which is flannel too")
	default:
		c.report.warn(plugin, "is %s, which Pando does not install; %s", plugin.value.Text, remedy)
	}

	// cluster_name is the DNS domain, unless dns_domain says otherwise.
	name, domain := resolve("cluster_name", c.nodes...), resolve("dns_domain", c.nodes...)
	setDomain := field(clusterConfig, asText, "networking", "dnsDomain").unless("cluster.local")
	if !domain.isSet() || domain.value.Equal(name.value) {
		c.convert(name, setDomain)
	} else {
		c.convert(name, field(clusterConfig, asText, "clusterName").unless("cluster.local"))
	}
	c.convert(domain, setDomain)
}

// convertCIDRs tries both ranges at once first, since either may overlap the other's default.
func (c *converter) convertCIDRs() {
	pods := resolve("kube_pods_subnet", c.controlPlanes...)
	services := resolve("kube_service_addresses", c.controlPlanes...)
	setPods := func(d *draft, v ansible.Value) error { return setRange(&d.Spec.Network.PodCIDR, v) }
	setServices := func(d *draft, v ansible.Value) error { return setRange(&d.Spec.Network.ServiceCIDR, v) }
	// If that fails, each is tried alone.
	_ = c.try(func(d *draft) error { return errors.Join(setPods(d, pods.value), setServices(d, services.value)) })
	if !c.convert(services, setServices) {
		c.noteDefault(services, "spec.network.serviceCIDR", defaultServiceCIDR)
	}
	if !c.convert(pods, setPods) {
		c.noteDefault(pods, "spec.network.podCIDR", defaultPodCIDR)
	}
}

// setRange masks the range, as Kubernetes does.
func setRange(cidr *string, v ansible.Value) error {
	prefix, err := netip.ParsePrefix(v.Text)
	if err != nil {
		return errors.New("is not a range such as " + defaultPodCIDR)
	}
	*cidr = prefix.Masked().String()
	return nil
}

// fitNodeCIDRs narrows each node's share of the pod range if the nodes would not fit,
// which Kubespray allows with a plugin that allocates addresses itself.
func (c *converter) fitNodeCIDRs(nodes int) {
	config, _ := kubeadm.New(c.draft.cluster()) // the draft is always valid
	if nodes <= config.MaxNodes {
		return
	}
	mask := min(config.PodCIDR.Bits()+bits.Len(uint(nodes-1)), 32)
	c.draft.setFlag(controllerManager, "node-cidr-mask-size", strconv.Itoa(mask))
	c.report.note(Check, manifest.Position{}, "kube_network_node_prefix",
		"leaves room for %d nodes in %s, and there are %d; node-cidr-mask-size is %d instead, "+
			"which gives each node %d addresses",
		config.MaxNodes, config.PodCIDR, nodes, mask, 1<<(32-mask))
}

// convertEndpoint takes the balancer's address over its name, which Kubespray puts in /etc/hosts and Pando does not.
func (c *converter) convertEndpoint() {
	balancer := resolve("loadbalancer_apiserver", c.nodes...)
	name := resolve("apiserver_loadbalancer_domain_name", c.nodes...)
	carried := c.convert(balancer, func(d *draft, v ansible.Value) (err error) {
		endpoint := &v1alpha1.Endpoint{Host: v.Get("address").Text, Port: cluster.APIPort}
		if endpoint.Host == "" && name.value.Kind == ansible.String {
			endpoint.Host = name.value.Text
		}
		if v.Kind != ansible.Map || endpoint.Host == "" {
			return errors.New("must be a map with an address")
		}
		if given := v.Get("port"); !given.IsEmpty() {
			if endpoint.Port, err = port(given); err != nil {
				return fmt.Errorf("has a port that %w", err)
			}
		}
		d.Spec.ControlPlaneEndpoint = endpoint
		return nil
	})
	if carried {
		c.dropOthers(balancer, balancer.name, balancer.value, "address", "port")
	}
	if c.convert(name, addCertificateName) && carried && name.value.Text != c.draft.Spec.ControlPlaneEndpoint.Host {
		c.report.warn(name, "is only in the API servers' certificates, since Pando does not write /etc/hosts; "+
			"if DNS knows it, make it spec.controlPlaneEndpoint.host")
	}
}

func addCertificateName(d *draft, v ansible.Value) error {
	name, err := asText(v)
	d.add(name, string(apiServer), "certSANs")
	return err
}
