package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	ownProxy       = "127.0.0.1:7443"
	kubesprayProxy = "localhost:6443"
)

// simAccess is how a host reaches the API, and what it still has of Kubespray.
type simAccess struct {
	kubeletEndpoint, adminEndpoint string
	// certified are the endpoints for which its API server has a name.
	certified []string
	// haproxy and nginx are Pando's proxy and Kubespray's.
	haproxy, nginx bool
	unadopted      bool
	// etcdService says that its member has a unit, and etcdPod that the static pod runs in its place.
	etcdService, etcdPod bool
}

func endpointOf(spec Spec) string { return cmp.Or(spec.Endpoint, ownProxy) }

func (s *Spec) setEndpoint(endpoint string) {
	s.Endpoint, s.LocalProxy = endpoint, endpoint == ownProxy
	s.set(KubeadmConfig, "endpoint", endpoint)
}

// editEndpoint may add, change or remove the endpoint, unless that would be refused beside the other edits.
func (w *world) editEndpoint(spec *Spec) {
	endpoint := []string{ownProxy, "one.example:6443", "two.example:443"}[w.rand.IntN(3)]
	refused := slices.ContainsFunc(spec.Hosts, func(declared Host) bool {
		h := w.hosts[declared.Name]
		upgrading := h.Revisions[Kubelet][VersionKey] != spec.Version
		return h.Record.Phase == Joined && (!present(declared) || upgrading && endpoint == ownProxy)
	})
	if !refused && w.rand.IntN(2) == 0 {
		spec.setEndpoint(endpoint)
		w.log("endpoint: %s", endpoint)
	}
}

// becomeKubespray turns a cluster that has converged into what Kubespray would have built on its hosts.
func (w *world) becomeKubespray(spec Spec) {
	w.log("Kubespray built all this")
	var servers []string
	for _, m := range w.members {
		servers = append(servers, fmt.Sprintf("https://%s:2379", m.IP))
	}
	for _, declared := range spec.Hosts {
		h := w.hosts[declared.Name]
		switch {
		case !present(declared):
			continue
		case declared.Etcd && !declared.ControlPlane && (!declared.Worker || w.rand.IntN(2) == 0):
			*h = simHost{HostState: bareHost(h.IP), etcd: h.etcd, simAccess: simAccess{etcdService: true}}
			h.Facts.Listening, h.Facts.ConflictingPaths = []uint16{EtcdClientPort, EtcdPeerPort}, []string{spec.EtcdDir}
			delete(w.nodes, declared.Name)
			continue
		case declared.ControlPlane:
			settings := cloneMap(h.Revisions[APIServer])
			settings["--etcd-cafile"] = "/etc/ssl/etcd/ssl/ca.pem"
			h.Revisions, h.servers = h.Revisions.with(Revisions{APIServer: settings}), strings.Join(servers, ",")
			if spec.LocalProxy {
				h.adminEndpoint = h.IP.String() + ":6443"
			}
		case spec.LocalProxy:
			h.kubeletEndpoint, h.nginx = kubesprayProxy, true
		}
		h.Revisions = h.Revisions.with(Revisions{Etcd: nil})
		h.unadopted, h.haproxy, h.Backends, h.etcdService, h.SnapshotVersion = true, false, nil, h.etcd != 0, ""
	}
	if spec.LocalProxy {
		w.proxyEndpoint = kubesprayProxy
	}
	w.shared, w.op.Adopt = w.shared.with(Revisions{KubeadmConfig: {"endpoint": "its own"}}), true
}

// takeOver adopts the cluster as if Kubespray had built it, in runs that are disturbed.
func (w *world) takeOver(spec Spec, seen map[Action]int, disturb func() bool) {
	before := slices.Clone(w.members)
	w.becomeKubespray(spec)
	for range w.rand.IntN(6) {
		w.run(spec, disturb)
		w.reboot()
	}
	w.converge(spec, seen)
	if w.op.Adopt = false; !slices.Equal(before, w.members) {
		w.fail("etcd's members were %v, and are %v", before, w.members)
	}
}

