// Package tenants makes the cluster follow the rules of package tenancy.
//
// The unit of work is one namespace name: its SubNamespace, the namespace itself, and every copy in it.
// So one reconcile makes a sub-namespace ready in the right order, and has all that it needs for the status.
package tenants

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/operator/events"
	"github.com/pando-k8s/pando/internal/operator/fairqueue"
	"github.com/pando-k8s/pando/internal/tenancy"
)

const (
	workers = 40
	// One tree has treeShare namespaces in progress, each with up to writesPerNamespace requests in flight.
	// That lets etcd commit many writes at a time, and leaves most workers to the other trees.
	treeShare          = 8
	treeMax            = 16
	writesPerNamespace = 10
	reconcileTimeout   = 2 * time.Minute
)

// Options configures the controller.
type Options struct {
	Rules *tenancy.Rules
	// PropagateGenerated turns on the deprecated propagate-generated annotation.
	PropagateGenerated bool
}

// Controller reconciles tenant trees.
type Controller struct {
	clients  cache.Clients
	server   client.Client // reads from the server, not from a cache
	recorder *events.Recorder
	log      logr.Logger
	metrics  *metrics

	namespaces    *cache.Cache[*tenancy.Namespace] // indexed by upstream
	subNamespaces *cache.Cache[*v2.SubNamespace]   // indexed by name
	watched       atomic.Pointer[watched]
	reload        chan *tenancy.Rules
	generated     *generated // nil unless turned on

	queue   workqueue.TypedRateLimitingInterface[string]
	retries workqueue.TypedRateLimiter[string]
	runner  controller.TypedController[string]
	states  sync.Map // namespace name to *namespaceState
	ready   atomic.Bool
}

// New returns a controller that does nothing until it is run. server must not read from a cache.
func New(mgr manager.Manager, server client.Client, opts Options) (*Controller, error) {
	clients, err := cache.NewClients(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	c := &Controller{
		clients:  clients,
		server:   server,
		recorder: events.NewRecorder(server, mgr.GetLogger(), "pando.dev/tenants"),
		log:      mgr.GetLogger().WithName("tenants"),
		reload:   make(chan *tenancy.Rules, 1),
		retries:  workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, 15*time.Second),
	}
	c.watched.Store(&watched{rules: opts.Rules})
	c.createCaches()
	fair := fairqueue.New(fairqueue.Limits{Share: treeShare, SlowAfter: time.Second, Max: treeMax}, c.treeOf)
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[string]{Queue: fair})
	c.queue = workqueue.NewTypedRateLimitingQueueWithConfig(workqueue.DefaultTypedItemBasedRateLimiter[string](),
		workqueue.TypedRateLimitingQueueConfig[string]{DelayingQueue: delaying})
	if opts.PropagateGenerated {
		c.generated = newGenerated(server)
	}
	if c.metrics, err = newMetrics(c); err != nil {
		return nil, err
	}
	c.runner, err = controller.NewTypedUnmanaged("tenants", controller.TypedOptions[string]{
		Reconciler:              reconcile.TypedFunc[string](c.reconcile),
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   reconcileTimeout,
		NewQueue: func(string, workqueue.TypedRateLimiter[string]) workqueue.TypedRateLimitingInterface[string] {
			return c.queue
		},
		LogConstructor: func(name *string) logr.Logger {
			if name == nil {
				return c.log
			}
			return c.log.WithValues("namespace", *name)
		},
	})
	return c, err
}

func (c *Controller) createCaches() {
	c.namespaces = cache.New(c.clients, cache.Options[*tenancy.Namespace]{
		Kind: corev1.SchemeGroupVersion.WithKind("Namespace"),
		Summarize: func(u *unstructured.Unstructured, _ *tenancy.Namespace) (*tenancy.Namespace, error) {
			return tenancy.NewNamespace(u), nil
		},
		Index: (*tenancy.Namespace).Upstream, OnChange: c.namespaceChanged, OnState: c.enqueueAll,
	})
	c.subNamespaces = cache.New(c.clients, cache.Options[*v2.SubNamespace]{
		Kind: v2.GroupVersion.WithKind("SubNamespace"),
		Summarize: func(u *unstructured.Unstructured, _ *v2.SubNamespace) (*v2.SubNamespace, error) {
			annotations := u.GetAnnotations()
			maps.DeleteFunc(annotations, func(key, _ string) bool { return key != v2.AnnotationTTL })
			u.SetAnnotations(annotations)
			return cache.Typed[v2.SubNamespace](u, nil)
		},
		Index: (*v2.SubNamespace).GetName, OnChange: c.subNamespaceChanged, OnState: c.enqueueAll,
	})
}

// Run reconciles until ctx ends. Only the leader may call it.
func (c *Controller) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(logr.NewContext(ctx, c.log))
	defer stop()
	running.Go(func() { c.namespaces.Run(ctx) })
	running.Go(func() { c.subNamespaces.Run(ctx) })
	c.watch(ctx, c.watched.Load().rules, &running)
	running.Go(func() { c.reloadRules(ctx, &running) })
	if c.generated != nil {
		running.Go(func() { c.generated.run(ctx) })
	}

	// Starting before the caches have synced would flip every status, and then flip it back.
	_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		return c.treeSynced() == nil && !c.watched.Load().loading(), nil
	})
	c.ready.Store(true)
	return c.runner.Start(ctx)
}

// Ready returns an error until the controller is reconciling.
func (c *Controller) Ready() error {
	if !c.ready.Load() {
		return errors.Join(errors.New("the tenants controller has not started"), c.treeSynced())
	}
	return nil
}

// treeSynced fails until the caches of namespaces and SubNamespaces have synced.
func (c *Controller) treeSynced() error {
	if state := c.namespaces.State(); state.Phase != cache.Synced {
		return errors.Join(errors.New("namespaces are not listed yet"), state.Err)
	}
	return c.subNamespaces.Listed()
}

// cachedHierarchy adapts the cache of namespaces to tenancy.Hierarchy.
type cachedHierarchy struct {
	*cache.Cache[*tenancy.Namespace]
}

func (f cachedHierarchy) Namespace(name string) *tenancy.Namespace { return f.Get("", name) }
func (f cachedHierarchy) Below(name string) []*tenancy.Namespace   { return f.Indexed(name) }

func (c *Controller) hierarchy() tenancy.Hierarchy { return cachedHierarchy{c.namespaces} }
