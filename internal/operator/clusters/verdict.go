package clusters

import (
	"errors"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
)

// state is where a cluster stands. Each but gone is also the type of a condition.
type state string

const (
	ready       state = "Ready"
	reconciling state = "Reconciling" // it should come right by itself
	stalled     state = "Stalled"     // it needs a person
	paused      state = "Paused"
	gone        state = "Gone" // there is no status to write
)

// The reasons of the condition Ready.
const (
	reasonReady            = "Ready"
	reasonApplying         = "Applying"
	reasonHealing          = "Healing"
	reasonLocked           = "Locked"
	reasonWaiting          = "Waiting"
	reasonWaitingForSecret = "WaitingForSecret"
	reasonPaused           = "Paused"
	reasonInvalidSpec      = "InvalidSpec"
	reasonHeld             = "Held"
	reasonUnhealthy        = "Unhealthy"
	reasonFailed           = "Failed"
)

// verdict is the one story that conditions, events and metrics all tell.
type verdict struct {
	state           state
	reason, message string
	holds           []cluster.Problem
	// acted says that the status is out of date, so that the next pass is due at once.
	acted bool
}

func waiting(reason, message string) verdict {
	return verdict{state: reconciling, reason: reason, message: message}
}

func held(reason string, holds []cluster.Problem) verdict {
	return verdict{state: stalled, reason: reason, message: list(holds), holds: holds}
}

func failure(err error) verdict {
	if _, locked := errors.AsType[*converge.LockedError](err); locked {
		return waiting(reasonLocked, err.Error())
	}
	if hold, ok := errors.AsType[*converge.BlockedError](err); ok {
		return held(reasonHeld, hold.Problems)
	}
	message := err.Error()
	if errors.Is(err, converge.ErrBuildBundle) {
		message += "\nwithout internet, put a bundle in the operator's --bundle-dir"
	}
	return verdict{state: stalled, reason: reasonFailed, message: message}
}

// judge says where a cluster stands on which there is nothing to do just now. access is why it has no kubeconfig.
func (p *pass) judge(access error) verdict {
	plan, healing := p.care.Plan, p.care.Healing
	holds := p.forOperator(plan.Blockers)
	// With a control plane left untouched, the engine's holds only repeat that.
	unhealthy := len(healing.Blockers)+len(healing.Waits) > 0 && p.applied()
	switch {
	case len(p.care.Busy) > 0:
		return waiting(reasonWaiting, list(p.care.Busy))
	case p.memory.engine.err != nil && len(holds) == 0:
		return failure(p.memory.engine.err)
	case unhealthy && len(healing.Blockers) == 0:
		return waiting(reasonHealing, list(healing.Waits))
	case unhealthy:
		return held(reasonUnhealthy, healing.Blockers)
	case len(holds) > 0:
		return held(reasonHeld, holds)
	case len(plan.Steps) > 0:
		return waiting(reasonWaiting, "the cluster has drifted again; "+plan.Steps[0].String()+" is next")
	case len(plan.Waits) > 0:
		return waiting(reasonWaiting, list(plan.Waits))
	case access != nil:
		return verdict{state: stalled, reason: reasonFailed, message: access.Error()}
	case !p.summary.Ready:
		return held(reasonHeld, p.outOfReach())
	}
	return verdict{state: ready, reason: reasonReady, message: "the cluster is as declared"}
}

// outOfReach lists the hosts that should be nodes, and whose Nodes are Ready, but that cannot be looked at.
func (p *pass) outOfReach() (problems []cluster.Problem) {
	for _, host := range p.summary.Hosts {
		if host.State.ShouldBeNode() && host.State != cluster.HostReady {
			problems = append(problems, cluster.Problem{Host: host.Name, Reason: strings.TrimSuffix("it is "+string(host.State)+": "+p.state.Hosts[host.Name].Error, ": "),
				Remedy: "bring it back, or remove it with state: absent"})
		}
	}
	return problems
}

// forOperator points a refused login at the Secret, and not at the command's flags.
func (p *pass) forOperator(holds []cluster.Problem) []cluster.Problem {
	holds = slices.Clone(holds)
	for i, hold := range holds {
		if p.state.Hosts[hold.Host].Reach != cluster.Refused || hold.Remedy != "" {
			continue
		}
		if cut := strings.LastIndex(hold.Reason, "; "); cut >= 0 && strings.Contains(hold.Reason[cut:], " --") {
			holds[i].Reason = hold.Reason[:cut]
		}
		holds[i].Remedy = "the operator logs in with ssh-privatekey and " + knownHostsKey + " of Secret " + strings.Join(p.secrets, " or ")
	}
	return holds
}

func list(problems []cluster.Problem) string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}
