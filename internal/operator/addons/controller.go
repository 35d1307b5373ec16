// Package addons keeps each Addon's manifests applied to the clusters that it selects.
//
// A pass only decides, and writes the status. The work on each cluster is a run of the apply engine in the background.
package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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

// Options configures the controller.
type Options struct {
	// Egress bounds the fetching of manifests.
	Egress egress.Policy
}

// Controller reconciles Addons.
type Controller struct {
	opts       Options
	clients    cache.Clients
	server     client.Client // reads from the server, not from a cache
	recorder   *events.Recorder
	log        logr.Logger
	deliveries *prometheus.CounterVec

	addons *cache.Cache[*v1alpha1.Addon] // indexed by namespace
	queue  workqueue.TypedRateLimitingInterface[client.ObjectKey]
	runner controller.TypedController[client.ObjectKey]

	// lifetime and running belong to Run, and bound all that outlives a pass.
	lifetime context.Context
	running  sync.WaitGroup

	mu       sync.Mutex
	fleets   map[string]*fleet
	memories map[client.ObjectKey]*memory
}

// New returns a controller that does nothing until it is run. server must not read from a cache.
func New(mgr manager.Manager, server client.Client, opts Options) (*Controller, error) {
	clients, err := cache.NewClients(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	c := &Controller{
		opts: opts, clients: clients, server: server,
		recorder: events.NewRecorder(server, mgr.GetLogger(), "pando.dev/addons"), log: mgr.GetLogger().WithName("addons"),
		deliveries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pando_addons_deliveries_total", Help: "Runs of an Addon on a cluster, checks for drift included.",
		}, []string{"result"}),
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](50*time.Millisecond, 30*time.Second)),
		fleets: map[string]*fleet{}, memories: map[client.ObjectKey]*memory{},
	}
	c.addons = cache.New(clients, cache.Options[*v1alpha1.Addon]{
		Kind: v1alpha1.GroupVersion.WithKind("Addon"), Summarize: toAddon, Index: (*v1alpha1.Addon).GetNamespace,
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
		NewQueue: func(string, workqueue.TypedRateLimiter[client.ObjectKey]) workqueue.TypedRateLimitingInterface[client.ObjectKey] {
			return c.queue
		},
	})
	return c, errors.Join(err, metrics.Registry.Register(c.deliveries))
}

func toAddon(u *unstructured.Unstructured, _ *v1alpha1.Addon) (*v1alpha1.Addon, error) {
	u.SetManagedFields(nil)
	addon := &v1alpha1.Addon{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, addon); err != nil {
		return nil, fmt.Errorf("read Addon %s/%s: %w", u.GetNamespace(), u.GetName(), err)
	}
	return addon, nil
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
	for key := range c.memories { // those that have gone with their CRD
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

// Ready says why the controller is not yet reconciling.
func (c *Controller) Ready() error {
	if state := c.addons.State(); state.Phase != cache.Synced && state.Phase != cache.Absent {
		return errors.Join(errors.New("Addons are not listed yet"), state.Err)
	}
	return nil
}
