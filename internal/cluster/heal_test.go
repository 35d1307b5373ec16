package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// ward is a healthy cluster in a keeper's charge, with healing at its defaults.
type ward struct {
	*scene
	OperatorState
	t       *testing.T
	began   time.Time
	history []string
	care    OperatorDecision
}

func newWard(t *testing.T, roles, spares string) *ward {
	w := &ward{scene: running(t, roles), OperatorState: OperatorState{Established: true, Applied: true, Healing: v1alpha1.Healing{Enabled: true}}, t: t}
	w.began = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	w.State.Now = w.began
	for _, role := range spares {
		w.add(role)
		w.Hosts[len(w.Hosts)-1].State = v1alpha1.StateSpare
	}
	return w
}

func (w *ward) setReady(name string, ready bool) { w.node(name, func(n *Node) { n.Ready = ready }) }
func (w *ward) sicken(name string)               { w.setReady(name, false) }
func (w *ward) kill(name string)                 { w.powerOff(name); w.sicken(name) }
func (w *ward) stop(name string) {
	w.host(name, func(h *HostState) { h.StoppedServices = []string{"kubelet"} })
}

// wait is a keeper that looks once a minute, and remembers nothing but the record, as text.
func (w *ward) wait(minutes int) {
	for range minutes {
		for w.look() {
		}
		w.State.Now = w.State.Now.Add(time.Minute)
	}
}

