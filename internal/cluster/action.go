package cluster

// Action is a kind of step. The values appear in JSON and in a Cluster's status, so they never change.
// The exhaustive linter checks that every switch over an Action handles all of them.
type Action string

// Creating a cluster, and adding hosts.
const (
	Install          Action = "install"            // set up programs, images, files and services on a new host
	Init             Action = "init"               // kubeadm init
	JoinControlPlane Action = "join-control-plane" // kubeadm join, with an etcd member if it is to have one
	JoinWorker       Action = "join-worker"        // kubeadm join
	UndoJoin         Action = "undo"               // revert an init or a join that did not finish
	Adopt            Action = "adopt"              // take over a node that plain kubeadm created; restarts nothing
)

// Keeping nodes as declared. The actions that replace CAs and keys are in rotation.go.
const (
	Configure                   Action = "configure"     // like Install, on a host that has joined
	RegisterNode                Action = "register"      // restart a kubelet whose Node is gone
	UpdateProxyBackends         Action = "balance"       // set the API servers behind the host's proxy
	UpdateRoutes                Action = "route"         // set the host's pod CIDR and routes
	UpdateLabels                Action = "label"         // set the Node's labels and taints
	ReissueAPIServerCertificate Action = "certify"       // change the SANs of the API server's certificate
	RenewCertificates           Action = "renew-certs"   // renew a control plane's certificates
	RenewKubeletCertificate     Action = "renew-kubelet" // replace a kubelet's expired certificate
	ApplyAddon                  Action = "apply-addon"
)

// The optional parts of the network. The rest of them are addons.
const (
	UpdateApprover   Action = "update-approver"    // set which kubelet serving certificates a control plane approves
	ClearPolicyRules Action = "clear-policy-rules" // remove the rules that enforced NetworkPolicy
)

// Changing versions and settings.
const (
	StageArtifacts     Action = "stage"                // copy new programs and images to a node, unused
	SnapshotEtcd       Action = "snapshot"             // save etcd's data on a control plane
	UpdateControlPlane Action = "update-control-plane" // restart static pods as declared, or roll them back
	UploadConfig       Action = "publish"              // update kubeadm's and the kubelet's ConfigMaps
	UpdateNode         Action = "update-node"          // update the kubelet and HostPrograms, or roll them back
	RollOut            Action = "roll-out"             // update kube-proxy or CoreDNS, or roll it back
)

// Moving and maintaining etcd's members, which also uses UpdateControlPlane and RemoveMember.
const (
	AddMember   Action = "add-member"   // start a member on a node as a learner, and promote it
	ClearEtcd   Action = "clear-etcd"   // stop a removed member on a node that stays, and delete its data
	CompactEtcd Action = "compact-etcd" // compact, defragment each member in turn, and clear the alarm
)

// Moving nodes to another endpoint, and taking over from Kubespray.
const (
	CertifyEndpoint Action = "certify-endpoint" // add the endpoint's name to the API server's certificate
	MoveEndpoint    Action = "move-endpoint"    // point the host's kubeconfigs at the endpoint
	RemoveProxy     Action = "remove-proxy"     // remove a proxy to the API that the host no longer uses
	ConvertEtcd     Action = "convert-etcd"     // replace etcd's service with a static pod on the same data
)

// Rebooting hosts.
const (
	RecordReboots Action = "record-reboots" // store in the cluster which hosts are to reboot, or that all have
	Reboot        Action = "reboot"         // drain the node, reboot its host, and wait for it
)

// Removing hosts.
const (
	Drain        Action = "drain"
	RemoveMember Action = "remove-member" // remove the host's etcd member
	Reset        Action = "reset"         // remove all that Pando put on the host
	DeleteNode   Action = "delete-node"
)

// Restoring a backup.
const (
	SetAside Action = "set-aside" // take a control plane or a member out, keeping its etcd data
	Restore  Action = "restore"   // like Init, with the backup's keys and data
)

// Healing, which also uses Configure. Only Reconcile proposes these, and none destroys anything.
const (
	RestartServices Action = "restart"      // restart the node's services; its containers keep running
	Taint           Action = "taint"        // add UnhealthyTaint to the Node
	Untaint         Action = "untaint"      // remove it
	EnlistSpare     Action = "enlist-spare" // only recorded in the status; Decide then joins the spare
)
