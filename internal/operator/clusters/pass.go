package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

const (
	defaultInterval = time.Minute
	// soon is when to look again for what should come by itself, such as a Secret.
	soon = 5 * time.Second
	// longestBackoff is for steps that fail, since each attempt may restart something.
	longestBackoff = time.Hour
)

// pass is one look at a Cluster, and what follows from it.
type pass struct {
	*Controller
	log      logr.Logger
	declared *v1alpha1.Cluster // shared with the mirror
	memory   *memory
	// status is in the making, and stored is what the server has.
	status, stored v1alpha1.ClusterStatus

	site Site
	// secrets names those that the hosts were logged in to with.
	secrets []string
	// unusable are the files of --bundle-dir that might have been the bundle that is missing.
	unusable []cluster.Problem
	spec     cluster.Spec
	op       cluster.Operation
	state    cluster.State
	care     cluster.OperatorDecision
	summary  cluster.Status
}

func (c *Controller) newPass(declared *v1alpha1.Cluster, m *memory) *pass {
	return &pass{
		Controller: c, log: c.log.WithValues("cluster", client.ObjectKeyFromObject(declared).String()),
		declared: declared, memory: m, status: *declared.Status.DeepCopy(), stored: declared.Status,
	}
}

func (p *pass) interval() time.Duration {
	return max(time.Second, cmp.Or(p.declared.Spec.Interval, &metav1.Duration{Duration: defaultInterval}).Duration)
}

// pause returns how long after a verdict the next pass is due.
func (p *pass) pause(v verdict) time.Duration {
	if v.acted {
		return 0
	}
	pause := p.interval()
	if v.state == reconciling && v.reason != reasonHealing {
		pause = min(pause, soon)
	}
	for _, due := range []time.Time{p.memory.engine.notBefore, p.memory.backup.notBefore, p.nextBackup()} {
		if left := time.Until(due); left > 0 {
			pause = min(pause, left)
		}
	}
	return pause
}

// run does what is due, and returns where the cluster then stands.
func (p *pass) run(ctx context.Context) verdict {
	p.status.CurrentSteps = nil
	deleted := p.declared.DeletionTimestamp != nil
	if resets, err := p.keepFinalizer(ctx); err != nil {
		return waiting(reasonWaiting, err.Error())
	} else if deleted && !resets {
		return verdict{state: gone}
	}
	if by := p.pausedBy(p.declared); by != "" {
		return verdict{state: paused, reason: reasonPaused, message: by}
	}
	if v, blocked := p.awaitsOwner(); blocked {
		return v
	}
	resolved, err := resolve.Cluster(p.declared.DeepCopy())
	if err != nil {
		return verdict{state: stalled, reason: reasonInvalidSpec, message: err.Error()}
	}
	p.op = cluster.Operation{Delete: deleted, Unattended: !deleted}
	p.spec = resolved.Spec
	p.spec.Hosts = slices.Clone(p.spec.Hosts) // the site's own will have the enlisted spares as present
	disconnect, err := p.connect(ctx, resolved)
	if err != nil {
		return waiting(reasonWaitingForSecret, err.Error())
	}
	defer disconnect()
	if err := p.look(ctx); err != nil {
		return waiting(reasonWaiting, err.Error())
	}
	if deleted {
		return p.reset(ctx)
	}
	access := p.keepKubeconfig(ctx)
	p.keepBackups(ctx)
	if v, acted := p.act(ctx); acted {
		return v
	}
	return p.judge(access)
}

// look observes the cluster, decides, and puts both in the status.
func (p *pass) look(ctx context.Context) (err error) {
	unread := p.site.LoadAddons(ctx)
	if p.state, err = p.site.Observe(ctx); err != nil {
		return err
	}
	if unread != nil {
		p.state.AddonError = unread.Error()
	}
	p.care = cluster.Reconcile(p.spec, p.op, p.state, cluster.OperatorState{
		Established: p.status.AppliedGeneration > 0, Applied: p.applied(), Healing: p.declared.Spec.Healing, Record: p.status.Healing,
	})
	p.describe()
	return nil
}

