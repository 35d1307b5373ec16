// Package addons keeps each Addon's manifests applied to the clusters that it selects.
//
// A reconcile only decides the rollout and writes the status. Package addon does the work on each cluster,
// in the background.
package addons

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/operator/egress"
	"github.com/pando-k8s/pando/internal/operator/events"
)

const minBackoff, maxBackoff = 50 * time.Millisecond, 30 * time.Second

// Options configures the controller.
type Options struct {
	// Egress limits the hosts that manifests are downloaded from.
	Egress egress.Policy
}

type queue = workqueue.TypedRateLimitingInterface[client.ObjectKey]

// Controller reconciles Addons.
type Controller struct {
	clients   cache.Clients
	server    client.Client // reads from the server, not from a cache
	recorder  *events.Recorder
	log       logr.Logger
	loader    sourceLoader
	deliverer deliverer

	addons *cache.Cache[*v1alpha1.Addon] // indexed by namespace
	queue  queue
	runner controller.TypedController[client.ObjectKey]

	// lifetime and running belong to Run, and bound all that outlives a reconcile.
	lifetime context.Context
	running  sync.WaitGroup

	mu         sync.Mutex
	namespaces map[string]*namespaceCache
	states     map[client.ObjectKey]*addonState
}

// New returns a controller that does nothing until it is run. server must not read from a cache.
func New(mgr manager.Manager, server client.Client, opts Options) (*Controller, error) {
	clients, err := cache.NewClients(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	log, recorder := mgr.GetLogger().WithName("addons"), events.NewRecorder(server, mgr.GetLogger(), "pando.dev/addons")
	deliveries := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "pando_addons_deliveries_total", Help: "Runs of an Addon on a cluster, checks for drift included.",
	}, []string{"result"})
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](minBackoff, maxBackoff)
	c := &Controller{
		clients: clients, server: server, recorder: recorder, log: log,
		loader:     sourceLoader{server: server, egress: opts.Egress},
		deliverer:  deliverer{server: server, recorder: recorder, log: log, total: deliveries, slots: newSlots()},
		queue:      workqueue.NewTypedRateLimitingQueue(backoff),
		namespaces: map[string]*namespaceCache{}, states: map[client.ObjectKey]*addonState{},
	}
	c.addons = cache.New(clients, cache.Options[*v1alpha1.Addon]{
		Kind:      v1alpha1.GroupVersion.WithKind("Addon"),
		Summarize: cache.Typed[v1alpha1.Addon], Index: (*v1alpha1.Addon).GetNamespace,
		OnChange: func(before, after *v1alpha1.Addon) {
			addon := cmp.Or(after, before)
			c.queue.Add(keyOf(addon))
			c.enqueueIn(addon.Namespace) // others may depend on it
		},
		OnState: c.enqueueAll,
	})
	c.runner, err = controller.NewTypedUnmanaged("addons", controller.TypedOptions[client.ObjectKey]{
		Reconciler: reconcile.TypedFunc[client.ObjectKey](c.reconcile), Logger: c.log,
		MaxConcurrentReconciles: 8, ReconciliationTimeout: readTimeout + time.Minute,
		NewQueue: func(string, workqueue.TypedRateLimiter[client.ObjectKey]) queue { return c.queue },
	})
	return c, errors.Join(err, metrics.Registry.Register(deliveries))
}

func keyOf(addon *v1alpha1.Addon) client.ObjectKey { return client.ObjectKeyFromObject(addon) }

func (c *Controller) enqueueIn(namespace string) {
	for _, addon := range c.addons.Indexed(namespace) {
		c.queue.Add(keyOf(addon))
	}
}

func (c *Controller) enqueueAll() {
	for _, addon := range c.addons.All() {
		c.queue.Add(keyOf(addon))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.states { // those that have gone with their CRD
		c.queue.Add(key)
	}
}

// Run reconciles until ctx ends. Only the leader may call it.
func (c *Controller) Run(ctx context.Context) error {
	defer c.running.Wait()
	ctx, stop := context.WithCancel(logr.NewContext(ctx, c.log))
	defer stop()
	c.lifetime = ctx
	c.running.Go(func() { c.addons.Run(ctx) })
	return c.runner.Start(ctx)
}

// Ready returns an error until the controller is reconciling.
func (c *Controller) Ready() error { return c.addons.Listed() }
