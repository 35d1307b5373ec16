package quotas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// noticedWithin is ample for the API servers and the other replicas to hear of a new label, rule or quota.
const noticedWithin = 250 * time.Millisecond

// scope says of each quota whether the API server sends all its requests to the Gate.
type scope map[types.UID]routing

type routing struct {
	generation int64
	err        error
}

// syncScope keeps the label on exactly the namespaces that are under a quota, and the webhook's rules and the watches
// on exactly the resources that are counted.
func (c *Controller) syncScope(ctx context.Context) error {
	quotas := c.quotas.All()
	resources := quota.Resources(quotas...)
	c.objects.keep(ctx, resources)
	rerouted, routeErr := c.route(ctx, resources)

	next, covered, errs := scope{}, sets.New[string](), []error{routeErr}
	wrote := rerouted
	for _, q := range quotas {
		members := subtree(q.Namespace, c.namespaces.Indexed)
		labelled, err := c.label(ctx, members)
		next[q.UID] = routing{generation: q.Generation, err: cmp.Or(err, routeErr)}
		covered.Insert(members.UnsortedList()...)
		wrote, errs = wrote || labelled, append(errs, err)
	}
	if wrote {
		if err := poll.Sleep(ctx, noticedWithin); err != nil {
			return err
		}
	}
	c.scope.Store(&next)
	for _, q := range quotas {
		c.queue.Add(client.ObjectKeyFromObject(q))
	}
	if len(quotas) > 0 {
		c.queue.AddAfter(client.ObjectKey{}, resyncInterval)
	}
	return errors.Join(append(errs, c.unlabel(ctx, covered))...)
}

// label returns the failure of the first namespace by name, so that a status that shows it stays the same.
func (c *Controller) label(ctx context.Context, names sets.Set[string]) (wrote bool, _ error) {
	var missing []string
	for name := range names {
		if ns := c.namespaces.Get("", name); ns != nil && !ns.labelled {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	return len(missing) > 0, c.setLabels(ctx, missing, true)
}

// unlabel asks the server first, since a subtree is labelled before its move is stored.
func (c *Controller) unlabel(ctx context.Context, covered sets.Set[string]) error {
	var spare []string
	for _, ns := range c.namespaces.All() {
		if ns.labelled && !covered.Has(ns.name) {
			spare = append(spare, ns.name)
		}
	}
	if len(spare) == 0 {
		return nil
	}
	tops := sets.New[string]()
	if c.quotas.State().Phase == cache.Synced {
		quotas, err := c.listQuotas(ctx, metav1.NamespaceAll)
		if err != nil {
			return err
		}
		for _, q := range quotas {
			tops.Insert(q.Namespace)
			for _, r := range q.Status.Reservations {
				if r.Resource == quota.Moves {
					tops.Insert(r.Name)
				}
			}
		}
	}
	// A move may fail, and a replica that has not heard of a quota's deletion puts the label back.
	c.queue.AddAfter(client.ObjectKey{}, time.Second)
	needed := func(name string) bool { return tops.HasAny(c.namespaces.cachedLineage(name)...) }
	return c.setLabels(ctx, slices.DeleteFunc(spare, needed), false)
}

// setLabels adds or removes the label. It tries all the namespaces, and returns the first one's failure.
func (g *Gate) setLabels(ctx context.Context, names []string, on bool) error {
	value := "null"
	if on {
		value = `"true"`
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, v1alpha1.LabelSubtreeQuota, value)
	// By this field manager, the webhook for namespaces knows the operator's own requests.
	opts := metav1.PatchOptions{FieldManager: tenancy.FieldManager}
	errs := make([]error, len(names))
	var writing errgroup.Group
	writing.SetLimit(parallelRequests)
	for i, name := range names {
		writing.Go(func() error {
			_, err := g.namespaces.Record(g.namespaces.Client("").Patch(ctx, name, types.MergePatchType, patch, opts))
			if client.IgnoreNotFound(err) != nil {
				errs[i] = fmt.Errorf("label namespace %s: %w", name, err)
			}
			return nil
		})
	}
	return cmp.Or(writing.Wait(), cmp.Or(errs...))
}
