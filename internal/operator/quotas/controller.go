package quotas

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	expiring "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
)

const (
	workers = 8
	// gatherFor is how long changes are gathered, so that a busy quota is not counted once for each.
	gatherFor = 100 * time.Millisecond
	// resyncInterval is for what no watch reports: a pod's grace period ending, or the webhook's rules being edited.
	resyncInterval = 30 * time.Second
	syncTimeout    = 2 * time.Minute
)

// Route makes the API server call the webhook for new objects of these resources.
type Route func(context.Context, []schema.GroupResource) (changed bool, err error)

// Controller counts for the quotas, and has the API server send their requests to the Gate.
type Controller struct {
	*Gate
	route Route

	// queue has the keys of quotas to count. The empty key stands for the scope of them all.
	queue   workqueue.TypedRateLimitingInterface[client.ObjectKey]
	leading atomic.Bool
	scope   atomic.Pointer[scope]
	objects *objects
	pace    pace
	// firstSeen has, for each quota with reservations, a map from the request to when this process first saw it.
	firstSeen sync.Map
}

// New returns a controller that does nothing until it and its Gate are run. server must not read from a cache.
func New(cfg *rest.Config, server client.Reader, route Route) (*Controller, error) {
	clients, err := cache.NewClients(cfg)
	if err != nil {
		return nil, err
	}
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](gatherFor, 15*time.Second)
	c := &Controller{
		route: route, queue: workqueue.NewTypedRateLimitingQueue(retries),
		pace: pace{quotas: map[client.ObjectKey]activity{}},
	}
	namespaces := cache.New(clients, cache.Options[*namespace]{
		Kind: corev1.SchemeGroupVersion.WithKind("Namespace"),
		Summarize: func(u *unstructured.Unstructured, _ *namespace) (*namespace, error) {
			return newNamespace(u), nil
		},
		Index: func(ns *namespace) string { return ns.parent }, OnChange: c.namespaceChanged, OnState: c.enqueueScope,
	})
	quotas := cache.New(clients, cache.Options[*v1alpha1.SubtreeQuota]{
		Kind: v1alpha1.GroupVersion.WithKind("SubtreeQuota"), Summarize: cache.Typed[v1alpha1.SubtreeQuota],
		Index: (*v1alpha1.SubtreeQuota).GetNamespace, OnChange: c.quotaChanged, OnState: c.enqueueScope,
	})
	c.Gate = &Gate{
		clients: clients, namespaces: tree{namespaces, server}, quotas: quotas,
		ancestors: ancestors{tree{namespaces, server}, expiring.NewExpiring()},
		ledger:    &ledger{quotas: quotas, trim: c.trim, waiting: map[client.ObjectKey][]edit{}},
	}
	c.objects = newObjects(clients, c.enqueueAbove, c.enqueueScope)
	return c, nil
}

// Run counts until ctx ends. Only the leader may call it.
func (c *Controller) Run(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("quotas"))
	c.leading.Store(true)
	c.queue.Add(client.ObjectKey{})
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for c.work(ctx) {
			}
		})
	}
	<-ctx.Done()
	c.leading.Store(false)
	c.queue.ShutDown()
	running.Wait()
	c.objects.keep(ctx, nil)
	return nil
}

// Ready returns an error until the controller is counting. One that may not list quotas holds up nothing else.
func (c *Controller) Ready() error {
	if c.scope.Load() == nil && c.quotas.State().Phase != cache.Failed {
		return errors.New("the quotas controller has not started")
	}
	return nil
}

func (c *Controller) work(ctx context.Context) (more bool) {
	key, stopped := c.queue.Get()
	if stopped {
		return false
	}
	defer c.queue.Done(key)
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var err error
	switch {
	case c.namespaces.State().Phase != cache.Synced || c.quotas.Listed() != nil: // OnState enqueues again
	case key == client.ObjectKey{}:
		err = c.syncScope(ctx)
	default:
		err = c.recount(ctx, key)
	}
	if err == nil {
		c.queue.Forget(key)
	} else if !errors.Is(ctx.Err(), context.Canceled) {
		log.FromContext(ctx).Error(err, "cannot sync quotas; retrying")
		c.queue.AddRateLimited(key)
	}
	return true
}

func (c *Controller) enqueue(key client.ObjectKey) {
	if c.leading.Load() {
		c.queue.AddAfter(key, gatherFor)
	}
}

func (c *Controller) enqueueScope() { c.enqueue(client.ObjectKey{}) }

// enqueueAbove enqueues the quotas that a namespace is under, and reports whether there are any.
func (c *Controller) enqueueAbove(name string) bool {
	quotas := c.quotasIn(c.namespaces.cachedLineage(name))
	for _, q := range quotas {
		c.enqueue(client.ObjectKeyFromObject(q))
	}
	return len(quotas) > 0
}

func (c *Controller) quotaChanged(before, after *v1alpha1.SubtreeQuota) {
	if before == nil || after == nil || before.UID != after.UID || before.Generation != after.Generation {
		c.enqueueScope()
	}
	if after == nil {
		after = before
	}
	c.enqueue(client.ObjectKeyFromObject(after))
}

func (c *Controller) namespaceChanged(before, after *namespace) {
	if !c.leading.Load() {
		return
	}
	if before != nil {
		c.enqueueAbove(before.parent)
	}
	covered := after != nil && c.enqueueAbove(after.name)
	relinked := before != nil && (after == nil || before.parent != after.parent)
	if after != nil && after.labelled != covered || relinked && (covered || before.labelled) {
		c.enqueueScope()
	}
}
