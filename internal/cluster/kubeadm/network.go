package kubeadm

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"strconv"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

const nodeMaskFlag = "node-cidr-mask-size"

// subnets returns the ranges of the pods and of the Services, as kubeadm lists them.
func (c *Config) subnets() (pods, services string) {
	pods, services = c.PodCIDR.String(), c.ServiceCIDR.String()
	if n := c.network; n.DualStack() {
		pods, services = pods+","+n.IPv6PodCIDR.String(), services+","+n.IPv6ServiceCIDR.String()
	}
	return pods, services
}

// nodeMask returns the length of each node's pod range, given the ending of the flag that sets it, and its default.
func (c *Config) nodeMask(family string, standard int) int {
	if bits, err := strconv.Atoi(flag(c.cluster.ControllerManager.ExtraArgs, nodeMaskFlag+family)); err == nil {
		return bits
	}
	return standard
}

// fitDualStack sets MaxNodes from the flags that dual stack has for it, and checks the room in the IPv6 range.
func (c *Config) fitDualStack(spec v1alpha1.ClusterSpec, errs *validate.Errors) {
	if !c.network.DualStack() {
		return
	}
	for i, a := range c.cluster.ControllerManager.ExtraArgs {
		if a.Name == nodeMaskFlag {
			at := validate.Path{"spec", "kubeadm", "clusterConfiguration", "controllerManager", "extraArgs"}
			errs.Add(at.Index(i).To("name"), "dual stack takes %s-ipv4 and %[1]s-ipv6 in its place", nodeMaskFlag)
		}
	}
	if c.MaxNodes = 0; c.nodeMask("-ipv4", 24) >= c.PodCIDR.Bits() {
		c.MaxNodes = 1 << min(c.nodeMask("-ipv4", 24)-c.PodCIDR.Bits(), 30)
	}
	nodes := 0
	for _, h := range spec.Hosts {
		if h.State != v1alpha1.StateAbsent {
			nodes++
		}
	}
	// kube-controller-manager divides a range into at most 2^16 parts.
	at, pods, mask := validate.Path{"spec", "network", "ipv6",
		"podCIDR"}, c.network.IPv6PodCIDR, c.nodeMask("-ipv6", 64)
	if bits := mask - pods.Bits(); bits < 0 || bits > 16 {
		errs.Add(at, "must be between a /%d and a /%d, since each node takes a /%[2]d", mask-16, mask)
	} else if nodes > 1<<bits {
		errs.Add(at, "%s has room for the pods of %d nodes, and there are %d", pods, 1<<bits, nodes)
	}
}

// addDualStackSettings adds what cannot change on a running dual-stack cluster.
func (c *Config) addDualStackSettings(settings cluster.Settings) {
	if !c.network.DualStack() {
		return
	}
	settings["spec.network.ipv6.podCIDR"] = c.network.IPv6PodCIDR.String()
	settings["spec.network.ipv6.serviceCIDR"] = c.network.IPv6ServiceCIDR.String()
	for _, name := range []string{nodeMaskFlag + "-ipv4", nodeMaskFlag + "-ipv6"} {
		flatten(settings, "spec.kubeadm.clusterConfiguration.controllerManager.extraArgs."+name,
			flag(c.cluster.ControllerManager.ExtraArgs, name))
	}
}

// requestServingCertificates has kubelets ask the cluster for their serving certificates, if the spec says so.
func (c *Config) requestServingCertificates(at validate.Path, errs *validate.Errors) {
	const field = "serverTLSBootstrap"
	if !c.network.SignsKubelets {
		return
	}
	if cmp.Or(string(c.kubelet[field]), "true") != "true" {
		errs.Add(at.To(field), "must be true, since spec.signKubeletCertificates is set")
	}
	c.kubelet[field] = json.RawMessage("true")
}

// addNodeIP gives the kubelet of a dual-stack node its second address.
func (r *nodeRegistration) addNodeIP(ipv6 netip.Addr) {
	for i, a := range r.KubeletExtraArgs {
		if a.Name == "node-ip" && ipv6.IsValid() {
			r.KubeletExtraArgs[i].Value += "," + ipv6.String()
		}
	}
}
