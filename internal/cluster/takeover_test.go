package cluster

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// TestKubesprayIsTakenOverWithoutAnOutage kills runs at random points. After every act some API server has to serve,
// and no step may evict a pod or touch etcd's membership.
func TestKubesprayIsTakenOverWithoutAnOutage(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			roles := []string{"cccw", "cceeew"}[seed%2]
			w, spec, seen := newWorld(t, seed, len(roles)), specOf(roles), map[Action]int{}
			w.converge(spec, seen)
			w.takeOver(spec, seen, func() bool {
				if !slices.ContainsFunc(w.order, w.serving) {
					w.fail("no API server serves")
				}
				for _, step := range w.taken {
					if step.Drains || slices.Contains([]Action{Drain, Reset, RemoveMember, AddMember}, step.Action) {
						w.fail("the run took %s", step)
					}
				}
				return w.rand.IntN(12) == 0
			})
		})
	}
}

// kubespray returns a cluster as Kubespray builds it, under --adopt.
func kubespray(t *testing.T, roles string) *fixture {
	w, spec := newWorld(t, 1, len(roles)), specOf(roles)
	spec.Endpoint = ownProxy
	w.converge(spec, map[Action]int{})
	w.becomeKubespray(spec)
	return &fixture{Spec: spec, op: w.op, State: w.observe(spec)}
}

func checkPlan(t *testing.T, s *fixture, steps, says string) {
	t.Helper()
	plan := Preview(s.Spec, s.op, s.State)
	text := fmt.Sprint(plan.Blockers)
	for _, step := range plan.Steps {
		text += fmt.Sprintln(step.Reason, step.Changes, step.Destroys)
	}
	if got := outline(plan.Steps); got != steps || !strings.Contains(text, says) {
		t.Errorf("got %q and %s\nwant %q and %q", got, text, steps, says)
	}
}

func TestPlansForKubespray(t *testing.T) {
	const stacked = "adopt h1!, adopt h2!, configure h1, configure h2, move-endpoint h1, move-endpoint h2~, " +
		"snapshot h1, convert-etcd h1~, update-control-plane h1~, publish h1, roll-out h1~, remove-proxy h2"
	for name, tt := range map[string]struct {
		roles       string
		change      func(*fixture)
		steps, says string
	}{
		"localhost's port goes": {roles: "cw", steps: stacked + "!", says: "spec.localhostAPI would keep"},
		"localhost's port stays": {roles: "cw", change: func(s *fixture) { s.LocalhostAPI = true },
			steps: stacked, says: "takes the place of Kubespray's"},
		"a setting of etcd that the spec lacks": {roles: "cw", steps: stacked + "!",
			says: "etcd: --election-timeout: 5000 -> (unset)",
			change: func(s *fixture) {
				settings := Settings{VersionKey: s.Version, "--election-timeout": "5000"}
				s.host("h1", func(h *HostState) { h.EtcdService = &EtcdService{Settings: settings} })
			}},
		"etcd on a host of its own": {roles: "ce",
			steps: "adopt h1!, configure h1, move-endpoint h1, publish h1, install h2, join-worker h2, snapshot h2, " +
				"convert-etcd h2~, update-control-plane h1~, roll-out h1~, route h1, route h2"},
		"a member that is not listed": {roles: "cee", change: func(s *fixture) { s.Hosts = s.Hosts[:2] },
			says: "etcd has the member etcd1 at 10.77.0.3, which is not in spec.hosts"},
		"no member is listed": {roles: "ce", change: func(s *fixture) { s.Hosts = s.Hosts[:1] },
			says: "list etcd's hosts with the role etcd"},
		"a member without the role": {roles: "ce", says: "h2: it runs a member of etcd",
			change: func(s *fixture) { s.Hosts[1] = hostSpec(2, 'w') }},
		"a member that is down": {roles: "ceee", change: func(s *fixture) { s.powerOff("h3") },
			says: "h3: no route to host"},
		"an upgrade before the end": {roles: "ccc", says: "finish the adoption at v1.34.3 first",
			change: func(s *fixture) {
				for _, h := range s.Hosts {
					s.host(h.Name, func(h *HostState) { h.Adoption = nil })
				}
				s.setVersion("v1.34.4")
			}},
	} {
		t.Run(name, func(t *testing.T) {
			s := kubespray(t, tt.roles)
			if tt.change != nil {
				tt.change(s)
			}
			checkPlan(t, s, tt.steps, tt.says)
		})
	}
}

func TestAnotherEtcdServiceIsLeftAlone(t *testing.T) {
	s := running(t, "c")
	s.add('e')
	s.host("h2", func(h *HostState) {
		h.EtcdService, h.Facts.ConflictingPaths = &EtcdService{Version: "3.6.5"}, []string{s.EtcdDir}
	})
	checkPlan(t, s, "", s.EtcdDir)
}

