package tenants

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// task is a step on an object of a watched kind.
type task struct {
	tenancy.Step
	objects *kind
}

func (t task) String() string { return t.Kind.Kind + " " + t.Name }

// outcome collects the results of a reconcile's writes.
type outcome struct {
	problems []tenancy.Problem
	// stale is set when a decision was based on an outdated or incomplete cache.
	stale bool
	// sources has the namespace's own sources.
	sources []task
}

// syncCopies writes the copies in the last namespace of lineage, stage by stage. A failure blocks no other object,
// except that no RoleBinding is created until the namespace has its labels and restrictions,
// and nothing that may be policy is missing because of a refused selector.
func (r *reconciliation) syncCopies(
	ctx context.Context, lineage []*tenancy.Namespace, labelled bool,
) ([]tenancy.Problem, error) {
	var restrictions, rest outcome
	// Access is planned first, so that restrictions created before it have the most time to reach the cache.
	access := r.plan(tenancy.StageAccess, lineage, &rest)
	// Access is revoked before anything new arrives, or any restriction is removed.
	r.writeAll(ctx, only(access, tenancy.Delete), &rest)
	r.writeAll(ctx, r.plan(tenancy.StageRestrictions, lineage, &restrictions), &restrictions)
	r.writeAll(ctx, r.plan(tenancy.StageContent, lineage, &rest), &rest)
	r.writeAll(ctx, only(access, tenancy.Update), &rest) // never deferred, since it may revoke access
	undecided := slices.ContainsFunc(rest.problems, func(p tenancy.Problem) bool {
		return p.Reason == tenancy.ReasonSelector
	})
	if labelled && !undecided && !restrictions.stale && len(restrictions.problems) == 0 {
		r.writeAll(ctx, only(access, tenancy.Create), &rest)
	}
	if restrictions.stale || rest.stale {
		return nil, errStale
	}
	r.recordInvalidSources(append(restrictions.sources, rest.sources...))
	return append(restrictions.problems, rest.problems...), nil
}

func only(tasks []task, action tenancy.Action) []task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t task) bool { return t.Action != action })
}

// plan returns the writes of one stage, and adds to out the problems that no write can fix.
func (r *reconciliation) plan(stage tenancy.Stage, lineage []*tenancy.Namespace, out *outcome) (tasks []task) {
	for _, k := range r.kinds {
		if tenancy.StageOf(k.gvk.GroupKind()) != stage {
			continue
		}
		steps, state := k.plan(r.rules, lineage)
		out.stale = out.stale || state.Phase == cache.Loading
		if state.Phase == cache.Failed && len(lineage) > 1 {
			problem := problemOf(tenancy.ReasonWatchFailed, "the operator cannot watch "+k.gvk.Kind, state.Err)
			out.problems = append(out.problems, problem)
		}
		for _, step := range steps {
			switch problem, blocked := step.Problem(); {
			case blocked:
				out.problems = append(out.problems, problem)
			case step.Action == tenancy.Create, step.Action == tenancy.Update, step.Action == tenancy.Delete:
				tasks = append(tasks, task{Step: step, objects: k})
			case step.Action == tenancy.Leave && step.Live != nil:
				out.sources = append(out.sources, task{Step: step, objects: k})
			}
		}
	}
	return tasks
}

// plan returns no steps unless the cache stayed synced throughout,
// since one that is emptied half-way would show copies without their sources.
func (k *kind) plan(rules *tenancy.Rules, lineage []*tenancy.Namespace) ([]tenancy.Step, cache.State) {
	if state := k.State(); state.Phase != cache.Synced {
		return nil, state
	}
	steps := rules.Plan(k.gvk.GroupKind(), lineage, k)
	state := k.State()
	if state.Phase != cache.Synced {
		return nil, state
	}
	return steps, state
}

func (r *reconciliation) writeAll(ctx context.Context, tasks []task, out *outcome) {
	writer := copyWriter{rules: r.rules, history: &r.state.history, recorder: r.recorder, writes: r.metrics.writes}
	errs := make([]error, len(tasks))
	var group errgroup.Group
	group.SetLimit(writesPerNamespace)
	for i, t := range tasks {
		group.Go(func() error {
			errs[i] = writer.write(ctx, t)
			return nil
		})
	}
	_ = group.Wait() // each task's error is kept
	for i, err := range errs {
		if errors.Is(err, errFighting) {
			r.queue.AddAfter(r.name, repairInterval)
		}
		switch {
		case err == nil:
		case errors.Is(err, errStale), apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
			out.stale = true
		default:
			what := fmt.Sprintf("%s %s", tasks[i].Action, tasks[i])
			out.problems = append(out.problems, r.writeFailed(tenancy.ReasonCopyFailed, what, err))
		}
	}
}