// observeTakeover adds what the hosts and the cluster show of the endpoint, and of Kubespray.
func (w *world) observeTakeover(spec Spec, state *State) {
	other := func(endpoint string) string {
		if endpoint == endpointOf(spec) {
			return ""
		}
		return endpoint
	}
	for name, seen := range state.Hosts {
		h := w.hosts[name]
		if h.etcdService {
			if i := slices.IndexFunc(state.Members, func(m Member) bool {
				return m.Name == name
			}); i >= 0 && !h.etcdPod {
				state.Members[i].Name = fmt.Sprint("etcd", i+1)
			}
			if !h.off {
				seen.EtcdService = &EtcdService{Version: "3.6.5", Settings: spec.Revisions[Etcd], Replaced: h.etcdPod}
			}
		}
		if !spec.LocalProxy {
			seen.Backends = nil
		} else if !h.haproxy && seen.Record.Phase != NoRecord {
			seen.MissingArtifacts = append(slices.Clip(seen.MissingArtifacts), "HAProxy")
		}
		if seen.Record.Phase == Joined {
			seen.Endpoint = HostEndpoint{
				Kubelet: other(h.kubeletEndpoint), Admin: other(h.adminEndpoint), KubesprayProxy: h.nginx,
				Uncertified: seen.Record.ControlPlane && !slices.Contains(h.certified, endpointOf(spec)),
				UnusedProxy: h.haproxy && !spec.LocalProxy,
			}
			seen.CertSANs = slices.Concat(seen.CertSANs, without(h.certified, []string{endpointOf(spec)}))
		}
		if node, exists := state.Nodes[name]; h.unadopted && !h.off {
			if seen.Adoption, node.Version = &(Adoption{}), spec.Version; exists {
				state.Nodes[name] = node
			}
		}
		state.Hosts[name] = seen
	}
	if previous := other(w.proxyEndpoint); previous != "" && state.Revisions[KubeProxy] != nil {
		settings := cloneMap(state.Revisions[KubeProxy])
		settings[PreviousEndpointKey] = previous
		state.Revisions = state.Revisions.with(Revisions{KubeProxy: settings})
	}
}

// withEndpoint adds to the acts of a step what they do to the way to the API.
func (w *world) withEndpoint(step Step, acts []act) []act {
	h, spec, endpoint := w.hosts[step.Host], w.spec, endpointOf(w.spec)
	also := func(i int, do func()) {
		first := acts[i].do
		acts[i].do = func() bool {
			ok := first()
			if ok {
				do()
			}
			return ok
		}
	}
	switch action := step.Action; {
	case action == Install || action == Configure:
		also(btoi(action == Install), func() { h.haproxy = h.haproxy || spec.LocalProxy })
	case action == Init || action == Restore || action == JoinControlPlane || action == JoinWorker:
		creates := action == Init || action == Restore
		if published := cmp.Or(w.shared[KubeadmConfig]["endpoint"], ownProxy); !creates && published != endpoint {
			w.fail("%s while the cluster publishes the endpoint %s", step, published)
		}
		also(0, func() {
			h.kubeletEndpoint, h.adminEndpoint, h.certified = endpoint, "", nil
			if step.Record.ControlPlane {
				h.adminEndpoint, h.certified = endpoint, []string{endpoint}
			}
			if creates {
				w.proxyEndpoint = endpoint
			}
		})
	case action == UploadConfig && h.adminEndpoint != endpoint:
		w.fail("%s would publish the endpoint %s", step, h.adminEndpoint)
	case action == RollOut && step.Components[0] == KubeProxy:
		acts = slices.Insert(acts, 1, w.needingQuorum(local(func() { w.proxyEndpoint = endpoint })))
	case action == ReissueAPIServerCertificate:
		w.checkUnused(step, without(h.certified, []string{endpoint})...)
		also(0, func() { h.certified = []string{endpoint} })
	case action == Reset:
		also(len(acts)-1, func() { h.simAccess = simAccess{} })
	}
	return acts
}

// checkUnused checks that kube-proxy and the nodes that stay have left the endpoints that a step takes away.
func (w *world) checkUnused(step Step, endpoints ...string) {
	for _, declared := range w.spec.Hosts {
		h := w.hosts[declared.Name]
		for _, used := range []string{h.kubeletEndpoint, h.adminEndpoint, w.proxyEndpoint} {
			if present(declared) && h.Record.Phase == Joined && slices.Contains(endpoints, used) {
				w.fail("%s while %s or its kube-proxy uses %s", step, declared.Name, used)
			}
		}
	}
}

