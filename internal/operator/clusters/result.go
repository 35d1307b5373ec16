package clusters

import (
	"errors"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/operator/conditions"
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

// result is the outcome of a reconcile. Conditions, Events and metrics all derive from it.
type result struct {
	state           conditions.State
	reason, message string
	blockers        []cluster.Problem
	// acted says that the status is out of date, so that the next reconcile is due at once.
	acted bool
	// gone says that the Cluster is deleted, so that there is no status to write.
	gone bool
}

// waiting is for what should resolve by itself.
func waiting(reason, message string) result {
	return result{state: conditions.Reconciling, reason: reason, message: message}
}

// stalled is for what a person has to fix.
func stalled(reason, message string) result {
	return result{state: conditions.Stalled, reason: reason, message: message}
}

func blocked(reason string, blockers []cluster.Problem) result {
	return result{state: conditions.Stalled, reason: reason, message: list(blockers), blockers: blockers}
}

// failed returns the result for an error of package converge, with the operator's remedy.
func failed(err error) result {
	if _, locked := errors.AsType[*converge.LockedError](err); locked {
		return waiting(reasonLocked, err.Error())
	}
	if blockedErr, ok := errors.AsType[*converge.BlockedError](err); ok {
		return blocked(reasonHeld, blockedErr.Problems)
	}
	if errors.Is(err, converge.ErrBuildBundle) {
		return stalled(reasonFailed, err.Error()+"\nwithout internet, put a bundle in the operator's --bundle-dir")
	}
	return stalled(reasonFailed, err.Error())
}

func list(problems []cluster.Problem) string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}
