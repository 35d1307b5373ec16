package module

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"
)

type deleteOptions struct {
	Propagation        metav1.DeletionPropagation `param:"propagationPolicy" choices:"Foreground,Background,Orphan"`
	GracePeriodSeconds *int64                     `param:"gracePeriodSeconds"`
	Preconditions      preconditions              `param:"preconditions"`
}

type preconditions struct {
	ResourceVersion string    `param:"resourceVersion"`
	UID             types.UID `param:"uid"`
}

// remove deletes the object that a definition names or, without a name, those that label_selectors match.
func (r *runner) remove(ctx context.Context, it *item) (*result, error) {
	q := query{Ref: it.ref, labels: r.LabelSelectors}
	doomed, err := r.findDoomed(ctx, it, q)
	if err != nil {
		return nil, err
	}
	res := &result{Method: "delete", Result: object{}}
	var answers []object
	var diffs []any
	for _, live := range doomed {
		answer, err := r.task.client.DeleteWithResult(ctx, refTo(q.Resource, live), kube.DeleteOptions{
			DryRun: r.task.CheckMode, Propagation: r.DeleteOptions.Propagation,
			GracePeriodSeconds: r.DeleteOptions.GracePeriodSeconds,
			UID:                r.DeleteOptions.Preconditions.UID,
			ResourceVersion:    r.DeleteOptions.Preconditions.ResourceVersion,
		})
		if apierrors.IsNotFound(err) {
			continue // Another host of the play, or the garbage collector, was faster.
		} else if err != nil {
			return nil, fmt.Errorf("Failed to delete object: %s: %w", nameOf(refTo(q.Resource, live)), err)
		}
		r.task.showDiff(res, diff{Before: live, After: object{}}, live, nil)
		answers, diffs = append(answers, answer.Object), append(diffs, res.Diff)
		res.Changed, res.Result = true, answer.Object
	}
	if q.Name == "" && res.Changed {
		if res.Result = answers; r.task.Diff {
			res.Diff = diffs
		}
	}
	if !r.Wait || r.task.CheckMode {
		return res, nil
	}
	w, err := r.until(ctx, r.task, q, func(found []object) bool { return len(doomed) == 0 || len(found) == 0 })
	if err != nil {
		return nil, err
	}
	if res.Duration = w.seconds; !w.met {
		return nil, r.timedOut(q.Ref, "gone", res)
	}
	return res, nil
}

func (r *runner) findDoomed(ctx context.Context, it *item, q query) ([]object, error) {
	switch {
	case q.Name == "" && r.selector.Empty():
		r.task.warn("no " + q.Resource.Kind + " is deleted, since the task has neither a name nor label_selectors")
		return nil, nil
	case q.Name == "":
		return r.task.find(ctx, q)
	}
	live, err := r.live(ctx, it)
	if live == nil || !r.selector.Matches(labels.Set(wrap(live).GetLabels())) {
		return nil, err
	}
	return []object{live}, nil
}
