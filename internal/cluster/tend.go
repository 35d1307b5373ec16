package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shorten"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// OperatorState is what a keeper that nobody watches knows beyond the Spec.
type OperatorState struct {
	// Established says that some spec has been carried out in full, and Applied that this one has.
	Established, Applied bool
	Healing              v1alpha1.Healing
	Record               v1alpha1.HealingStatus
}

// OperatorDecision is what such a keeper should do.
type OperatorDecision struct {
	// Spec has the spares that healing has enlisted as present.
	Spec Spec
	// Skipped are the nodes that Plan treats as out of reach.
	Skipped []Problem
	// Plan holds rather than destroy what the spec does not ask it to.
	Plan Plan
	// Busy names the steps of other runs. While there are any, Plan is empty and healing takes no step.
	Busy    []Problem
	Healing HealingDecision
}

// Reconcile divides the work between the engine and healing. A new spec is carried out as `pando cluster apply` would,
// repairs included. From then on the engine keeps off unhealthy nodes: somebody may be at work there,
// and whether and how often to step in is for healing to say.
func Reconcile(spec Spec, op Operation, state State, charge OperatorState) OperatorDecision {
	s := newSurvey(spec, op, state)
	care := OperatorDecision{Spec: spec}
	if charge.Established && !op.Delete {
		care.Healing = s.heal(NewHealingPolicy(charge.Healing), charge.Record)
	}
	care.Spec.Hosts = slices.Clone(spec.Hosts)
	for i, m := range s.machines {
		if m.busy() {
			care.Busy = append(care.Busy, m.problem("step "+string(m.Running)+" of another run is under way", ""))
		}
		if slices.Contains(care.Healing.enlisted, m.Name) {
			care.Spec.Hosts[i].State = v1alpha1.StatePresent
		}
		if ailment := s.ailment(m); ailment != "" && charge.Applied && !op.Delete && m.Reach != Unreachable {
			care.Skipped = append(care.Skipped, m.problem(ailment, ""))
		}
	}
	if len(care.Busy) > 0 {
		care.Healing.Step = nil
		return care
	}
	state.Hosts = maps.Clone(state.Hosts)
	for _, node := range care.Skipped {
		state.Hosts[node.Host] = HostState{Error: node.Reason}
	}
	care.Plan = Preview(care.Spec, op, state)
	care.Plan.Blockers = append(care.Plan.Blockers, UnrequestedDestruction(op, care.Plan)...)
	return care
}

// UnrequestedDestruction returns a hold for each host on which the plan would destroy something that the spec does not ask it to.
func UnrequestedDestruction(op Operation, plan Plan) []Problem {
	var holds []Problem
	for _, step := range plan.Destructive() {
		asked := op.Delete || step.Addon != "" || step.Action == UpdateNode || step.HostSpec.State == v1alpha1.StateAbsent
		if !asked && !slices.ContainsFunc(holds, func(p Problem) bool { return p.Host == step.Host }) {
			holds = append(holds, Problem{Host: step.Host, Reason: step.Reason + ", which would destroy " + step.Destroys, Remedy: rejoin})
		}
	}
	return holds
}

const rejoin = "mark it state: absent, and present again once it has gone; or run `pando cluster apply`, which asks first"

// ailment says why a node is unhealthy, or returns "". A node is not while the engine has unfinished business
// that explains it, nor merely because SSH does not reach it.
func (s *snapshot) ailment(m *machine) string {
	if !m.wanted() || m.busy() || s.unfinished(m) {
		return ""
	}
	var signs []string
	sign := func(shows bool, text string) {
		if shows {
			signs = append(signs, text)
		}
	}
	sign(m.joined() && len(m.StoppedServices) > 0, "not running: "+shorten.List(m.StoppedServices))
	sign(m.joined() && m.KubeletConfigLost, "its kubelet's configuration is gone")
	sign(m.node != nil && !m.node.Ready, "its Node is not Ready")
	sign(m.joined() && m.EtcdLost, "its etcd data is gone")
	sign(m.member != nil && !m.member.Healthy, "its etcd member is down")
	sign(m.joined() && m.Record.ControlPlane && !m.APIServerReady, "its API server is not ready")
	if len(signs) == 0 {
		return ""
	}
	sign(!m.reached(), m.Error)
	return "it is unhealthy (" + strings.Join(signs, "; ") + ")"
}

// unfinished reports whether the host is part of the way through a join or an update, or has a certificate that has expired.
func (s *snapshot) unfinished(m *machine) bool {
	_, kubelet := s.within(m, KubeletCertificate, 0)
	_, component := s.within(m, ComponentCertificate, 0)
	return m.Record.Phase == Initializing || m.Record.Phase == Joining || len(m.Update.Components) > 0 || kubelet || component ||
		m.joined() && (s.spec.Bridge && !m.Subnet.IsValid() || s.state.Available && m.node == nil)
}
