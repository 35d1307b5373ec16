package cluster

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// State is what was observed of the hosts and of the cluster on them.
// The slices and maps inside its elements are replaced, never changed in place.
type State struct {
	Hosts map[string]HostState
	// Ports says which connections of new hosts fail.
	Ports PortReport
	// Now is the time of the observation.
	Now time.Time

	// EtcdFull says that etcd has raised its alarm for space, and refuses writes. API servers may not start then.
	EtcdFull bool

	// Available says that the API, and a stacked etcd, answered. Only then do the fields below mean anything.
	Available bool
	// UnavailableReason says why the cluster is not available.
	UnavailableReason string
	Nodes             map[string]Node
	Members           []Member
	// Revisions are those of the components that live in the cluster.
	Revisions Revisions
	// Reboots are those that have been asked for, until the last of them is done.
	Reboots Reboots
	// BlockingPDBs names the PodDisruptionBudgets that allow no eviction.
	BlockingPDBs []string
	Addons       map[string]AddonState
	Network      NetworkState
	// AddonError says why the addons could not be compared.
	AddonError string
	// AdoptionBlockers are what in the cluster itself forbids its adoption.
	AdoptionBlockers []Problem
	// RemovedAPIs are looked up only before an upgrade to another minor version.
	RemovedAPIs      []RemovedAPI
	RemovedAPIsError string
	// ApplyingAddon names the addon whose step is in progress.
	ApplyingAddon string
}

func (s State) clone() State {
	s.Hosts, s.Nodes, s.Addons = cloneMap(s.Hosts), cloneMap(s.Nodes), cloneMap(s.Addons)
	s.Members = slices.Clone(s.Members)
	return s
}

