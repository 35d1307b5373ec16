package kubeadm

import (
	"slices"
	"strings"
)

// EtcdCAFiles are what a node needs to issue the certificates of its member.
var EtcdCAFiles = []string{PKIDir + "/etcd/ca.crt", PKIDir + "/etcd/ca.key"}

// WithEtcdServers returns the configuration for an API server that uses those members, given as URLs with commas
// between them. With none, it uses the member on its own host. The result is for Manifests, and is never uploaded.
func (c *Config) WithEtcdServers(servers string) *Config {
	if servers == "" {
		return c
	}
	changed := *c
	server := &changed.cluster.APIServer
	server.ExtraArgs = append(slices.Clip(server.ExtraArgs), arg{"etcd-servers", servers})
	return &changed
}

// WithInitialCluster returns the configuration for a member that has been announced to those peers.
// The result is for Manifests, and is never uploaded.
func (c *Config) WithInitialCluster(peers string) *Config {
	changed, local := *c, *c.cluster.Etcd.Local
	local.ExtraArgs = append(slices.Clip(local.ExtraArgs), arg{"initial-cluster", peers})
	changed.cluster.Etcd.Local = &local
	return &changed
}

// PhasesOfOwnMember returns the value of --skip-phases for a control plane that joins without a member of etcd.
// Its static pods have to be written beforehand.
func (c *Config) PhasesOfOwnMember() string {
	// The flag takes the place of the configuration's list, which has the preflight.
	phases := []string{"preflight", "control-plane-prepare/control-plane", "check-etcd", "etcd-join"}
	if local, set := c.cluster.FeatureGates["ControlPlaneKubeletLocalMode"]; set && !local {
		phases = append(phases, "control-plane-join/etcd")
	}
	return strings.Join(phases, ",")
}
