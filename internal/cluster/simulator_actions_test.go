package cluster

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

func local(do func()) act  { return act{do: func() bool { do(); return true }} }
func inUnit(do func()) act { return act{inUnit: true, do: local(do).do} }

// needingQuorum makes an act fail while the cluster is down.
func (w *world) needingQuorum(a act) act {
	return act{a.inUnit, func() bool { return w.quorum() && a.do() }}
}

func (w *world) acts(step Step) []act {
	h, name := w.hosts[step.Host], step.Host
	editNode := func(edit func(*Node)) act {
		return w.needingQuorum(local(func() {
			if node, ok := w.nodes[name]; ok {
				edit(&node)
				w.nodes[name] = node
			}
		}))
	}
	label := editNode(func(n *Node) {
		n.Labels, n.Taints, n.Managed, n.Cordoned, n.Drained = step.HostSpec.Labels, step.HostSpec.Taints,
			step.HostSpec.ManagedLabels(), false, false
	})
	register := w.needingQuorum(inUnit(func() {
		h.kubelet, w.nodes[name] = true, Node{
			IP: h.IP, ControlPlane: h.Record.ControlPlane, RecentlyRegistered: true,
			Uninitialized: w.spec.Settings[CloudProviderField] != "",
		}
	}))
	deleteNode := w.needingQuorum(local(func() { delete(w.nodes, name) }))

	switch step.Action {
	case Install:
		return []act{
			local(func() { h.Record, h.MissingArtifacts = step.Record, []string{"images"} }),
			local(func() { h.Backends = step.Backends }),
			local(func() { h.MissingArtifacts, h.StoppedServices, h.Installed = nil, nil, w.bundle() }),
		}
	case Configure:
		return []act{local(func() { h.MissingArtifacts, h.StoppedServices, h.Backends = nil, nil, step.Backends }),
			inUnit(func() { h.Drifted = without(h.Drifted, step.Components) }),
		}
	case Init:
		return append(w.kubeadm(step, register), w.needingQuorum(local(func() { w.shared = step.Revisions })), label)
	case StageArtifacts:
		return []act{local(func() { h.StagedVersions = nil }),
			local(func() { h.Staged, h.StagedVersions = step.Version, step.Versions })}
	case SnapshotEtcd:
		return []act{w.needingQuorum(local(func() { h.SnapshotVersion = step.Version }))}
	case UpdateControlPlane:
		w.checkControlPlaneRestart(step)
		return w.update(step, w.staticPodActs(step)...)
	case AddMember, ClearEtcd, CompactEtcd:
		return w.etcdActs(step)
	case UpdateNode:
		w.checkSkew(step)
		restart := inUnit(func() {})
		newKubelet := versions.Minor(h.Revisions[Kubelet][VersionKey]) != versions.Minor(step.Version)
		if (step.RestartsPods || newKubelet) && (h.Record.ControlPlane || h.etcd != 0) {
			w.checkControlPlaneRestart(step)
			restart = inUnit(func() { h.restarting = true })
		}
		drain := editNode(func(n *Node) { n.Cordoned = n.Cordoned || step.Drains })
		return slices.Concat([]act{drain}, w.update(step, w.needingQuorum(inUnit(func() { w.swapPrograms(step) })),
			restart, inUnit(func() { h.restarting = false })), []act{label})
	case UploadConfig, RollOut:
		unfinished := Settings{UnfinishedKey: "true"}
		maps.Copy(unfinished, w.shared[step.Components[0]])
		return []act{
			w.needingQuorum(local(func() { w.shared = w.shared.with(Revisions{step.Components[0]: unfinished}) })),
			w.needingQuorum(local(func() { w.shared = w.shared.with(step.Revisions) })),
		}
	case JoinControlPlane, JoinWorker:
		if w.shared[KubeadmConfig][VersionKey] != step.Version {
			w.fail("%s at %s, with the configuration of %s", step, step.Version, w.shared[KubeadmConfig][VersionKey])
		}
		return append(w.kubeadm(step, register), label)
	case RegisterNode:
		return []act{register, label}
	case UpdateProxyBackends:
		return []act{local(func() { h.Backends = step.Backends })}
	case UpdateRoutes:
		return []act{inUnit(func() {
			h.Subnet, h.Network.IPv6Subnet, h.Routes = step.Subnet, step.IPv6Subnet, step.Routes.Digest
		})}
	case UpdateApprover, ClearPolicyRules:
		return w.networkActs(step)
	case UpdateLabels:
		return []act{label}
	case RecordReboots:
		return []act{w.needingQuorum(local(func() { w.reboots = step.Reboots }))}
	case Reboot:
		w.checkReboot(step)
		drain := editNode(func(n *Node) { n.Cordoned = n.Cordoned || step.Drains })
		down := inUnit(func() {
			w.newBoot(name)
			h.restarting, h.RebootRequired, h.RebootDidNotHelp = true, h.alwaysAsks, h.alwaysAsks
			h.rebooted++
		})
		return []act{drain, down, inUnit(func() { h.restarting = false }), w.needingQuorum(local(w.tick)), label}
	case ApplyAddon:
		w.checkHooksCanRun(step)
		return []act{w.needingQuorum(local(func() {
			w.addons[step.Addon] = AddonState{Current: true}
			w.enforce(step)
		}))}
	case ReissueAPIServerCertificate:
		return []act{inUnit(func() { h.CertSANs = step.HostSpec.CertSANs })}
	case Drain:
		return []act{editNode(func(n *Node) { n.Cordoned = true }), editNode(func(n *Node) { n.Drained = true })}
	case RemoveMember:
		w.checkQuorumWithout(step)
		w.checkMemberIsUnused(step)
		return []act{w.needingQuorum(local(func() {
			w.members = slices.DeleteFunc(w.members, func(m Member) bool { return m.ID == step.MemberID })
		}))}
	case UndoJoin:
		acts := append(w.scrub(step), inUnit(func() {
			h.Record = HostRecord{Format: HostRecordFormat, Cluster: h.Record.Cluster, Node: name, Phase: Reserved}
		}))
		if h.Record.Phase == Joining {
			acts = append(acts, deleteNode)
		}
		return acts
	case Reset:
		announce := local(func() {
			if h.Record.Phase == Joined || h.Record.Phase == Joining {
				h.Record.Phase = Leaving
			}
		})
		return slices.Concat([]act{announce}, w.scrub(step), []act{inUnit(func() { h.HostState = bareHost(h.IP) })})
	case SetAside, Restore:
		return w.restoreActs(step, register, label)
	case RenewCertificates, RenewKubeletCertificate:
		return w.certificateActs(step)
	case BeginRotation, TrustNewKey, PublishCA, UseNewKey, RewriteSecrets, RefreshTokens, AwaitClients, DropOldKey,
		FinishRotation, SyncCredentials:
		return w.rotationActs(step)
	case DeleteNode:
		return []act{deleteNode}
	case Adopt, CertifyEndpoint, MoveEndpoint, RemoveProxy, ConvertEtcd:
		return w.takeoverActs(step)
	case RestartServices, Taint, Untaint, EnlistSpare: // not simulated
	}
	w.fail("the world cannot %s", step)
	return nil
}