func TestTheTunnelOfAnotherPodNetworkIsNotInTheWay(t *testing.T) {
	for network, refused := range map[string]bool{"10.244.3.1/32": false, "10.244.3.1/24": true} {
		s := running(t, "c")
		s.Bridge = false
		s.add('w')
		s.host("h2", func(h *HostState) { h.Facts.Networks = append(h.Facts.Networks, netip.MustParsePrefix(network)) })
		if got := fmt.Sprint(Decide(s.Spec, s.op, s.State).Blockers); strings.Contains(got, "overlaps") != refused {
			t.Errorf("with %s, the blockers are %s", network, got)
		}
	}
}

func TestPlansForTheEndpoint(t *testing.T) {
	const (
		balancer = "api.example:6443"
		move     = "certify-endpoint h1, move-endpoint h1~, move-endpoint h2~, publish h1, roll-out h1~, "
	)
	for name, tt := range map[string]struct {
		from, to    string
		change      func(*fixture)
		steps, says string
	}{
		"added": {from: ownProxy, to: balancer, steps: move + "remove-proxy h1!, remove-proxy h2!, certify h1",
			says: "endpoint: 127.0.0.1:7443 -> api.example:6443"},
		"changed": {from: balancer, to: "other.example:443", steps: move + "certify h1",
			says: "kube-proxy: leaves the endpoint api.example:6443"},
		"removed": {from: balancer, to: ownProxy, steps: "configure h1, configure h2, " + move + "certify h1",
			says: "remove api.example"},
		"the old one is gone, and no Node is Ready": {from: balancer, to: "other.example:443",
			steps: move + "certify h1",
			change: func(s *fixture) {
				s.node("h1", func(n *Node) { n.Ready = false })
				s.node("h2", func(n *Node) { n.Ready = false })
			}},
		"a host is down": {from: ownProxy, to: balancer, change: func(s *fixture) { s.powerOff("h2") },
			says: "h2: versions and settings cannot change while it does not answer"},
		"removed during an upgrade": {from: balancer, to: ownProxy, change: func(s *fixture) {
			s.setVersion("v1.34.4")
		},
			says: "apply one of the two first"},
		"it is the proxy that would be removed": {from: ownProxy, to: "localhost:7443", change: func(s *fixture) {
			s.host("h2", func(h *HostState) { h.Endpoint.IsUnusedProxy = true })
		}, says: "h2: spec.controlPlaneEndpoint localhost:7443 is Pando's own proxy"},
		"it is the floating address that would be removed": {from: ownProxy, to: "10.77.0.100:6443",
			change: func(s *fixture) { s.State.Network.APIAddress = addressOf(100) },
			says:   "[spec.controlPlaneEndpoint 10.77.0.100:6443 is the floating address"},
		"it is a control plane that would be removed": {from: "10.77.0.1:6443", to: "10.77.0.1:6443",
			change: func(s *fixture) { s.add('c'); s.remove(1) },
			says:   "h1: it is marked absent, but spec.controlPlaneEndpoint 10.77.0.1:6443 is its API server"},
		"an earlier release recorded it": {from: balancer, to: "other.example:443", steps: move + "certify h1",
			change: func(s *fixture) {
				settings := cloneMap(s.Settings)
				settings["spec.controlPlaneEndpoint"] = balancer
				s.host("h1", func(h *HostState) { h.Record.Settings = settings })
			}},
	} {
		t.Run(name, func(t *testing.T) {
			w, spec := newWorld(t, 1, 2), specOf("cw")
			spec.setEndpoint(tt.from)
			w.converge(spec, map[Action]int{})
			spec.setEndpoint(tt.to)
			s := &fixture{Spec: spec, State: w.observe(spec)}
			if tt.change != nil {
				tt.change(s)
			}
			checkPlan(t, s, tt.steps, tt.says)
		})
	}
}

func TestAPlanSaysThatKubeconfigsForThePreviousEndpointStopWorking(t *testing.T) {
	s := running(t, "cw")
	s.setEndpoint("new.example:6443")
	s.host("h1", func(h *HostState) { h.Endpoint.Admin, h.CertSANs = "old.example:443", []string{"old.example"} })
	for _, kept := range []bool{false, true} {
		if kept {
			s.Hosts[0].CertSANs = []string{"old.example"}
		}
		notes := fmt.Sprint(Decide(s.Spec, s.op, s.State).Warnings)
		if strings.Contains(notes, "old.example:443 stop working") == kept {
			t.Errorf("with the name kept: %t, the notes are %s", kept, notes)
		}
	}
	s.host("h1", func(h *HostState) { h.Endpoint.Admin, h.CertSANs = ownProxy, []string{"127.0.0.1"} })
	if notes := Decide(s.Spec, s.op, s.State).Warnings; len(notes) > 0 {
		t.Errorf("leaving the nodes' proxies has the notes %v", notes)
	}
}
