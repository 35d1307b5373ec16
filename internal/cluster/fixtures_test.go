package cluster

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func addressOf(n int) netip.Addr { return netip.AddrFrom4([4]byte{10, 77, byte(n >> 8), byte(n)}) }

// hostSpec returns host hN, as a control plane for the role c, a worker for w, and a host of etcd for e.
func hostSpec(n int, role rune) Host {
	declared := v1alpha1.Host{
		Name: fmt.Sprint("h", n), Address: addressOf(n).String(), Roles: []v1alpha1.Role{v1alpha1.RoleWorker},
	}
	if role == 'c' {
		declared.Roles[0] = v1alpha1.RoleControlPlane
	}
	if role == 'e' {
		declared.Roles[0] = v1alpha1.RoleEtcd
	}
	return NewHost(declared)
}

// specOf returns a cluster with a host for each letter of roles.
func specOf(roles string) Spec {
	spec := Spec{
		Name: "edge", Version: "v1.34.3", Bridge: true, LocalProxy: true, EtcdDir: "/var/lib/etcd",
		ProxyMode: "nftables",
		PodCIDR:   netip.MustParsePrefix(DefaultPodCIDR), ServiceCIDR: netip.MustParsePrefix(DefaultServiceCIDR),
		Settings: Settings{"spec.network.podCIDR": DefaultPodCIDR}, MaxUnavailable: 1,
	}
	spec.setVersion("v1.34.3")
	for i, role := range roles {
		spec.Hosts = append(spec.Hosts, hostSpec(i+1, role))
	}
	return spec
}

// setVersion changes the version of every component, and keeps their other settings.
func (s *Spec) setVersion(version string) {
	s.Version = version
	for _, c := range append(StaticPods(), Kubelet, KubeadmConfig, KubeProxy, CoreDNS) {
		s.set(c, VersionKey, version)
	}
}

func (s *Spec) set(c Component, key, value string) {
	settings := cloneMap(s.Revisions[c])
	settings[key] = value
	s.Revisions = s.Revisions.with(Revisions{c: settings})
}

func bareHost(ip netip.Addr) HostState {
	return HostState{Reach: Reached, IP: ip, Facts: Facts{
		Arch: "amd64", Kernel: "6.1.0-18-amd64", MachineID: ip.String(), Systemd: true,
		Networks: []netip.Prefix{netip.PrefixFrom(ip, 16)}, MemoryBytes: 4 << 30, DiskBytes: 40 << 30,
	}}
}

func bareHosts(spec Spec) State {
	state := State{Hosts: map[string]HostState{}}
	for _, host := range spec.Hosts {
		state.Hosts[host.Name] = bareHost(netip.MustParseAddr(host.Address))
	}
	return state
}

// fixture is a spec and a state that a test edits.
type fixture struct {
	Spec
	op    Operation
	State State
}

// running returns a healthy cluster, as the simulated world builds it.
func running(t testing.TB, roles string) *fixture {
	spec := specOf(roles)
	w := newWorld(t, 1, len(roles))
	if blockers := w.run(spec, nil); len(blockers) > 0 {
		t.Fatal(blockers)
	}
	return &fixture{Spec: spec, State: w.observe(spec)}
}

func (s *fixture) host(name string, edit func(*HostState)) {
	host := s.State.Hosts[name]
	edit(&host)
	s.State.Hosts[name] = host
}

func (s *fixture) node(name string, edit func(*Node)) {
	node := s.State.Nodes[name]
	edit(&node)
	s.State.Nodes[name] = node
}

func (s *fixture) add(role rune) {
	host := hostSpec(len(s.Hosts)+1, role)
	s.Hosts = append(s.Hosts, host)
	s.State.Hosts[host.Name] = bareHost(netip.MustParseAddr(host.Address))
}

// unadopt makes hosts look as those of plain kubeadm do under --adopt.
func (s *fixture) unadopt(names ...string) {
	for _, name := range names {
		s.host(name, func(h *HostState) {
			h.Adoption, h.StaleFiles, h.Restarts = &Adoption{}, []string{"units"}, []string{"kubelet"}
		})
		s.node(name, func(n *Node) { n.Version = s.Version })
	}
}

func (s *fixture) remove(n int) { s.Hosts[n-1].State = v1alpha1.StateAbsent }

// replace puts another state in the place of a host's, and stops its etcd member.
func (s *fixture) replace(name string, state HostState) {
	s.State.Hosts[name] = state
	for i, member := range s.State.Members {
		if member.Name == name {
			s.State.Members[i].Healthy = false
		}
	}
}

func (s *fixture) powerOff(name string) { s.replace(name, HostState{Error: "no route to host"}) }
func (s *fixture) wipe(name string)     { s.replace(name, bareHost(s.State.Hosts[name].IP)) }

// outline writes steps as "action host", with ! after those that destroy and ~ after those that restart.
func outline(steps []Step) string {
	words := make([]string, len(steps))
	for i, step := range steps {
		words[i] = step.String()
		if step.Destroys != "" {
			words[i] += "!"
		}
		if len(step.Restarts) > 0 {
			words[i] += "~"
		}
	}
	return strings.Join(words, ", ")
}
