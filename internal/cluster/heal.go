package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/text/shorten"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// The actions of healing, beside Configure. None destroys anything.
const (
	RestartServices Action = "restart"      // restart the node's services; its containers keep running
	Taint           Action = "taint"        // keep new pods off the Node
	Untaint         Action = "untaint"      // let them back
	EnlistSpare     Action = "enlist-spare" // only an entry in the record, for which the engine then joins the spare
)

// UnhealthyTaint is on the Node of a host that healing could not mend. It evicts nothing.
const UnhealthyTaint = "pando.dev/unhealthy"

// HealingDecision is what to do about unhealthy nodes.
type HealingDecision struct {
	// Record is to be stored, and passed to the next decision.
	Record v1alpha1.HealingStatus
	// Step is the one thing to do now, if any. Intent has to be stored in Record's place before it is taken.
	Step           *Step
	RecordWithStep v1alpha1.HealingStatus
	// Waits are the nodes that healing has more in store for. Holds need a person.
	Waits, Blockers []Problem

	enlisted []string
}

// HealingPolicy is spec.healing with its defaults filled in.
type HealingPolicy struct {
	Enabled       bool
	After, Window time.Duration
	MaxActions    int
	MaxUnhealthy  *intstr.IntOrString
}

// NewHealingPolicy fills in the defaults.
func NewHealingPolicy(h v1alpha1.Healing) HealingPolicy {
	return HealingPolicy{
		Enabled:      h.Enabled,
		After:        cmp.Or(h.After, &metav1.Duration{Duration: 5 * time.Minute}).Duration,
		Window:       cmp.Or(h.Window, &metav1.Duration{Duration: 24 * time.Hour}).Duration,
		MaxActions:   int(cmp.Or(h.MaxActions, 6)),
		MaxUnhealthy: cmp.Or(h.MaxUnhealthy, new(intstr.FromString("40%"))),
	}
}

// healer is one decision in the making.
type healer struct {
	*snapshot
	HealingPolicy
	HealingDecision
	now    metav1.Time
	byName map[string]*machine
}

func (s *snapshot) heal(p HealingPolicy, record v1alpha1.HealingStatus) HealingDecision {
	h := &healer{snapshot: s, HealingPolicy: p, now: metav1.NewTime(s.state.Now.Truncate(time.Second)), byName: map[string]*machine{}}
	for _, m := range s.machines {
		h.byName[m.Name] = m
	}
	h.remember(record)
	if outage := h.outage(); p.Enabled && outage != nil {
		for i := range h.Record.Hosts {
			h.Record.Hosts[i].UnhealthySince = nil
		}
		h.Blockers = []Problem{*outage}
		return h.HealingDecision
	}
	for _, m := range s.machines {
		switch ailment := s.ailment(m); {
		case ailment != "" && !p.Enabled:
			h.Blockers = append(h.Blockers, m.problem(ailment, "mend it, or run `pando cluster apply`, or set spec.healing.enabled"))
		case ailment != "":
			h.treat(m, ailment)
		case m.tainted() && m.node.Ready:
			h.propose(m.step(Untaint, "it is healthy again"))
		}
	}
	for _, entry := range h.Record.Hosts {
		if spare := h.byName[entry.Spare]; p.Enabled && spare != nil && spare.fresh() && len(s.preflight(spare)) == 0 {
			h.enlisted = append(h.enlisted, spare.Name)
		}
	}
	return h.HealingDecision
}

// outage says why nothing at all should be done, if so.
func (h *healer) outage() *Problem {
	if !h.state.Available && len(h.names(func(m *machine) bool { return m.wanted() && m.ControlPlane })) > 1 {
		return &Problem{Reason: "healing holds back, since the cluster does not answer: " + h.state.UnavailableReason,
			Remedy: "bring most control planes back, or run `pando cluster apply`; if they are lost, `pando cluster restore`"}
	}
	// A host for which a spare stands in has been dealt with.
	counts := func(m *machine) bool { return m.wanted() && !h.replaced(m) }
	down := h.names(func(m *machine) bool { return counts(m) && (!m.reached() || h.ailment(m) != "") })
	nodes := len(h.names(counts))
	limit, _ := intstr.GetScaledValueFromIntOrPercent(h.MaxUnhealthy, nodes, false) // the spec is valid
	if limit = max(limit, 1); len(down) <= limit {
		return nil
	}
	return &Problem{
		Reason: fmt.Sprintf("healing holds back, since %d of %d nodes are down together (%s), which is likely the network", len(down), nodes, shorten.List(down)),
		Remedy: fmt.Sprintf("find the common cause; healing goes on once at most %d are down, as spec.healing.maxUnhealthy says", limit),
	}
}

