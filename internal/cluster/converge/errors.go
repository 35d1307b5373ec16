package converge

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
)

// These errors name no flag and no command. The command line and the operator each add their own remedy.
var (
	// ErrNotCreated means that no host belongs to the cluster.
	ErrNotCreated = errors.New("does not exist yet")
	// ErrBuildBundle means that no bundle was supplied, and that building one failed.
	ErrBuildBundle = errors.New("build a bundle")
	// ErrNotInPlan means that a destructive step became necessary after the plan had been reviewed.
	ErrNotInPlan = errors.New("was not in the plan")
	// ErrNotReviewed means that a run needed a step that its Binding does not cover.
	ErrNotReviewed = errors.New("stopped before a step that was not reviewed")
	// ErrBadUpdate means that an update was rolled back, or should have been, because it did not work.
	ErrBadUpdate = errors.New("correct the spec, and apply again")
)

// BlockedError reports problems that a person has to fix.
type BlockedError struct{ Problems []cluster.Problem }

func (e *BlockedError) Error() string { return listProblems("cannot go on", e.Problems) }

// TimeoutError reports what the run was still waiting for when its time ran out.
type TimeoutError struct {
	After    time.Duration
	Problems []cluster.Problem
}

func (e *TimeoutError) Error() string {
	return listProblems(fmt.Sprintf("gave up waiting after %s", e.After), e.Problems)
}

// LockedError reports that another run is changing the cluster.
type LockedError struct{ Host, Holder string }

func (e *LockedError) Error() string {
	return fmt.Sprintf("another run holds the lock of %s: %s; wait for it to end", e.Host, e.Holder)
}

func listProblems(heading string, problems []cluster.Problem) string {
	var text strings.Builder
	text.WriteString(heading + ":")
	for _, problem := range problems {
		text.WriteString("\n  " + problem.String())
	}
	return text.String()
}
