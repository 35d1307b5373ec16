// Package apply makes a cluster match a set of manifests, and says beforehand what that takes.
//
// An [Applier] checks all input before its first write, orders objects so that one run installs
// anything, and asks the server nothing about an object that it can prove unchanged. It keeps no
// local state: a run that is interrupted is finished by the next. Results are data, and contain no
// value of a Secret.
package apply

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/engine"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/wait"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// An Applier changes one cluster. It is safe for concurrent use.
//
// Its methods return a nil Result when they refuse the input, with every problem in the error.
// Otherwise the Result says what happened to each object, also when the error is not nil.
type Applier struct {
	client *kube.Client
	opts   Options
}

// New returns an Applier that works through client.
func New(client *kube.Client, opts Options) *Applier {
	opts.Namespace = cmp.Or(opts.Namespace, metav1.NamespaceDefault)
	opts.FieldManager = cmp.Or(opts.FieldManager, merge.DefaultManager)
	opts.Cascade = cmp.Or(opts.Cascade, metav1.DeletePropagationBackground)
	opts.Timeout = cmp.Or(opts.Timeout, 5*time.Minute)
	return &Applier{client: client, opts: opts}
}

// Apply makes the cluster match objects, which it does not modify.
// An object that fails stops only those that depend on it, and all pruning.
func (a *Applier) Apply(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.apply(ctx, plan.ModeWrite, objects)
}

// Plan says what Apply would do, having tried each change as a dry run on the server.
func (a *Applier) Plan(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.apply(ctx, plan.ModeDryRun, objects)
}

// Estimate is Plan for those who may only read: every change that it reports is Unverified.
func (a *Applier) Estimate(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.apply(ctx, plan.ModeRead, objects)
}

// Delete removes objects from the cluster, in the reverse of the order that installs them.
// With Options.ApplySet, objects must be empty: it prunes every member and then removes the set.
func (a *Applier) Delete(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return newResult(engine.Delete(ctx, a.env(plan.ModeWrite), objects))
}

// PlanDelete says what Delete would do.
func (a *Applier) PlanDelete(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return newResult(engine.Delete(ctx, a.env(plan.ModeDryRun), objects))
}

// Wait watches until what result applied is ready, and what it deleted is gone. A status counts only once
// it is about what was applied, and an object with the annotation pando.dev/wait: "false" is not waited for.
// It sets Change.Err of each object that fails or is not there within Options.Timeout, and returns those errors.
func (a *Applier) Wait(ctx context.Context, result *Result) error {
	var changes []*Change
	var targets []*wait.Target
	for i := range result.Changes {
		if change := &result.Changes[i]; change.pending != nil {
			changes, targets = append(changes, change), append(targets, change.pending)
		}
	}
	errs, err := a.env(plan.ModeWrite).Waiter.AwaitResult(ctx, targets)
	if err != nil {
		return err
	}
	for i, change := range changes {
		if change.Err = errs[i]; change.Err != nil {
			errs[i] = (&plan.Change{Object: meta.ID(change.Object), Source: change.Source}).Describe(change.Err)
		}
	}
	return errors.Join(errs...)
}

func (a *Applier) apply(ctx context.Context, mode plan.Mode, objects []manifest.Object) (*Result, error) {
	if err := a.opts.validate(); err != nil {
		return nil, err
	}
	return newResult(engine.Apply(ctx, a.env(mode), objects))
}

func (a *Applier) env(mode plan.Mode) *plan.Env {
	return plan.NewEnv(a.client, a.opts.internal(), mode)
}
