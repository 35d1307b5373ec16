// Package network turns spec.network into addons: flannel, kube-network-policies and MetalLB. It does no I/O.
package network

import (
	"cmp"
	"embed"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"text/template"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// Where the components can be found in a cluster. The manifests know these too.
const (
	// Label is on each of their workloads and pods.
	Label = "pando.dev/network"
	// APIService, in MetalLBNamespace, has the floating address.
	APIService       = "kube-apiserver"
	MetalLBNamespace = "metallb-system"
)

// The addons' names are stored in clusters. The dot keeps them apart from those that a spec can list.
const (
	overlayAddon   = "network.flannel"
	policyAddon    = "network.policy"
	crdsAddon      = "network.metallb-crds"
	namespaceAddon = "network.metallb-namespace"
	metalLBAddon   = "network.metallb"
)

// Resolve returns what a spec asks of the network. It leaves out the values that package validate refuses.
func Resolve(spec v1alpha1.ClusterSpec) cluster.Network {
	declared := spec.Network
	n := cluster.Network{
		Overlay: declared.Plugin == v1alpha1.NetworkVXLAN, Policy: declared.Policy,
		SignsKubelets: spec.SignKubeletCertificates,
	}
	n.APIAddress, _ = netip.ParseAddr(declared.APIAddress)
	if declared.IPv6 != nil {
		n.IPv6PodCIDR, _ = netip.ParsePrefix(declared.IPv6.PodCIDR)
		n.IPv6ServiceCIDR, _ = netip.ParsePrefix(declared.IPv6.ServiceCIDR)
	}
	if declared.LoadBalancer != nil {
		for _, text := range declared.LoadBalancer.Addresses {
			if r, err := cluster.ParseAddressRange(text); err == nil {
				n.LoadBalancer = append(n.LoadBalancer, r)
			}
		}
	}
	if n.Overlay {
		n.Images = append(n.Images, versions.FlannelImage)
	}
	if n.Policy {
		n.Images = append(n.Images, versions.NetworkPoliciesImage)
	}
	if n.Announces() {
		n.Images = append(n.Images, versions.MetalLBControllerImage, versions.MetalLBSpeakerImage)
	}
	return n
}

// WithAddons returns the spec with the network's addons ahead of its own. Those that can be switched off are
// then marked absent. MetalLB's CRDs and namespace stay, since they may hold objects that others wrote.
func WithAddons(spec v1alpha1.ClusterSpec) v1alpha1.ClusterSpec {
	v := newValues(spec)
	var addons []v1alpha1.ClusterAddon
	if v.Overlay {
		addons = append(addons, v.addon(overlayAddon, "flannel.yaml", true))
	}
	addons = append(addons, v.addon(policyAddon, "policy.yaml", v.Policy))
	if v.Announces() {
		crds := v1alpha1.ClusterAddon{Name: crdsAddon}
		for _, file := range versions.MetalLBCRDs() {
			source := v1alpha1.AddonSource{URL: versions.MetalLBSource + file.Path, SHA256: file.SHA256}
			crds.Sources = append(crds.Sources, source)
		}
		addons = append(addons, crds, v.addon(namespaceAddon, "metallb-namespace.yaml", true))
	}
	addons = append(addons, v.addon(metalLBAddon, "metallb.yaml", v.Announces()))
	spec.Addons = slices.Concat(addons, spec.Addons)
	return spec
}

// IsAddon reports whether an addon is one that WithAddons adds.
func IsAddon(name string) bool { return strings.HasPrefix(name, "network.") }

// values fill the manifests in.
type values struct {
	cluster.Network
	PodCIDR string
	// API is where pods on a host's network reach the API, with no need of kube-proxy or of any one API server.
	API                                                      v1alpha1.Endpoint
	FlannelImage, PolicyImage, ControllerImage, SpeakerImage string
	PolicyQueue, APIPort, APIAddressPort                     int
}

func newValues(spec v1alpha1.ClusterSpec) values {
	v := values{
		Network: Resolve(spec), PodCIDR: cmp.Or(spec.Network.PodCIDR, cluster.DefaultPodCIDR),
		API:          v1alpha1.Endpoint{Host: "127.0.0.1", Port: cluster.LocalProxyPort},
		FlannelImage: versions.FlannelImage, PolicyImage: versions.NetworkPoliciesImage,
		ControllerImage: versions.MetalLBControllerImage, SpeakerImage: versions.MetalLBSpeakerImage,
		PolicyQueue: cluster.PolicyQueue, APIPort: cluster.APIPort, APIAddressPort: cluster.APIAddressPort,
	}
	if outside := spec.ControlPlaneEndpoint; outside != nil {
		v.API = v1alpha1.Endpoint{Host: outside.Host, Port: cmp.Or(outside.Port, cluster.APIPort)}
	}
	return v
}

// FlannelConfig returns flannel's net-conf.json.
func (v values) FlannelConfig() (string, error) {
	type backend struct{ Type string }
	text, err := json.Marshal(struct {
		Network     string
		EnableIPv6  bool         `json:",omitzero"`
		IPv6Network netip.Prefix `json:",omitzero"`
		Backend     backend
	}{v.PodCIDR, v.DualStack(), v.IPv6PodCIDR, backend{"vxlan"}})
	return string(text), err
}

// SpeakerGroups names the groups of nodes that have a DaemonSet of MetalLB's speakers each.
func (v values) SpeakerGroups() []string {
	if len(v.LoadBalancer) == 0 {
		return []string{"control-plane"}
	}
	return []string{"control-plane", "worker"}
}

//go:embed manifests
var manifests embed.FS

// addon panics if a manifest is not a valid template, which no spec can cause.
func (v values) addon(name, file string, present bool) v1alpha1.ClusterAddon {
	if !present {
		return v1alpha1.ClusterAddon{Name: name, State: v1alpha1.StateAbsent}
	}
	// A JSON string is YAML that no text can break out of.
	quote := func(text string) (string, error) {
		quoted, err := json.Marshal(text)
		return string(quoted), err
	}
	parsed := template.Must(template.New(file).Funcs(template.FuncMap{"quote": quote}).
		ParseFS(manifests, "manifests/"+file))
	var text strings.Builder
	if err := parsed.Execute(&text, v); err != nil {
		panic(err)
	}
	return v1alpha1.ClusterAddon{Name: name, Manifests: text.String()}
}
