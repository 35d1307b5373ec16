package quotas

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/operator/conditions"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// storedWithin is how long an admitted request can take to be stored. The API server gives up on a write after
// 34 seconds, whatever its flags are. The time is taken on this process's clock alone.
const storedWithin = 40 * time.Second

// recount brings a quota's status up to date.
func (c *Controller) recount(ctx context.Context, key client.ObjectKey) error {
	q, routed := c.quotas.Get(key.Namespace, key.Name), c.scope.Load()
	if q == nil {
		c.firstSeen.Delete(key)
		c.pace.forget(key)
		return nil
	}
	// Writing before the first lists would flip the status at each restart. Whatever is missing enqueues the quota.
	if routed == nil || !c.loaded(q) {
		return nil
	}
	if !c.pace.startCount(key, time.Now()) {
		c.enqueue(key)
		return nil
	}
	defer func() { c.pace.endCount(key, time.Now()) }()
	// The order matters: what is read later is at least as new as what settled a reservation.
	settled, settleErr := c.settle(ctx, q)
	census, found := c.takeCensus(q, settled)
	update := func(q *v1alpha1.SubtreeQuota) bool {
		before := q.Status.DeepCopy()
		quota.Recount(q, census)
		state, reason, message := found.state(q, (*routed)[q.UID])
		conditions.SetState(&q.Status.Conditions, q.Generation, state, reason, message)
		return !equality.Semantic.DeepEqual(before, &q.Status)
	}
	if len(settled) < len(q.Status.Reservations) {
		c.queue.AddAfter(key, time.Second)
	}
	if !update(q.DeepCopy()) {
		return settleErr
	}
	if err := c.ledger.edit(ctx, key, update); err != nil && !errors.Is(err, errGone) {
		return err
	}
	return settleErr
}

// trim drops the reservations whose objects every later count will see, and leaves the use as it is. That keeps the
// status of a busy quota short without a count, which reads every object of the subtree and needs a write of its own.
func (c *Controller) trim(q *v1alpha1.SubtreeQuota) {
	if !c.leading.Load() {
		return
	}
	stored := func(r v1alpha1.QuotaReservation) bool {
		w := c.objects.of(schema.ParseGroupResource(r.Resource))
		if w == nil || r.Resource == quota.Moves {
			return false
		}
		o := w.Get(r.Namespace, r.Name)
		return o != nil && quota.Shows(o.UID, o.ResourceVersion, r) && c.isCachedUnder(q, r.Namespace)
	}
	c.pace.trim(client.ObjectKeyFromObject(q), time.Now(), func() bool {
		before := len(q.Status.Reservations)
		q.Status.Reservations = slices.DeleteFunc(q.Status.Reservations, stored)
		return len(q.Status.Reservations) < before
	})
}

func (c *Controller) isCachedUnder(q *v1alpha1.SubtreeQuota, namespace string) bool {
	return slices.Contains(c.namespaces.cachedLineage(namespace), q.Namespace)
}

func (c *Controller) loaded(q *v1alpha1.SubtreeQuota) bool {
	for _, resource := range quota.Resources(q) {
		if w := c.objects.of(resource); w == nil || w.State().Phase == cache.Loading {
			return false
		}
	}
	return true
}

// settle returns the reserved requests whose outcome is in the caches.
func (c *Controller) settle(ctx context.Context, q *v1alpha1.SubtreeQuota) (sets.Set[types.UID], error) {
	key := client.ObjectKeyFromObject(q)
	stored, _ := c.firstSeen.Load(key)
	earlier, _ := stored.(map[types.UID]time.Time)
	seen, settled := map[types.UID]time.Time{}, sets.New[types.UID]()
	var failure error
	for _, r := range q.Status.Reservations {
		if seen[r.Request] = earlier[r.Request]; seen[r.Request].IsZero() {
			seen[r.Request] = time.Now()
		}
		expired := time.Since(seen[r.Request]) > storedWithin
		outcome := c.objectOutcome
		if r.Resource == quota.Moves {
			outcome = c.moveOutcome
		}
		if known, err := outcome(ctx, q, r, expired); err != nil {
			failure = err
		} else if known {
			settled.Insert(r.Request)
		}
	}
	c.firstSeen.Store(key, seen)
	return settled, failure
}

