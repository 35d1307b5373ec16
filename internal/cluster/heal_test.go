package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// operated is a healthy cluster that the operator manages, with healing at its defaults.
type operated struct {
	*fixture
	OperatorState
	t        *testing.T
	began    time.Time
	history  []string
	decision OperatorDecision
}

func newOperated(t *testing.T, roles, spares string) *operated {
	w := &operated{fixture: running(t, roles),
		OperatorState: OperatorState{Established: true, Applied: true, Healing: v1alpha1.Healing{Enabled: true}}, t: t}
	w.began = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	w.State.Now = w.began
	for _, role := range spares {
		w.add(role)
		w.Hosts[len(w.Hosts)-1].State = v1alpha1.StateSpare
	}
	return w
}

func (w *operated) setReady(name string, ready bool) { w.node(name, func(n *Node) { n.Ready = ready }) }
func (w *operated) makeNotReady(name string)         { w.setReady(name, false) }
func (w *operated) kill(name string)                 { w.powerOff(name); w.makeNotReady(name) }
func (w *operated) stop(name string) {
	w.host(name, func(h *HostState) { h.StoppedServices = []string{"kubelet"} })
}

// wait reconciles once a minute, and remembers nothing but the record, as text.
func (w *operated) wait(minutes int) {
	for range minutes {
		for w.reconcile() {
		}
		w.State.Now = w.State.Now.Add(time.Minute)
	}
}

func (w *operated) reconcile() (acted bool) {
	w.decision = Reconcile(w.Spec, w.op, w.State, w.OperatorState)
	record, steps := w.decision.Healing.Record, w.decision.Plan.Steps
	if step := w.decision.Healing.Step; step != nil {
		record, steps = w.decision.Healing.RecordWithStep, []Step{*step}
	} else if len(w.decision.Plan.Blockers) > 0 {
		steps = nil
	}
	text, err := yaml.Marshal(record)
	if w.Record = (v1alpha1.HealingStatus{}); err != nil || yaml.Unmarshal(text, &w.Record) != nil ||
		len(w.history) > 100 {
		w.t.Fatalf("%v after %q", err, w.history)
	}
	for _, step := range steps {
		if step.Destroys != "" && step.HostSpec.State != v1alpha1.StateAbsent {
			w.t.Errorf("%s destroys %s", step, step.Destroys)
		}
		if step.Action != UpdateRoutes && step.Action != Install {
			w.history = append(w.history, fmt.Sprintf("%.0f %s", w.State.Now.Sub(w.began).Minutes(), step))
		}
		w.take(step)
	}
	return len(steps) > 0
}

func (w *operated) take(step Step) {
	w.State = Predict(w.State, step)
	if step.Action == JoinWorker {
		settled := w.State.clone()
		settled.assumeReady()
		w.State.Nodes[step.Host] = settled.Nodes[step.Host]
	}
}

