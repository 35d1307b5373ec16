package export

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/redact"
)

func (c *conversion) convertNetwork() {
	network, ranges := &c.spec.Network, &c.config.Networking
	pods, pods6, dualStack := strings.Cut(ranges.PodSubnet, ",")
	services, services6, _ := strings.Cut(ranges.ServiceSubnet, ",")
	ranges.PodSubnet, ranges.ServiceSubnet = "", ""
	network.PodCIDR = unlessDefault(pods, cluster.DefaultPodCIDR)
	network.ServiceCIDR = unlessDefault(services, cluster.DefaultServiceCIDR)
	if dualStack {
		network.IPv6 = &v1alpha1.IPv6Network{PodCIDR: pods6, ServiceCIDR: services6}
	}
	plugin := v1alpha1.NetworkPlugin(c.first.Setup.Record.Settings["spec.network.plugin"])
	network.Plugin = unlessDefault(cmp.Or(plugin, v1alpha1.NetworkNone), v1alpha1.NetworkBridge)
	if !c.Managed {
		c.omit("", "the pod network keeps running as it is", "upgrade it yourself, or add it to spec.addons")
		return
	}
	network.Policy = c.NetworkPolicy
	if c.APIAddress.IsValid() {
		network.APIAddress = c.APIAddress.String()
	}
	if len(c.LoadBalancerAddresses) > 0 {
		network.LoadBalancer = &v1alpha1.LoadBalancer{Addresses: c.LoadBalancerAddresses}
	}
}

func (c *conversion) convertEndpoint() {
	endpoint := c.config.ControlPlaneEndpoint
	c.config.ControlPlaneEndpoint = ""
	switch {
	case c.Managed:
		endpoint = unlessDefault(endpoint, net.JoinHostPort("127.0.0.1", strconv.Itoa(cluster.LocalProxyPort)))
	case c.first.Foreign.Kubespray:
		// Without a load balancer, Kubespray's endpoint is only the address of one control plane.
		endpoint = c.first.Foreign.LoadBalancer
	case endpoint == "":
		endpoint = c.first.Node.IP.String()
	}
	if endpoint == "" {
		// Kubespray's pod networks count on localhost even where every node so far is a control plane.
		c.spec.LocalhostAPI = c.first.Foreign.Kubespray || slices.ContainsFunc(c.Hosts,
			func(h Host) bool { return h.Foreign.LocalhostProxy || h.Setup.LocalhostAPI })
		return
	}
	name, portText, err := net.SplitHostPort(endpoint)
	if err != nil {
		name = endpoint
	}
	port, _ := strconv.ParseInt(portText, 10, 32)
	c.spec.ControlPlaneEndpoint = &v1alpha1.Endpoint{Host: name, Port: unlessDefault(int32(port), cluster.APIPort)}
}

// convertProxy takes the HTTP proxy of the first control plane's containerd.
func (c *conversion) convertProxy() {
	proxy := c.first.Setup.Proxy
	for _, h := range c.nodes() {
		if own := h.Setup.Proxy; own.HTTP != proxy.HTTP || own.HTTPS != proxy.HTTPS {
			c.omit(h.Name, "its containerd has another HTTP proxy than that of "+c.first.Name,
				"a Cluster has one for all")
		}
	}
	if proxy.HTTP == "" && proxy.HTTPS == "" {
		return
	}
	if redact.LooksSecret(proxy.HTTP) || redact.LooksSecret(proxy.HTTPS) {
		c.omit("", "containerd's HTTP proxy has a login in its URL", "add it to spec.proxy")
		return
	}
	network := c.spec.Network
	implied := []string{
		"localhost", "127.0.0.1", cmp.Or(network.PodCIDR, cluster.DefaultPodCIDR),
		cmp.Or(network.ServiceCIDR, cluster.DefaultServiceCIDR), ".svc", "." + c.config.Networking.DNSDomain,
	}
	if network.IPv6 != nil {
		implied = append(implied, network.IPv6.PodCIDR, network.IPv6.ServiceCIDR)
	}
	// Each goes once, so that one which the spec repeats gives the same file on the hosts.
	proxy.NoProxy = slices.Clone(proxy.NoProxy)
	for _, name := range implied {
		if i := slices.Index(proxy.NoProxy, name); i >= 0 {
			proxy.NoProxy = slices.Delete(proxy.NoProxy, i, i+1)
		}
	}
	c.spec.Proxy = proxy
}
