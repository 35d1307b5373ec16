package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// OperatorState is what the operator knows of a cluster beyond its Spec, most of it from the Cluster's status.
type OperatorState struct {
	// Established says that some spec has been applied in full, and Applied that this one has.
	Established, Applied bool
	Healing              v1alpha1.Healing
	Record               v1alpha1.HealingStatus
}

// OperatorDecision is what the operator should do.
type OperatorDecision struct {
	// Spec has the spares that healing has enlisted as present.
	Spec Spec
	// Skipped are the unhealthy nodes, which Plan treats as unreachable.
	Skipped []Problem
	// Plan is blocked if it would destroy something that the spec does not ask it to.
	Plan Plan
	// Busy names the steps of other runs. While there are any, Plan is empty and healing takes no step.
	Busy    []Problem
	Healing HealingDecision
}

// Reconcile divides the work between the plan and healing. A new spec is applied as `pando cluster apply` would,
// repairs included. After that the plan skips unhealthy nodes: somebody may be working on them, and the healing
// policy says whether and how often to intervene.
func Reconcile(spec Spec, op Operation, state State, operator OperatorState) OperatorDecision {
	s := newSnapshot(spec, op, state)
	d := OperatorDecision{Spec: spec}
	var enlisted []string
	if operator.Established && !op.Delete {
		d.Healing, enlisted = heal(s, NewHealingPolicy(operator.Healing), operator.Record)
	}
	d.Spec.Hosts = slices.Clone(spec.Hosts)
	for i, h := range s.hosts {
		if h.busy() {
			d.Busy = append(d.Busy, h.problem("step "+string(h.Running)+" of another run is under way", ""))
		}
		if slices.Contains(enlisted, h.Name) {
			d.Spec.Hosts[i].State = v1alpha1.StatePresent
		}
		if reason := unhealthyReason(s, h); reason != "" && operator.Applied && !op.Delete && h.Reach != Unreachable {
			d.Skipped = append(d.Skipped, h.problem(reason, ""))
		}
	}
	if len(d.Busy) > 0 {
		d.Healing.Step = nil
		return d
	}
	state.Hosts = maps.Clone(state.Hosts)
	for _, node := range d.Skipped {
		state.Hosts[node.Host] = HostState{Error: node.Reason}
	}
	d.Plan = Preview(d.Spec, op, state)
	d.Plan.Blockers = append(d.Plan.Blockers, UnrequestedDestruction(op, d.Plan)...)
	return d
}

// UnrequestedDestruction returns a blocker for each host on which the plan would destroy something
// that neither the spec nor the operation asks it to.
func UnrequestedDestruction(op Operation, plan Plan) []Problem {
	var blockers []Problem
	for _, step := range plan.Destructive() {
		requested := op.Delete || step.Requested || step.Addon != "" || step.Action == UpdateNode ||
			step.Action == Reboot || step.HostSpec.State == v1alpha1.StateAbsent
		if !requested && !slices.ContainsFunc(blockers, func(p Problem) bool { return p.Host == step.Host }) {
			reason := step.Reason + ", which would destroy " + step.Destroys
			blockers = append(blockers, Problem{Host: step.Host, Reason: reason, Remedy: howToRejoin})
		}
	}
	return blockers
}

const howToRejoin = "set its state to absent, and to present again once it has been removed; " +
	"or run `pando cluster apply`, which asks first"

// unhealthyReason says why a node is unhealthy, or returns "". A failed SSH login alone does not make it so,
// and neither does anything that the plan is about to fix.
func unhealthyReason(s *snapshot, h *hostView) string {
	if !h.wanted() || h.busy() || hasPendingWork(s, h) {
		return ""
	}
	var symptoms []string
	check := func(failed bool, symptom string) {
		if failed {
			symptoms = append(symptoms, symptom)
		}
	}
	check(h.joined() && len(h.StoppedServices) > 0, "not running: "+shorten.List(h.StoppedServices))
	check(h.joined() && h.KubeletConfigLost, "its kubelet's configuration is gone")
	check(h.node != nil && !h.node.Ready, "its Node is not Ready")
	check(h.joined() && h.EtcdLost, "its etcd data is gone")
	check(h.member != nil && !h.member.Healthy, "its etcd member is down")
	check(h.joinedControlPlane() && !h.APIServerReady, "its API server is not ready")
	if len(symptoms) == 0 {
		return ""
	}
	check(!h.reached(), h.Error)
	return "it is unhealthy (" + strings.Join(symptoms, "; ") + ")"
}

// hasPendingWork reports whether the host is partway through a join or an update, has an expired certificate,
// or suffers from a full etcd.
func hasPendingWork(s *snapshot, h *hostView) bool {
	_, kubeletExpired := expiresBy(h, KubeletCertificate, s.state.Now)
	_, componentExpired := expiresBy(h, ComponentCertificate, s.state.Now)
	lacksRoutes, lacksNode := s.spec.Bridge && !h.Subnet.IsValid(), s.state.Available && h.node == nil
	return h.joining() || len(h.Update.Components) > 0 || kubeletExpired || componentExpired || awaitsKeys(s, h) ||
		h.joined() && (lacksRoutes || lacksNode || h.Endpoint.moves() || h.awaitsConversion() ||
			h.Record.EtcdJoining || s.state.EtcdFull && h.vital())
}
