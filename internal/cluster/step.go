package cluster

import (
	"net/netip"
	"time"
)

// Action is a kind of step.
type Action string

// The actions, in about the order of a cluster's life.
const (
	Install                     Action = "install"            // programs, images, files and services, on a host that has not joined
	Init                        Action = "init"               // found the cluster
	JoinControlPlane            Action = "join-control-plane" // with its etcd member
	JoinWorker                  Action = "join-worker"
	UndoJoin                    Action = "undo"      // take back an init or a join that did not finish
	Configure                   Action = "configure" // as Install, on a host that has joined
	RegisterNode                Action = "register"  // restart a kubelet whose Node is gone
	UpdateProxyBackends         Action = "balance"   // set the API servers behind the host's proxy
	UpdateRoutes                Action = "route"     // set the host's pod range and routes
	UpdateLabels                Action = "label"     // set the Node's labels and taints
	ReissueAPIServerCertificate Action = "certify"   // issue the API server's certificate again
	ApplyAddon                  Action = "apply-addon"
	StageArtifacts              Action = "stage"                // put a new version's programs and images on a node, unused
	SnapshotEtcd                Action = "snapshot"             // save etcd's data on a control plane
	UpdateControlPlane          Action = "update-control-plane" // restart static pods as declared, or roll them back
	UploadConfig                Action = "publish"              // put the configuration that nodes go by in the cluster
	UpdateNode                  Action = "update-node"          // the same for the kubelet and the host's other programs
	RollOut                     Action = "roll-out"             // the same for kube-proxy or CoreDNS
	Drain                       Action = "drain"
	RemoveMember                Action = "remove-member"
	Reset                       Action = "reset" // take everything of Pando's off the host
	DeleteNode                  Action = "delete-node"
)

// Step is one thing to do. It can be killed at any point, and Decide then finds the way on.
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

	Backends        []netip.Addr    `json:"-"` // Install, Configure, Balance
	Subnet          netip.Prefix    `json:"-"` // Route
	Routes          *RouteTable     `json:"-"` // Route
	MemberID        uint64          `json:"-"` // RemoveMember
	Components      []Component     `json:"-"` // the updates; for Configure, those to put back as they last worked
	Revisions       Revisions       `json:"-"` // what components are at afterwards: the updates, Init and the joins
	Drains          bool            `json:"-"` // UpdateNode
	RestartsPods    bool            `json:"-"` // UpdateNode: even those that a drain leaves, such as a control plane
	Version         string          `json:"-"` // the declared one
	Versions        Versions        `json:"-"` // Stage, UpdateNode: those of the host's programs afterwards
	RestoredNodes   map[string]Node `json:"-"` // Restore
	CertificateLife time.Duration   `json:"-"` // Renew
	HostSpec        *Host           `json:"-"` // the host's spec
	Record          HostRecord      `json:"-"` // what the host's mark says afterwards: Install, Init and the joins
}

// Subject names the host or the addon that the step is about.
func (s Step) Subject() string {
	if s.Addon != "" {
		return "addon/" + s.Addon
	}
	return s.Host
}

func (s Step) String() string { return string(s.Action) + " " + s.Host + s.Addon }

// Decision is what to do next. With no steps, waits or holds, and nothing running, the cluster is as declared.
type Decision struct {
	// Steps are safe to run together, and beside those under way.
	Steps []Step
	// Waits should pass by themselves.
	Waits []Problem
	// Blockers need a person. With any, there are no steps.
	Blockers []Problem
	// Warnings stand in nobody's way.
	Warnings []Problem
}

func (d Decision) empty() bool { return len(d.Steps)+len(d.Waits)+len(d.Blockers) == 0 }
