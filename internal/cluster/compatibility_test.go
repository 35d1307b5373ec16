package cluster

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestBlockersAndWarnings(t *testing.T) {
	newHost := func(edit func(*Facts)) func(*fixture) {
		return func(s *fixture) {
			s.add('w')
			s.host("h3", func(h *HostState) { edit(&h.Facts) })
		}
	}
	blocked := func(from, to string, port uint16, firewalls map[string]string) func(*fixture) {
		return func(s *fixture) {
			s.add('w')
			check := PortCheck{from, to, netip.AddrPortFrom(s.State.Hosts[to].IP, port)}
			s.State.Ports = PortReport{[]BlockedPort{{check, "the connection times out"}}, firewalls}
		}
	}
	mode := func(from, to string) func(*fixture) {
		return func(s *fixture) {
			s.set(KubeProxy, ProxyModeKey, from)
			s.State.Revisions = s.Revisions
			s.set(KubeProxy, ProxyModeKey, to)
			s.ProxyMode = to
			s.everyHost(func(h *HostState) {
				h.Record.Settings = Settings{"spec.network.podCIDR": DefaultPodCIDR, proxyModeField: from}
			})
		}
	}
	gate := func(name string) func(*fixture) {
		return func(s *fixture) {
			s.everyHost(func(h *HostState) {
				h.Record.Settings = Settings{
					"spec.network.podCIDR": DefaultPodCIDR, KubeadmGatesField + "." + name: "true",
				}
			})
		}
	}
	for _, tt := range []struct {
		name             string
		change           func(*fixture)
		blocker, warning string
	}{
		{name: "a running cgroup v1 node is left alone", change: func(s *fixture) {
			s.everyHost(func(h *HostState) { h.Facts.CgroupV1 = true })
		}},
		{name: "but not upgraded", blocker: "h2: it uses cgroup v1, on which the kubelet of v1.35 does not start",
			change: func(s *fixture) {
				s.setVersion("v1.35.12")
				s.host("h2", func(h *HostState) { h.Facts.CgroupV1 = true })
			}},
		{name: "an adopted kubelet's flag", blocker: "h2: kubelet lost the flag --cloud-config in v1.34",
			change: func(s *fixture) {
				s.setVersion("v1.34.9")
				s.host("h2", func(h *HostState) { h.KubeletFlags = []string{"node-ip", "cloud-config"} })
			}},
		{name: "a pin of etcd that is removed", blocker: "etcd cannot go back from 3.7.0-0 to 3.6.5-0",
			change: func(s *fixture) {
				s.host("h1", func(h *HostState) {
					h.Revisions, h.EtcdTag, h.UnpinnedEtcd = h.Revisions.with(Revisions{
						Etcd: {TagKey: "3.7.0-0"},
					}), "3.7.0-0", "3.6.5-0"
				})
			}},
		{name: "a restore may take etcd back", change: func(s *fixture) {
			s.op.Restore = &RestoreRequest{ID: "a", CA: s.State.Hosts["h1"].CA, Nodes: []string{"h1", "h2"}}
			s.host("h1", func(h *HostState) {
				h.Revisions, h.EtcdTag = h.Revisions.with(Revisions{Etcd: {VersionKey: "v1.37.3"}}), "3.7.3-0"
			})
		}},
		{name: "an etcd below the floor", blocker: "which takes 3.6.11 or later", change: func(s *fixture) {
			s.set(Etcd, TagKey, "3.7.0-0")
			s.host("h1", func(h *HostState) { h.EtcdTag = "3.6.8-0" })
		}},
		{name: "a removed API", warning: "[clients still call a.v1beta1.x, which is removed in v1.35; ",
			change: func(s *fixture) {
				s.setVersion("v1.35.12")
				s.State.RemovedAPIs = []RemovedAPI{{"b.v1beta1.x", "1.36"}, {"a.v1beta1.x", "1.35"}}
			}},
		{name: "the end of life", warning: "v1.34 reached its end of life", change: func(s *fixture) {
			s.State.Now = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)
		}},
		{name: "a new mode of kube-proxy", change: mode("ipvs", "nftables")},
		{name: "but not past nftables", change: mode("ipvs", "iptables"), blocker: "would leave its ipvs rules behind"},
		{name: "a gate that kubeadm removes may go", change: gate("PublicKeysECDSA")},
		{name: "another may not", change: gate("RootlessControlPlane"), blocker: "RootlessControlPlane differs"},
		{name: "old CNI plugins without iptables", warning: "h2: without iptables, CNI plugins 1.8.0",
			change: func(s *fixture) {
				s.host("h2", func(h *HostState) {
					h.Facts.NoIptables, h.Installed = true, Versions{CNIPlugins: "1.8.0"}
				})
			}},
		{name: "Flatcar", blocker: "h3: it runs Flatcar 4081, which Pando does not support: its /usr is read-only",
			change: newHost(func(f *Facts) {
				f.OS, f.ConflictingPaths = OS{ID: "flatcar", Name: "Flatcar 4081"}, []string{"containerd.service"}
			})},
		{name: "Fedora CoreOS", blocker: "image-based",
			change: newHost(func(f *Facts) { f.OS = OS{ID: "fedora", Variant: "coreos", Version: "43"} })},
		{name: "CentOS 7", blocker: "too old before version 8",
			change: newHost(func(f *Facts) { f.OS = OS{ID: "centos", Version: "7"} })},
		{name: "an unknown distribution", warning: "it runs arch, which Pando does not know",
			change: newHost(func(f *Facts) { f.OS = OS{ID: "arch"} })},
		{name: "a derived distribution gets its parent's advice", blocker: "dnf install kernel-modules-extra",
			change: newHost(func(f *Facts) {
				f.OS, f.MissingFeatures = OS{
					ID: "eurolinux", Like: []string{"rhel", "fedora"}, Version: "10.0",
				}, []string{"br_netfilter"}
			})},
		{name: "programs are named by their packages", blocker: "`apt-get install iproute2 nftables`",
			change: newHost(func(f *Facts) { f.OS, f.MissingTools = OS{ID: "debian"}, []string{FirewallTool, "ip"} })},
		{name: "a resolver on loopback", blocker: "resolvConf", change: func(s *fixture) {
			s.HostResolvers = true
			newHost(func(f *Facts) { f.LoopbackResolver = "127.0.0.1" })(s)
		}},
		{name: "firewalld", change: blocked("h3", "h1", APIPort, map[string]string{"h1": "firewalld"}),
			blocker: "h1: h3 cannot reach its TCP port 6443 (the API server) at 10.77.0.1: " +
				"the connection times out; firewalld is active on h1"},
		{name: "a security group", change: blocked("h1", "h3", KubeletPort, nil), blocker: "security group"},
		{name: "between workers", change: blocked("h2", "h3", KubeletPort, nil),
			warning: "h3: h2 cannot reach its TCP port 10250"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := running(t, "cw")
			tt.change(s)
			plan := Preview(s.Spec, s.op, s.State)
			if tt.blocker != "" && (len(plan.Steps) > 0 || len(plan.Blockers) != 1) {
				t.Errorf("want one blocker and no step before it, got %v and %s", plan.Blockers, outline(plan.Steps))
			}
			for want, problems := range map[*string][]Problem{&tt.blocker: plan.Blockers, &tt.warning: plan.Warnings} {
				if got := fmt.Sprint(problems); !strings.Contains(got, *want) || *want == "" && len(problems) > 0 {
					t.Errorf("got %s, want %q", got, *want)
				}
			}
		})
	}
}