func (p *pass) applied() bool { return p.status.AppliedGeneration == p.declared.Generation }

// due reports whether the engine has work. A new spec always is, since only a run shows that the cluster works.
func (p *pass) due() bool {
	return len(p.care.Busy)+len(p.care.Plan.Blockers) == 0 && (len(p.care.Plan.Steps) > 0 || !p.applied())
}

// act lets the engine or healing have its turn, if either has something to do.
func (p *pass) act(ctx context.Context) (v verdict, acted bool) {
	if p.memory.engine.err != nil && !p.due() && len(p.care.Busy)+len(p.care.Plan.Blockers) == 0 {
		p.memory.engine = backoff{} // somebody else has seen to it
	}
	runs := p.due() && !p.memory.engine.waiting()
	switch {
	case p.care.Healing.Step != nil && (!runs || p.applied() || len(p.care.Plan.Steps) == 0):
		return p.heal(ctx), true
	case !runs:
		return verdict{}, false
	}
	if err := p.apply(ctx); err != nil {
		v = failure(err)
	} else {
		p.status.AppliedGeneration, v = p.declared.Generation, waiting(reasonApplying, "checking the result")
	}
	v.acted = true
	return v, true
}

// apply runs the engine, and sets when it may next run.
func (p *pass) apply(ctx context.Context) error {
	if p.memory.engine.err == nil {
		if err := p.report(ctx, waiting(reasonApplying, "preparing")); err != nil {
			return err
		}
	}
	progress := p.newProgress(ctx)
	err := p.site.Apply(ctx, converge.ApplyOptions{Holder: p.holder(), Progress: progress, Decision: &p.care, Review: func(plan cluster.Plan) error {
		if holds := cluster.UnrequestedDestruction(p.op, plan); len(holds) > 0 {
			return &converge.BlockedError{Problems: holds}
		}
		progress.plan(plan.Steps)
		return nil
	}})
	began := progress.stop()
	_, locked := errors.AsType[*converge.LockedError](err)
	switch {
	case ctx.Err() != nil:
	case err == nil: // what comes back at once is being undone by someone, and racing them helps nobody
		p.memory.engine = backoff{notBefore: time.Now().Add(p.interval())}
	case locked:
		p.memory.engine.fail(err, soon)
	case began:
		p.log.Error(err, "the run failed")
		p.memory.engine.fail(err, longestBackoff)
	default:
		p.memory.engine.fail(err, p.interval())
	}
	return err
}

func (p *pass) holder() string {
	return fmt.Sprintf("%s, for Cluster %s/%s", p.replica, p.declared.Namespace, p.declared.Name)
}

// heal takes one step of healing, if it is still called for once the hosts are locked.
func (p *pass) heal(ctx context.Context) verdict {
	if err := p.site.Lock(ctx, p.holder()); err != nil {
		return failure(err)
	}
	if err := p.look(ctx); err != nil {
		return waiting(reasonWaiting, err.Error())
	}
	step := p.care.Healing.Step
	if step == nil {
		return waiting(reasonWaiting, "the cluster has just changed")
	}
	v := waiting(reasonHealing, step.String()+": "+step.Reason)
	// The budget is spent first, so that no crash can give an action back.
	p.status.Healing, p.status.CurrentSteps = p.care.Healing.RecordWithStep, toSteps([]cluster.Step{*step})
	if err := p.report(ctx, v); err != nil {
		p.status.Healing, p.status.CurrentSteps = p.care.Healing.Record, nil
		return waiting(reasonWaiting, err.Error())
	}
	err := p.site.Heal(ctx, *step)
	p.status.CurrentSteps = nil
	p.metrics.healed.WithLabelValues(string(step.Action), result(err)).Inc()
	if err != nil {
		p.event(corev1.EventTypeWarning, "HealingFailed", step.String(), fmt.Sprintf("%s: %v", step, err))
		return v
	}
	p.event(corev1.EventTypeNormal, reasonHealing, step.String(), v.message)
	p.memory.engine.notBefore, v.acted = time.Time{}, true
	return v
}
