package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/servererr"
)

// FindLeftovers lists where after, the object as the apply leaves it, still differs from a fresh install.
// With no after, it is an estimate.
func (c *Comparer) FindLeftovers(
	ctx context.Context, it *plan.Item, m *merge.Merger, after *meta.Object,
) ([]plan.Leftover, error) {
	target := m.Target()
	permanent := c.permanentLeftovers(it, m, target)
	paths, fresh := m.LeftoverPaths(target)
	if fresh == nil {
		return permanent, nil
	}
	if after != nil {
		// A dry run also shows the real defaults, and what admission adds.
		confirmed, err := c.sender.Rewrite(ctx, it.Ref(), m.Live, fresh, c.sender.QuietOptions(it))
		switch {
		case err == nil:
			paths = diff.Paths(diff.Objects(after, confirmed, m.Body))
		case servererr.IsStale(err) || servererr.IsFatal(ctx, err):
			return nil, err
		}
	}
	var leftovers []plan.Leftover
	managers, advice := m.EarlierManagersByPath(target), c.Opts.Advice(plan.ReasonLeftover, it.Change.Object)
	for _, path := range paths {
		reason := "it comes from an earlier version of the object"
		if names := slices.Compact(managers[path]); len(names) > 0 {
			reason = "set by " + strings.Join(names, " and ")
		}
		leftovers = append(leftovers, plan.Leftover{Path: path, Reason: reason + advice})
	}
	return append(leftovers, permanent...), nil
}

// permanentLeftovers lists the leftovers in obj, a version of the merger's object, that not even TakeOver removes.
func (c *Comparer) permanentLeftovers(it *plan.Item, m *merge.Merger, obj *meta.Object) (leftovers []plan.Leftover) {
	add := func(fields fieldset.Set, reason string) {
		for _, path := range m.UncontrolledPaths(fields) {
			leftovers = append(leftovers, plan.Leftover{Path: path, Reason: reason})
		}
	}
	if fixed := defaults.FixedAtCreation(m.Live, m.Body); fixed != nil {
		add(fixed, "it cannot be changed in place"+c.Opts.Advice(plan.ReasonImmutable, it.Change.Object))
	}
	if it.Key.Kind == meta.KindPod {
		have, want := jsontree.Map(obj.Object, "spec"), jsontree.Map(m.Body.Object, "spec")
		add(defaults.StalePullPolicies(have, want, true).Under("spec"),
			"a Pod keeps the one it was created with")
	}
	count := jsontree.Get(obj.Object, "spec", "replicas")
	if meta.PodSpecPath(it.Key.Kind) != nil && count != nil && count != int64(1) &&
		leavesReplicas(m.Body) && !c.autoscaled()[it.Key] {
		add(fieldset.Of("spec", "replicas"),
			fmt.Sprintf("the count of %v is left to whoever scales it; set replicas to change it", count))
	}
	return leftovers
}

// IsRejectedForLeftovers reports whether the server would accept a rejected update without the fields of earlier tools.
func (c *Comparer) IsRejectedForLeftovers(ctx context.Context, it *plan.Item, m *merge.Merger) bool {
	fresh := m.TakenOver().Target()
	if c.Opts.TakeOver || jsontree.Equal(fresh.Object, m.Target().Object) {
		return false
	}
	_, err := c.sender.Rewrite(ctx, it.Ref(), m.Live, fresh, c.sender.QuietOptions(it))
	return err == nil
}

func leavesReplicas(body *meta.Object) bool {
	return body.Object["spec"] != nil && jsontree.Get(body.Object, "spec", "replicas") == nil
}

// scaleTargets returns the workloads that the autoscalers among items scale.
func scaleTargets(items []*plan.Item) map[meta.Key]bool {
	targets := map[meta.Key]bool{}
	for _, it := range items {
		if ref := jsontree.Map(it.Source.Object, "spec", "scaleTargetRef"); ref != nil {
			kind := meta.KindDeployment // as KEDA has it
			if jsontree.Text(ref, "kind") != "" {
				kind = meta.KindOf(&meta.Object{Object: ref})
			}
			targets[meta.Key{Kind: kind, Namespace: it.Key.Namespace, Name: jsontree.Text(ref, "name")}] = true
		}
	}
	return targets
}