func (w *ward) look() (acted bool) {
	w.care = Reconcile(w.Spec, w.op, w.State, w.OperatorState)
	record, steps := w.care.Healing.Record, w.care.Plan.Steps
	if step := w.care.Healing.Step; step != nil {
		record, steps = w.care.Healing.RecordWithStep, []Step{*step}
	} else if len(w.care.Plan.Blockers) > 0 {
		steps = nil
	}
	text, err := yaml.Marshal(record)
	if w.Record = (v1alpha1.HealingStatus{}); err != nil || yaml.Unmarshal(text, &w.Record) != nil || len(w.history) > 100 {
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

func (w *ward) take(step Step) {
	w.State = Predict(w.State, step)
	switch step.Action {
	case RestartServices:
		w.host(step.Host, func(h *HostState) { h.StoppedServices = nil })
	case Taint:
		w.node(step.Host, func(n *Node) {
			n.Taints = append(slices.Clip(n.Taints), v1alpha1.Taint{Key: UnhealthyTaint, Effect: corev1.TaintEffectNoSchedule})
		})
	case Untaint:
		w.node(step.Host, func(n *Node) { n.Taints = n.Taints[:len(n.Taints)-1] })
	case JoinWorker:
		settled := w.State.clone()
		settled.settle()
		w.State.Nodes[step.Host] = settled.Nodes[step.Host]
	}
}

func TestHealing(t *testing.T) {
	lost := func(h *HostState) { h.Drifted = []Component{Kubelet} }
	for name, tt := range map[string]struct {
		roles, spares string
		story         func(*ward)
		// want is each step with its minute, in the hour after the story. hold is what then needs a person.
		want, hold string
	}{
		"a healthy cluster": {"cww", "w", func(*ward) {}, "", ""},
		"a stopped kubelet": {"cww", "w", func(w *ward) { w.stop("h2") }, "5 restart h2", ""},
		"the only node":     {"c", "", func(w *ward) { w.stop("h1") }, "5 restart h1", ""},
		"a short fault":     {"cww", "w", func(w *ward) { w.sicken("h2"); w.wait(4); w.setReady("h2", true) }, "", ""},
		"only SSH is down":  {"cww", "w", func(w *ward) { w.powerOff("h2") }, "", ""},
		"without the opt-in": {"cww", "w", func(w *ward) { w.OperatorState.Healing.Enabled = false; w.stop("h2") },
			"", "h2: it is unhealthy (not running: kubelet); mend it"},
		"a new spec is applied in full": {"cww", "", func(w *ward) { w.Applied = false; w.stop("h2") }, "0 configure h2", ""},
		"a cluster that never worked":   {"cww", "w", func(w *ward) { w.Applied, w.Established = false, false; w.sicken("h2") }, "", ""},
		"the engine goes on beside it": {"cww", "", func(w *ward) { w.stop("h2"); w.Hosts[2].Labels["a"] = "b" },
			"0 label h3, 5 restart h2", ""},
		"the whole ladder": {"cww", "w", func(w *ward) { w.sicken("h2"); w.host("h2", lost) },
			"5 restart h2, 10 configure h2, 15 taint h2, 15 enlist-spare h2, 15 join-worker h4", "spare h4 takes its place"},
		"a dead worker stays until it is marked absent": {"cww", "ww", func(w *ward) { w.kill("h2"); w.wait(600); w.remove(2) },
			"5 taint h2, 5 enlist-spare h2, 5 join-worker h4, 600 delete-node h2", ""},
		"a wiped worker is not joined again": {"cww", "", func(w *ward) { w.wipe("h2"); w.sicken("h2") }, "5 taint h2", "no spare worker"},
		"one that comes and goes takes one spare": {"cww", "ww", func(w *ward) {
			healthy := w.State.Hosts["h2"]
			w.kill("h2")
			w.wait(10)
			w.State.Hosts["h2"] = healthy
			w.setReady("h2", true)
			w.wait(10)
			w.kill("h2")
		}, "5 taint h2, 5 enlist-spare h2, 5 join-worker h4, 10 untaint h2, 25 taint h2", "spare h4"},
		"the spare that is most alike": {"cww", "ww", func(w *ward) { w.Hosts[3].Labels["gpu"] = "yes"; w.kill("h2") },
			"5 taint h2, 5 enlist-spare h2, 5 join-worker h5", "spare h5"},
		"no spare that is off, unfit or a control plane": {"cww", "wwc", func(w *ward) {
			w.powerOff("h4")
			w.host("h5", func(h *HostState) { h.Facts.Swap = true })
			w.kill("h2")
		}, "5 taint h2", "no spare worker"},
		"one at a time": {"cwwww", "", func(w *ward) { w.stop("h2"); w.stop("h3") }, "5 restart h2, 10 restart h3", ""},
		"too many are down": {"cwww", "w", func(w *ward) { w.kill("h2"); w.stop("h3") },
			"", "2 of 4 nodes are down together (h2, h3)"},
		"hosts out of reach count as down": {"cwww", "w", func(w *ward) { w.powerOff("h2"); w.stop("h3") }, "", "2 of 4"},
		"a higher limit": {"cwww", "", func(w *ward) {
			w.OperatorState.Healing.MaxUnhealthy = new(intstr.FromInt32(2))
			w.powerOff("h2")
			w.stop("h3")
		},
			"5 restart h3", ""},
		"the wait starts afresh after an outage": {"cww", "", func(w *ward) {
			w.stop("h2")
			w.wait(3)
			w.sicken("h3")
			w.wait(17)
			w.setReady("h3", true)
		}, "25 restart h2", ""},
		"a replaced host no longer counts": {"cww", "w", func(w *ward) { w.kill("h2"); w.wait(20); w.stop("h3") },
			"5 taint h2, 5 enlist-spare h2, 5 join-worker h4, 25 restart h3", "spare h4"},
		"the budget": {"cww", "", func(w *ward) {
			w.OperatorState.Healing.MaxActions = 2
			for range 3 {
				w.stop("h2")
				w.wait(10)
			}
		}, "5 restart h2, 15 restart h2", "has used its 2 actions until 2030-01-02T00:05:00Z"},
		"the budget comes back": {"cww", "", func(w *ward) {
			w.OperatorState.Healing.MaxActions = 1
			w.stop("h2")
			w.wait(10)
			w.stop("h2")
			w.wait(24 * 60)
		},
			"5 restart h2, 1445 restart h2", ""},
		"a control plane is not replaced": {"cccw", "cw", func(w *ward) { w.kill("h1") }, "5 taint h1", "never changes etcd's members"},
		"quorum rests on it": {"cccww", "", func(w *ward) { w.kill("h1"); w.stop("h2") },
			"5 taint h1", "h2: it is unhealthy (not running: kubelet), but etcd's quorum rests on it; first bring back h1"},
		"quorum can spare it": {"cccww", "", func(w *ward) { w.stop("h2") }, "5 restart h2", ""},
		"lost etcd data": {"cccw", "", func(w *ward) {
			w.host("h2", func(h *HostState) { h.EtcdLost, h.StoppedServices = true, []string{"kubelet"} })
		}, "", "its etcd data is gone"},
		"lost quorum":        {"cccwwwwwww", "w", func(w *ward) { w.kill("h1"); w.kill("h2"); w.State.Available = false }, "", "pando cluster restore"},
		"beside another run": {"cww", "", func(w *ward) { w.stop("h2"); w.host("h3", func(h *HostState) { h.Running = Drain }) }, "", ""},
		"a node that only lacks its routes": {"cww", "", func(w *ward) {
			w.sicken("h2")
			w.host("h2", func(h *HostState) { h.Subnet = bareHost(h.IP).Subnet })
			w.wait(1)
			w.setReady("h2", w.State.Hosts["h2"].Subnet.IsValid())
		}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWard(t, tt.roles, tt.spares)
			tt.story(w)
			w.wait(60)
			if got := strings.Join(w.history, ", "); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
			if holds := w.care.Healing.Blockers; (len(holds) == 0) != (tt.hold == "") || !strings.Contains(fmt.Sprint(holds), tt.hold) {
				t.Errorf("the holds are %v, want %q", holds, tt.hold)
			}
		})
	}
}

func TestUnasked(t *testing.T) {
	for name, tt := range map[string]struct {
		edit func(*scene)
		want string
	}{
		"a removal":      {func(s *scene) { s.remove(3); s.remove(4) }, ""},
		"an upgrade":     {func(s *scene) { s.setVersion("v1.34.4") }, ""},
		"a deletion":     {func(s *scene) { s.op.Delete = true }, ""},
		"a wiped worker": {func(s *scene) { s.wipe("h4") }, "h4: the host has been wiped, and has to join afresh, which would destroy its Node"},
		"lost etcd data": {func(s *scene) { s.host("h2", func(h *HostState) { h.EtcdLost = true }) }, "h2: its etcd data is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, "cccw")
			tt.edit(s)
			plan := Reconcile(s.Spec, s.op, s.State, OperatorState{Established: true}).Plan
			if len(plan.Destructive()) == 0 || len(plan.Blockers) != min(len(tt.want), 1) || !strings.Contains(fmt.Sprint(plan.Blockers), tt.want) {
				t.Errorf("the plan is %s, with the holds %v", outline(plan.Steps), plan.Blockers)
			}
		})
	}
}
