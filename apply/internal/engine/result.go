package engine

import (
	"errors"

	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/manifest"
)

// Result is the outcome of a run, and becomes an apply.Result.
type Result struct {
	Changes  []*plan.Change
	Warnings []manifest.Warning
}

// newResult returns the result, and err joined with the errors of all failed objects.
func newResult(e *plan.Env, changes []*plan.Change, err error) (*Result, error) {
	var failures []error
	for _, c := range changes {
		if e.Mode != plan.ModeWrite {
			c.Pending = nil
		}
		if c.Action == plan.Fail {
			failures = append(failures, c.Describe(c.Err))
		}
	}
	return &Result{Changes: changes, Warnings: e.Report.SortedWarnings()}, errors.Join(errors.Join(failures...), err)
}
