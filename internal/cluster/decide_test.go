package cluster

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func TestPlanOfANewCluster(t *testing.T) {
	spec := specOf("cccw")
	spec.Addons = []Addon{{Name: "cni"}, {Name: "old", Absent: true}}
	want := "install h1, init h1, install h2, install h3, install h4, join-control-plane h2, join-worker h4, " +
		"join-control-plane h3, " +
		"route h1, route h2, route h3, route h4, apply-addon cni"
	if got := outline(Preview(spec, Operation{}, bareHosts(spec)).Steps); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestPlanOfAChange(t *testing.T) {
	tests := []struct {
		name, roles string
		change      func(*fixture)
		// steps is the whole plan; blocker and warning are parts of the text.
		steps, blocker, warning string
	}{
		{name: "nothing", roles: "cccw", change: func(*fixture) {}},
		{name: "a new worker restarts nothing", roles: "cw", change: func(s *fixture) { s.add('w') },
			steps: "install h3, join-worker h3, route h1, route h2, route h3"},
		{name: "a worker leaves", roles: "cww", change: func(s *fixture) { s.remove(3) },
			steps: "drain h3!, route h1, route h2, reset h3!, delete-node h3!"},
		{name: "the only control plane is replaced", roles: "c", change: func(s *fixture) { s.add('c'); s.remove(1) },
			steps: "install h2, join-control-plane h2, route h2, balance h2, drain h1!, route h2, " +
				"remove-member h1!, reset h1!, delete-node h1!"},
		{name: "a worker joins while the first control plane is dead", roles: "ccc", change: func(s *fixture) {
			s.powerOff("h1")
			s.add('w')
		},
			steps: "install h4, join-worker h4, route h2, route h3, route h4", warning: "h1: left as it is"},
		{name: "a dead control plane goes before a new one comes", roles: "ccc", change: func(s *fixture) {
			s.powerOff("h1")
			s.remove(1)
			s.add('c')
		},
			steps: "remove-member h1!, delete-node h1!, install h4, join-control-plane h4, route h2, route h3, " +
				"route h4, balance h2, balance h3",
			warning: "h1: cannot be reset"},
		{name: "no control plane joins beside a dead one", roles: "ccc", change: func(s *fixture) {
			s.powerOff("h1")
			s.add('c')
		},
			steps: "install h4", blocker: "not a healthy voter: h1", warning: "h1"},
		{name: "no live control plane leaves beside a dead one", roles: "ccc", change: func(s *fixture) {
			s.powerOff("h1")
			s.remove(2)
		},
			steps:   "balance h3, drain h2!, route h3",
			blocker: "would lose quorum, with 1 of 2 members healthy (down: h1)", warning: "h1"},
		{name: "a wiped control plane rejoins", roles: "ccc", change: func(s *fixture) { s.wipe("h2") },
			steps: "remove-member h2!, delete-node h2!, install h2, join-control-plane h2, route h1, " +
				"route h2, route h3"},
		{name: "a lost control plane is never recreated", roles: "cw", change: func(s *fixture) {
			s.wipe("h1")
			s.State.Available = false
		},
			blocker: "has existed (on h2)"},
		{name: "nor while the host that had it does not answer", roles: "c",
			change: func(s *fixture) {
				s.powerOff("h1")
				s.remove(1)
				s.add('c')
				s.State.Available = false
			}, blocker: "this one may"},
		{name: "quorum is lost", roles: "ccc", change: func(s *fixture) {
			s.powerOff("h1")
			s.powerOff("h2")
			s.State.Available = false
		},
			blocker: "bring back h1, h2"},
		{name: "a node missing from the spec is left alone", roles: "ccw", change: func(s *fixture) {
			s.Hosts = s.Hosts[:1]
		},
			warning: "h2: left alone"},
		{name: "a spare is not joined", roles: "c", change: func(s *fixture) {
			s.add('w')
			s.Hosts[1].State = v1alpha1.StateSpare
		}},
		{name: "a spare that has joined stays", roles: "cw", change: func(s *fixture) {
			s.Hosts[1].State = v1alpha1.StateSpare
		}},
		{name: "a label", roles: "cw", change: func(s *fixture) {
			s.Hosts[1].Labels = map[string]string{"disk": "ssd"}
		}, steps: "label h2"},
		{name: "someone else's label stays", roles: "cw", change: func(s *fixture) {
			s.node("h2", func(n *Node) { n.Labels = map[string]string{WorkerRole: "", "theirs": "x"} })
		}},
		{name: "a new name for a control plane", roles: "c", change: func(s *fixture) {
			s.Hosts[0].CertSANs = []string{"h1", "api.example"}
		}, steps: "certify h1"},
		{name: "a changed file", roles: "cw", change: func(s *fixture) {
			s.host("h2", func(h *HostState) {
				h.StaleFiles, h.Restarts = []string{"/etc/containerd/config.toml"}, []string{"containerd"}
			})
		}, steps: "configure h2~"},
		{name: "an addon that drops objects", roles: "c", change: func(s *fixture) {
			s.Addons, s.State.Addons = []Addon{{Name: "a"}}, map[string]AddonState{"a": {Deletes: 2}}
		}, steps: "apply-addon a!"},
		{name: "a setting that cannot change", roles: "cw", change: func(s *fixture) {
			s.Settings = Settings{"spec.network.podCIDR": "10.1.0.0/16"}
		},
			blocker: "set it back to 10.244.0.0/16"},
		{name: "an upgrade", roles: "ccww", change: func(s *fixture) {
			s.setVersion("v1.35.1")
			s.State.BlockingPDBs = []string{"shop/db"}
		},
			steps: "stage h1, stage h2, stage h3, stage h4, snapshot h1, update-control-plane h1~, " +
				"update-control-plane h2~, publish h1, " +
				"update-node h1!~, update-node h2!~, update-node h3!~, update-node h4!~, roll-out h1~, roll-out h1~",
			warning: "disruption budget shop/db"},
		{name: "an adoption shows all that follows from it", roles: "cw", change: func(s *fixture) {
			s.unadopt("h1", "h2")
			s.host("h1", func(h *HostState) {
				h.Revisions = h.Revisions.with(Revisions{Scheduler: {VersionKey: s.Version, "--v": "3"}})
			})
		}, steps: "adopt h1!, adopt h2!, configure h1~, configure h2~, update-control-plane h1~"},
		{name: "an adoption is finished", roles: "cw", change: func(s *fixture) {
			s.unadopt("h2")
		}, steps: "adopt h2!, configure h2~"},
		{name: "a blocker of many hosts is reported once", roles: "cww", change: func(s *fixture) {
			s.unadopt("h1", "h2", "h3")
			s.State.Hosts["h2"].Adoption.Blockers, s.State.Hosts["h3"].Adoption.Blockers = []Problem{
				{Reason: "it runs Docker"},
			}, []Problem{{Reason: "it runs Docker"}}
		}, blocker: "h2, h3: it runs Docker"},
		{name: "no adoption under another name", roles: "cw", change: func(s *fixture) {
			s.unadopt("h2")
			delete(s.State.Nodes, "h2")
		}, blocker: "no Node of this name"},
		{name: "nor with another role", roles: "cc", change: func(s *fixture) {
			s.unadopt("h2")
			s.Hosts[1].ControlPlane = false
		}, blocker: "add control-plane to its roles"},
		{name: "nor without a control plane", roles: "cc", change: func(s *fixture) {
			s.unadopt("h1")
			s.Hosts = s.Hosts[:1]
		}, blocker: "h2: it is a control plane", warning: "h2"},
		{name: "nor of two clusters as one", roles: "cw", change: func(s *fixture) {
			s.unadopt("h2")
			s.host("h2", func(h *HostState) { h.CA = "other" })
		},
			blocker: "different CAs"},
		{name: "nor of a cluster that is down", roles: "c", change: func(s *fixture) {
			s.unadopt("h1")
			s.State.Available = false
		}, blocker: "only a working cluster"},
		{name: "a skipped minor", roles: "c", change: func(s *fixture) {
			s.setVersion("v1.36.0")
		}, blocker: "apply a release of v1.35 first"},
		{name: "a downgrade", roles: "c", change: func(s *fixture) {
			s.setVersion("v1.34.2")
		}, blocker: "cannot be downgraded; set it to v1.34.3"},
		{name: "a downgrade of etcd", roles: "c", change: func(s *fixture) {
			s.set(Etcd, TagKey, "3.5.21-0")
			s.host("h1", func(h *HostState) { h.EtcdTag = "3.6.5-0" })
		}, blocker: "etcd cannot go back"},
		{name: "an upgrade with a host down", roles: "cw", change: func(s *fixture) {
			s.setVersion("v1.34.4")
			s.powerOff("h2")
		},
			blocker: "h2: versions and settings cannot change", warning: "h2"},
		{name: "an upgrade while a control plane leaves", roles: "cc", change: func(s *fixture) {
			s.setVersion("v1.34.4")
			s.remove(2)
		},
			blocker: "h2: it is marked absent, so its API server would miss"},
		{name: "a flag", roles: "ccw", change: func(s *fixture) {
			s.set(Scheduler, "--v", "2")
		}, steps: "update-control-plane h1~, update-control-plane h2~"},
		{name: "a kubelet's setting drains nothing", roles: "cw", change: func(s *fixture) {
			s.set(Kubelet, "maxPods", "9")
		}, steps: "update-node h1~, update-node h2~"},
		{name: "an edited manifest", roles: "cc", change: func(s *fixture) {
			s.host("h2", func(h *HostState) { h.Drifted = []Component{APIServer} })
		},
			steps: "update-control-plane h2~"},
		{name: "a missing manifest needs no API", roles: "c", change: func(s *fixture) {
			s.State.Available = false
			s.host("h1", func(h *HostState) { h.Drifted, h.APIServerReady = []Component{APIServer}, false })
		}, steps: "configure h1~"},
		{name: "a kubelet without its configuration is repaired before its Node shows it", roles: "cw",
			change: func(s *fixture) {
				s.host("h2", func(h *HostState) { h.Drifted, h.KubeletConfigLost = []Component{Kubelet}, true })
			}, steps: "configure h2~"},
		{name: "a lost etcd is never recreated", roles: "c", change: func(s *fixture) {
			s.State.Available = false
			s.host("h1", func(h *HostState) { h.EtcdLost, h.StoppedServices = true, []string{"kubelet"} })
		}, blocker: "restore"},
		{name: "a role that cannot change", roles: "cw", change: func(s *fixture) {
			s.Hosts[1].ControlPlane = true
		}, blocker: "control-plane role"},
		{name: "an address that cannot change", roles: "cw", change: func(s *fixture) {
			s.host("h2", func(h *HostState) { h.IP = addressOf(9) })
		},
			blocker: "cannot move to 10.77.0.9"},
		{name: "a live node's name on another machine", roles: "cw", change: func(s *fixture) {
			s.State.Hosts["h2"] = bareHost(addressOf(9))
		},
			blocker: "on another machine, at 10.77.0.2"},
		{name: "a changed host key is not a dead host", roles: "cw",
			change: func(s *fixture) {
				s.State.Hosts["h2"] = HostState{
					Reach: Refused, Error: "the host key has changed",
				}
			}, blocker: "host key"},
		{name: "another cluster's host", roles: "cw", change: func(s *fixture) {
			s.host("h2", func(h *HostState) { h.Record.Cluster = "core" })
		},
			blocker: `another cluster, "core"`},
		{name: "another cluster of the same name", roles: "cw", change: func(s *fixture) {
			s.host("h2", func(h *HostState) { h.CA = "other" })
		},
			blocker: "different CAs: [h1], [h2]"},
		{name: "a host record of a later format", roles: "cw", change: func(s *fixture) {
			s.host("h2", func(h *HostState) { h.Record = HostRecord{Format: HostRecordFormat + 1} })
		},
			blocker: "a newer Pando"},
		{name: "an absent host that another cluster has taken", roles: "c", change: func(s *fixture) {
			s.add('w')
			s.remove(2)
			s.host("h2", func(h *HostState) { h.CA = "other" })
		}, warning: "h2: left alone"},
		{name: "delete", roles: "cw", change: func(s *fixture) {
			s.op.Delete, s.Settings = true, nil
		}, steps: "reset h2!, reset h1!"},
		{name: "delete with a host down", roles: "cw", change: func(s *fixture) {
			s.op.Delete = true
			s.powerOff("h2")
		}, blocker: "set its state to absent"},
		{name: "delete with another cluster's host", roles: "cw", change: func(s *fixture) {
			s.op.Delete = true
			s.host("h2", func(h *HostState) { h.Record = HostRecord{} })
		}, blocker: "which Pando did not make"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := running(t, tt.roles)
			tt.change(s)
			before := s.State.clone()
			plan := Preview(s.Spec, s.op, s.State)
			if got := outline(plan.Steps); got != tt.steps {
				t.Errorf("steps:\n got %s\nwant %s", got, tt.steps)
			}
			for want, problems := range map[*string][]Problem{&tt.blocker: plan.Blockers, &tt.warning: plan.Warnings} {
				if got := fmt.Sprint(problems); !strings.Contains(got, *want) || *want == "" && len(problems) > 0 {
					t.Errorf("got %s, want %q", got, *want)
				}
			}
			if !reflect.DeepEqual(before, s.State.clone()) {
				t.Error("Preview changed its input")
			}
		})
	}
}