// treat takes an unhealthy node up the ladder, or says what it waits for.
func (h *healer) treat(m *machine, ailment string) {
	step, hold := h.nextRung(m, ailment)
	if hold != nil {
		h.Blockers = append(h.Blockers, *hold)
		return
	}
	if due := h.due(m); h.now.Time.Before(due) {
		h.Waits = append(h.Waits, m.problem(fmt.Sprintf("%s; %s follows at %s", ailment, step.Action, due.UTC().Format(time.RFC3339)), ""))
		return
	}
	if spent := h.spent(); budgeted(step.Action) && len(spent) >= h.MaxActions {
		again := spent[len(spent)-h.MaxActions].Time.Add(h.Window).UTC().Format(time.RFC3339)
		h.Blockers = append(h.Blockers, m.problem(fmt.Sprintf("%s, and healing has used its %s until %s", ailment, count(h.MaxActions, "action"), again),
			"mend it, or raise spec.healing.maxActions"))
		return
	}
	h.Waits = append(h.Waits, m.problem(ailment+"; "+string(step.Action)+" is next", ""))
	h.propose(step)
}

// nextRung returns the mildest step that has not been tried, or why there is none.
func (h *healer) nextRung(m *machine, ailment string) (Step, *Problem) {
	hold := func(reason, remedy string) (Step, *Problem) { return Step{}, new(m.problem(ailment+reason, remedy)) }
	entry := h.entry(m.Name)
	untried := func(action Action) bool { return !slices.Contains(entry.Tried, string(action)) }
	if m.joined() && m.EtcdLost { // its kubelet would start an empty etcd
		return hold("", rejoin)
	}
	if repairs := h.repairs(m); m.joined() && (untried(RestartServices) || untried(Configure) && len(repairs) > 0) {
		if ailing := h.carriesQuorum(m); len(ailing) > 0 {
			return hold(", but etcd's quorum rests on it", "first bring back "+shorten.List(ailing))
		}
		if !untried(RestartServices) {
			return repairs[0], nil
		}
		return m.step(RestartServices, ailment), nil
	}
	const giveUp = "mend it; or make sure that it stays off, and mark it state: absent"
	switch spare := h.spareFor(m); {
	case m.node != nil && !m.tainted():
		return m.step(Taint, ailment), nil
	case entry.Spare != "":
		return hold(", and spare "+entry.Spare+" takes its place", giveUp)
	case !m.Worker:
		return hold(", and healing never changes etcd's members", giveUp)
	case spare == nil || !h.state.Available:
		return hold(", and no spare worker can join", giveUp)
	default:
		step := m.step(EnlistSpare, "spare "+spare.Name+" takes its place, since "+ailment)
		step.HostSpec = spare.Host
		return step, nil
	}
}

// repairs returns the engine's own step for the host's files, if it has one.
func (h *healer) repairs(m *machine) []Step {
	alone := *h.snapshot
	alone.machines = []*machine{m}
	return alone.configure().Steps
}

// carriesQuorum names the other members that are down, if etcd would stop with the host's.
func (h *healer) carriesQuorum(m *machine) []string {
	if m.member == nil || !m.member.Healthy {
		return nil
	}
	ailing, _ := h.ailing(m.member)
	if healthy := len(h.state.Members) - 1 - len(ailing); healthy > len(h.state.Members)/2 {
		return nil
	}
	return ailing
}

// spareFor picks a free worker that passes preflight: one with the host's labels and taints, if there is one.
func (h *healer) spareFor(m *machine) (best *machine) {
	for _, spare := range h.machines {
		taken := func(entry v1alpha1.HostHealing) bool { return entry.Spare == spare.Name }
		if spare.State != v1alpha1.StateSpare || spare.ControlPlane || spare.wanted() || !spare.fresh() ||
			slices.ContainsFunc(h.Record.Hosts, taken) || len(h.preflight(spare)) > 0 {
			continue
		}
		if maps.Equal(spare.Labels, m.Labels) && slices.Equal(spare.Taints, m.Taints) {
			return spare
		}
		best = cmp.Or(best, spare)
	}
	return best
}

func (m *machine) tainted() bool {
	return m.node != nil && slices.Contains(m.node.Taints, v1alpha1.Taint{Key: UnhealthyTaint, Effect: corev1.TaintEffectNoSchedule})
}
