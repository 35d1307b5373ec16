package cluster

import "net/netip"

// HostRecordFormat is the version of the host records that this release writes, and the newest that it reads.
const HostRecordFormat = 1

// HostRecord is the record that Pando keeps on each host, in mark.json. It is written before
// the change that it announces, so that an interrupted step can be recognized.
type HostRecord struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Node    string `json:"node"`
	Phase   Phase  `json:"phase"`
	// Restore names the restore that set the host aside, or brought the cluster back on it.
	Restore string `json:"restore,omitempty"`

	// The rest is set when the host starts to initialize or join the cluster.
	ControlPlane bool       `json:"controlPlane,omitempty"`
	IP           netip.Addr `json:"ip,omitzero"`
	IPv6         netip.Addr `json:"ipv6,omitzero"`
	EtcdDir      string     `json:"etcdDir,omitempty"`
	Settings     Settings   `json:"settings,omitempty"`
}

func newHostRecord(cluster, node string, phase Phase) HostRecord {
	return HostRecord{Format: HostRecordFormat, Cluster: cluster, Node: node, Phase: phase}
}

// Phase is how far a host has come.
type Phase string

// A host goes from NoRecord through Reserved, and Initializing or Joining, to Joined; and back through Leaving.
// The values are stored on hosts, so they never change.
const (
	NoRecord     Phase = ""
	Reserved     Phase = "claimed"
	Initializing Phase = "founding"
	Joining      Phase = "joining"
	Joined       Phase = "joined"
	Leaving      Phase = "leaving"
)

// UpdateInProgress is an update of a host that has begun, and has been neither kept nor rolled back.
type UpdateInProgress struct {
	Format     int         `json:"format"`
	Version    string      `json:"version"`
	Components []Component `json:"components"`
	// Paths are the programs and files that it replaces.
	Paths []string `json:"paths,omitempty"`
	// Versions and RestartsPods are those of the step, if it updates a node. Earlier releases wrote neither.
	Versions     Versions `json:"versions,omitempty"`
	RestartsPods bool     `json:"restartsPods,omitempty"`
}