func TestEtcdIsAdvisedToRepairItsMembersBefore36(t *testing.T) {
	for _, tt := range []struct {
		kubernetes, running, pinned string
		advised                     bool
	}{
		{"v1.34.3", "3.5.21-0", "", true},
		{"v1.33.4", "3.5.25-0", "3.6.5-0", true},
		{"v1.34.3", "3.5.26-0", "", true},
		{"v1.34.3", "3.5.32-0", "", false},
		{"v1.34.3", "3.5.21-0", "3.5.26-0", false},
		{"v1.33.4", "3.5.21-0", "", false},
		{"v1.34.3", "3.6.4-0", "", false},
	} {
		s := running(t, "c")
		s.setVersion(tt.kubernetes)
		s.set(Etcd, TagKey, tt.pinned)
		s.host("h1", func(h *HostState) {
			h.EtcdTag, h.Revisions = tt.running, h.Revisions.with(Revisions{Etcd: {VersionKey: "v1.33.1"}})
		})
		if warnings := fmt.Sprint(Decide(s.Spec, s.op, s.State).Warnings); strings.Contains(warnings,
			"first apply spec.etcd.version 3.5.34-0") != tt.advised {
			t.Errorf("%+v: the warnings are %s", tt, warnings)
		}
	}
}

func TestEtcdMustLeaveItsV2APIBefore36(t *testing.T) {
	for _, tt := range []struct {
		pinned, enabled string
		blocked         bool
	}{{"", "true", true}, {"", "True", true}, {"", "false", false}, {"3.5.21-0", "true", false}} {
		s := running(t, "ccc")
		s.setVersion("v1.34.3")
		s.set(Etcd, TagKey, tt.pinned)
		s.host("h2", func(h *HostState) {
			h.EtcdTag = "3.5.21-0"
			h.Revisions = h.Revisions.with(Revisions{Etcd: {VersionKey: "v1.33.1", "--enable-v2": tt.enabled}})
		})
		blockers := fmt.Sprint(Decide(s.Spec, s.op, s.State).Blockers)
		if strings.Contains(blockers, "without enable-v2, and with snapshot-count 100") != tt.blocked {
			t.Errorf("%+v: the blockers are %s", tt, blockers)
		}
	}
}

