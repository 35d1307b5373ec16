// Package cluster decides how to bring hosts to a declared Kubernetes cluster. It does no I/O.
//
// Creating, scaling, upgrading, repairing and resuming are all differences between a Spec and a State.
// Decide turns the difference into the next steps, and Preview repeats that on predicted states to make a plan.
// Reconcile adds healing for the operator. Start at the list of stages in decide.go, or at docs/cluster-engine.md.
package cluster

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Ports that a cluster uses on its hosts.
const (
	APIPort        = 6443
	LocalProxyPort = 7443
	EtcdClientPort = 2379
	EtcdPeerPort   = 2380
	KubeletPort    = 10250
)

// The network's defaults.
const (
	DefaultPodCIDR     = "10.244.0.0/16"
	DefaultServiceCIDR = "10.96.0.0/12"
	DefaultProxyMode   = "nftables"
)

// The labels and the taint that follow from a host's roles.
const (
	ControlPlaneRole = "node-role.kubernetes.io/control-plane"
	WorkerRole       = "node-role.kubernetes.io/worker"
	EtcdRole         = "node-role.kubernetes.io/etcd"
)

// Spec is the desired state: a valid Cluster with its defaults filled in, as far as decisions depend on it.
type Spec struct {
	Name    string
	Version string
	Hosts   []Host
	Addons  []Addon

	PodCIDR       netip.Prefix
	ServiceCIDR   netip.Prefix
	ProxyMode     string // empty without kube-proxy
	Bridge        bool   // Pando runs the pod network
	LocalProxy    bool   // nodes reach the API through an HAProxy of their own
	EtcdDir       string // empty with an external etcd
	AllowCgroupV1 bool
	// HostResolvers says that CoreDNS runs, and forwards to the nameservers of its host.
	HostResolvers bool

	Network Network
	// Endpoint is where nodes reach the API, as host:port.
	Endpoint string
	// LocalhostAPI has the proxies of nodes without an API server listen on its port too.
	LocalhostAPI bool

	// Pins are the versions that the spec sets. DefaultVersions are those that a bundle has by default.
	Pins, DefaultVersions Versions
	// Rejected lists the settings that the declared release does not start with. Warnings stop nothing.
	Rejected, Warnings []Problem

	// Settings cannot change on a running cluster. Revisions can.
	Settings  Settings
	Revisions Revisions
	// MaxUnavailable is how many workers may restart at once.
	MaxUnavailable int
	// RebootIfNeeded reboots the hosts that ask for it.
	RebootIfNeeded bool
	// CertificateLife is how long a new certificate of a control plane is valid.
	CertificateLife time.Duration
}

// ManagesEtcd reports whether Pando runs etcd, on the control planes or on hosts of its own.
func (s Spec) ManagesEtcd() bool { return s.EtcdDir != "" }

// Addon is one set of manifests.
type Addon struct {
	Name   string
	Absent bool
	// PodNetwork says that it installs a CNI configuration on the nodes.
	PodNetwork bool
	// CloudController says that it can run on Nodes that no cloud controller manager has initialized, as those do.
	CloudController bool
	// RunsHooks says that applying it waits for pods.
	RunsHooks bool
	// BuiltIn says that it follows from spec.network, and is not in spec.addons.
	BuiltIn bool
}

// Host is one machine as it should be.
type Host struct {
	Name            string
	Address         string
	InternalAddress string
	State           v1alpha1.State
	ControlPlane    bool
	Worker          bool
	// Etcd says that the host has that role. Spec.RunsEtcd says whether it has a member.
	Etcd bool
	// Labels and Taints include those that follow from the roles.
	Labels map[string]string
	Taints []v1alpha1.Taint
	// CertSANs are the extra names in the certificate of the host's API server.
	CertSANs []string

	Pool string
	// PoolKubelet, if set, takes the place of the kubelet's revision in the Spec.
	PoolKubelet Settings
	AllowSwap   bool
}

// RevisionsOf returns the declared revisions as they apply to one host.
func (s Spec) RevisionsOf(h *Host) Revisions {
	if h.PoolKubelet == nil {
		return s.Revisions
	}
	return s.Revisions.with(Revisions{Kubelet: h.PoolKubelet})
}

// NewHost fills in what follows from a host's roles.
func NewHost(h v1alpha1.Host) Host {
	host := Host{
		Name:            h.Name,
		Address:         h.Address,
		InternalAddress: h.InternalAddress,
		State:           h.State,
		ControlPlane:    slices.Contains(h.Roles, v1alpha1.RoleControlPlane),
		Worker:          slices.Contains(h.Roles, v1alpha1.RoleWorker),
		Etcd:            slices.Contains(h.Roles, v1alpha1.RoleEtcd),
		Pool:            h.Pool,
		Labels:          map[string]string{},
		Taints:          slices.Clone(h.Taints),
	}
	if host.State == "" {
		host.State = v1alpha1.StatePresent
	}
	if host.Worker {
		host.Labels[WorkerRole] = ""
	}
	var reservedFor string
	if host.Etcd {
		host.Labels[EtcdRole], reservedFor = "", EtcdRole
	}
	if host.ControlPlane {
		host.Labels[ControlPlaneRole], reservedFor = "", ControlPlaneRole
	}
	if reservedFor != "" && !host.Worker {
		host.Labels[corev1.LabelNodeExcludeBalancers] = ""
		if !slices.ContainsFunc(host.Taints, func(t v1alpha1.Taint) bool { return t.Key == reservedFor }) {
			host.Taints = append(host.Taints, v1alpha1.Taint{Key: reservedFor, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	maps.Copy(host.Labels, h.Labels)
	return host
}
