package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// kubeletMinUptime is how long an updated kubelet must stay up. It checks some settings only after it begins to serve.
const kubeletMinUptime = 4 * time.Second

// hostUpdater updates the static pods or the programs of one host, and rolls back what does not become healthy.
type hostUpdater struct {
	spec    cluster.Spec
	hosts   *hostSet
	gateway *gateway
	timeout time.Duration
}

func (e *executor) hostUpdater() hostUpdater {
	return hostUpdater{spec: e.resolved.Spec, hosts: e.hosts, gateway: e.gateway, timeout: e.timeout}
}

// updateControlPlane restarts static pods as declared, and rolls them back unless they become healthy.
func (u hostUpdater) updateControlPlane(ctx context.Context, t *task) error {
	h, step, seen := t.host, t.step, t.seen
	update, err := h.UpdateControlPlane(ctx, step, seen)
	if update == nil {
		return err
	}
	for _, name := range step.Restarts {
		c := cluster.Component(name)
		if err == nil && (c == cluster.Etcd || !step.EtcdFull) {
			err = u.awaitPod(ctx, h, update, c)
		}
		if err == nil && c == cluster.Etcd {
			err = update.CommitEtcd(ctx)
		}
	}
	last := cluster.APIServer
	if !seen.State.Record.ControlPlane || step.EtcdFull {
		last = cluster.Etcd
	}
	return u.commitOrRollBack(ctx, h, update, err, func(ctx context.Context) error { return h.checkHealth(ctx, last) })
}

// commitOrRollBack commits an update that worked, and rolls back one that failed.
// An interrupted one is left for the next run.
func (u hostUpdater) commitOrRollBack(
	ctx context.Context, h *hostConn, update *host.Update, failure error, healthy func(context.Context) error,
) error {
	switch {
	case failure == nil:
		return update.Commit(ctx)
	case ctx.Err() != nil || errors.Is(failure, ssh.ErrUnreachable):
		return failure
	}
	err := update.RollBack(ctx)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, u.timeout)
		defer cancel()
		err = retry.Until(ctx, func() error { return healthy(ctx) })
	}
	if err != nil {
		return fmt.Errorf("%w\nrolling %s back did not help either: %w", failure, h.name(), err)
	}
	return fmt.Errorf("%w\n%s was rolled back, and works as before; %w", failure, h.name(), ErrBadUpdate)
}

// awaitPod waits until a static pod is healthy, or keeps crashing. Its error ends with the pod's log.
func (u hostUpdater) awaitPod(ctx context.Context, h *hostConn, update *host.Update, c cluster.Component) error {
	bounded, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	var logs []string // one for each start
	err := retry.Until(bounded, func() error {
		unhealthy := h.checkHealth(bounded, c)
		if unhealthy == nil {
			return nil
		}
		current, err := update.Logs(bounded, c)
		for _, log := range current {
			if !slices.Contains(logs, log) {
				logs = append(logs, log)
			}
		}
		if len(logs) > kubeapi.CrashLimit {
			return retry.Permanent(errors.New("it keeps crashing"))
		}
		return errors.Join(unhealthy, err)
	})
	switch {
	case err == nil:
		return nil
	case len(logs) == 0:
		return h.withLogs(ctx, fmt.Errorf("%s did not start: %w", c, err))
	}
	// The latest start may have only just begun, and the one before has hit the error.
	tail := cmp.Or(update.Tail(ctx, logs[max(0, len(logs)-2)]), update.Tail(ctx, logs[len(logs)-1]))
	return fmt.Errorf("%s did not become healthy: %w\nits log:\n%s", c, err, tail)
}

// updateNode drains a node if the step says so, and updates its kubelet and its other programs, or rolls that back.
func (u hostUpdater) updateNode(ctx context.Context, t *task) error {
	h, step, seen := t.host, t.step, t.seen
	// With no API server up, this is a control plane or a member that resumes its own update.
	if seen.State.Record.ControlPlane {
		u.gateway.setDefault(h)
	} else if controlPlanes := u.hosts.controlPlanes(); len(controlPlanes) > 0 {
		u.gateway.setDefault(controlPlanes[0])
	}
	wasReady, err := u.drain(ctx, step)
	if err != nil {
		return err
	}
	update, err := h.UpdateNode(ctx, step, seen)
	if update == nil {
		return err
	}
	restarted := restartedBesideKubelet(t)
	if err == nil {
		err = u.awaitHealthy(ctx, h, restarted...)
	}
	if err == nil {
		err = u.awaitKubelet(ctx, h, update, wasReady)
	}
	err = u.commitOrRollBack(ctx, h, update, h.withLogs(ctx, err), func(ctx context.Context) error {
		return u.awaitHealthy(ctx, h, append(restarted, cluster.Kubelet)...)
	})
	if ctx.Err() != nil || err != nil && h.checkHealth(ctx, cluster.Kubelet) != nil {
		return err
	}
	// Updated or rolled back, the node takes pods again.
	return errors.Join(err, u.gateway.syncNode(ctx, h))
}

// drain drains a node if the step says so, and reports whether it was Ready.
func (u hostUpdater) drain(ctx context.Context, step cluster.Step) (wasReady bool, err error) {
	err = u.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		if node, err := api.Node(ctx, step.Host); err == nil {
			wasReady = node.Ready
		}
		if !step.Drains {
			return nil
		}
		return api.Drain(ctx, step.Host, u.hosts.slowDrain(step.Host))
	})
	return wasReady, err
}

// restartedBesideKubelet lists what must be healthy again after the update, the rollback or the reboot of a node.
func restartedBesideKubelet(t *task) []cluster.Component {
	var restarted []cluster.Component
	if t.step.RestartsControlPlane {
		notRun := func(c cluster.Component) bool { return !t.seen.State.Record.Runs(c) }
		restarted = slices.DeleteFunc(cluster.StaticPods(), notRun)
	}
	if slices.Contains(t.step.Components, cluster.HAProxy) {
		restarted = append(restarted, cluster.HAProxy)
	}
	return restarted
}

func (u hostUpdater) awaitHealthy(ctx context.Context, h *hostConn, components ...cluster.Component) error {
	ctx, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	for _, c := range components {
		if err := retry.Until(ctx, func() error { return h.checkHealth(ctx, c) }); err != nil {
			return fmt.Errorf("%s did not become healthy: %w", c, err)
		}
	}
	return nil
}

func (u hostUpdater) awaitKubelet(ctx context.Context, h *hostConn, update *host.Update, wasReady bool) error {
	return u.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		upSince, crashes := time.Now(), 0
		return retry.Until(ctx, func() error {
			count, err := update.KubeletCrashes(ctx)
			if err != nil {
				return err
			}
			if count > kubeapi.CrashLimit {
				return retry.Permanent(errors.New("the kubelet keeps crashing"))
			}
			if err := h.checkHealth(ctx, cluster.Kubelet); err != nil || count > crashes {
				upSince, crashes = time.Now(), count
				return errors.Join(errors.New("the kubelet is not healthy"), err)
			}
			node, err := api.Node(ctx, h.name())
			if err != nil {
				return err
			}
			switch {
			case wasReady && !node.Ready:
				return fmt.Errorf("its Node is not Ready: %s", node.NotReadyReason)
			case node.Version != u.spec.Version:
				return fmt.Errorf("its kubelet is still at %s", node.Version)
			case time.Since(upSince) < kubeletMinUptime:
				return errors.New("the kubelet has only just started")
			}
			return nil
		})
	})
}