// kubeadm is kubeadm init or join.
func (w *world) kubeadm(step Step, register act) []act {
	h, name := w.hosts[step.Host], step.Host
	intent := step.Record
	intent.Phase = Joining
	w.serial++
	member := Member{ID: uint64(w.serial), Name: name, IP: h.IP}
	var etcd []act
	if step.Action == Init {
		if w.inits > 0 {
			w.fail("a second init, on %s", name)
		}
		intent.Phase = Initializing
		etcd = []act{inUnit(func() { w.members, w.nodes, h.etcd = []Member{member}, map[string]Node{}, member.ID })}
	}
	ca, keys := w.keysToJoinWith(step)
	servers := step.Revisions[APIServer][EtcdServersKey]
	if step.Action == JoinControlPlane && servers == "" {
		etcd = w.joinEtcd(step, member)
	}
	return slices.Concat(
		[]act{local(func() { h.Record, h.servers = intent, servers }),
			inUnit(func() { h.CA, h.keys = ca, keys })},
		etcd,
		[]act{register, inUnit(func() {
			h.Record, w.inits = step.Record, w.inits+btoi(step.Action == Init)
			h.Staged, h.StagedVersions, h.Revisions = step.Version, h.Installed, step.Revisions
			h.CertSANs = step.HostSpec.CertSANs
		})})
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (w *world) scrub(step Step) []act {
	h := w.hosts[step.Host]
	if h.etcdService && h.Record.EtcdDir == "" { // only data that the record names is removed
		return []act{inUnit(func() { h.kubelet, h.CA = false, "" })}
	}
	voter := slices.ContainsFunc(w.members, func(m Member) bool { return m.ID == h.etcd })
	if voter && w.inits > 0 && step.Reason != "the cluster is being deleted" {
		w.fail("%s would wipe a member of etcd", step)
	}
	return []act{
		inUnit(func() { h.kubelet, h.etcd, h.StoppedServices = false, 0, []string{"containerd"} }),
		inUnit(func() {
			h.CA, h.Subnet, h.Routes, h.StoppedServices = "", netip.Prefix{}, "", nil
			h.Network, h.CertSANs = HostNetwork{}, nil
			h.Revisions, h.Drifted, h.Update, h.EtcdLost, h.restarting = nil, nil, UpdateInProgress{}, false, false
			h.apiStopped, h.servers = false, ""
		}),
	}
}

func (w *world) checkQuorumWithout(step Step) {
	before := w.members
	w.members = slices.DeleteFunc(slices.Clone(before), func(m Member) bool { return m.ID == step.MemberID })
	if !w.quorum() {
		w.fail("%s would cost etcd its quorum", step)
	}
	w.members = before
}

// update records an update, makes it, and keeps it once the run has seen it work.
func (w *world) update(step Step, acts ...act) []act {
	h := w.hosts[step.Host]
	if h.Staged != step.Version {
		w.fail("%s before its programs were staged", step)
	}
	return slices.Concat([]act{local(func() {
		h.Update = UpdateInProgress{Version: step.Version, Components: step.Components, Versions: step.Versions,
			RestartsPods: step.RestartsPods}
	})}, acts, []act{
		w.needingQuorum(local(func() {})),
		inUnit(func() {
			h.Revisions, h.Drifted, h.Update = h.Revisions.with(step.Revisions), without(h.Drifted,
				step.Components), UpdateInProgress{}
		}),
	})
}

// checkControlPlaneRestart checks that a control plane restarts only while all others are up,
// and is upgraded only after a snapshot.
func (w *world) checkControlPlaneRestart(step Step) {
	h, safe := w.hosts[step.Host], false
	for _, member := range w.members {
		other := w.hosts[member.Name]
		if other != h && !w.alive(member) && w.alive(Member{ID: h.etcd, Name: step.Host}) &&
			len(h.Update.Components) == 0 {
			w.fail("%s while %s is down", step, member.Name)
		}
	}
	for _, other := range w.hosts {
		safe = safe || other.SnapshotVersion == step.Version ||
			other.Revisions[APIServer][VersionKey] == step.Version || other.Update.Version == step.Version
	}
	if !safe {
		w.fail("%s without a snapshot", step)
	}
}

// checkSkew checks that no kubelet gets ahead of an API server that stays.
func (w *world) checkSkew(step Step) {
	for _, declared := range w.spec.Hosts {
		if h := w.hosts[declared.Name]; present(declared) && h.Record.Phase == Joined && h.Record.ControlPlane &&
			h.Revisions[APIServer][VersionKey] != step.Version {
			w.fail("%s ahead of the API server of %s", step, declared.Name)
		}
	}
}

// bundle returns the versions that a new host is given.
func (w *world) bundle() Versions {
	return Versions{Containerd: cmp.Or(w.spec.Pins[Containerd], "2.0.0")}
}

// swapPrograms puts what was staged in use, which must be what the plan said.
func (w *world) swapPrograms(step Step) {
	h := w.hosts[step.Host]
	if !maps.Equal(step.Versions, h.Installed) && !maps.Equal(step.Versions, h.StagedVersions) {
		w.fail("%s to %v, with %v staged", step, step.Versions, h.StagedVersions)
	}
	h.Installed = step.Versions
}

// checkReboot checks that a control plane reboots alone and while all others are up, and a worker within the limit.
func (w *world) checkReboot(step Step) {
	for _, member := range w.members {
		self := Member{ID: w.hosts[step.Host].etcd, Name: step.Host}
		if w.alive(self) && !w.alive(member) {
			w.fail("%s while %s is down", step, member.Name)
		}
	}
	if len(w.tasks) >= w.spec.MaxUnavailable || (step.HostSpec.ControlPlane || step.HostSpec.Etcd) && len(w.tasks) > 0 {
		w.fail("%s beside %s", step, w.tasks[0].step)
	}
}

// checkHooksCanRun checks that an addon waits for pods only when some Node takes them.
func (w *world) checkHooksCanRun(step Step) {
	hooks := slices.ContainsFunc(w.spec.Addons, func(a Addon) bool { return a.Name == step.Addon && a.RunsHooks })
	if hooks && !slices.ContainsFunc(slices.Collect(maps.Values(w.nodes)), func(n Node) bool {
		return !n.Uninitialized
	}) {
		w.fail("%s before any Node was initialized", step)
	}
}
