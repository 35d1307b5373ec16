package cluster

import (
	"cmp"
	"time"
)

// Operation is what a run is asked to do, apart from the desired state in the Spec.
// The zero value is a plain apply that a person reviews.
type Operation struct {
	// Delete removes the cluster from all its hosts.
	Delete bool
	// Adopt takes over nodes that plain kubeadm created.
	Adopt bool
	// Restore, if set, restores the cluster from a backup.
	Restore *RestoreRequest
	// RenewCertificates forces a renewal, by host name. The value is the present expiry of the host's
	// certificates: once that has changed, the renewal is done.
	RenewCertificates map[string]time.Time
	// Reboot asks for hosts to be rebooted.
	Reboot Reboots
	// Rotate asks for a rotation to begin. Any run finishes one that has begun.
	Rotate RotationRequest
	// Unattended says that the operator is running. Nobody reviews its plan, so it avoids optional disruption.
	Unattended bool
}

// RestoreRequest describes the backup that a cluster is to be restored from.
type RestoreRequest struct {
	// ID is written to the hosts' records, which shows whether this restore has been done.
	ID string
	// CA is the fingerprint of the cluster CA in the backup.
	CA    string
	Taken time.Time
	// Nodes names the hosts that the cluster had.
	Nodes []string
	// Keys is the history of the backup's keys, and Rotating the kind of a rotation that was under way.
	Keys     KeyHistory
	Rotating RotationKind
}

// clusterID identifies the cluster that the backup is of.
func (r *RestoreRequest) clusterID() string { return cmp.Or(r.Keys.ClusterID, r.CA) }

// withKeys returns the record of the control plane that the backup is restored on.
func (r *RestoreRequest) withKeys(record HostRecord) HostRecord {
	record.Keys = r.Keys
	if r.Rotating == EncryptionKeyRotation { // The backup's Secrets may not all have been encrypted yet.
		record.Settings = record.Settings.withEncryption(false)
	}
	return record
}

// RotationRequest asks for one rotation. The zero value asks for none.
type RotationRequest struct {
	Kind RotationKind
	// Number counts the cluster's rotations of that kind, this one included. It shows whether this one has been done.
	Number int
	// Affected has a line for each workload that has to restart after a new CA, or each Secret that gets a new token.
	Affected []string
}
