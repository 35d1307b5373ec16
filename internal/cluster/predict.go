package cluster

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Predict returns the state that a step leaves when it succeeds. Fake hosts in other packages' tests are built on it.
func Predict(state State, step Step) State {
	state = state.clone()
	state.apply(step)
	return state
}

// apply changes the state as a step does, and reports whether it knows the step's action.
func (s *State) apply(step Step) bool {
	host := s.Hosts[step.Host]
	switch step.Action {
	case Install:
		host.Record, host.Installed = step.Record, nil // the bundle brings the wanted versions
		fallthrough
	case Configure:
		host.MissingArtifacts, host.StaleFiles, host.StoppedServices, host.Restarts = nil, nil, nil, nil
		host.Backends, host.Drifted = step.Backends, without(host.Drifted, step.Components)
	case Adopt:
		host.Adoption = nil
	case Init, JoinControlPlane, JoinWorker:
		s.join(&host, step)
	case AddMember:
		host.Record, host.Revisions = step.Record, host.Revisions.with(step.Revisions)
		s.addMember(step.Host, host.IP)
	case ClearEtcd:
		host.Facts.ConflictingPaths = without(host.Facts.ConflictingPaths, []string{host.Record.EtcdDir})
		host.Record, host.Revisions = step.Record, host.Revisions.with(Revisions{Etcd: nil})
		host.Drifted, host.EtcdTag, host.EtcdLost = without(host.Drifted, []Component{Etcd}), "", false
	case CompactEtcd:
		s.EtcdFull = false
	case RegisterNode:
		s.Nodes[step.Host] = Node{IP: host.IP, ControlPlane: host.Record.ControlPlane}
		s.label(step)
	case UpdateProxyBackends:
		host.Backends = step.Backends
	case UpdateRoutes:
		host.Subnet, host.Network.IPv6Subnet, host.Routes = step.Subnet, step.IPv6Subnet, step.Routes.Digest
	case CertifyEndpoint, MoveEndpoint, RemoveProxy, ConvertEtcd:
		s.applyTakeover(&host, step)
	case UpdateApprover:
		host.Network.Approvals, host.Network.ApproverDamaged = step.Approvals, false
	case ClearPolicyRules:
		host.Network.PolicyRules = false
	case UpdateLabels:
		s.label(step)
	case ReissueAPIServerCertificate:
		host.CertSANs = step.HostSpec.CertSANs
	case RenewCertificates:
		host.renew(ComponentCertificate, s.Now.Add(step.CertificateLife))
	case RenewKubeletCertificate:
		host.renew(KubeletCertificate, s.Now.Add(TemporaryKubeletCertificateLife))
	case BeginRotation, TrustNewKey, PublishCA, UseNewKey, RewriteSecrets, RefreshTokens, AwaitClients, DropOldKey,
		FinishRotation, SyncCredentials:
		s.rotate(&host, step)
	case SetAside:
		host.reset(step.Record)
		host.StoppedServices, s.Available, s.Members, s.EtcdFull = nil, false, nil, false
	case Restore:
		s.Nodes, s.Members, s.Addons = cloneMap(step.RestoredNodes), nil, map[string]AddonState{}
		s.join(&host, step)
	case ApplyAddon:
		s.Addons[step.Addon] = AddonState{Current: true}
		return true
	case StageArtifacts:
		host.Staged, host.StagedVersions = step.Version, step.Versions
	case SnapshotEtcd:
		host.SnapshotVersion = step.Version
	case UpdateNode:
		host.Installed, host.StagedVersions = step.Versions, step.Versions
		if _, exists := s.Nodes[step.Host]; exists {
			s.label(step)
		}
		fallthrough
	case UpdateControlPlane:
		host.Revisions, host.Update = host.Revisions.with(step.Revisions), UpdateInProgress{}
		host.Drifted = without(host.Drifted, step.Components)
	case UploadConfig, RollOut:
		s.Revisions = s.Revisions.with(step.Revisions)
	case RecordReboots:
		s.Reboots = step.Reboots
	case Reboot:
		host.Facts.BootID, host.RebootRequired = "the boot after "+host.Facts.BootID, false
		s.label(step)
		node := s.Nodes[step.Host]
		node.BootID = host.Facts.BootID
		s.Nodes[step.Host] = node
	case Drain:
		node := s.Nodes[step.Host]
		node.Cordoned, node.Drained = true, true
		s.Nodes[step.Host] = node
	case RemoveMember:
		s.Members = slices.DeleteFunc(s.Members, func(m Member) bool { return m.ID == step.MemberID })
		host.APIServerReady = host.APIServerReady && host.etcdServers() != ""
	case UndoJoin:
		host.reset(newHostRecord(host.Record.Cluster, host.Record.Node, Reserved))
		delete(s.Nodes, step.Host)
	case Reset:
		host.reset(HostRecord{})
		host.Backends, host.Facts.DiskBytes = nil, max(host.Facts.DiskBytes, minDiskBytes)
	case DeleteNode:
		delete(s.Nodes, step.Host)
	case RestartServices:
		host.StoppedServices = nil
	case Taint, Untaint:
		node := s.Nodes[step.Host]
		if node.Taints = without(node.Taints, []v1alpha1.Taint{unhealthyTaint}); step.Action == Taint {
			node.Taints = append(node.Taints, unhealthyTaint)
		}
		s.Nodes[step.Host] = node
	case EnlistSpare: // changes only the healing record
	default:
		return false
	}
	host.KubeletConfigLost = host.KubeletConfigLost && slices.Contains(host.Drifted, Kubelet)
	s.Hosts[step.Host] = host
	return true
}

