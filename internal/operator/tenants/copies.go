package tenants

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// task is a step on an object of a watched kind.
type task struct {
	tenancy.Step
	objects *kind
}

func (t task) String() string { return t.Kind.Kind + " " + t.Name }

// outcome is what has come of a pass's writes so far.
type outcome struct {
	problems []tenancy.Problem
	// stale is set when a decision rested on an old or incomplete picture.
	stale bool
	// invalid holds the namespace's own sources whose mode is invalid.
	invalid []task
}

// syncCopies writes the copies in the last namespace of lineage, stage by stage. A failure holds up no other
// object, but for this: no RoleBinding is created until the namespace is fenced by its labels and restrictions.
func (r *reconciliation) syncCopies(ctx context.Context, lineage []*tenancy.Namespace, labelled bool) ([]tenancy.Problem, error) {
	var restrictions, rest outcome
	// Access is planned first: the restrictions that were there before it have then had the most time to be seen.
	access := r.plan(tenancy.StageAccess, lineage, &rest)
	// Those who lose access lose it before anything new arrives, or any restriction goes.
	r.writeAll(ctx, only(access, tenancy.Delete), &rest)
	r.writeAll(ctx, r.plan(tenancy.StageRestrictions, lineage, &restrictions), &restrictions)
	r.writeAll(ctx, r.plan(tenancy.StageContent, lineage, &rest), &rest)
	r.writeAll(ctx, only(access, tenancy.Update), &rest) // never held back, since it may revoke
	if labelled && !restrictions.stale && len(restrictions.problems) == 0 {
		r.writeAll(ctx, only(access, tenancy.Create), &rest)
	}
	if restrictions.stale || rest.stale {
		return nil, errStale
	}
	r.recordInvalidSources(append(restrictions.invalid, rest.invalid...))
	return append(restrictions.problems, rest.problems...), nil
}

func only(tasks []task, action tenancy.Action) []task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t task) bool { return t.Action != action })
}

// plan returns the writes of one stage, and adds to out what no write can mend.
func (r *reconciliation) plan(stage tenancy.Stage, lineage []*tenancy.Namespace, out *outcome) (tasks []task) {
	for _, k := range r.kinds {
		if tenancy.StageOf(k.gvk.GroupKind()) != stage {
			continue
		}
		steps, state := k.plan(r.rules, lineage)
		out.stale = out.stale || state.Phase == cache.Loading
		if state.Phase == cache.Failed && len(lineage) > 1 {
			out.problems = append(out.problems, problemOf(tenancy.ReasonWatchFailed, "the operator cannot watch "+k.gvk.Kind, state.Err))
		}
		for _, step := range steps {
			switch step.Action {
			case tenancy.Create, tenancy.Update, tenancy.Delete:
				tasks = append(tasks, task{Step: step, objects: k})
			case tenancy.Conflict:
				out.problems = append(out.problems, tenancy.Problem{Reason: tenancy.ReasonObjectConflict, Message: fmt.Sprintf(
					"%s %s in %s is not a copy, and is in the way of the one from %s; delete it, or annotate the source with %s: %s",
					step.Kind.Kind, step.Name, step.Namespace, step.Source.Namespace, v2.AnnotationOnConflict, v2.OnConflictOverwrite)})
			case tenancy.Unportable:
				out.problems = append(out.problems, tenancy.Problem{Reason: tenancy.ReasonCopyFailed, Message: fmt.Sprintf(
					"Secret %s in %s is a ServiceAccount's token, which cannot be copied; remove its annotation %s",
					step.Name, step.Source.Namespace, v2.AnnotationPropagate)})
			case tenancy.Suspend:
				if step.Stalls() {
					out.problems = append(out.problems, tenancy.InvalidMode(step.Kind, step.Source))
				}
			case tenancy.Leave:
				if step.Live != nil && step.Live.InvalidMode {
					out.invalid = append(out.invalid, task{Step: step, objects: k})
				}
			case tenancy.UpToDate:
			}
		}
	}
	return tasks
}

// plan returns no steps unless the mirror could be believed throughout:
// one that is emptied half-way would show copies without their sources.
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
	errs := make([]error, len(tasks))
	var group errgroup.Group
	group.SetLimit(writesPerNamespace)
	for i, t := range tasks {
		group.Go(func() error {
			errs[i] = r.write(ctx, t)
			return nil
		})
	}
	_ = group.Wait() // each task's error is kept
	for i, err := range errs {
		switch {
		case err == nil:
		case errors.Is(err, errStale), apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
			out.stale = true
		default:
			out.problems = append(out.problems, r.writeFailed(tenancy.ReasonCopyFailed, fmt.Sprintf("%s %s", tasks[i].Action, tasks[i]), err))
		}
	}
}