// cloneMap is maps.Clone, but never nil.
func cloneMap[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// Reach says how an attempt to log in to a host ended.
type Reach int

const (
	// Unreachable hosts gave no answer. They may well be running.
	Unreachable Reach = iota
	// Refused hosts answered, but the host key, the login or sudo failed.
	Refused
	// Reached hosts were observed.
	Reached
)

// HostState is what was observed on one host.
type HostState struct {
	Reach Reach
	// Error says why the host was not reached.
	Error string
	// Running is the step in progress on the host. While there is one, the other fields may be out of date.
	Running Action

	Record HostRecord
	// CA is the fingerprint of the cluster CA that the host trusts, if it has one.
	CA string
	// IP is the host's address on the nodes' network.
	IP    netip.Addr
	Facts Facts

	// MissingArtifacts are programs and images. StaleFiles are managed files that differ from the spec.
	MissingArtifacts, StaleFiles, StoppedServices []string
	// Restarts lists the running services that read a stale file.
	Restarts []string

	// Revisions are what the host's components last worked with. Drifted lists those
	// whose files have changed since.
	Revisions Revisions
	Drifted   []Component
	Update    UpdateInProgress
	// KubeletConfigLost says that the kubelet cannot start, however Ready its Node still looks.
	KubeletConfigLost bool
	// Staged is the latest Kubernetes version whose programs and images the host has, in use or not.
	Staged string
	// Installed has an entry for each of HostPrograms that is Pando's to update. StagedVersions go with Staged.
	Installed, StagedVersions Versions
	// Bundled are the versions for this host in the bundle that the user gave. It is nil without one.
	Bundled Versions
	// KubeletFlags names the flags that the kubelet is started with.
	KubeletFlags []string
	// SnapshotVersion is the target version of the upgrade for which the host got an etcd snapshot
	// within the last hour.
	SnapshotVersion string
	// EtcdTag is that of the etcd image that the host runs. EtcdLost says that its member's data is gone.
	EtcdTag  string
	EtcdLost bool
	// UnpinnedEtcd is the tag that etcd gets without a pin, if the host or the user's bundle tells it.
	UnpinnedEtcd string

	// Backends are the API servers behind the host's proxy.
	Backends []netip.Addr
	// Subnet and Routes are the host's pod CIDR and the digest of its route table.
	Subnet netip.Prefix
	Routes string
	// PodNetwork says that the host has a CNI configuration, whoever wrote it.
	PodNetwork bool
	Network    HostNetwork

	// APIServerReady says that the host's API server is ready. CertSANs are the names in its certificate.
	APIServerReady bool
	CertSANs       []string

	// RebootRequired says that the host asks for a reboot. It is looked up only if the run depends on it.
	RebootRequired bool
	// RebootDidNotHelp says that Pando has rebooted it for that request. RebootError says why it could not be asked.
	RebootDidNotHelp bool
	RebootError      string
	ShuttingDown     bool

	Certificates []Certificate
	Adoption     *Adoption

	Endpoint HostEndpoint
	// EtcdService is nil unless the host has one that Pando is to replace.
	EtcdService *EtcdService
}

// BelongsElsewhere reports whether the host is in use as anything other than this node of this cluster.
func (h HostState) BelongsElsewhere(cluster, node string) bool {
	if h.Record.Format == 0 {
		return h.CA != ""
	}
	return h.Record.Format > HostRecordFormat || h.Record.Cluster != cluster || h.Record.Node != node
}

// defects describes what is wrong with the host's programs, files and services.
func (h *HostState) defects() (defects []string) {
	add := func(prefix string, items []string) {
		if len(items) > 0 {
			defects = append(defects, prefix+shorten.List(items))
		}
	}
	add("it lacks ", h.MissingArtifacts)
	add("not as declared: ", h.StaleFiles)
	add("not running: ", h.StoppedServices)
	return defects
}

// Facts are what preflight needs to know of a host.
type Facts struct {
	Arch        string // amd64, arm64, or what uname says
	Kernel      string
	OS          OS
	MachineID   string
	BootID      string
	Systemd     bool
	Networks    []netip.Prefix // each address of the host, with the length of its network
	Listening   []uint16       // TCP ports
	Swap        bool
	SwapManager string // what turns swap on at boot, if that is not /etc/fstab
	CgroupV1    bool
	NoIptables  bool
	// LoopbackResolver is a nameserver of the host that pods would be given, and cannot reach.
	LoopbackResolver string
	// UnusableDirs lists folders for programs that are mounted read-only or noexec.
	UnusableDirs []string
	ClockOffset  time.Duration // ahead of the observer's
	MemoryBytes  int64
	DiskBytes    int64 // free under /var/lib
	// MissingCgroups, MissingFeatures and MissingTools are needed controllers, kernel features and programs.
	MissingCgroups, MissingFeatures, MissingTools []string
	// ConflictingPaths lists paths that Pando would use, and that contain something which it did not put there.
	ConflictingPaths []string
}

// Node is a Kubernetes Node.
type Node struct {
	IP           netip.Addr
	PodCIDR      netip.Prefix
	Version      string
	ControlPlane bool
	Ready        bool
	// IPv6 and IPv6PodCIDR are for dual stack.
	IPv6        netip.Addr
	IPv6PodCIDR netip.Prefix
	// NotReadyReason says why the Node is not Ready.
	NotReadyReason string
	// Uninitialized Nodes wait for a cloud controller manager, and take no ordinary pods until then.
	Uninitialized bool
	// BootID is that of the host when its kubelet last reported.
	BootID string
	// RecentlyRegistered Nodes registered in the last few minutes.
	RecentlyRegistered bool
	// Cordoned and Drained are set only where Pando did it.
	Cordoned, Drained bool

	Labels map[string]string
	Taints []v1alpha1.Taint
	// Managed is what Pando put among them.
	Managed ManagedLabels
}

// ManagedLabels records the labels and taints that Pando put on a Node, so that it removes no others.
type ManagedLabels struct {
	Format int      `json:"format"`
	Labels []string `json:"labels,omitempty"`
	Taints []string `json:"taints,omitempty"` // key:effect
}

// Member is a member of an etcd that Pando runs.
type Member struct {
	ID      uint64
	Name    string // empty until it has started
	IP      netip.Addr
	Learner bool
	Healthy bool
	Database
}

// Database is a member's file of data. All is zero if the member does not answer.
type Database struct {
	// SizeBytes counts towards the quota. Defragmentation brings it down to InUseBytes.
	SizeBytes  int64 `json:"sizeBytes"`
	InUseBytes int64 `json:"inUseBytes"`
	QuotaBytes int64 `json:"quotaBytes"`
}

// SizeMiB rounds the size up.
func (d Database) SizeMiB() int64 { return (d.SizeBytes + 1<<20 - 1) >> 20 }

// AddonState compares an addon with the cluster.
type AddonState struct {
	Current bool
	// Deletes counts the objects that applying it would delete.
	Deletes int
}

// RemovedAPI is a deprecated API that an API server has been asked for since it started.
type RemovedAPI struct {
	// Resource is as in "servicecidrs.v1beta1.networking.k8s.io", and RemovedIn as in "1.37".
	Resource, RemovedIn string
}
