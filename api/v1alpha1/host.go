package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Role is what a host does in a cluster.
// +kubebuilder:validation:Enum=control-plane;worker;etcd
type Role string

const (
	// RoleControlPlane runs the API server, the controllers and the scheduler; and etcd, unless a host has RoleEtcd.
	RoleControlPlane Role = "control-plane"
	// RoleWorker runs workloads.
	RoleWorker Role = "worker"
	// RoleEtcd runs a member of etcd. Once a host that is present has it, only such hosts run one.
	RoleEtcd Role = "etcd"
)

// State says whether something should be part of the cluster.
type State string

const (
	// StatePresent is the default.
	StatePresent State = "present"
	// StateAbsent removes it from the cluster.
	StateAbsent State = "absent"
	// StateSpare keeps a host in reserve: it is not joined, and stays if it has been.
	StateSpare State = "spare"
)

// Host is one machine.
//
// +kubebuilder:validation:XValidation:rule="has(self.roles) && size(self.roles) > 0 || self.?state.orValue('present') == 'absent'",message="needs roles: any of control-plane, worker and etcd"
type Host struct {
	// Name becomes the Node's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
	// Address is where SSH reaches the host: an IP address, a DNS name or an alias in ~/.ssh/config.
	// +kubebuilder:validation:MinLength=1
	Address string `json:"address"`
	// InternalAddress is the host's IP address or DNS name on the network over which nodes talk, if it differs.
	InternalAddress string `json:"internalAddress,omitempty"`
	// Roles lists any of control-plane, worker and etcd.
	// +optional
	// +kubebuilder:validation:MaxItems=3
	Roles []Role `json:"roles"`
	// Pool names an entry of spec.pools, whose settings the host gets.
	Pool string `json:"pool,omitempty"`
	// SSH overrides parts of the cluster's settings.
	SSH SSH `json:"ssh,omitzero"`
	// Labels are kept on the Node. A label that is removed here is removed from the Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are kept on the Node. A taint that is removed here is removed from the Node.
	Taints []Taint `json:"taints,omitempty"`
	// State is present (the default), absent or spare.
	// +kubebuilder:validation:Enum=present;absent;spare
	State State `json:"state,omitempty"`
}

// Taint keeps pods off a Node.
type Taint struct {
	// Key is what a toleration names.
	Key string `json:"key"`
	// Value may be empty.
	Value string `json:"value,omitempty"`
	// Effect is what happens to pods that do not tolerate it.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// SSH says how to reach a host. For the command, what it leaves out comes from ~/.ssh/config.
type SSH struct {
	// User is root, or a user who may sudo. It defaults to root.
	User string `json:"user,omitempty"`
	// Port defaults to 22.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// Bastion is a host to jump through.
	Bastion *Bastion `json:"bastion,omitempty"`
	// SecretRef names the Secret from which the operator takes ssh-privatekey and known_hosts. It defaults to NAME-ssh.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}

// Bastion is an SSH server that forwards connections to the hosts.
type Bastion struct {
	// Address is an IP address or a DNS name.
	Address string `json:"address"`
	// User defaults as a host's does.
	User string `json:"user,omitempty"`
	// Port defaults to 22.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}
