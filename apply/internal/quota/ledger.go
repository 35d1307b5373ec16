// Package quota predicts whether objects fit the ResourceQuotas of their input, and waits until those are
// enforced.
package quota

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/retry"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// Ledger lets a plan check objects against the quotas of the same input. A dry run sees only the quotas that
// are stored, and none of the objects that were tried before it.
type Ledger struct {
	*plan.Env
	// policies holds the input's ResourceQuotas and LimitRanges by namespace.
	policies map[string][]*plan.Item
	existing parallel.Memo[meta.Key, corev1.ResourceList] // by kind and namespace

	mu      sync.Mutex
	planned map[string]corev1.ResourceList // by namespace
}

// NewLedger returns the ledger of a run.
func NewLedger(e *plan.Env, items []*plan.Item) *Ledger {
	ledger := &Ledger{Env: e, policies: map[string][]*plan.Item{}, planned: map[string]corev1.ResourceList{}}
	for _, it := range items {
		if it.Key.Kind == meta.KindQuota || it.Key.Kind == meta.KindLimitRange {
			ledger.policies[it.Key.Namespace] = append(ledger.policies[it.Key.Namespace], it)
		}
	}
	return ledger
}

// before returns the policies of one kind that the run applies ahead of the item.
func (l *Ledger) before(it *plan.Item, kind meta.Kind) []*plan.Item {
	return slices.DeleteFunc(slices.Clone(l.policies[it.Key.Namespace]), func(policy *plan.Item) bool {
		return policy.Key.Kind != kind || policy.Rank >= it.Rank || policy.Failed()
	})
}

// ChangedBefore returns one of those policies that the run changes, or nil.
func (l *Ledger) ChangedBefore(it *plan.Item, kind meta.Kind) *plan.Item {
	policies := l.before(it, kind)
	if i := slices.IndexFunc(policies, (*plan.Item).Written); i >= 0 {
		return policies[i]
	}
	return nil
}

// Charge refuses, in a plan, a change from before (or nil) to after that a quota of the input will reject.
// Where that cannot be predicted, it sets the item's UnverifiedReason.
func (l *Ledger) Charge(ctx context.Context, it *plan.Item, before, after *meta.Object) error {
	if limits := l.ChangedBefore(it, meta.KindLimitRange); limits != nil &&
		(it.Key.Kind == meta.KindPod || it.Key.Kind == meta.KindPVC) {
		it.UnverifiedReason = fmt.Sprintf("%s changes first", limits.Change.Object)
	}
	quotas := l.before(it, meta.KindQuota)
	if len(quotas) == 0 {
		return nil
	}
	wanted := usageOf(it.Resource, after)
	if before != nil {
		subtractUsage(wanted, usageOf(it.Resource, before))
	}
	quotas = slices.DeleteFunc(quotas, func(quota *plan.Item) bool { return !constrains(quota, it, wanted) })
	if len(quotas) == 0 {
		return nil
	}
	// What cannot be listed counts as nothing, so that a rejection is still certain.
	scope := meta.Key{Kind: it.Key.Kind, Namespace: it.Key.Namespace}
	existing, _ := l.existing.Get(scope, func() (corev1.ResourceList, error) {
		sum := corev1.ResourceList{}
		namespaces := []string{it.Key.Namespace}
		return sum, l.Reader.List(ctx, it.Resource, namespaces, kube.ListOptions{}, func(live *meta.Object) error {
			addUsage(sum, usageOf(it.Resource, live))
			return nil
		})
	})
	return l.reserve(it, quotas, after, wanted, existing)
}

func (l *Ledger) reserve(
	it *plan.Item, quotas []*plan.Item, obj *meta.Object, wanted, existing corev1.ResourceList,
) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := corev1.ResourceList{}
	addUsage(used, existing)
	addUsage(used, l.planned[it.Key.Namespace])
	for _, quota := range quotas {
		spec := typedAs[corev1.ResourceQuota](quota.Desired).Spec
		if len(spec.Scopes) > 0 || spec.ScopeSelector != nil {
			if quota.Written() {
				it.UnverifiedReason = fmt.Sprintf("%s changes first", quota.Change.Object)
			}
			continue
		}
		if missing := unspecified(obj, spec.Hard); missing != "" && it.UnverifiedReason == "" && it.Live == nil {
			return fmt.Errorf("%s requires %s of every container; set it, or give it a default in a LimitRange",
				quota.Change.Object, missing)
		}
		for _, name := range jsontree.SortedKeys(spec.Hard) {
			request, total, limit := wanted[name], used[name].DeepCopy(), spec.Hard[name]
			if total.Add(request); request.Sign() > 0 && total.Cmp(limit) > 0 {
				return fmt.Errorf("exceeded quota: %s, requested: %s=%s, used: %[2]s=%[4]s, limited: %[2]s=%[5]s; "+
					"ask for less, or raise the quota",
					quota.Key.Name, name, &request, new(used[name]), &limit)
			}
		}
	}
	addUsage(used, wanted)
	subtractUsage(used, existing)
	l.planned[it.Key.Namespace] = used
	return nil
}

// constrains reports whether a quota limits an item with this usage.
func constrains(quota, it *plan.Item, wanted corev1.ResourceList) bool {
	for name := range jsontree.Map(quota.Desired.Object, "spec", "hard") {
		if amount := wanted[corev1.ResourceName(name)]; amount.Sign() > 0 ||
			(it.Key.Kind == meta.KindPod && isMandatory(corev1.ResourceName(name))) {
			return true
		}
	}
	return false
}

// AwaitEnforcement waits for the quotas that this run has written, and that a wave is subject to.
// Admission uses a quota's status, which a controller fills in.
func (l *Ledger) AwaitEnforcement(ctx context.Context, wave []*plan.Item) error {
	if l.Mode != plan.ModeWrite || len(l.policies) == 0 {
		return nil
	}
	due := map[meta.Key]*plan.Item{}
	for _, it := range wave {
		for _, quota := range l.before(it, meta.KindQuota) {
			if quota.Written() && due[quota.Key] == nil && constrains(quota, it, usageOf(it.Resource, it.Desired)) {
				due[quota.Key] = quota
			}
		}
	}
	return parallel.Each(ctx, plan.SortedItems(due), func(ctx context.Context, quota *plan.Item) error {
		// Without that controller no quota is enforced, so a timeout is not an error.
		isPending := func(err error) bool { return errors.Is(err, servererr.ErrStale) }
		_ = retry.While(ctx, l.Opts.Timeout, isPending, func() error {
			live, err := l.Reader.Get(ctx, quota.Ref())
			if err != nil || live == nil {
				return err
			}
			typed := typedAs[corev1.ResourceQuota](live)
			if !equality.Semantic.DeepEqual(typed.Spec.Hard, typed.Status.Hard) {
				return servererr.ErrStale
			}
			return nil
		})
		return nil
	})
}
