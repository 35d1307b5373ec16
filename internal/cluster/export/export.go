// Package export works out the Cluster that a running cluster already is. It does no I/O.
//
// Convert is called twice. Without an observed state it gives a draft, which is enough to observe the cluster as a
// plan does. What that observation shows to differ from the draft is then what the Cluster has to declare.
package export

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/redact"
)

// Found is all that was read of a cluster without a spec.
type Found struct {
	// Name, if set, is the name that a cluster which Pando does not manage is to get.
	Name string
	SSH  v1alpha1.SSH
	// Hosts has at least one control plane that answered.
	Hosts []Host
	Objects
}

// Objects is what the cluster's API says, beside its Nodes.
type Objects struct {
	// KubeadmConfig is the ClusterConfiguration in kubeadm's ConfigMap.
	KubeadmConfig []byte
	HasCoreDNS    bool
	// The rest is set only where Pando has installed it.
	NetworkPolicy         bool
	APIAddress            netip.Addr
	LoadBalancerAddresses []string
	Addons                []string
}

// Host is a Node, or a host that only runs Kubespray's etcd.
type Host struct {
	Name, Address string
	// Node has only an IP for a host that is no Node.
	Node cluster.Node
	// Error says why the host was not read. The fields below are then zero.
	Error   string
	Foreign host.Foreign
	Setup   host.Setup
}

func (h Host) isNode() bool { return h.Node.Version != "" }

// Result is an exported cluster.
type Result struct {
	// Cluster is valid, and holds no secret.
	Cluster *v1alpha1.Cluster
	// Managed says that Pando manages the cluster already, so that it needs no adoption.
	Managed bool
	// Omitted lists what the cluster has and the Cluster does not say.
	Omitted []cluster.Problem
	// Resolved has the contents of the Secrets that the Cluster names.
	Resolved *host.ResolvedSpec

	// secrets hides what was left out for being secret.
	secrets redact.Redactor
}

// conversion is one call of Convert.
type conversion struct {
	Result
	Found
	observed cluster.State
	// first is a control plane that answered.
	first   Host
	spec    *v1alpha1.ClusterSpec
	config  kubeadm.ClusterConfiguration
	hidden  resolve.Secrets
	perHost map[string]*v1alpha1.Pool
}

// Convert returns the Cluster for what was found, and for what was observed with an earlier result, if anything.
func Convert(found Found, observed cluster.State) (*Result, error) {
	c := &conversion{Found: found, observed: observed, hidden: resolve.Secrets{}, perHost: map[string]*v1alpha1.Pool{}}
	c.Hosts = slices.SortedFunc(slices.Values(found.Hosts), controlPlanesFirst)
	c.first = c.Hosts[slices.IndexFunc(c.Hosts, func(h Host) bool { return h.Node.ControlPlane && h.Error == "" })]
	c.Managed = c.first.Setup.Record.Format > 0
	for _, h := range c.Hosts {
		// Its components then run with flags that no spec declares.
		if h.Setup.Record.Rotation != (cluster.Rotation{}) {
			return nil, fmt.Errorf("%s is in the middle of a rotation; finish that first", h.Name)
		}
	}
	if err := yaml.Unmarshal(found.KubeadmConfig, &c.config); err != nil {
		// The parser's message may quote a secret.
		return nil, fmt.Errorf("ConfigMap kube-system/kubeadm-config has no ClusterConfiguration of %s", kubeadmAPI)
	}
	if c.Managed { // A restore skips both addons, and kubeadm then uploads them as disabled.
		const at = "spec.kubeadm.clusterConfiguration."
		settings := c.first.Setup.Record.Settings
		c.config.DNS.Disabled = settings[at+"dns.disabled"] != ""
		c.config.Proxy.Disabled = settings[at+"proxy.disabled"] != ""
	}
	name := cmp.Or(c.first.Setup.Record.Cluster, found.Name, strings.ToLower(c.config.ClusterName))
	if found.Name != "" && found.Name != name {
		return nil, fmt.Errorf("Pando manages this cluster as %s, so it cannot be named %s", name, found.Name)
	}
	c.Cluster = &v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.ClusterSpec{Version: c.config.KubernetesVersion, SSH: found.SSH},
	}
	c.spec = &c.Cluster.Spec
	for _, convert := range []func(){
		c.convertHosts, c.convertNetwork, c.convertEndpoint, c.convertEtcd, c.convertStaticPods, c.convertFiles,
		c.convertRegistries, c.convertProxy, c.convertKubeProxy, c.convertKubelets, c.convertCertificateNames,
		c.convertClusterConfiguration, c.groupIntoPools,
	} {
		convert()
	}
	for _, addon := range found.Addons {
		c.omit("", "the cluster does not record the sources of its addon "+addon, "add it to spec.addons")
	}
	if err := c.dropInvalidFields(); err != nil {
		return nil, err
	}
	return &c.Result, nil
}

func controlPlanesFirst(a, b Host) int {
	rank := func(h Host) int { return slices.Index([]bool{h.Node.ControlPlane, !h.isNode(), true}, true) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Name, b.Name))
}

// hostsWhere returns those of the hosts that were read for which keep is true.
func (c *conversion) hostsWhere(keep func(Host) bool) []Host {
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(h Host) bool { return h.Error != "" || !keep(h) })
}

func (c *conversion) nodes() []Host { return c.hostsWhere(Host.isNode) }

func (c *conversion) controlPlanes() []Host {
	return c.hostsWhere(func(h Host) bool { return h.Node.ControlPlane })
}

// omit lists something that the Cluster does not say. What several hosts share is listed once, with all their names.
func (r *Result) omit(hostName, reason, remedy string) {
	reason = r.secrets.Text(reason)
	same := func(p cluster.Problem) bool { return p.Reason == reason && p.Remedy == remedy }
	if i := slices.IndexFunc(r.Omitted, same); i < 0 {
		r.Omitted = append(r.Omitted, cluster.Problem{Host: hostName, Reason: reason, Remedy: remedy})
	} else if hosts := &r.Omitted[i].Host; *hosts != "" && !slices.Contains(strings.Split(*hosts, ", "), hostName) {
		*hosts += ", " + hostName
	}
}

// unlessDefault clears a field that has its default value.
func unlessDefault[T comparable](value, standard T) (zero T) {
	if value == standard {
		return zero
	}
	return value
}
