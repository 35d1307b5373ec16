package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// UnhealthyTaint is on the Node of a host that healing could not fix. It evicts nothing.
const UnhealthyTaint = "pando.dev/unhealthy"

var unhealthyTaint = v1alpha1.Taint{Key: UnhealthyTaint, Effect: corev1.TaintEffectNoSchedule}

// HealingDecision is what to do about unhealthy nodes.
type HealingDecision struct {
	// Record is to be stored, and passed to the next decision.
	Record v1alpha1.HealingStatus
	// Step is the one thing to do now, if any. RecordWithStep has to be stored in Record's place before it is taken.
	Step           *Step
	RecordWithStep v1alpha1.HealingStatus
	// Waits are the nodes for which healing has a further step. Blockers need a person.
	Waits, Blockers []Problem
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

// heal decides on the next remediation. It also names the enlisted spares that are ready to join.
func heal(s *snapshot, policy HealingPolicy, last v1alpha1.HealingStatus) (result HealingDecision, spares []string) {
	history := newHealingHistory(s, policy, last)
	if outage := checkOutage(s, policy, history); policy.Enabled && outage != nil {
		return HealingDecision{Record: history.withTimersReset(), Blockers: outage}, nil
	}
	var d Decision
	for _, h := range s.hosts {
		switch reason := unhealthyReason(s, h); {
		case reason != "" && !policy.Enabled:
			d.add(block(h.problem(reason, "fix it, or run `pando cluster apply`, or set spec.healing.enabled")))
		case reason != "":
			d.add(remediate(s, policy, history, h, reason))
		case tainted(h) && h.node.Ready:
			d.add(take(h.step(Untaint, "it is healthy again")))
		}
		if policy.Enabled && history.enlisted(h.Name) && canJoin(s, h) {
			spares = append(spares, h.Name)
		}
	}
	result = HealingDecision{Record: history.current(), Waits: d.Waits, Blockers: d.Blockers}
	if len(d.Steps) > 0 {
		result.Step, result.RecordWithStep = &d.Steps[0], history.withStep(d.Steps[0])
	}
	return result, spares
}

// checkOutage suspends healing when the cause is unlikely to be on single nodes.
func checkOutage(s *snapshot, policy HealingPolicy, history healingHistory) []Problem {
	if !s.state.Available && len(s.names(func(h *hostView) bool { return h.wanted() && h.vital() })) > 1 {
		return []Problem{{
			Reason: "healing is suspended, since the cluster does not answer: " + s.state.UnavailableReason,
			Remedy: "bring a majority of the control planes, or of etcd's hosts, back, or run `pando cluster apply`; " +
				"if they are lost, `pando cluster restore`",
		}}
	}
	counts := func(h *hostView) bool { // A host that a spare has replaced does not count.
		spare := s.host(history.of(h.Name).Spare)
		return h.wanted() && (spare == nil || spare.node == nil)
	}
	down := s.names(func(h *hostView) bool { return counts(h) && (!h.reached() || unhealthyReason(s, h) != "") })
	nodes := len(s.names(counts))
	limit, _ := intstr.GetScaledValueFromIntOrPercent(policy.MaxUnhealthy, nodes, false) // the spec is valid
	if limit = max(limit, 1); len(down) <= limit {
		return nil
	}
	return []Problem{{
		Reason: fmt.Sprintf("healing is suspended, since %d of %d nodes are down together (%s), "+
			"which is likely the network", len(down), nodes, shorten.List(down)),
		Remedy: fmt.Sprintf("find the common cause; healing resumes once at most %d are down, "+
			"as spec.healing.maxUnhealthy says", limit),
	}}
}

// remediate takes an unhealthy node's next remediation, once the policy's delay and budget allow it.
func remediate(s *snapshot, policy HealingPolicy, history healingHistory, h *hostView, reason string) Decision {
	d := nextRemediation(s, history, h, reason)
	if len(d.Steps) == 0 {
		return d
	}
	action := d.Steps[0].Action
	if due := history.nextActionTime(h.Name); history.isFuture(due) {
		at := due.UTC().Format(time.RFC3339)
		return waitFor(h.problem(fmt.Sprintf("%s; %s follows at %s", reason, action, at), ""))
	}
	if until, spent := history.budgetSpentUntil(); spent && usesBudget(action) {
		return block(h.problem(fmt.Sprintf("%s, and healing has used its %s until %s",
			reason, count(policy.MaxActions, "action"), until.UTC().Format(time.RFC3339)),
			"fix it, or raise spec.healing.maxActions"))
	}
	d.add(waitFor(h.problem(reason+"; "+string(action)+" is next", "")))
	return d
}

// nextRemediation returns the mildest step that has not been tried, or a blocker if there is none.
// The order is restart, configure, taint, and replacement by a spare.
func nextRemediation(s *snapshot, history healingHistory, h *hostView, reason string) Decision {
	entry := history.of(h.Name)
	untried := func(action Action) bool { return !slices.Contains(entry.Tried, string(action)) }
	if h.joined() && h.EtcdLost { // its kubelet would start an empty etcd
		return block(h.problem(reason, howToRejoin))
	}
	repair, repairable := repairStep(s, h)
	if h.joined() && (untried(RestartServices) || untried(Configure) && repairable) {
		if down := quorumDependsOn(s, h); len(down) > 0 {
			return block(h.problem(reason+", but etcd's quorum depends on it", "first bring back "+shorten.List(down)))
		}
		if untried(RestartServices) {
			return take(h.step(RestartServices, reason))
		}
		return take(repair)
	}
	const remedy = "fix it; or make sure that it stays off, and set its state to absent"
	switch spare := pickSpare(s, history, h); {
	case h.node != nil && !tainted(h):
		return take(h.step(Taint, reason))
	case entry.Spare != "":
		return block(h.problem(reason+", and spare "+entry.Spare+" takes its place", remedy))
	case !h.Worker:
		return block(h.problem(reason+", and healing never changes etcd's members", remedy))
	case spare == nil || !s.state.Available:
		return block(h.problem(reason+", and no spare worker can join", remedy))
	default:
		step := h.step(EnlistSpare, "spare "+spare.Name+" takes its place, since "+reason)
		step.HostSpec = spare.Host
		return take(step)
	}
}

// pickSpare picks a free spare worker, and prefers one with the host's labels and taints.
func pickSpare(s *snapshot, history healingHistory, h *hostView) (best *hostView) {
	for _, spare := range s.hosts {
		free := spare.State == v1alpha1.StateSpare && !spare.wanted() && !history.enlisted(spare.Name)
		if !free || spare.vital() || !canJoin(s, spare) {
			continue
		}
		if maps.Equal(spare.Labels, h.Labels) && slices.Equal(spare.Taints, h.Taints) {
			return spare
		}
		best = cmp.Or(best, spare)
	}
	return best
}

func canJoin(s *snapshot, h *hostView) bool { return h.fresh() && len(preflight(s, h)) == 0 }

func tainted(h *hostView) bool {
	return h.node != nil && slices.Contains(h.node.Taints, unhealthyTaint)
}