func TestThePlanOfAnUpgrade(t *testing.T) {
	for roles, onlyWorker := range map[string]bool{"cw": true, "cww": false, "c": false} {
		s := running(t, roles)
		s.setVersion("v1.35.1")
		plan := Preview(s.Spec, s.op, s.State)
		if strings.Contains(fmt.Sprint(plan.Warnings), "it is the only worker") != onlyWorker {
			t.Errorf("%s: the warnings are %v", roles, plan.Warnings)
		}
		var changes []string
		for _, step := range plan.Steps {
			changes = append(changes, step.Changes...)
		}
		if text := strings.Join(changes, "\n"); !strings.Contains(text, "etcd: for Kubernetes: ") ||
			strings.Contains(text, "etcd: version") || strings.Contains(text, "coredns: version") {
			t.Errorf("%s: a version of Kubernetes passes for that of etcd or CoreDNS:\n%s", roles, text)
		}
	}
}

func TestPredictLeavesItsInput(t *testing.T) {
	spec := specOf("c")
	state := bareHosts(spec)
	after := Predict(state, Decide(spec, Operation{}, state).Steps[0])
	if got := outline(Decide(spec, Operation{}, after).Steps); got != "init h1" ||
		state.Hosts["h1"].Record.Phase != NoRecord {
		t.Errorf("next comes %s, and the input is %q", got, state.Hosts["h1"].Record.Phase)
	}
}

