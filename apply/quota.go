package apply

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/pando-k8s/pando/kube"
)

// quotaLedger lets a plan judge objects by the quotas of the same input. A dry run sees
// only the quotas that are stored, and none of the objects that were tried before it.
type quotaLedger struct {
	// policies holds the input's ResourceQuotas and LimitRanges by namespace.
	policies map[string][]*item
	existing memo[key, corev1.ResourceList] // by kind and namespace

	mu      sync.Mutex
	planned map[string]corev1.ResourceList // by namespace
}

func newQuotaLedger(items []*item) *quotaLedger {
	ledger := &quotaLedger{policies: map[string][]*item{}, planned: map[string]corev1.ResourceList{}}
	for _, it := range items {
		if it.key.kind == kindQuota || it.key.kind == kindLimitRange {
			ledger.policies[it.key.namespace] = append(ledger.policies[it.key.namespace], it)
		}
	}
	return ledger
}

// before returns the policies of one kind that the run applies ahead of the item.
func (l *quotaLedger) before(it *item, kind kindName) []*item {
	return slices.DeleteFunc(slices.Clone(l.policies[it.key.namespace]), func(policy *item) bool {
		return policy.key.kind != kind || policy.rank >= it.rank || policy.failed()
	})
}

// changedBefore returns one of those policies that the run changes, or nil.
func (l *quotaLedger) changedBefore(it *item, kind kindName) *item {
	policies := l.before(it, kind)
	if i := slices.IndexFunc(policies, (*item).written); i >= 0 {
		return policies[i]
	}
	return nil
}

// chargeQuotas refuses, in a plan, a change from before (or nil) to after that a quota of the input will refuse.
// Where that cannot be told, it leaves the reason in it.doubt.
func (r *run) chargeQuotas(ctx context.Context, it *item, before, after *object) error {
	if limits := r.quotas.changedBefore(it, kindLimitRange); limits != nil &&
		(it.key.kind == kindPod || it.key.kind == kindClaim) {
		it.doubt = fmt.Sprintf("%s changes first", limits.change.Object)
	}
	quotas := r.quotas.before(it, kindQuota)
	if len(quotas) == 0 {
		return nil
	}
	wanted := usageOf(it.resource, after)
	if before != nil {
		subtractUsage(wanted, usageOf(it.resource, before))
	}
	quotas = slices.DeleteFunc(quotas, func(quota *item) bool { return !constrains(quota, it, wanted) })
	if len(quotas) == 0 {
		return nil
	}
	// What cannot be listed counts as nothing, so that a refusal is still certain.
	scope := key{kind: it.key.kind, namespace: it.key.namespace}
	existing, _ := r.quotas.existing.get(scope, func() (corev1.ResourceList, error) {
		sum := corev1.ResourceList{}
		return sum, r.list(ctx, it.resource, []string{it.key.namespace}, kube.ListOptions{}, func(live *object) error {
			addUsage(sum, usageOf(it.resource, live))
			return nil
		})
	})
	return r.quotas.charge(it, quotas, after, wanted, existing)
}

func (l *quotaLedger) charge(it *item, quotas []*item, obj *object, wanted, existing corev1.ResourceList) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := corev1.ResourceList{}
	addUsage(used, existing)
	addUsage(used, l.planned[it.key.namespace])
	for _, quota := range quotas {
		spec := typedAs[corev1.ResourceQuota](quota.desired).Spec
		if len(spec.Scopes) > 0 || spec.ScopeSelector != nil {
			if quota.written() {
				it.doubt = fmt.Sprintf("%s changes first", quota.change.Object)
			}
			continue
		}
		if missing := unspecified(obj, spec.Hard); missing != "" && it.doubt == "" && it.live == nil {
			return fmt.Errorf("%s requires %s of every container; set it, or give it a default in a LimitRange",
				quota.change.Object, missing)
		}
		for _, name := range sortedKeys(spec.Hard) {
			request, total, limit := wanted[name], used[name].DeepCopy(), spec.Hard[name]
			if total.Add(request); request.Sign() > 0 && total.Cmp(limit) > 0 {
				return fmt.Errorf("exceeded quota: %s, requested: %s=%s, used: %[2]s=%[4]s, limited: %[2]s=%[5]s; "+
					"ask for less, or raise the quota",
					quota.key.name, name, &request, new(used[name]), &limit)
			}
		}
	}
	addUsage(used, wanted)
	subtractUsage(used, existing)
	l.planned[it.key.namespace] = used
	return nil
}

// constrains reports whether a quota has a say about an item that wants this much.
func constrains(quota, it *item, wanted corev1.ResourceList) bool {
	for name := range mapAt(quota.desired.Object, "spec", "hard") {
		if amount := wanted[corev1.ResourceName(name)]; amount.Sign() > 0 ||
			(it.key.kind == kindPod && isMandatory(corev1.ResourceName(name))) {
			return true
		}
	}
	return false
}

// awaitQuotas waits for the quotas that this run has written, and that a wave is subject to.
// Admission goes by a quota's status, which a controller fills in.
func (r *run) awaitQuotas(ctx context.Context, wave []*item) error {
	if r.mode != modeWrite || len(r.quotas.policies) == 0 {
		return nil
	}
	due := map[key]*item{}
	for _, it := range wave {
		for _, quota := range r.quotas.before(it, kindQuota) {
			if quota.written() && due[quota.key] == nil && constrains(quota, it, usageOf(it.resource, it.desired)) {
				due[quota.key] = quota
			}
		}
	}
	return each(ctx, sortedItems(due), func(ctx context.Context, quota *item) error {
		// Without that controller no quota holds, and the run goes on.
		_ = r.retryWhile(ctx, func(err error) bool { return errors.Is(err, errStale) }, func() error {
			live, err := r.get(ctx, quota.ref())
			if err != nil || live == nil {
				return err
			}
			if typed := typedAs[corev1.ResourceQuota](live); !equality.Semantic.DeepEqual(typed.Spec.Hard, typed.Status.Hard) {
				return errStale
			}
			return nil
		})
		return nil
	})
}

func exceedsQuota(err error) bool {
	return err != nil && strings.Contains(err.Error(), "exceeded quota: ")
}

var quotaFigures = regexp.MustCompile(`requested: (\S+), used: (\S+), limited: ([^\s;]+)`)

// fitsQuotaWithout reports whether err is the refusal of a quota that has room once old is gone.
func fitsQuotaWithout(err error, of kube.Resource, old *object) bool {
	if !exceedsQuota(err) {
		return false
	}
	figures := quotaFigures.FindStringSubmatch(err.Error())
	if figures == nil {
		return false
	}
	needed := parseUsage(figures[1])
	addUsage(needed, parseUsage(figures[2]))
	subtractUsage(needed, usageOf(of, old))
	for name, limit := range parseUsage(figures[3]) {
		if limit.Cmp(needed[name]) < 0 {
			return false
		}
	}
	return true
}

// parseUsage reads "pods=1,requests.cpu=500m".
func parseUsage(list string) corev1.ResourceList {
	usage := corev1.ResourceList{}
	for pair := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(pair, "=")
		if quantity, err := resource.ParseQuantity(amount); err == nil {
			usage[corev1.ResourceName(name)] = quantity
		}
	}
	return usage
}
