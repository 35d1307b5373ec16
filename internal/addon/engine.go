package addon

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/kube"
)

// defaultNamespace has the ApplySet, and the objects that name no namespace.
const defaultNamespace = metav1.NamespaceSystem

// Options says how one addon is delivered. The fields that apply.Options also has mean the same.
type Options struct {
	// ApplySet and FieldManager are stored in clusters, so a caller must never change them.
	ApplySet, FieldManager               string
	ForceConflicts, Recreate, AllowEmpty bool
	// Wait makes a run return only once the objects are ready and the Jobs have finished. It needs a Timeout.
	Wait    bool
	Timeout time.Duration
	Remedy  func(apply.Reason, apply.ObjectID) string
	// OnWritten, if set, gets the changes before any wait, and also when the run fails or is cancelled.
	OnWritten func([]apply.Change)
	OnHook    func(release.HookRun)

	// Name identifies the addon in the set's history, and turns that on. An addon with charts always has one.
	Name string
	// Operator says that the operator is delivering, and not the command.
	Operator bool
	// KeepForRollback records a revision even if it changes nothing, so that RollBack can find it.
	KeepForRollback bool
	// Paths are the local files that the addon came from, which give a revision its commit.
	Paths []string
}

// OptionsFor returns how an Addon resource is delivered. The operator and the command must agree on it,
// or each would undo the other's work.
func OptionsFor(obj *v1alpha1.Addon) Options {
	return Options{
		ApplySet: "pando-fleet-" + obj.Namespace + "." + obj.Name, FieldManager: "pando-addon",
		Name: obj.Namespace + "/" + obj.Name, ForceConflicts: true, Recreate: obj.Spec.Recreate,
		Wait: true, Timeout: obj.Spec.Rollout.Timeout.Duration, Remedy: addonRemedy,
		AllowEmpty: true, // the sources are never empty, but all their objects may be Jobs that have expired
	}
}

// addonRemedy says what the author of an Addon can do about a problem that the apply engine reports.
func addonRemedy(reason apply.Reason, _ apply.ObjectID) string {
	switch reason {
	case apply.ReasonImmutable:
		return "set spec.recreate: true to delete it and create it anew"
	case apply.ReasonDataLoss:
		return "an Addon never prunes data, so delete it on the cluster if it is no longer needed"
	default:
		return ""
	}
}

// Engine delivers one addon to one cluster. It always prunes, and pruning keeps data.
type Engine struct {
	cluster *kube.Client
	applier *apply.Applier
	history *history.Store
	opts    Options
}

// NewEngine makes no request.
func NewEngine(cluster *kube.Client, opts Options) *Engine {
	e := &Engine{cluster: cluster, opts: opts, history: history.New(cluster, defaultNamespace, opts.ApplySet)}
	e.applier = apply.New(cluster, e.applyOptions())
	return e
}

func (e *Engine) applyOptions() apply.Options {
	return apply.Options{
		Namespace: defaultNamespace, Prune: true, ApplySet: e.opts.ApplySet, FieldManager: e.opts.FieldManager,
		ForceConflicts: e.opts.ForceConflicts, Recreate: e.opts.Recreate, AllowEmpty: e.opts.AllowEmpty,
		Timeout: e.opts.Timeout, Remedy: e.opts.Remedy,
	}
}

// Goal is an addon as one cluster is to get it.
type Goal struct {
	Fetched *Fetched
	// Name and Labels are the cluster's.
	Name   string
	Labels map[string]string
	// Config reaches the cluster, whose capabilities a chart needs.
	Config *rest.Config
	// Jobs is Result.Jobs of the run before. Those Jobs are not created again.
	Jobs []string
	// JobsUnknown is for a caller that remembers no run. The Jobs of the last good revision
	// in the history then count as created.
	JobsUnknown bool
}

// Result is the outcome of a run. It is valid beside an error too.
type Result struct {
	apply.Result
	// Hooks are in the order in which they run.
	Hooks []release.HookRun
	// Pending says that the charts, their values or an unfinished run leave something to do even if no object changes.
	Pending bool
	// RetiresHelm says that the run takes a chart's release away from Helm.
	RetiresHelm bool
	// Jobs has the IDs of the one-off Jobs that the cluster has been given. Pass it to the next run.
	Jobs []string
}

// Preview returns what Deliver would do. It writes nothing.
func (e *Engine) Preview(ctx context.Context, goal Goal) (Result, error) {
	d, err := e.prepare(ctx, goal)
	if err != nil {
		return Result{Jobs: goal.Jobs}, err
	}
	return d.preview(ctx)
}

// Deliver makes the cluster match goal. Hooks run only if a chart or its values are new to the cluster.
func (e *Engine) Deliver(ctx context.Context, goal Goal) (Result, error) {
	d, err := e.prepare(ctx, goal)
	if err != nil {
		return Result{Jobs: goal.Jobs}, err
	}
	return d.apply(ctx)
}

// RollBack makes the cluster match what it once got, with success, as a revision of the addon.
func (e *Engine) RollBack(ctx context.Context, revision string, jobs []string) (Result, error) {
	d, err := e.prepareRollback(ctx, revision, jobs)
	if err != nil {
		return Result{Jobs: jobs}, err
	}
	return d.apply(ctx)
}

// History returns the revisions that the cluster has had.
func (e *Engine) History(ctx context.Context) (history.Revisions, error) { return e.history.List(ctx) }

// PlanDelete returns what Delete would change. It writes nothing.
func (e *Engine) PlanDelete(ctx context.Context) (*apply.Result, error) {
	return e.applier.PlanDelete(ctx, nil)
}

// Delete prunes all of the addon's objects, between the delete hooks of its charts, and removes its history.
func (e *Engine) Delete(ctx context.Context) (Result, error) {
	r, err := e.openRelease(ctx, nil)
	if err != nil {
		return Result{}, err
	}
	result, err := r.Delete(ctx)
	if result == nil {
		return Result{}, err
	}
	e.notify(result.Result)
	if err == nil {
		if err = e.history.Delete(ctx); apierrors.IsForbidden(err) {
			err = nil // The result has a warning.
		}
	}
	return Result{Result: *result.Result, Hooks: result.Hooks}, err
}

func (e *Engine) openRelease(
	ctx context.Context, await func(context.Context, *apply.Result) error,
) (*release.Release, error) {
	return release.OpenSet(ctx, e.cluster, e.opts.ApplySet, release.Options{
		Apply: e.applyOptions(), Await: await, OnHook: e.opts.OnHook,
	})
}

func (e *Engine) notify(result *apply.Result) {
	if e.opts.OnWritten != nil {
		e.opts.OnWritten(result.Changes)
	}
}