func TestPreflightReportsEverythingAtOnce(t *testing.T) {
	spec := specOf("ccwwwww")
	s := &fixture{Spec: spec, State: bareHosts(spec)}
	s.host("h1", func(h *HostState) {
		h.Facts.Swap, h.Facts.Listening, h.Facts.MemoryBytes, h.Facts.ClockOffset = true, []uint16{22, 2379,
			6443}, 1<<30, -time.Hour
	})
	s.host("h2", func(h *HostState) {
		h.Facts.Arch, h.Facts.Kernel, h.Facts.Systemd, h.Facts.DiskBytes = "riscv64", "4.18.0-553.el8", false, 1<<30
		h.Facts.MissingCgroups, h.Facts.MissingFeatures, h.Facts.MissingTools = []string{"memory"}, []string{
			"overlay",
		}, []string{"ip"}
	})
	s.host("h3", func(h *HostState) {
		h.Facts.MachineID, h.Facts.ConflictingPaths, h.Facts.Listening = "10.77.0.1", []string{
			"containerd.service",
		}, []uint16{6443}
		h.Facts.Networks = append(h.Facts.Networks, netip.MustParsePrefix("10.244.3.1/24"),
			netip.MustParsePrefix("10.100.0.7/16"))
	})
	s.State.Hosts["h4"] = bareHost(netip.MustParseAddr("192.168.0.4"))
	s.State.Hosts["h5"] = HostState{Error: "no route to host"}
	s.State.Hosts["h6"] = HostState{Reach: Refused, Error: "cannot become root"}
	s.host("h7", func(h *HostState) { h.IP = netip.Addr{} })
	want := []string{
		"h1: ports are in use: 6443, 2379", "h1: swap is on", "h1: its clock is 1h0m0s off",
		"h1: it has 1024 MiB of memory",
		"h2: it does not run systemd", "h2: its architecture is riscv64", "h2: it lacks cgroup controllers: memory",
		"h2: its kernel lacks overlay",
		"h2: it lacks programs: ip", "h2: kube-proxy's nftables mode needs Linux 5.13", "h2: it has 1024 MiB of disk",
		"h3: it already has containerd.service", "h3: its network 10.244.3.0/24 overlaps spec.network.podCIDR",
		"h3: its network 10.100.0.0/16 overlaps spec.network.serviceCIDR",
		"h5: no route to host", "h6: cannot become root", "h7: 10.77.0.7 does not lead to an IPv4 address",
		"h3: it is the same machine as h1", "h4: the bridge plugin needs all hosts on one network",
	}
	plan := Preview(s.Spec, s.op, s.State)
	if len(plan.Steps) > 0 || len(plan.Blockers) != len(want) {
		t.Fatalf("got steps %q and blockers %q", plan.Steps, plan.Blockers)
	}
	for i, blocker := range plan.Blockers {
		if !strings.HasPrefix(blocker.String(), want[i]) {
			t.Errorf("got %q, want %q", blocker, want[i])
		}
	}
}

