package cluster

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// State is what was seen of the hosts and of the cluster on them.
// The slices and maps inside its elements are replaced, never changed in place.
type State struct {
	Hosts map[string]HostState
	// Ports says which connections of new hosts fail.
	Ports PortReport
	// Now is the time of the look.
	Now time.Time

	// Available says that the API, and a stacked etcd, answered. Only then do the fields below mean anything.
	Available bool
	// UnavailableReason says why the cluster is not visible.
	UnavailableReason string
	Nodes             map[string]Node
	Members           []Member
	// Revisions are those of the components that live in the cluster.
	Revisions Revisions
	// BlockingPDBs names the disruption budgets that allow no eviction.
	BlockingPDBs []string
	Addons       map[string]AddonState
	// AddonError says why the addons could not be compared.
	AddonError string
	// AdoptionBlockers are what in the cluster itself forbids its adoption.
	AdoptionBlockers []Problem
	// RemovedAPIs are looked up only before an upgrade to another minor version.
	RemovedAPIs      []RemovedAPI
	RemovedAPIsError string
	// ApplyingAddon names the addon whose step is under way.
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

// HostState is what was seen on one host.
type HostState struct {
	Reach Reach
	// Error says why the host was not reached.
	Error string
	// Running is the step under way on the host. While there is one, the other fields may be out of date.
	Running Action

	Record HostRecord
	// CA is the fingerprint of the cluster CA that the host trusts, if it has one.
	CA string
	// IP is the host's address on the nodes' network.
	IP    netip.Addr
	Facts Facts

	// MissingArtifacts lists missing programs and images; Stale, managed files that differ; Stopped, services.
	MissingArtifacts, StaleFiles, StoppedServices []string
	// Restarts lists the running services that read a stale file.
	Restarts []string

	// Revisions are what the host's components last worked with. Drifted lists those whose files differ from then.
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
	// SnapshotVersion is the version before an upgrade to which a snapshot was put on the host within the last hour.
	SnapshotVersion string
	// EtcdTag is that of the etcd image that the host runs. EtcdLost says that its member's data is gone.
	EtcdTag  string
	EtcdLost bool
	// UnpinnedEtcd is the tag that etcd gets without a pin, if the host or the user's bundle tells it.
	UnpinnedEtcd string

	// Backends are the API servers behind the host's proxy.
	Backends []netip.Addr
	// Subnet and Routes are the host's pod range and the digest of its route table.
	Subnet netip.Prefix
	Routes string
	// PodNetwork says that the host has a CNI configuration, whoever wrote it.
	PodNetwork bool

	// APIServerReady says that the host's API server is ready. ServingNames are those in its certificate.
	APIServerReady bool
	CertSANs       []string

	Certificates []Certificate
	Adoption     *Adoption
}

// Facts are what preflight needs to know of a host.
type Facts struct {
	Arch        string // amd64, arm64, or what uname says
	Kernel      string
	OS          OS
	MachineID   string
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
	// ConflictingPaths lists paths that Pando would use, and that hold something which it did not put there.
	ConflictingPaths []string
}

// HostRecordFormat is the version of the marks that this release writes, and the newest that it reads.
const HostRecordFormat = 1

// HostRecord is the record that Pando keeps on each host. It is written before the act that it announces.
type HostRecord struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Node    string `json:"node"`
	Phase   Phase  `json:"phase"`
	// Restore names the restore that set the host aside, or founded the cluster again on it.
	Restore string `json:"restore,omitempty"`

	// The rest is set when the host starts to found or join the cluster.
	ControlPlane bool       `json:"controlPlane,omitempty"`
	IP           netip.Addr `json:"ip,omitzero"`
	EtcdDir      string     `json:"etcdDir,omitempty"`
	Settings     Settings   `json:"settings,omitempty"`
}

// Phase is how far a host has come.
type Phase string

// A host goes from Unmarked through Claimed, and Founding or Joining, to Joined; and through Leaving back.
const (
	NoRecord     Phase = ""
	Reserved     Phase = "claimed"
	Initializing Phase = "founding"
	Joining      Phase = "joining"
	Joined       Phase = "joined"
	Leaving      Phase = "leaving"
)

// Node is a Kubernetes Node.
type Node struct {
	IP           netip.Addr
	PodCIDR      netip.Prefix
	Version      string
	ControlPlane bool
	Ready        bool
	// NotReadyReason says why the Node is not Ready.
	NotReadyReason string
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

// Member is a member of a stacked etcd.
type Member struct {
	ID      uint64
	Name    string // empty until it has started
	IP      netip.Addr
	Learner bool
	Healthy bool
}

// AddonState compares an addon with the cluster.
type AddonState struct {
	Current bool
	// Deletes counts the objects that applying it would delete.
	Deletes int
}