// objectOutcome asks the server about a request that has expired, in case it is the watch that is late.
func (c *Controller) objectOutcome(
	ctx context.Context, q *v1alpha1.SubtreeQuota, r v1alpha1.QuotaReservation, expired bool,
) (known bool, err error) {
	w := c.objects.of(schema.ParseGroupResource(r.Resource))
	if w == nil || w.State().Phase == cache.Absent {
		return expired, nil
	}
	if c.objects.wasDeleted(r.UID) {
		return true, nil
	}
	if w.State().Phase != cache.Synced {
		return false, nil
	}
	o := w.Get(r.Namespace, r.Name)
	if o == nil || !quota.Shows(o.UID, o.ResourceVersion, r) {
		if !expired {
			return false, nil
		}
		if _, err := w.Fetch(ctx, r.Namespace, r.Name); err != nil {
			return false, fmt.Errorf("read %s %s/%s: %w", r.Resource, r.Namespace, r.Name, err)
		}
	}
	return true, c.confirmOutside(ctx, q, r.Namespace)
}

// moveOutcome holds a move back for as long as a replica may reuse what it read before, and until the caches
// have the objects that it brought.
func (c *Controller) moveOutcome(
	ctx context.Context, q *v1alpha1.SubtreeQuota, r v1alpha1.QuotaReservation, expired bool,
) (known bool, err error) {
	ns := c.namespaces.Get("", r.Name)
	if !expired && (ns == nil || !quota.Shows(ns.uid, ns.resourceVersion, r) || time.Since(ns.seen) < rememberFor) {
		return false, nil
	}
	if !expired && len(r.Usage) > 0 && c.isCachedUnder(q, r.Name) {
		if census, _ := c.takeCensus(q, nil); len(census.Unseen(r)) > 0 {
			return false, nil
		}
	}
	return true, c.confirmOutside(ctx, q, r.Name)
}

// confirmOutside refreshes a namespace and those above it if the cache does not have it under q.
// Its objects would otherwise be neither reserved nor counted.
func (c *Controller) confirmOutside(ctx context.Context, q *v1alpha1.SubtreeQuota, name string) error {
	if c.isCachedUnder(q, name) {
		return nil
	}
	_, err := lineage(name, func(name string) (*namespace, error) { return c.namespaces.Fetch(ctx, "", name) })
	return err
}

// findings are what kept a census from being complete.
type findings struct {
	failure             error
	forbidden, unserved []string
}

func (c *Controller) takeCensus(q *v1alpha1.SubtreeQuota, settled sets.Set[types.UID]) (*quota.Census, findings) {
	census := &quota.Census{
		At: time.Now(), Namespaces: c.namespaces.cachedSubtree(q.Namespace), Settled: settled,
		Objects: map[schema.GroupResource]map[string][]*quota.Object{}, Moved: map[string]sets.Set[string]{},
	}
	for _, r := range q.Status.Reservations {
		if r.Resource == quota.Moves && census.Namespaces.Has(r.Name) {
			census.Moved[r.Name] = c.namespaces.cachedSubtree(r.Name)
		}
	}
	var found findings
	for _, resource := range quota.Resources(q) {
		w := c.objects.of(resource)
		if w == nil {
			continue
		}
		before := w.State()
		all := map[string][]*quota.Object{}
		for name := range census.Namespaces {
			all[name] = w.Indexed(name)
		}
		// A cache that fails is emptied, which must not be taken for a count.
		switch state := w.State(); {
		case state.Phase == cache.Failed && apierrors.IsForbidden(state.Err):
			found.forbidden = append(found.forbidden, resource.String())
		case state.Phase == cache.Failed:
			found.failure = fmt.Errorf("cannot list %s: %w", resource, state.Err)
		case state.Phase != before.Phase || state.Phase == cache.Loading:
		case state.Phase == cache.Absent:
			found.unserved = append(found.unserved, resource.String())
			fallthrough
		default:
			census.Objects[resource] = all
		}
	}
	if c.namespaces.State().Phase != cache.Synced {
		clear(census.Objects)
	}
	return census, found
}

// state is that of q after a Recount.
func (f findings) state(q *v1alpha1.SubtreeQuota, routed routing) (_ conditions.State, reason, message string) {
	switch invalid := quota.Validate(q); {
	case invalid != nil:
		return conditions.Stalled, "Invalid", invalid.Error()
	case len(f.forbidden) > 0:
		return conditions.Stalled, "Forbidden", NotGranted(f.forbidden...)
	case f.failure != nil:
		return conditions.Stalled, "CountFailed", f.failure.Error()
	case routed.generation != q.Generation || len(q.Status.Used) < len(q.Spec.Hard):
		return conditions.Reconciling, "Progressing", "the quota is being put in force"
	case routed.err != nil:
		return conditions.Stalled, "NotEnforced", routed.err.Error()
	case len(f.unserved) > 0:
		return conditions.Ready, "Enforced", "the cluster does not serve " + strings.Join(f.unserved, ", ")
	default:
		return conditions.Ready, "Enforced", ""
	}
}
