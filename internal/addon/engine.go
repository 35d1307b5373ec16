package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/kube"
)

// defaultNamespace has the ApplySet, and the objects that name no namespace.
const defaultNamespace = metav1.NamespaceSystem

// Options says how one addon is delivered. The fields that apply.Options also has mean the same.
type Options struct {
	// ApplySet and FieldManager are stored in clusters, so a caller must never change them.
	ApplySet, FieldManager               string
	ForceConflicts, Recreate, AllowEmpty bool
	// Wait makes Apply return only once the objects are ready and the Jobs have finished. It needs a Timeout.
	Wait    bool
	Timeout time.Duration
	Remedy  func(apply.Reason, apply.ObjectID) string
	// OnWritten, if set, gets the changes before any wait, and also when the run fails or is cancelled.
	OnWritten func([]apply.Change)
}

// Engine delivers one addon to one cluster. It always prunes, and pruning keeps data.
type Engine struct {
	cluster *kube.Client
	applier *apply.Applier
	opts    Options
}

// NewEngine makes no request.
func NewEngine(cluster *kube.Client, opts Options) *Engine {
	return &Engine{cluster: cluster, opts: opts, applier: apply.New(cluster, apply.Options{
		Namespace: defaultNamespace, Prune: true, ApplySet: opts.ApplySet, FieldManager: opts.FieldManager,
		ForceConflicts: opts.ForceConflicts, Recreate: opts.Recreate, AllowEmpty: opts.AllowEmpty,
		Timeout: opts.Timeout, Remedy: opts.Remedy,
	})}
}

// Result is the outcome of a run. It is valid beside an error too.
type Result struct {
	apply.Result
	// Jobs has the IDs of the one-off Jobs that the cluster has been given. Pass it to the next Apply.
	Jobs []string
}

// Plan returns what Apply would change on a cluster that has had no one-off Jobs. It writes nothing.
func (e *Engine) Plan(ctx context.Context, content *Content) (*apply.Result, error) {
	return e.applier.Plan(ctx, content.objects)
}

// PlanDelete returns what Delete would change. It writes nothing.
func (e *Engine) PlanDelete(ctx context.Context) (*apply.Result, error) {
	return e.applier.PlanDelete(ctx, nil)
}

// Apply makes the cluster match content. It does not create a one-off Job again whose ID is in jobs.
func (e *Engine) Apply(ctx context.Context, content *Content, jobs []string) (Result, error) {
	started := sets.New(jobs...)
	due, err := withoutExpiredJobs(ctx, e.cluster, content, started)
	if err != nil {
		return Result{Jobs: jobs}, err
	}
	result, err := e.applier.Apply(ctx, due.objects)
	if result == nil {
		return Result{Jobs: jobs}, err
	}
	e.notify(result)
	started = started.Intersection(sets.New(slices.Collect(maps.Values(content.oneOffs))...))
	for i, id := range due.oneOffs {
		if action := result.Changes[i].Action; action != apply.Fail && action != apply.Skip {
			started.Insert(id)
		}
	}
	if err == nil && e.opts.Wait {
		var failed []string
		failed, err = e.wait(ctx, due, result)
		started.Delete(failed...) // so that they run again once their TTL has removed them
	}
	return Result{Result: *result, Jobs: sets.List(started)}, err
}

// Delete prunes all of the addon's objects.
func (e *Engine) Delete(ctx context.Context) (Result, error) {
	result, err := e.applier.Delete(ctx, nil)
	if result == nil {
		return Result{}, err
	}
	e.notify(result)
	return Result{Result: *result}, err
}

func (e *Engine) notify(result *apply.Result) {
	if e.opts.OnWritten != nil {
		e.opts.OnWritten(result.Changes)
	}
}

// wait returns the IDs of the one-off Jobs that have failed. It watches every Job from the start,
// since a TTL may leave only a moment in which to see how one ended.
func (e *Engine) wait(ctx context.Context, content *Content, result *apply.Result) (failed []string, _ error) {
	jobsCtx, cancel := context.WithTimeout(ctx, e.opts.Timeout)
	defer cancel()
	var watches sync.WaitGroup
	others, errs := &apply.Result{}, make([]error, len(content.objects))
	for i, change := range result.Changes {
		if i >= len(content.objects) || !isJob(content.objects[i]) || change.Action == apply.Skip {
			others.Changes = append(others.Changes, change)
			continue
		}
		watches.Go(func() {
			if err := awaitJob(jobsCtx, e.cluster, jobRef(content.objects[i])); err != nil {
				errs[i] = fmt.Errorf("%s: %s: %w", change.Source, change.Object, err)
			}
		})
	}
	err := e.applier.Wait(ctx, others)
	watches.Wait()
	for i, id := range content.oneOffs {
		if errors.Is(errs[i], errJobFailed) {
			failed = append(failed, id)
		}
	}
	return failed, errors.Join(append(errs, err)...)
}