func TestDescribe(t *testing.T) {
	s := running(t, "cccww")
	if status := Describe(s.Spec, s.op, s.State); !status.Ready || !status.Exists {
		t.Errorf("a healthy cluster: %+v", status)
	}
	s.powerOff("h1")
	s.node("h4", func(n *Node) { n.Ready = false })
	s.Hosts = s.Hosts[:4]
	status := Describe(s.Spec, s.op, s.State)
	var got []string
	for _, host := range status.Hosts {
		got = append(got, strings.TrimSpace(fmt.Sprint(host.Name, " ", host.State, " ", host.Etcd)))
	}
	if want := "h1 Unreachable Down, h2 Ready Healthy, h3 Ready Healthy, h4 NotReady, h5 Unlisted"; status.Ready ||
		strings.Join(got, ", ") != want {
		t.Errorf("ready %t with %q", status.Ready, got)
	}
}

func TestUpdatesTakeTurns(t *testing.T) {
	s := running(t, "ccwww")
	s.set(Kubelet, "maxPods", "9")
	s.MaxUnavailable = 2
	for _, want := range []string{"update-node h1~", "update-node h2~", "update-node h3~, update-node h4~",
		"update-node h5~", ""} {
		steps := Decide(s.Spec, s.op, s.State).Steps
		if got := outline(steps); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		for _, step := range steps {
			s.State = Predict(s.State, step)
		}
		if want == "update-node h2~" {
			s.node("h2", func(n *Node) { n.Ready = false })
			if d := Decide(s.Spec, s.op, s.State); len(d.Steps) > 0 || len(d.Waits) != 1 {
				t.Errorf("with a node that is not back yet: %+v", d)
			}
			s.node("h2", func(n *Node) { n.Ready = true })
		}
	}
}

// BenchmarkPreview plans the making and the upgrade of three control planes and many workers.
// Its ns/host should not grow.
func BenchmarkPreview(b *testing.B) {
	for _, operation := range []string{"create", "upgrade"} {
		for _, hosts := range []int{10, 100, 1000, 5000} {
			b.Run(fmt.Sprint(operation, "/", hosts), func(b *testing.B) {
				spec := specOf("ccc" + strings.Repeat("w", hosts-3))
				state := bareHosts(spec).clone()
				if operation == "upgrade" {
					for _, step := range Preview(spec, Operation{}, state).Steps {
						state.apply(step)
					}
					state.assumeReady()
					spec.setVersion("v1.34.4")
				}
				for b.Loop() {
					if plan := Preview(spec, Operation{}, state); len(plan.Steps) < 2*hosts || len(plan.Blockers) > 0 {
						b.Fatalf("%d steps, and blockers %v", len(plan.Steps), plan.Blockers)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*hosts), "ns/host")
			})
		}
	}
}
