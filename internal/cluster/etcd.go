package cluster

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

const (
	// EtcdServersKey is the key of an API server's Settings that lists the URLs of the members that it uses.
	// An API server without it uses the member on its own host, or an external etcd.
	EtcdServersKey = "etcdServers"
	// etcdDirField is in the record of every node whose cluster has an etcd that Pando runs.
	etcdDirField = "spec.kubeadm.clusterConfiguration.etcd.local.dataDir"

	etcdQuotaFlag    = "--quota-backend-bytes"
	defaultEtcdQuota = 2 << 30
)

// RunsEtcd reports whether a host should have a member of etcd while it is a node.
// The control planes do if no host that is present has the etcd role.
func (s Spec) RunsEtcd(h *Host) bool {
	takesOver := func(other Host) bool { return other.Etcd && other.State == v1alpha1.StatePresent }
	return s.ManagesEtcd() && (h.Etcd || h.ControlPlane && !slices.ContainsFunc(s.Hosts, takesOver))
}

// IsMember reports whether the host has joined etcd. It may have been removed from it since.
func (r HostRecord) IsMember() bool { return r.Phase == Joined && r.EtcdDir != "" && !r.EtcdJoining }

// HasStaticPods reports whether the host runs a control plane, a member of etcd, or both.
func (r HostRecord) HasStaticPods() bool { return r.ControlPlane || r.EtcdDir != "" }

// HasEtcdKeys reports whether the host has etcd's CA, and certificates from it.
// A control plane keeps them without a member of its own.
func (r HostRecord) HasEtcdKeys() bool {
	return r.EtcdDir != "" || r.ControlPlane && r.Settings[etcdDirField] != ""
}

// Runs reports whether a host that has joined runs the component.
func (r HostRecord) Runs(c Component) bool {
	if c == Etcd {
		return r.IsMember()
	}
	return r.ControlPlane || !c.IsStaticPod()
}

// UsesOwnMember reports whether the host has an API server that uses the etcd member beside it, and no other.
func (h HostState) UsesOwnMember() bool {
	return h.Record.ControlPlane && h.Record.EtcdDir != "" && h.etcdServers() == ""
}

func (h HostState) etcdServers() string { return h.Revisions[APIServer][EtcdServersKey] }

// usesMemberAt reports whether the host's API server lists the member with that address.
func (h HostState) usesMemberAt(ip netip.Addr) bool {
	return slices.Contains(strings.Split(h.etcdServers(), ","), etcdClientURL(ip))
}

func etcdClientURL(ip netip.Addr) string {
	return "https://" + netip.AddrPortFrom(ip, EtcdClientPort).String()
}

// etcdQuota is the size at which the host's member raises its alarm. etcd reports it only from version 3.6.
func (h *hostView) etcdQuota() int64 {
	if h.member != nil && h.member.QuotaBytes > 0 {
		return h.member.QuotaBytes
	}
	if quota := etcdQuotaIn(h.Revisions); quota > 0 {
		return quota
	}
	return defaultEtcdQuota
}

// etcdQuotaIn reads the quota from etcd's flags, as etcd does. A negative one means that there is none.
func etcdQuotaIn(r Revisions) int64 {
	quota, _ := strconv.ParseInt(r[Etcd][etcdQuotaFlag], 0, 64)
	return cmp.Or(quota, defaultEtcdQuota)
}

// wantsMember reports whether the host should have a member of etcd.
func (h *hostView) wantsMember() bool { return h.wanted() && h.spec.RunsEtcd(h.Host) }

// voter reports whether the host has a member that has finished joining.
func (h *hostView) voter() bool {
	return h.member != nil && !h.member.Learner && !h.Record.EtcdJoining && !h.joining()
}

func (h *hostView) lacksMember() bool { return h.wantsMember() && !h.voter() }

// surplusMember reports whether the host has a member that is to be removed.
func (h *hostView) surplusMember() bool { return h.member != nil && !h.wantsMember() }

// withEtcdServers returns the revisions with those servers for the API server.
func (r Revisions) withEtcdServers(servers string) Revisions {
	if r[APIServer][EtcdServersKey] == servers {
		return r
	}
	settings := cloneMap(r[APIServer])
	if settings[EtcdServersKey] = servers; servers == "" {
		delete(settings, EtcdServersKey)
	}
	return r.with(Revisions{APIServer: settings})
}

// wantedEtcdServers returns the value of EtcdServersKey for a control plane that is, or is about to be, a node.
// It lists the voters that stay or, while there is none, the others.
func wantedEtcdServers(s *snapshot, h *hostView) string {
	if !s.spec.ManagesEtcd() || h.wantsMember() && (h.voter() || !h.joined()) {
		return ""
	}
	var staying, leaving []string
	for _, other := range s.hosts {
		switch {
		case other.voter() && other.wantsMember():
			staying = append(staying, etcdClientURL(other.member.IP))
		case other.voter():
			leaving = append(leaving, etcdClientURL(other.member.IP))
		}
	}
	if len(staying) == 0 {
		staying = leaving
	}
	slices.Sort(staying)
	return strings.Join(staying, ",")
}

// declaredEtcdServers returns the servers that an update gives a control plane. They are those that it has, since
// moveEtcd changes them, unless none of them is left or moveEtcd's own update was interrupted.
func declaredEtcdServers(s *snapshot, h *hostView) string {
	current := h.etcdServers()
	listed := func(m Member) bool { return !m.Learner && h.usesMemberAt(m.IP) }
	cutOff := current != "" && !slices.ContainsFunc(s.state.Members, listed)
	resumes := slices.Contains(h.Update.Components, APIServer) && !s.any((*hostView).lacksMember)
	if s.state.Available && (cutOff || resumes) {
		return wantedEtcdServers(s, h)
	}
	return current
}

// hasSeparateEtcd reports whether any member is, or is to be, elsewhere than beside each API server.
func hasSeparateEtcd(s *snapshot) bool {
	return s.spec.ManagesEtcd() && s.any(func(h *hostView) bool {
		return h.wanted() && h.ControlPlane != h.wantsMember() || h.etcdServers() != "" ||
			h.wanted() && h.Record.IsMember() && !h.Record.ControlPlane
	})
}