func TestHealing(t *testing.T) {
	lost := func(h *HostState) { h.Drifted = []Component{Kubelet} }
	for name, tt := range map[string]struct {
		roles, spares string
		scenario      func(*operated)
		// want is each step with its minute, in the hour after the scenario. blocker is what then needs a person.
		want, blocker string
	}{
		"a healthy cluster": {"cww", "w", func(*operated) {}, "", ""},
		"a stopped kubelet": {"cww", "w", func(w *operated) { w.stop("h2") }, "5 restart h2", ""},
		"the only node":     {"c", "", func(w *operated) { w.stop("h1") }, "5 restart h1", ""},
		"a short outage": {"cww", "w", func(w *operated) {
			w.makeNotReady("h2")
			w.wait(4)
			w.setReady("h2", true)
		}, "", ""},
		"only SSH is down": {"cww", "w", func(w *operated) { w.powerOff("h2") }, "", ""},
		"without the opt-in": {"cww", "w", func(w *operated) { w.OperatorState.Healing.Enabled = false; w.stop("h2") },
			"", "h2: it is unhealthy (not running: kubelet); fix it"},
		"a new spec is applied in full": {"cww", "", func(w *operated) {
			w.Applied = false
			w.stop("h2")
		}, "0 configure h2", ""},
		"a cluster that never worked": {"cww", "w", func(w *operated) {
			w.Applied, w.Established = false, false
			w.makeNotReady("h2")
		}, "", ""},
		"the engine goes on beside it": {"cww", "", func(w *operated) { w.stop("h2"); w.Hosts[2].Labels["a"] = "b" },
			"0 label h3, 5 restart h2", ""},
		"every remediation": {"cww", "w", func(w *operated) { w.makeNotReady("h2"); w.host("h2", lost) },
			"5 restart h2, 10 configure h2, 15 taint h2, 15 enlist-spare h2, 15 join-worker h4",
			"spare h4 takes its place"},
		"a dead worker stays until it is marked absent": {"cww", "ww", func(w *operated) {
			w.kill("h2")
			w.wait(600)
			w.remove(2)
		},
			"5 taint h2, 5 enlist-spare h2, 5 join-worker h4, 600 delete-node h2", ""},
		"a wiped worker is not joined again": {"cww", "", func(w *operated) {
			w.wipe("h2")
			w.makeNotReady("h2")
		}, "5 taint h2", "no spare worker"},
		"a flapping host takes one spare": {"cww", "ww", func(w *operated) {
			healthy := w.State.Hosts["h2"]
			w.kill("h2")
			w.wait(10)
			w.State.Hosts["h2"] = healthy
			w.setReady("h2", true)
			w.wait(10)
			w.kill("h2")
		}, "5 taint h2, 5 enlist-spare h2, 5 join-worker h4, 10 untaint h2, 25 taint h2", "spare h4"},
		"the spare that is most alike": {"cww", "ww", func(w *operated) {
			w.Hosts[3].Labels["gpu"] = "yes"
			w.kill("h2")
		},
			"5 taint h2, 5 enlist-spare h2, 5 join-worker h5", "spare h5"},
		"no spare that is off, unfit or a control plane": {"cww", "wwc", func(w *operated) {
			w.powerOff("h4")
			w.host("h5", func(h *HostState) { h.Facts.Swap = true })
			w.kill("h2")
		}, "5 taint h2", "no spare worker"},
		"one at a time": {"cwwww", "", func(w *operated) {
			w.stop("h2")
			w.stop("h3")
		}, "5 restart h2, 10 restart h3", ""},
		"too many are down": {"cwww", "w", func(w *operated) { w.kill("h2"); w.stop("h3") },
			"", "2 of 4 nodes are down together (h2, h3)"},
		"hosts out of reach count as down": {"cwww", "w", func(w *operated) {
			w.powerOff("h2")
			w.stop("h3")
		}, "", "2 of 4"},
		"a higher limit": {"cwww", "", func(w *operated) {
			w.OperatorState.Healing.MaxUnhealthy = new(intstr.FromInt32(2))
			w.powerOff("h2")
			w.stop("h3")
		},
			"5 restart h3", ""},
		"the wait starts again after an outage": {"cww", "", func(w *operated) {
			w.stop("h2")
			w.wait(3)
			w.makeNotReady("h3")
			w.wait(17)
			w.setReady("h3", true)
		}, "25 restart h2", ""},
		"a replaced host no longer counts": {"cww", "w", func(w *operated) { w.kill("h2"); w.wait(20); w.stop("h3") },
			"5 taint h2, 5 enlist-spare h2, 5 join-worker h4, 25 restart h3", "spare h4"},
		"the budget": {"cww", "", func(w *operated) {
			w.OperatorState.Healing.MaxActions = 2
			for range 3 {
				w.stop("h2")
				w.wait(10)
			}
		}, "5 restart h2, 15 restart h2", "has used its 2 actions until 2030-01-02T00:05:00Z"},
		"the budget comes back": {"cww", "", func(w *operated) {
			w.OperatorState.Healing.MaxActions = 1
			w.stop("h2")
			w.wait(10)
			w.stop("h2")
			w.wait(24 * 60)
		},
			"5 restart h2, 1445 restart h2", ""},
		"a control plane is not replaced": {"cccw", "cw", func(w *operated) {
			w.kill("h1")
		}, "5 taint h1", "never changes etcd's members"},
		"quorum depends on it": {"cccww", "", func(w *operated) { w.kill("h1"); w.stop("h2") },
			"5 taint h1",
			"h2: it is unhealthy (not running: kubelet), but etcd's quorum depends on it; first bring back h1"},
		"quorum holds without it": {"cccww", "", func(w *operated) { w.stop("h2") }, "5 restart h2", ""},
		"lost etcd data": {"cccw", "", func(w *operated) {
			w.host("h2", func(h *HostState) { h.EtcdLost, h.StoppedServices = true, []string{"kubelet"} })
		}, "", "its etcd data is gone"},
		"lost quorum": {"cccwwwwwww", "w", func(w *operated) {
			w.kill("h1")
			w.kill("h2")
			w.State.Available = false
		}, "", "pando cluster restore"},
		"beside another run": {"cww", "", func(w *operated) {
			w.stop("h2")
			w.host("h3", func(h *HostState) { h.Running = Drain })
		}, "", ""},
		"a node that only lacks its routes": {"cww", "", func(w *operated) {
			w.makeNotReady("h2")
			w.host("h2", func(h *HostState) { h.Subnet = bareHost(h.IP).Subnet })
			w.wait(1)
			w.setReady("h2", w.State.Hosts["h2"].Subnet.IsValid())
		}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newOperated(t, tt.roles, tt.spares)
			tt.scenario(w)
			w.wait(60)
			if got := strings.Join(w.history, ", "); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
			if blockers := w.decision.Healing.Blockers; (len(blockers) == 0) != (tt.blocker == "") ||
				!strings.Contains(fmt.Sprint(blockers), tt.blocker) {
				t.Errorf("the blockers are %v, want %q", blockers, tt.blocker)
			}
		})
	}
}

func TestUnrequestedDestruction(t *testing.T) {
	for name, tt := range map[string]struct {
		edit func(*fixture)
		want string
	}{
		"a removal":  {func(s *fixture) { s.remove(3); s.remove(4) }, ""},
		"an upgrade": {func(s *fixture) { s.setVersion("v1.34.4") }, ""},
		"a deletion": {func(s *fixture) { s.op.Delete = true }, ""},
		"a wiped worker": {func(s *fixture) {
			s.wipe("h4")
		}, "h4: the host has been wiped, and has to rejoin, which would destroy its Node"},
		"lost etcd data": {func(s *fixture) {
			s.host("h2", func(h *HostState) { h.EtcdLost = true })
		}, "h2: its etcd data is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, "cccw")
			tt.edit(s)
			plan := Reconcile(s.Spec, s.op, s.State, OperatorState{Established: true}).Plan
			if len(plan.Destructive()) == 0 || len(plan.Blockers) != min(len(tt.want), 1) ||
				!strings.Contains(fmt.Sprint(plan.Blockers), tt.want) {
				t.Errorf("the plan is %s, with the blockers %v", outline(plan.Steps), plan.Blockers)
			}
		})
	}
}
