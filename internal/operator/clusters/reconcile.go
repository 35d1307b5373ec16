package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/operator/conditions"
)

const (
	defaultInterval = time.Minute
	// shortRetry is how long to wait for something that should appear by itself, such as a Secret.
	shortRetry = 5 * time.Second
	// maxApplyBackoff is long, because each attempt at a failing step may restart something.
	maxApplyBackoff = time.Hour
)

// reconcile is one reconciliation of a Cluster: it connects, observes, and lets the engine or healing act.
type reconcile struct {
	controller *Controller
	declared   *v1alpha1.Cluster // shared with the cache, so read-only
	backoffs   *backoffs
	status     *status
	events     eventLog

	// These are set in order, as run proceeds.
	spec    cluster.Spec
	op      cluster.Operation
	session *session
	seen    observation
}

func (c *Controller) newReconcile(declared *v1alpha1.Cluster, b *backoffs) *reconcile {
	events := newEventLog(c.log, c.recorder, declared)
	return &reconcile{
		controller: c, declared: declared, backoffs: b, events: events, status: newStatus(c.clusters, declared, events),
	}
}

func (r *reconcile) interval() time.Duration {
	return max(time.Second, cmp.Or(r.declared.Spec.Interval, &metav1.Duration{Duration: defaultInterval}).Duration)
}

// requeueAfter returns how long after a result the next reconcile is due.
func (r *reconcile) requeueAfter(res result) time.Duration {
	if res.acted {
		return 0
	}
	delay := r.interval()
	if res.state == conditions.Reconciling && res.reason != reasonHealing {
		delay = min(delay, shortRetry)
	}
	backupDue := nextBackup(r.declared.Spec.Backup, r.status.LastBackup)
	for _, due := range []time.Time{r.backoffs.apply.notBefore, r.backoffs.backup.notBefore, backupDue} {
		if left := time.Until(due); left > 0 {
			delay = min(delay, left)
		}
	}
	return delay
}

// run does what is due, and returns the state that the cluster is then in.
func (r *reconcile) run(ctx context.Context) result {
	c := r.controller
	r.status.CurrentSteps = nil
	deleted := r.declared.DeletionTimestamp != nil
	if resets, err := c.syncFinalizer(ctx, r.declared); err != nil {
		return waiting(reasonWaiting, err.Error())
	} else if deleted && !resets {
		return result{gone: true}
	}
	if by := c.pausedBy(r.declared); by != "" {
		return result{state: conditions.Paused, reason: reasonPaused, message: by}
	}
	if res, stop := c.checkOwner(r.declared); stop {
		return res
	}
	secrets, err := readHostSecrets(ctx, c.server, r.declared)
	if err != nil {
		return waiting(reasonWaitingForSecret, err.Error())
	}
	resolved, err := resolve.Cluster(r.declared.DeepCopy(), secrets)
	if err != nil {
		return stalled(reasonInvalidSpec, err.Error())
	}
	r.spec, r.op = resolved.Spec, cluster.Operation{Delete: deleted, Unattended: !deleted}
	r.spec.Hosts = slices.Clone(r.spec.Hosts) // the connection marks enlisted spare hosts as present in its own copy
	r.session, err = openSession(ctx, c.server, c.opts, r.declared, resolved, r.op, &r.backoffs.addons)
	if err != nil {
		return waiting(reasonWaitingForSecret, err.Error())
	}
	defer r.session.close()
	if err := r.observe(ctx); err != nil {
		return waiting(reasonWaiting, err.Error())
	}
	if deleted {
		return r.reset(ctx)
	}
	kubeconfig := kubeconfigWriter{server: c.server, declared: r.declared, conn: r.session, events: r.events}
	kubeconfigErr := kubeconfig.sync(ctx, r.seen, r.status)
	backups := backupRunner{
		server: c.server, opts: c.opts, metrics: c.metrics, declared: r.declared, conn: r.session, events: r.events,
	}
	backups.runIfDue(ctx, r.seen, r.status, &r.backoffs.backup)
	if res, acted := r.act(ctx); acted {
		return res
	}
	return r.idleResult(kubeconfigErr)
}

// observe observes the cluster, decides, and puts both in the status.
func (r *reconcile) observe(ctx context.Context) error {
	addonErr := r.session.LoadAddons(ctx)
	state, err := r.session.Observe(ctx)
	if err != nil {
		return err
	}
	if addonErr != nil {
		state.AddonError = addonErr.Error()
	}
	decision := cluster.Reconcile(r.spec, r.op, state, cluster.OperatorState{
		Established: r.status.AppliedGeneration > 0,
		Applied:     r.applied(),
		Healing:     r.declared.Spec.Healing,
		Record:      r.status.Healing,
	})
	r.seen = observation{
		spec: r.spec, state: state, decision: decision, summary: cluster.Describe(decision.Spec, r.op, state),
	}
	r.status.setObservation(r.seen, slices.Concat(r.session.bundleWarnings, ownerProblems(r.declared)))
	return nil
}

