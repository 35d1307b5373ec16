package clusters

import (
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/operator/conditions"
)

// observation is the observed state of a cluster, and what the engine decided from it. Its methods are pure.
type observation struct {
	spec     cluster.Spec
	state    cluster.State
	decision cluster.OperatorDecision
	summary  cluster.Status
}

// mayAct reports whether the plan is neither blocked nor waiting for another run.
func (o observation) mayAct() bool { return len(o.decision.Busy)+len(o.decision.Plan.Blockers) == 0 }

// idleResult returns the state of a cluster on which there is nothing to do for now.
// applied says that the current spec has been applied once, and applyErr is the error of the last run.
func (o observation) idleResult(applied bool, applyErr, kubeconfigErr error) result {
	plan, healing := o.decision.Plan, o.decision.Healing
	// This comes before the plan's blockers, which for a skipped control plane only repeat it.
	unhealthy := len(healing.Blockers)+len(healing.Waits) > 0 && applied
	switch {
	case len(o.decision.Busy) > 0:
		return waiting(reasonWaiting, list(o.decision.Busy))
	case applyErr != nil && len(plan.Blockers) == 0:
		return failed(applyErr)
	case unhealthy && len(healing.Blockers) == 0:
		return waiting(reasonHealing, list(healing.Waits))
	case unhealthy:
		return blocked(reasonUnhealthy, healing.Blockers)
	case len(plan.Blockers) > 0:
		return blocked(reasonHeld, plan.Blockers)
	case len(plan.Steps) > 0:
		return waiting(reasonWaiting, "the cluster has drifted again; "+plan.Steps[0].String()+" is next")
	case len(plan.Waits) > 0:
		return waiting(reasonWaiting, list(plan.Waits))
	case kubeconfigErr != nil:
		return stalled(reasonFailed, kubeconfigErr.Error())
	case !o.summary.Ready:
		return blocked(reasonHeld, o.hostsNotReady())
	}
	return result{state: conditions.Ready, reason: reasonReady, message: "the cluster is as declared"}
}

// hostsNotReady lists the hosts that should be nodes, and are not ready, such as those that SSH cannot reach.
func (o observation) hostsNotReady() (problems []cluster.Problem) {
	for _, host := range o.summary.Hosts {
		if !host.State.ShouldBeNode() || host.State == cluster.HostReady {
			continue
		}
		reason := "it is " + string(host.State)
		if cause := o.state.Hosts[host.Name].Error; cause != "" {
			reason += ": " + cause
		}
		problems = append(problems, cluster.Problem{
			Host: host.Name, Reason: reason, Remedy: "bring it back, or remove it with state: absent",
		})
	}
	return problems
}

// isControlPlane reports whether a host was observed to be a control plane of this cluster.
func (o observation) isControlPlane(host string) bool {
	seen := o.state.Hosts[host]
	return seen.Record.Phase == cluster.Joined && seen.Record.ControlPlane && !seen.BelongsElsewhere(o.spec.Name, host)
}

// controlPlane returns the state of the first control plane that was reached, which is empty if none was.
func (o observation) controlPlane() cluster.HostState {
	for _, host := range o.spec.Hosts {
		if seen := o.state.Hosts[host.Name]; seen.Reach == cluster.Reached && o.isControlPlane(host.Name) {
			return seen
		}
	}
	return cluster.HostState{}
}

// isBestServer reports whether the API server at an address is ready and stays, or else no other one is.
// A floating address is better than any.
func (o observation) isBestServer(address string) bool {
	if floating := cluster.WorkingAPIAddress(o.spec, o.state); floating.IsValid() {
		return address == floating.String()
	}
	better := false
	for _, host := range o.spec.Hosts {
		if seen := o.state.Hosts[host.Name]; seen.APIServerReady && host.State != v1alpha1.StateAbsent {
			if strings.EqualFold(address, host.Address) || address == seen.Record.IP.String() {
				return true
			}
			better = true
		}
	}
	return !better
}
