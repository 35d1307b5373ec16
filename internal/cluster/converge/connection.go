// Package converge makes real hosts match a declared cluster: it observes them, lets package cluster decide, and
// executes the steps.
//
// Connection is the entry point. It is made of parts with one job each: hostSet (SSH connections and locks),
// gateway (which control plane to ask), observer, bundleProvider and addonTracker. Run is the loop, and executor
// carries out its steps.
package converge

import (
	"context"
	"fmt"
	"time"

	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Options say how to reach a cluster's hosts, and what to install on them.
type Options struct {
	// Operation says whether the run deletes or adopts, and whether it is unattended.
	// A renewal or a restore depends on an observation, and is passed to Apply as a Request.
	Operation cluster.Operation

	Dialer *ssh.Dialer
	// Dialers override Dialer for the hosts that they name.
	Dialers map[string]*ssh.Dialer
	// Bundle has the programs and images. Without one, Source builds one when a host needs it.
	Bundle *bundle.Bundle
	Source bundle.Source
	// Fetcher reads the addons' sources, and AddonCache, if set, keeps them for the next connection.
	Fetcher    addon.Fetcher
	AddonCache *addon.Cache
	// Timeout bounds each wait for the cluster: for a drain, a Node, an API server.
	Timeout time.Duration
}

// Connection is a session with the hosts of one cluster. A host that cannot be reached stays unreachable until
// Close, because its lock would have been lost with its SSH connection. Only a reboot logs in and locks again.
type Connection struct {
	resolved  *host.ResolvedSpec
	operation cluster.Operation
	timeout   time.Duration

	hosts    *hostSet
	gateway  *gateway
	addons   *addonTracker
	bundles  *bundleProvider
	observer *observer
}

// Connect logs in to every host. A host that cannot be reached is not an error, but part of the observed state.
func Connect(ctx context.Context, resolved *host.ResolvedSpec, options Options) (*Connection, error) {
	resolved.Kubeadm.Timeout = options.Timeout
	if b := options.Bundle; b != nil && b.Kubernetes != resolved.Spec.Version {
		return nil, fmt.Errorf("the bundle holds Kubernetes %s, and spec.version is %s; "+
			"build one for this Cluster with `pando bundle build -f FILE -o BUNDLE`", b.Kubernetes, resolved.Spec.Version)
	}
	hosts, err := dialHosts(ctx, resolved, options)
	if err != nil {
		return nil, err
	}
	c := &Connection{resolved: resolved, operation: options.Operation, timeout: options.Timeout, hosts: hosts}
	c.gateway = &gateway{timeout: options.Timeout}
	c.addons = &addonTracker{resolved: resolved, loader: addon.Loader{
		Fetcher: options.Fetcher, Source: options.Source, Bundle: options.Bundle, Cache: options.AddonCache,
	}}
	c.bundles = &bundleProvider{
		declared: resolved.Declared, source: options.Source, supplied: options.Bundle, hosts: hosts, addons: c.addons,
	}
	c.observer = &observer{
		resolved: resolved, operation: options.Operation, hosts: hosts, gateway: c.gateway,
		addons: c.addons, bundles: c.bundles, ports: &portChecker{hosts: hosts},
		removedAPIs: map[string][]cluster.RemovedAPI{},
	}
	return c, nil
}

// Spec returns the desired state.
func (c *Connection) Spec() cluster.Spec { return c.resolved.Spec }

// Close releases the locks, and closes the SSH connections.
func (c *Connection) Close() {
	c.hosts.close()
	c.bundles.close()
}

// Lock keeps other runs off the cluster's hosts until Close, or until this process or its connections die.
// Call Observe first, since hosts that belong to another cluster are not even locked.
func (c *Connection) Lock(ctx context.Context, holder string) error { return c.hosts.lock(ctx, holder) }

// LoadAddons reads the spec's addons. Until then Observe ignores them, and none can be applied.
func (c *Connection) LoadAddons(ctx context.Context) error {
	if c.operation.Delete {
		return nil
	}
	return c.addons.load(ctx)
}

// Observe returns the state of the cluster and its hosts.
func (c *Connection) Observe(ctx context.Context) (cluster.State, error) {
	return c.observer.Observe(ctx)
}

// Plan returns what Apply would do. It takes no lock, and changes nothing.
func (c *Connection) Plan(ctx context.Context, progress Progress) (cluster.Plan, error) {
	if err := c.LoadAddons(ctx); err != nil {
		return cluster.Plan{}, err
	}
	state, err := c.observer.observeWhenIdle(ctx, progress)
	if err != nil {
		return cluster.Plan{}, err
	}
	plan := cluster.Preview(c.Spec(), c.operation, state)
	if len(plan.Blockers) > 0 || !c.bundles.isSupplied() { // a plan downloads no bundle
		return plan, nil
	}
	return plan, c.bundles.check(ctx, plan, state)
}

// Status describes the cluster as it is. It takes no lock, and changes nothing.
func (c *Connection) Status(ctx context.Context) (cluster.Status, error) {
	addonErr := c.LoadAddons(ctx)
	state, err := c.Observe(ctx)
	if addonErr != nil {
		state.AddonError = addonErr.Error()
	}
	return cluster.Describe(c.Spec(), c.operation, state), err
}

// explainNoControlPlane says why no control plane can act for the cluster.
func (c *Connection) explainNoControlPlane(state cluster.State) error {
	if blockers := cluster.Decide(c.Spec(), c.operation, state).Blockers; len(blockers) > 0 {
		return &BlockedError{blockers}
	}
	return fmt.Errorf("cluster %s %w", c.Spec().Name, ErrNotCreated)
}
