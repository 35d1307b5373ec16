package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// observer assembles a cluster.State from the hosts, the API server and etcd.
type observer struct {
	resolved  *host.ResolvedSpec
	operation cluster.Operation
	hosts     *hostSet
	gateway   *gateway
	addons    *addonTracker
	bundles   *bundleProvider
	ports     *portChecker

	runsPods atomic.Bool
	// removedAPIs caches what each control plane has reported, by host name. Only Observe uses it.
	removedAPIs map[string][]cluster.RemovedAPI
}

// Observe reads the cluster, and each host that may have changed since the last call. Calls must not overlap.
// The hosts come first, so that the cluster's state is never older than their records.
func (o *observer) Observe(ctx context.Context) (cluster.State, error) {
	if err := inParallel(ctx, o.hosts.filter(o.mayHaveChanged), o.observeHost); err != nil {
		return cluster.State{}, err
	}
	state := cluster.State{Now: time.Now(), Hosts: o.hosts.states()}
	if err := o.observeCluster(ctx, &state); err != nil {
		state.UnavailableReason = err.Error()
	}
	state.Ports = o.ports.report(ctx, o.resolved.Spec, o.operation, state)
	spec := o.resolved.Spec
	o.runsPods.Store(cluster.HasPodNetwork(spec, state) && !cluster.LacksCloudController(spec, state))
	return state, ctx.Err()
}

// mayHaveChanged also holds for a node that is waiting for its enforcer of NetworkPolicy, which starts without a step.
func (o *observer) mayHaveChanged(h *hostConn) bool {
	if seen := h.observation(); seen != nil && o.canRunPods() && seen.State.Network.EnforcerDown &&
		seen.State.Record.Phase == cluster.Joined {
		h.invalidate()
	}
	return h.needsObserving()
}

// canRunPods reports whether the cluster, when last observed, had a pod network and any cloud controller it needs.
func (o *observer) canRunPods() bool { return o.runsPods.Load() }

// observeWhenIdle first waits for the steps that other runs have left running. Their units have a time limit.
func (o *observer) observeWhenIdle(ctx context.Context, progress Progress) (cluster.State, error) {
	defer progress.Waiting(nil)
	for {
		state, err := o.Observe(ctx)
		steps := stepsOfOtherRuns(state)
		if err != nil || len(steps) == 0 {
			return state, err
		}
		progress.Waiting(steps)
		if err := retry.Sleep(ctx); err != nil {
			return state, err
		}
	}
}

// follow makes later observations agree with the operator's decision. No step may be running.
func (o *observer) follow(decision cluster.OperatorDecision) {
	for _, declared := range decision.Spec.Hosts {
		if h := o.hosts.get(declared.Name); h.Host.State != declared.State {
			h.Host.State = declared.State
			o.ports.invalidate()
		}
	}
	for _, node := range decision.Skipped {
		unreachable := cluster.HostState{Reach: cluster.Unreachable, Error: node.Reason}
		o.hosts.get(node.Host).setObservation(&host.Observation{State: unreachable})
	}
}

// observeHost refreshes a host's observation. It fails only if ctx ends: other errors become the host's state.
func (o *observer) observeHost(ctx context.Context, h *hostConn) error {
	seen, err := h.Observe(ctx, o.bundles.current())
	forwards := h.Host.ControlPlane || h.Host.Etcd
	if err == nil && forwards && !o.operation.Delete && seen.State.Record.Phase == cluster.NoRecord {
		err = checkForwarding(ctx, h)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		seen = failedObservation(err)
	} else {
		o.bundles.offerUpdates(h, seen)
	}
	h.setObservation(seen)
	return nil
}

// checkForwarding finds out early whether the API and etcd will be reachable through the host's sshd.
func checkForwarding(ctx context.Context, h *hostConn) error {
	ctx, cancel := context.WithTimeout(ctx, portTimeout) // a firewall may drop even this
	defer cancel()
	conn, err := h.Conn.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", cluster.APIPort))
	if err == nil {
		conn.Close()
	}
	if errors.Is(err, ssh.ErrNoForwarding) {
		return err
	}
	return nil
}

