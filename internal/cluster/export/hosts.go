package export

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

func (c *conversion) convertHosts() {
	dedicatedEtcd := c.hasEtcdService() && slices.ContainsFunc(c.Hosts, func(h Host) bool {
		return h.Error == "" && h.Node.ControlPlane != (h.Foreign.Etcd != nil) || !h.isNode()
	})
	for _, h := range c.Hosts {
		declared := v1alpha1.Host{Name: h.Name, Address: h.Address, Roles: rolesOf(h, dedicatedEtcd)}
		if h.Node.IP.IsValid() {
			declared.InternalAddress = unlessDefault(h.Node.IP.String(), h.Address)
		}
		c.addLabelsAndTaints(&declared, h.Node)
		c.spec.Hosts, c.perHost[h.Name] = append(c.spec.Hosts, declared), &v1alpha1.Pool{}
		if h.Error != "" {
			c.omit(h.Name, "its own settings are missing, since it was not read: "+h.Error, "")
		}
		c.addKernelSettings(h)
		c.spec.SignKubeletCertificates = c.spec.SignKubeletCertificates || h.Setup.SignsKubelets
	}
}

func rolesOf(h Host, dedicatedEtcd bool) (roles []v1alpha1.Role) {
	node := h.Node
	etcd := dedicatedEtcd && (h.Foreign.Etcd != nil || !h.isNode())
	repelsPods := func(t v1alpha1.Taint) bool { return t.Key == cluster.ControlPlaneRole }
	worker := h.isNode() && (!node.ControlPlane || !slices.ContainsFunc(node.Taints, repelsPods))
	if managed := node.Managed; managed.Format > 0 {
		etcd, worker = slices.Contains(managed.Labels,
			cluster.EtcdRole), slices.Contains(managed.Labels, cluster.WorkerRole)
	}
	if node.ControlPlane {
		roles = append(roles, v1alpha1.RoleControlPlane)
	}
	if etcd {
		roles = append(roles, v1alpha1.RoleEtcd)
	}
	if worker {
		roles = append(roles, v1alpha1.RoleWorker)
	}
	return roles
}

// addLabelsAndTaints takes those that Pando manages, or else those that a person set, but none that the roles imply.
func (c *conversion) addLabelsAndTaints(declared *v1alpha1.Host, node cluster.Node) {
	implied, managed := cluster.NewHost(*declared), node.Managed
	declared.Labels = maps.Clone(node.Labels)
	maps.DeleteFunc(declared.Labels, func(key, value string) bool {
		if fromRole, set := implied.Labels[key]; set && fromRole == value || key == cluster.ControlPlaneRole {
			return true
		}
		if managed.Format > 0 {
			return !slices.Contains(managed.Labels, key)
		}
		return c.setByController(key)
	})
	declared.Taints = slices.DeleteFunc(slices.Clone(node.Taints), func(t v1alpha1.Taint) bool {
		if slices.Contains(implied.Taints, t) {
			return true
		}
		if managed.Format > 0 {
			return !slices.Contains(managed.Taints, cluster.TaintID(t))
		}
		return c.setByController(t.Key) || strings.HasSuffix(t.Key, "ClusterAutoscaler")
	})
}

// setByController reports whether a key is in a part of Kubernetes' own domains that people do not use.
func (c *conversion) setByController(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	switch {
	case domain == "node-role.kubernetes.io", strings.HasSuffix(domain, corev1.LabelNamespaceNodeRestriction):
		return false
	case domain == "topology.kubernetes.io":
		return c.hasCloudProvider()
	case key == corev1.LabelNodeExcludeBalancers:
		return false
	}
	return strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io")
}

// convertCertificateNames lists the names in the API servers' certificates that the hosts do not account for.
func (c *conversion) convertCertificateNames() {
	controlPlanes := c.controlPlanes()
	namesOf := func(h Host) []string { return c.observed.Hosts[h.Name].CertSANs }
	var all []string
	for _, h := range controlPlanes {
		declared := c.declared(h)
		names := slices.DeleteFunc(slices.Clone(namesOf(h)), func(name string) bool {
			return slices.Contains([]string{h.Name, h.Address, h.Node.IP.String(), c.spec.Network.APIAddress}, name)
		})
		// Pando puts a host's address in that host's certificate, and every other name in all of them.
		own := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return slices.ContainsFunc(controlPlanes,
				func(other Host) bool { return other.Name != h.Name && slices.Contains(namesOf(other), name) })
		})
		if c.Managed && len(controlPlanes) > 1 && len(own) == 1 && declared.InternalAddress == "" {
			declared.Address, declared.InternalAddress = own[0], h.Address
			names = slices.DeleteFunc(names, func(name string) bool { return name == own[0] })
		}
		all = append(all, names...)
	}
	c.config.APIServer.CertSANs = slices.Compact(slices.Sorted(slices.Values(all)))
}

func (c *conversion) declared(h Host) *v1alpha1.Host {
	return &c.spec.Hosts[slices.IndexFunc(c.spec.Hosts, func(d v1alpha1.Host) bool { return d.Name == h.Name })]
}