func (w *world) takeoverActs(step Step) []act {
	h, endpoint := w.hosts[step.Host], endpointOf(w.spec)
	switch step.Action { //nolint:exhaustive // acts handles the other actions
	case Adopt:
		return []act{w.needingQuorum(local(func() { w.shared = w.shared.with(step.Revisions) })),
			inUnit(func() { h.unadopted = false })}
	case CertifyEndpoint:
		if lost := without(h.certified, append(slices.Clone(step.HostSpec.CertSANs), endpoint)); len(lost) > 0 {
			w.fail("%s would drop %v", step, lost)
		}
		return []act{inUnit(func() {
			h.CertSANs = without(step.HostSpec.CertSANs, h.certified)
			h.certified = append(without(h.certified, []string{endpoint}), endpoint)
		})}
	case MoveEndpoint:
		w.checkEndpointWorks(step)
		return []act{
			local(func() { h.Backends = step.Backends }),
			inUnit(func() {
				if h.Record.ControlPlane {
					h.adminEndpoint = endpoint
				}
			}),
			inUnit(func() { h.kubeletEndpoint = endpoint }),
		}
	case RemoveProxy:
		if w.checkUnused(step, kubesprayProxy); !w.spec.LocalProxy {
			w.checkUnused(step, ownProxy)
		}
		return []act{inUnit(func() {
			if h.nginx = false; !w.spec.LocalProxy {
				h.haproxy, h.Backends = false, nil
			}
		})}
	}
	w.checkConversion(step)
	return []act{
		local(func() {}),
		inUnit(func() { h.restarting = !h.etcdPod }),
		inUnit(func() { h.restarting, h.etcdPod = false, true }),
		w.needingQuorum(local(func() {})),
		inUnit(func() { h.Revisions = h.Revisions.with(step.Revisions) }),
		inUnit(func() { h.Record = step.Record }),
		inUnit(func() {
			h.etcdService, h.etcdPod, h.Facts.Listening, h.Facts.ConflictingPaths = false, false, nil, nil
		}),
	}
}

func (w *world) checkEndpointWorks(step Step) {
	if w.spec.LocalProxy && (!w.hosts[step.Host].haproxy || len(step.Backends) == 0) {
		w.fail("%s before it has a proxy", step)
	}
	for _, name := range w.order {
		if w.serving(name) && !slices.Contains(w.hosts[name].certified, endpointOf(w.spec)) {
			w.fail("%s before %s has a certificate for it", step, name)
		}
	}
}

// checkConversion checks that a member is stopped only on a node, after a snapshot, and while all others are up.
func (w *world) checkConversion(step Step) {
	h := w.hosts[step.Host]
	saved := func(h *simHost) bool { return h.SnapshotVersion == step.Version }
	if !h.kubelet || !slices.ContainsFunc(slices.Collect(maps.Values(w.hosts)), saved) {
		w.fail("%s without a kubelet or a snapshot", step)
	}
	for _, member := range w.members {
		if member.Name != step.Host && !w.alive(member) && !h.etcdPod {
			w.fail("%s while %s is down", step, member.Name)
		}
	}
}

// checkTakeover checks that a cluster which has converged uses one endpoint,
// and has nothing of another or of Kubespray.
func (w *world) checkTakeover(spec Spec) {
	for _, declared := range spec.Hosts {
		if !present(declared) || w.op.Delete {
			continue
		}
		want := simAccess{kubeletEndpoint: endpointOf(spec), haproxy: spec.LocalProxy}
		if declared.ControlPlane {
			want.adminEndpoint, want.certified = endpointOf(spec), []string{endpointOf(spec)}
		}
		if got := w.hosts[declared.Name].simAccess; fmt.Sprint(got) != fmt.Sprint(want) ||
			w.proxyEndpoint != endpointOf(spec) {
			w.fail("%s ends with %+v, and kube-proxy with %s", declared.Name, got, w.proxyEndpoint)
		}
	}
}