// observeCluster checks the readiness of every API server, and reads the cluster through the first that works.
func (o *observer) observeCluster(ctx context.Context, state *cluster.State) error {
	hosts := o.hosts.controlPlanes()
	if len(hosts) == 0 {
		return errors.New("no control plane can be reached")
	}
	apis, failures := probeAPIServers(ctx, hosts)
	var reasons []string
	// etcd is read even with no API server up, since it may be the reason.
	etcdErr := o.observeEtcd(ctx, hosts, failures, state)
	if etcdErr != nil {
		reasons = append(reasons, etcdErr.Error())
	}
	for i, h := range hosts {
		hostState := state.Hosts[h.name()]
		hostState.APIServerReady = failures[i] == nil
		state.Hosts[h.name()] = hostState
		if hostState.APIServerReady && etcdErr == nil && !state.Available {
			failures[i] = o.observeThrough(ctx, h, apis[i], state)
		}
		if failures[i] == nil {
			o.observeRemovedAPIs(ctx, h.name(), apis[i], state)
		} else {
			reasons = append(reasons, fmt.Sprintf("%s: %v", h.name(), failures[i]))
		}
	}
	if !state.Available {
		return errors.New(strings.Join(reasons, "; "))
	}
	return nil
}

// probeAPIServers returns for each host a client, and why its API server is not ready.
// Once one is ready, those that hang get only a short grace period.
func probeAPIServers(ctx context.Context, hosts []*hostConn) ([]*kubeapi.Client, []error) {
	const grace = 3 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	apis, failures := make([]*kubeapi.Client, len(hosts)), make([]error, len(hosts))
	var group sync.WaitGroup
	for i, h := range hosts {
		group.Go(func() {
			if apis[i], failures[i] = h.api(); failures[i] == nil {
				failures[i] = apis[i].ReadySoon(ctx)
			}
			if failures[i] == nil {
				time.AfterFunc(grace, cancel)
			}
		})
	}
	group.Wait()
	return apis, failures
}

// observeThrough reads the cluster through one control plane, which then becomes the gateway.
func (o *observer) observeThrough(
	ctx context.Context, h *hostConn, api *kubeapi.Client, state *cluster.State,
) (err error) {
	if state.Nodes, err = api.Nodes(ctx); err != nil {
		return err
	}
	if state.Revisions, err = api.Revisions(ctx); err != nil {
		return err
	}
	if seen := h.observation(); seen.State.Adoption != nil && len(state.Revisions) == 0 {
		if err := inspectForAdoption(ctx, o.resolved, api, seen, state); err != nil {
			return err
		}
	}
	if err := observeKubeProxyEndpoint(ctx, o.resolved.Spec, api, state); err != nil {
		return err
	}
	if state.Reboots, err = api.Reboots(ctx); err != nil {
		return err
	}
	if state.BlockingPDBs, err = api.BlockingBudgets(ctx); err != nil {
		return err
	}
	if state.Network, err = api.Network(ctx, o.resolved.Spec.Network); err != nil {
		return err
	}
	if err := observeFormerAPIAddress(ctx, api, state); err != nil {
		return err
	}
	state.Available = true
	o.addons.observe(ctx, api, state)
	o.gateway.set(h)
	return nil
}

// observeRemovedAPIs asks an API server that is due for a minor upgrade, once, which deprecated APIs it has served.
func (o *observer) observeRemovedAPIs(ctx context.Context, name string, api *kubeapi.Client, state *cluster.State) {
	running := state.Hosts[name].Revisions[cluster.APIServer][cluster.VersionKey]
	if !versions.Older(versions.Minor(running), versions.Minor(o.resolved.Spec.Version)) {
		return
	}
	found, cached := o.removedAPIs[name]
	if !cached {
		var err error
		if found, err = api.RemovedAPIs(ctx); err != nil {
			state.RemovedAPIsError = name + ": " + err.Error()
			return
		}
		o.removedAPIs[name] = found
	}
	for _, removed := range found {
		if !slices.Contains(state.RemovedAPIs, removed) {
			state.RemovedAPIs = append(state.RemovedAPIs, removed)
		}
	}
}

// stepsOfOtherRuns lists the steps that other runs have left running on hosts.
func stepsOfOtherRuns(state cluster.State) []cluster.Problem {
	var steps []cluster.Problem
	for name, host := range state.Hosts {
		if host.Running != "" {
			reason := fmt.Sprintf("step %s of another run is still under way", host.Running)
			steps = append(steps, cluster.Problem{Host: name, Reason: reason})
		}
	}
	slices.SortFunc(steps, func(a, b cluster.Problem) int { return strings.Compare(a.Host, b.Host) })
	return steps
}
