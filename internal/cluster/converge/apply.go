package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
)

// ApplyOptions configure Apply.
type ApplyOptions struct {
	// Holder identifies this run to other runs that find the hosts locked.
	Holder string
	// Review is shown the plan before the first step, and may reject it.
	Review func(cluster.Plan) error
	// Unattended allows destructive steps that the plan could not foresee.
	Unattended bool
	// Binding, if set, replaces consent: the run takes only the steps that it covers, even if it is Unattended.
	Binding  *Binding
	Progress Progress
	// Request optionally asks for a renewal of certificates, a reboot, a rotation or a restore.
	Request Request
	// Decision is set by the operator. From then on the connection treats the spare hosts that it enlists as
	// present, and the nodes that it skips as unreachable.
	Decision *cluster.OperatorDecision
}

// Binding holds a run to a plan that was reviewed earlier.
type Binding struct {
	Reviewed *cluster.Plan
	// Check may reject the hosts and their present plan. It is called before they are locked, and again after.
	Check func(cluster.State, cluster.Plan) error
}

// Apply makes the hosts match the spec, and returns when the cluster works.
// Anything that is known to block it is reported before the first change.
func (c *Connection) Apply(ctx context.Context, options ApplyOptions) error {
	if options.Decision != nil {
		c.observer.follow(*options.Decision)
	}
	op := c.operation
	op.RenewCertificates, op.Restore, op.Reboot = options.Request.renew, options.Request.restore, options.Request.reboot
	op.Rotate = options.Request.rotate
	plan, err := c.lockAndPlan(ctx, op, options)
	if err != nil {
		return err
	}
	if err := options.Review(plan); err != nil {
		return err
	}
	steps := c.newExecutor(options.Request)
	if len(plan.Steps)+len(plan.Waits) > 0 {
		consent := func(step cluster.Step) bool {
			same := func(planned cluster.Step) bool { return planned.String() == step.String() }
			return options.Unattended || slices.ContainsFunc(plan.Destructive(), same)
		}
		runOptions := RunOptions{Consent: consent, Timeout: c.timeout, Progress: options.Progress}
		if options.Binding != nil {
			runOptions.Reviewed = options.Binding.Reviewed
		}
		err = Run(ctx, c.Spec(), op, liveWorld{c.observer, steps}, runOptions)
	}
	if err == nil && !op.Delete {
		check := dnsCheck{resolved: c.resolved, hosts: c.hosts, gateway: c.gateway, timeout: c.timeout}
		err = check.run(ctx, c.observer.canRunPods(), steps.createdCluster(), options.Progress)
	}
	return c.explainTimeout(ctx, err)
}

// Heal executes one step of remediation. The hosts must be locked.
func (c *Connection) Heal(ctx context.Context, step cluster.Step) error {
	if h := c.hosts.get(step.Host); h != nil && needsBundle(step, h.state()) {
		if err := c.LoadAddons(ctx); err != nil { // a bundle includes their images
			return err
		}
	}
	return c.newExecutor(Request{}).Do(ctx, step)
}

// liveWorld is the World of real hosts.
type liveWorld struct {
	*observer
	*executor
}

func (c *Connection) newExecutor(request Request) *executor {
	return &executor{
		resolved: c.resolved, timeout: c.timeout, backup: request.backup,
		hosts: c.hosts, gateway: c.gateway, observer: c.observer, addons: c.addons, bundles: c.bundles,
	}
}

// lockAndPlan plans twice: before locking, so that a blocked run touches no host, and again under the lock.
func (c *Connection) lockAndPlan(
	ctx context.Context, op cluster.Operation, options ApplyOptions,
) (cluster.Plan, error) {
	if err := c.LoadAddons(ctx); err != nil {
		return cluster.Plan{}, err
	}
	state, err := c.Observe(ctx)
	if err != nil {
		return cluster.Plan{}, err
	}
	if len(stepsOfOtherRuns(state)) == 0 {
		if plan, err := c.feasiblePlan(ctx, op, state, options.Binding); err != nil {
			return plan, err
		}
	}
	if err := c.Lock(ctx, options.Holder); err != nil {
		return cluster.Plan{}, err
	}
	if state, err = c.observer.observeWhenIdle(ctx, options.Progress); err != nil {
		return cluster.Plan{}, err
	}
	return c.feasiblePlan(ctx, op, state, options.Binding)
}

func (c *Connection) feasiblePlan(
	ctx context.Context, op cluster.Operation, state cluster.State, binding *Binding,
) (cluster.Plan, error) {
	plan := cluster.Preview(c.Spec(), op, state)
	if len(plan.Blockers) > 0 {
		return plan, fmt.Errorf("%w\nnothing was changed", &BlockedError{plan.Blockers})
	}
	if binding != nil {
		if err := binding.Check(state, plan); err != nil {
			return plan, err
		}
	}
	return plan, c.bundles.check(ctx, plan, state)
}

// explainTimeout adds to a TimeoutError the logs of the first host that was waited for.
func (c *Connection) explainTimeout(ctx context.Context, err error) error {
	timeout, ok := errors.AsType[*TimeoutError](err)
	if !ok {
		return err
	}
	if h := c.hosts.get(timeout.Problems[0].Host); h != nil {
		return h.withLogs(ctx, err)
	}
	if hosts := c.hosts.controlPlanes(); len(hosts) > 0 {
		return hosts[0].withLogs(ctx, err)
	}
	return err
}
