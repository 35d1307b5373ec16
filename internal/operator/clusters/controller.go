// Package clusters reconciles Cluster resources. Package cluster decides and package converge acts; this package
// reads their inputs from the API, and reports what they do in the status.
//
// Each Cluster has its own goroutine, since one reconcile may take an hour and must not delay the others.
package clusters

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/operator/egress"
	"github.com/pando-k8s/pando/internal/operator/events"
)

// Options configures the controller. Every local path is here, and none in a Cluster.
type Options struct {
	// BundleDir holds bundles. For a version that it lacks, one is built in CacheDir.
	BundleDir, CacheDir string
	// BackupDir takes the backups of Clusters that name no store.
	BackupDir string
	// Egress restricts downloads and uploads.
	Egress egress.Policy
	// Connect defaults to logging in to the hosts.
	Connect func(context.Context, *host.ResolvedSpec, converge.Options) (Connection, error)
}

// Controller reconciles Clusters.
type Controller struct {
	opts     Options
	server   client.Client // reads from the server, not from a cache
	recorder *events.Recorder
	log      logr.Logger
	metrics  *collector
	replica  string

	clusters *cache.Cache[*v1alpha1.Cluster] // indexed by their owner in Cluster API
	owners   *cache.Cache[*owner]

	// lifetime and running belong to Run.
	lifetime context.Context
	running  sync.WaitGroup

	mu      sync.Mutex
	workers map[client.ObjectKey]*worker
}

// New returns a controller that does nothing until it is run. server must not read from a cache.
func New(mgr manager.Manager, server client.Client, opts Options) (*Controller, error) {
	clients, err := cache.NewClients(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	if opts.Connect == nil {
		opts.Connect = connect
	}
	machine, _ := os.Hostname() // it only adds to a message
	c := &Controller{
		opts: opts, server: server, recorder: events.NewRecorder(server, mgr.GetLogger(), "pando.dev/clusters"),
		log:     mgr.GetLogger().WithName("clusters"),
		replica: fmt.Sprintf("pando operator on %s, process %d", machine, os.Getpid()),
		workers: map[client.ObjectKey]*worker{},
	}
	c.clusters = cache.New(clients, cache.Options[*v1alpha1.Cluster]{
		Kind: v1alpha1.GroupVersion.WithKind("Cluster"), Summarize: c.toCluster, Index: ownerKey,
		OnChange: c.changed, OnState: c.listed,
	})
	c.owners = c.watchOwners(clients)
	c.metrics = newCollector(c.clusters.All)
	return c, metrics.Registry.Register(c.metrics)
}

// toCluster keeps only the name of a Cluster that cannot be read, so that it does not stall the others.
func (c *Controller) toCluster(u *unstructured.Unstructured, _ *v1alpha1.Cluster) (*v1alpha1.Cluster, error) {
	u.SetManagedFields(nil)
	declared := &v1alpha1.Cluster{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, declared)
	if err != nil {
		c.log.Error(err, "cannot read the spec", "cluster", client.ObjectKeyFromObject(u))
		delete(u.Object, "spec")
		declared = &v1alpha1.Cluster{}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, declared)
	}
	return declared, err
}

// changed interrupts a reconcile whose input is out of date. Any step can be interrupted and resumed.
func (c *Controller) changed(before, after *v1alpha1.Cluster) {
	switch key := client.ObjectKeyFromObject(cmp.Or(after, before)); {
	case before == nil:
		c.wake(key, false)
	case after == nil || before.UID != after.UID || before.Generation != after.Generation ||
		c.pausedBy(before) != c.pausedBy(after):
		c.wake(key, true)
	case ownerKey(before) != ownerKey(after):
		c.wake(key, false)
	}
}

// listed starts a worker for each Cluster, or stops them all when nothing is known of the Clusters any more.
func (c *Controller) listed() {
	for _, declared := range c.clusters.All() {
		c.wake(client.ObjectKeyFromObject(declared), false)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, w := range c.workers {
		if c.clusters.Get(key.Namespace, key.Name) == nil {
			w.notify(true)
		}
	}
}

// Run reconciles until ctx ends. Only the leader may call it.
func (c *Controller) Run(ctx context.Context) error {
	c.lifetime = logr.NewContext(ctx, c.log)
	c.running.Go(func() { c.owners.Run(c.lifetime) })
	c.clusters.Run(c.lifetime)
	c.running.Wait()
	return nil
}

// Ready says why the controller is not yet reconciling.
func (c *Controller) Ready() error { return c.clusters.Listed() }
