package tenants

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// watched is one version of the rules with the kinds that they name. It is immutable.
type watched struct {
	rules *tenancy.Rules
	kinds []*kind
}

func (w *watched) loading() bool {
	return slices.ContainsFunc(w.kinds, func(k *kind) bool { return k.State().Phase == cache.Loading })
}

// kind is the cache of one watched kind. It implements tenancy.Objects.
type kind struct {
	*cache.Cache[*tenancy.Object]
	gvk  schema.GroupVersionKind
	stop context.CancelFunc
}

func (k *kind) Object(namespace, name string) *tenancy.Object  { return k.Get(namespace, name) }
func (k *kind) Propagating(namespace string) []*tenancy.Object { return k.Indexed(namespace) }

// SetRules replaces the controller's rules. Calls must not overlap.
func (c *Controller) SetRules(rules *tenancy.Rules) {
	select {
	case <-c.reload: // rules that were never loaded
	default:
	}
	c.reload <- rules
}

func (c *Controller) reloadRules(ctx context.Context, running *sync.WaitGroup) {
	for {
		select {
		case <-ctx.Done():
			return
		case rules := <-c.reload:
			c.watch(ctx, rules, running)
			c.enqueueAll()
		}
	}
}

// watch starts and stops caches to match rules. The copies of a kind that is no longer watched stay where they are.
func (c *Controller) watch(ctx context.Context, rules *tenancy.Rules, running *sync.WaitGroup) {
	before, after := c.watched.Load(), &watched{rules: rules}
	for _, gvk := range rules.Kinds() {
		i := slices.IndexFunc(before.kinds, func(k *kind) bool { return k.gvk == gvk })
		if i >= 0 && rules.SummarizesLike(before.rules, gvk.GroupKind()) {
			after.kinds = append(after.kinds, before.kinds[i])
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		k := c.newKind(rules, gvk, stop)
		after.kinds = append(after.kinds, k)
		running.Go(func() { k.Run(ctx) })
	}
	c.watched.Store(after)
	for _, k := range before.kinds {
		if !slices.Contains(after.kinds, k) {
			k.stop()
		}
	}
}

func (c *Controller) newKind(rules *tenancy.Rules, gvk schema.GroupVersionKind, stop context.CancelFunc) *kind {
	k := &kind{gvk: gvk, stop: stop}
	k.Cache = cache.New(c.clients, cache.Options[*tenancy.Object]{
		Kind: gvk,
		Summarize: func(u *unstructured.Unstructured, previous *tenancy.Object) (*tenancy.Object, error) {
			if c.generated != nil {
				c.generated.enqueue(u)
			}
			return rules.NewObject(u, previous)
		},
		Index: func(o *tenancy.Object) string {
			if o.Propagates() {
				return o.Namespace
			}
			return ""
		},
		OnChange: func(before, after *tenancy.Object) { c.objectChanged(k, before, after) },
		OnState:  c.enqueueAll,
	})
	return k
}
