package cluster

import (
	"cmp"
	"encoding/json"
	"net/netip"
)

// HostRecordFormat is the newest version of the host records that this release reads and writes.
const HostRecordFormat = 2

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

	// The rest needs format 2.

	// EtcdJoining says that the node is being added to etcd, and its data in EtcdDir counts for nothing yet.
	EtcdJoining bool `json:"etcdJoining,omitempty"`

	// Keys says which rotations the host has finished, and Rotation how far it is in one that it has not.
	Keys     KeyHistory `json:"keys,omitzero"`
	Rotation Rotation   `json:"rotation,omitzero"`
}

// MarshalJSON writes the oldest format that can hold the record. So an earlier release can go on managing a cluster
// until something is done to it that the release would misread, and refuses it from then on.
func (r HostRecord) MarshalJSON() ([]byte, error) {
	type fields HostRecord
	// Format 0 stands for a host without a record, and stays.
	if r.Format = min(r.Format, 1); r.needsFormat2() {
		r.Format = 2
	}
	return json.Marshal(fields(r))
}

func (r HostRecord) needsFormat2() bool {
	// In format 1, each control plane has a member of etcd unless that is external, and no other host has.
	dedicatedEtcd := r.EtcdJoining || r.HasEtcdKeys() && r.ControlPlane != (r.EtcdDir != "")
	return dedicatedEtcd || r.Keys != KeyHistory{} || r.Rotation != Rotation{}
}

// ClusterID identifies the cluster that the host belongs to, or is empty. It is the fingerprint of the cluster's
// first CA, so it needs no record until a rotation begins, and hosts and backups from before then have it too.
func (h HostState) ClusterID() string { return cmp.Or(h.Record.Keys.ClusterID, h.CA) }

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

// IssuesUnder reports whether a kubeconfig that trusts these CAs, by their fingerprints, is as a control plane would
// issue it now: signed by the first, and trusting a second only during a rotation.
func (h HostState) IssuesUnder(cas []string) bool {
	return len(cas) > 0 && cas[0] == h.CA && (len(cas) == 1 || h.Record.Rotation.Kind == CARotation)
}