func (s *State) join(host *HostState, step Step) {
	host.Record, host.Staged, host.Revisions = step.Record, step.Version, step.Revisions
	if step.Action == Init || step.Action == Restore {
		s.Available, s.Revisions, host.CA = true, step.Revisions, step.RestoredCA
	} else {
		host.CA = s.controlPlaneCA()
	}
	uninitialized := step.Record.Settings[CloudProviderField] != ""
	s.Nodes[step.Host] = Node{IP: host.IP, ControlPlane: step.Record.ControlPlane, Uninitialized: uninitialized}
	s.label(step)
	if step.Record.ControlPlane {
		host.APIServerReady, host.CertSANs = true, step.HostSpec.CertSANs
	}
	if step.Record.EtcdDir != "" {
		s.addMember(step.Host, host.IP)
	}
}

// controlPlaneCA returns the CA that a host gets when it joins: that of the control planes with the latest keys.
func (s *State) controlPlaneCA() (ca string) {
	rotations := -1
	for _, host := range s.Hosts {
		if r := host.Record; r.Phase == Joined && r.ControlPlane && r.Keys.CA > rotations {
			ca, rotations = host.CA, r.Keys.CA
		}
	}
	return ca
}

func (s *State) addMember(name string, ip netip.Addr) {
	// etcd chooses the real ID. The address tells members apart just as well.
	bytes := ip.As16()
	s.Members = append(s.Members, Member{ID: binary.BigEndian.Uint64(bytes[8:]), Name: name, IP: ip, Healthy: true})
}

func (s *State) label(step Step) {
	node := s.Nodes[step.Host]
	node.Labels, node.Taints, node.Managed = step.HostSpec.Labels, step.HostSpec.Taints, step.HostSpec.ManagedLabels()
	node.Cordoned, node.Drained = false, false
	s.Nodes[step.Host] = node
}

func without[T comparable](all, removed []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(removed, item) })
}

// renew adds a nanosecond, so that the new certificates differ from the old even if no time has passed.
func (h *HostState) renew(kind CertificateKind, expires time.Time) {
	h.Certificates = slices.Clone(h.Certificates)
	for i, c := range h.Certificates {
		if c.Kind == kind {
			h.Certificates[i].Expires = expires.Add(time.Nanosecond)
		}
	}
}

// reset takes Kubernetes off the host, with the ports and the networks that it used.
func (h *HostState) reset(record HostRecord) {
	h.Record, h.CA, h.APIServerReady, h.Subnet, h.Routes = record, "", false, netip.Prefix{}, ""
	h.Revisions, h.Drifted, h.Update, h.EtcdTag, h.EtcdLost = nil, nil, UpdateInProgress{}, "", false
	h.Facts.Listening, h.Facts.ConflictingPaths, h.Certificates, h.KubeletFlags = nil, nil, nil, nil
	h.Network = HostNetwork{IPv6: h.Network.IPv6, NoVXLAN: h.Network.NoVXLAN, NoQueue: h.Network.NoQueue,
		Networks: slices.DeleteFunc(slices.Clone(h.Network.Networks), func(n netip.Prefix) bool {
			return n.Addr() != h.Network.IPv6
		})}
	podNetwork := func(n netip.Prefix) bool { return n.Addr() != h.IP }
	h.Facts.Networks = slices.DeleteFunc(slices.Clone(h.Facts.Networks), podNetwork)
}

// assumeReady predicts that what is starting on a running node comes up, and Nodes get their pod CIDRs.
func (s *State) assumeReady() {
	for name, host := range s.Hosts {
		if host.Reach != Reached || host.Record.Phase != Joined {
			continue
		}
		host.APIServerReady = host.Record.ControlPlane
		s.Hosts[name] = host
		if node, ok := s.Nodes[name]; ok {
			node.Ready, node.IP, node.BootID = true, host.IP, host.Facts.BootID
			if !node.PodCIDR.IsValid() {
				// The controller chooses the real CIDR. All that matters here is that it is new.
				node.PodCIDR = netip.PrefixFrom(host.IP, host.IP.BitLen())
			}
			s.Nodes[name] = node
		}
	}
	for i, member := range s.Members {
		if host := s.Hosts[member.Name]; host.Reach == Reached && host.Record.IsMember() {
			s.Members[i].Healthy = true
		}
	}
}
