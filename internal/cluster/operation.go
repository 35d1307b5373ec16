package cluster

import "time"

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
}
