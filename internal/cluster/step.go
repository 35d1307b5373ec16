package cluster

import (
	"net/netip"
	"time"
)

// Step is one action on one host or addon. It can be killed at any point: Decide continues from whatever it left.
type Step struct {
	Action Action `json:"action"`
	Host   string `json:"host,omitempty"`
	Addon  string `json:"addon,omitempty"`
	Reason string `json:"reason"`
	// Changes has a line for each setting that the step changes.
	Changes []string `json:"changes,omitempty"`
	// Restarts lists the running services that the step restarts.
	Restarts []string `json:"restarts,omitempty"`
	// Destroys says what is lost for good. Such a step needs the user's consent.
	Destroys string `json:"destroys,omitempty"`
	// Requested says that the spec asks for that loss, although the host stays.
	Requested bool `json:"-"`

	// Every step on a host has the host's spec (for EnlistSpare, the spare's) and the declared Kubernetes version.
	HostSpec *Host  `json:"-"`
	Version  string `json:"-"`

	// These describe the host after the step. Each is set by the actions that change it.
	Record    HostRecord   `json:"-"`
	Revisions Revisions    `json:"-"`
	Versions  Versions     `json:"-"`
	Backends  []netip.Addr `json:"-"`
	Subnet    netip.Prefix `json:"-"`
	Routes    *RouteTable  `json:"-"`

	// These do too, for the optional parts of the network.
	IPv6Subnet netip.Prefix `json:"-"`
	Approvals  Approvals    `json:"-"`

	// Components are those to update or, for Configure, to put back as they last worked.
	Components []Component `json:"-"`

	// These are the arguments of single actions.
	Drains               bool            `json:"-"` // UpdateNode, Reboot
	RestartsPods         bool            `json:"-"` // UpdateNode: even those that a drain leaves
	RestartsControlPlane bool            `json:"-"` // UpdateNode, Reboot: the static pods, with others or without
	MemberID             uint64          `json:"-"` // RemoveMember
	QuotaBytes           int64           `json:"-"` // CompactEtcd: for members that do not report theirs
	EtcdFull             bool            `json:"-"` // UpdateControlPlane: its API server may not start yet
	Reboots              Reboots         `json:"-"` // RecordReboots: all of them; Reboot: the host's own
	RestoredNodes        map[string]Node `json:"-"` // Restore
	RestoredCA           string          `json:"-"` // Restore
	CertificateLife      time.Duration   `json:"-"` // RenewCertificates
	Rotates              RotationKind    `json:"-"` // the steps of a rotation
}

// Subject names the host or the addon that the step is about.
func (s Step) Subject() string {
	if s.Addon != "" {
		return "addon/" + s.Addon
	}
	return s.Host
}

func (s Step) String() string { return string(s.Action) + " " + s.Host + s.Addon }
