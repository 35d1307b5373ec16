package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
)

// Plan returns what Apply would do. It takes no lock, and changes nothing.
func (s *Connection) Plan(ctx context.Context, progress Progress) (cluster.Plan, error) {
	if err := s.LoadAddons(ctx); err != nil {
		return cluster.Plan{}, err
	}
	state, err := s.observeAtRest(ctx, progress)
	if err != nil {
		return cluster.Plan{}, err
	}
	plan := cluster.Preview(s.Spec, s.options.Operation, state)
	if len(plan.Blockers) > 0 {
		return plan, nil
	}
	return plan, s.checkBundle(ctx, plan, state, false)
}

// Status returns the cluster as it is. It takes no lock, and changes nothing.
func (s *Connection) Status(ctx context.Context) (cluster.Status, error) {
	unread := s.LoadAddons(ctx)
	state, err := s.Observe(ctx)
	if unread != nil {
		state.AddonError = unread.Error()
	}
	return cluster.Describe(s.Spec, s.options.Operation, state), err
}

// observeAtRest waits for the steps that other runs have left under way. Their units have a time limit.
func (s *Connection) observeAtRest(ctx context.Context, progress Progress) (cluster.State, error) {
	defer progress.Waiting(nil)
	for {
		state, err := s.Observe(ctx)
		steps := underWay(state)
		if err != nil || len(steps) == 0 {
			return state, err
		}
		progress.Waiting(steps)
		if err := sleep(ctx); err != nil {
			return state, err
		}
	}
}

// ApplyOptions steer Apply.
type ApplyOptions struct {
	// Holder names this run to others that find the hosts locked.
	Holder string
	// Review is shown the plan before any step, and may refuse it.
	Review func(cluster.Plan) error
	// Unattended allows destructive steps that the plan could not foresee.
	Unattended bool
	Progress   Progress
}

// Apply brings the hosts to the spec, and returns when the cluster works.
// Whatever can be known to stop it does so before the first change.
func (s *Connection) Apply(ctx context.Context, options ApplyOptions) error {
	if err := s.LoadAddons(ctx); err != nil {
		return err
	}
	state, err := s.Observe(ctx)
	if err != nil {
		return err
	}
	if len(underWay(state)) == 0 {
		if _, err := s.feasiblePlan(ctx, state); err != nil {
			return err
		}
	}
	if err := s.Lock(ctx, options.Holder); err != nil {
		return err
	}
	if state, err = s.observeAtRest(ctx, options.Progress); err != nil {
		return err
	}
	plan, err := s.feasiblePlan(ctx, state)
	if err != nil {
		return err
	}
	if err := options.Review(plan); err != nil {
		return err
	}
	if len(plan.Steps)+len(plan.Waits) > 0 {
		consent := func(step cluster.Step) bool {
			return options.Unattended || slices.ContainsFunc(plan.Destructive(), func(p cluster.Step) bool { return p.String() == step.String() })
		}
		err = Run(ctx, s.Spec, s.options.Operation, s, RunOptions{Consent: consent, Timeout: s.options.Timeout, Progress: options.Progress})
	}
	if err == nil && !s.options.Operation.Delete {
		err = s.verify(ctx, options.Progress)
	}
	return s.explainTimeout(ctx, err)
}

func (s *Connection) feasiblePlan(ctx context.Context, state cluster.State) (cluster.Plan, error) {
	plan := cluster.Preview(s.Spec, s.options.Operation, state)
	if len(plan.Blockers) > 0 {
		return plan, fmt.Errorf("%w\nnothing was changed", &BlockedError{plan.Blockers})
	}
	return plan, s.checkBundle(ctx, plan, state, true)
}

// explainTimeout adds the logs of the first host that was waited for in vain.
func (s *Connection) explainTimeout(ctx context.Context, err error) error {
	timeout, ok := errors.AsType[*TimeoutError](err)
	if !ok {
		return err
	}
	if h := s.byName[timeout.Problems[0].Host]; h != nil {
		return s.withLogs(ctx, h, err)
	}
	if hosts := s.controlPlanes(); len(hosts) > 0 {
		return s.withLogs(ctx, hosts[0], err)
	}
	return err
}