func (r *reconcile) applied() bool { return r.status.AppliedGeneration == r.declared.Generation }

// needsApply reports whether the engine has work. A new spec always needs a run, which shows that the cluster works.
func (r *reconcile) needsApply() bool {
	return r.seen.mayAct() && (len(r.seen.decision.Plan.Steps) > 0 || !r.applied())
}

func (r *reconcile) idleResult(kubeconfigErr error) result {
	return r.session.withRemedies(r.seen.idleResult(r.applied(), r.backoffs.apply.err, kubeconfigErr))
}

// act runs the engine or one step of healing, if either has something to do.
func (r *reconcile) act(ctx context.Context) (res result, acted bool) {
	if r.backoffs.apply.err != nil && !r.needsApply() && r.seen.mayAct() {
		r.backoffs.apply = backoff{} // someone else has fixed it
	}
	applies, decision := r.needsApply() && !r.backoffs.apply.waiting(), r.seen.decision
	switch {
	case decision.Healing.Step != nil && (!applies || r.applied() || len(decision.Plan.Steps) == 0):
		return r.heal(ctx), true
	case !applies:
		return result{}, false
	}
	if err := r.apply(ctx); err != nil {
		res = r.session.withRemedies(failed(err))
	} else {
		r.status.AppliedGeneration, res = r.declared.Generation, waiting(reasonApplying, "checking the result")
	}
	res.acted = true
	return res, true
}

// apply runs the engine, and sets when it may next run.
func (r *reconcile) apply(ctx context.Context) error {
	retry := &r.backoffs.apply
	if retry.err == nil {
		if err := r.status.write(ctx, waiting(reasonApplying, "preparing")); err != nil {
			return err
		}
	}
	progress := startProgress(ctx, r.status, r.events, r.controller.metrics)
	review := func(plan cluster.Plan) error {
		if blockers := cluster.UnrequestedDestruction(r.op, plan); len(blockers) > 0 {
			return &converge.BlockedError{Problems: blockers}
		}
		progress.setPlan(plan.Steps)
		return nil
	}
	err := r.session.Apply(ctx, converge.ApplyOptions{
		Holder: r.lockHolder(), Progress: progress, Decision: &r.seen.decision, Review: review,
	})
	began := progress.stop()
	_, locked := errors.AsType[*converge.LockedError](err)
	switch {
	case ctx.Err() != nil:
	case err == nil: // Wait one interval, so as not to fight whoever keeps causing the drift.
		*retry = backoff{notBefore: time.Now().Add(r.interval())}
	case locked:
		retry.fail(err, shortRetry)
	case began:
		r.events.Error(err, "the run failed")
		retry.fail(err, maxApplyBackoff)
	default:
		retry.fail(err, r.interval())
	}
	return err
}

func (r *reconcile) lockHolder() string {
	return fmt.Sprintf("%s, for Cluster %s/%s", r.controller.replica, r.declared.Namespace, r.declared.Name)
}

// heal executes one step of healing, if it is still needed once the hosts are locked.
func (r *reconcile) heal(ctx context.Context) result {
	if err := r.session.Lock(ctx, r.lockHolder()); err != nil {
		return failed(err)
	}
	if err := r.observe(ctx); err != nil {
		return waiting(reasonWaiting, err.Error())
	}
	healing := r.seen.decision.Healing
	step := healing.Step
	if step == nil {
		return waiting(reasonWaiting, "the cluster has just changed")
	}
	res := waiting(reasonHealing, step.String()+": "+step.Reason)
	// The action is recorded before it runs, so that it counts against the budget even after a crash.
	r.status.Healing, r.status.CurrentSteps = healing.RecordWithStep, toSteps([]cluster.Step{*step})
	if err := r.status.write(ctx, res); err != nil {
		r.status.Healing, r.status.CurrentSteps = healing.Record, nil
		return waiting(reasonWaiting, err.Error())
	}
	err := r.session.Heal(ctx, *step)
	r.status.CurrentSteps = nil
	r.controller.metrics.countHealing(step.Action, err)
	if err != nil {
		r.events.record(corev1.EventTypeWarning, "HealingFailed", step.String(), fmt.Sprintf("%s: %v", step, err))
		return res
	}
	r.events.record(corev1.EventTypeNormal, reasonHealing, step.String(), res.message)
	r.backoffs.apply.notBefore, res.acted = time.Time{}, true
	return res
}

// reset removes the cluster from its hosts, and then removes the finalizer.
func (r *reconcile) reset(ctx context.Context) result {
	if !r.needsApply() || r.backoffs.apply.waiting() && r.backoffs.apply.err != nil {
		return r.idleResult(nil)
	}
	if err := r.apply(ctx); err != nil {
		return r.session.withRemedies(failed(err))
	}
	if err := r.controller.setFinalizer(ctx, r.declared, false); err != nil {
		return waiting(reasonWaiting, err.Error())
	}
	r.events.record(corev1.EventTypeNormal, "Reset", "Delete", "reset all hosts of the cluster")
	return result{gone: true}
}