func TestPortChecks(t *testing.T) {
	s := running(t, "cw")
	if checks := PortChecks(s.Spec, s.op, s.State); len(checks) > 0 {
		t.Errorf("a cluster with no new host tries %v", checks)
	}
	s.add('c')
	const want = "[{h1 h3 10.77.0.3:6443} {h1 h3 10.77.0.3:10250} {h1 h3 10.77.0.3:2379} {h1 h3 10.77.0.3:2380} {h2 " +
		"h3 10.77.0.3:6443} " +
		"{h3 h1 10.77.0.1:6443} {h3 h1 10.77.0.1:10250} {h3 h1 10.77.0.1:2379} {h3 h1 10.77.0.1:2380} {h3 " +
		"h2 10.77.0.2:10250}]"
	if got := fmt.Sprint(PortChecks(s.Spec, s.op, s.State)); got != want {
		t.Errorf("got %s", got)
	}
	large := specOf("ccc" + strings.Repeat("w", 500))
	if n := len(PortChecks(large, Operation{}, bareHosts(large))); n > 500*(6+workerPeers)+24 {
		t.Errorf("503 hosts take %d checks", n)
	}
}

// An adopted cluster has a pod network that its spec says nothing of.
func TestAPodNetworkFromElsewhereIsObserved(t *testing.T) {
	s := running(t, "cww")
	s.Bridge = false
	s.set(Kubelet, "maxPods", "9")
	s.everyHost(func(h *HostState) { h.Subnet = netip.Prefix{} })
	for _, name := range []string{"h1", "h2"} {
		s.host(name, func(h *HostState) { h.Revisions = h.Revisions.with(s.Revisions.Of(Kubelet)) })
	}
	s.node("h2", func(n *Node) { n.Ready = false })
	if d := Decide(s.Spec, s.op, s.State); len(d.Steps) > 0 ||
		!strings.Contains(fmt.Sprint(d.Waits), "h2: its Node is not Ready") {
		t.Errorf("with an updated node down, it takes %q and waits for %v", outline(d.Steps), d.Waits)
	}

	s = running(t, "c")
	s.Bridge, s.Addons, s.State.Addons = false, []Addon{{Name: "a"}}, map[string]AddonState{"a": {Current: true}}
	s.node("h1", func(n *Node) { n.Ready = false })
	if d := Decide(s.Spec, s.op, s.State); !d.empty() {
		t.Errorf("an addon that is no CNI leads to %+v", d)
	}
	if s.Addons[0].PodNetwork = true; len(Decide(s.Spec, s.op, s.State).Waits) != 1 {
		t.Error("the Node is not waited for after a CNI addon")
	}
}

func TestPreviewEndsAtAStepThatItCannotPredict(t *testing.T) {
	s := running(t, "c")
	for _, action := range []Action{"new-action", SnapshotEtcd} {
		forever := func(Spec, Operation, State) Decision {
			return Decision{Steps: []Step{{Action: action, Host: "h1"}}}
		}
		if plan := preview(s.Spec, s.op, s.State, forever); !strings.Contains(fmt.Sprint(plan.Blockers),
			string(action)+" h1 cannot be predicted") {
			t.Errorf("%s: the blockers are %v", action, plan.Blockers)
		}
	}
}
