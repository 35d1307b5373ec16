package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/poll"
)

// redialInterval is long enough for a firewall that limits new SSH connections, as ufw does to six in 30 s.
const redialInterval = 6 * time.Second

// RebootSelection says which hosts to reboot. The zero value selects all.
type RebootSelection struct {
	Hosts    []string
	IfNeeded bool
}

// RebootRequest asks for the selected nodes to be rebooted. It leaves out those that an interrupted run has rebooted,
// and first waits for any that such a run has left rebooting.
func (c *Connection) RebootRequest(ctx context.Context, selection RebootSelection, progress Progress) (Request, error) {
	for _, name := range selection.Hosts {
		if h := c.hosts.get(name); h == nil || h.Host.State == v1alpha1.StateAbsent {
			return Request{}, fmt.Errorf("spec.hosts has no host %q that is present", name)
		}
	}
	state, err := c.awaitRebootingHosts(ctx, progress)
	if err != nil {
		return Request{}, err
	}
	if !state.Available {
		return Request{}, c.explainNoAPI(state)
	}
	selected := c.hosts.filter(func(h *hostConn) bool {
		_, isNode := state.Nodes[h.name()]
		return isNode && (len(selection.Hosts) == 0 || slices.Contains(selection.Hosts, h.name()))
	})
	reboots := cluster.Reboots{}
	for _, h := range selected {
		boot, recorded := state.Reboots[h.name()]
		if !recorded {
			boot = h.state().Facts.BootID
		}
		needed := !selection.IfNeeded || recorded || h.state().Reach != cluster.Reached
		if !needed {
			if needed, err = h.RebootRequired(ctx); err != nil {
				return Request{}, fmt.Errorf("%s: %w", h.name(), err)
			}
		}
		if needed {
			reboots[h.name()] = boot
		}
	}
	return Request{reboot: reboots}, nil
}

func (c *Connection) explainNoAPI(state cluster.State) error {
	if len(c.hosts.controlPlanes()) == 0 {
		return c.explainNoControlPlane(state)
	}
	return errors.New("no node can be drained while the cluster does not answer: " + state.UnavailableReason)
}

// awaitRebootingHosts observes the cluster until the hosts that may be rebooting are back, or the timeout has passed.
// The hosts must not be locked yet.
func (c *Connection) awaitRebootingHosts(ctx context.Context, progress Progress) (cluster.State, error) {
	defer progress.Waiting(nil)
	for began := time.Now(); ; {
		state, err := c.Observe(ctx)
		away := c.hosts.filter(func(h *hostConn) bool {
			_, recorded := state.Reboots[h.name()]
			recorded = recorded && h.Host.State != v1alpha1.StateAbsent
			vital := h.Host.ControlPlane || h.Host.Etcd
			mayReboot := recorded || !state.Available && vital && h.Host.State == v1alpha1.StatePresent
			seen := h.state()
			return mayReboot && (seen.Reach != cluster.Reached || seen.ShuttingDown || seen.Running == cluster.Reboot)
		})
		starting := !state.Available && len(c.hosts.controlPlanes()) > 0
		if err != nil || len(away) == 0 && !starting || time.Since(began) > c.timeout {
			return state, err
		}
		var waits []cluster.Problem
		for _, h := range away {
			waits = append(waits, cluster.Problem{Host: h.name(), Reason: "it may be rebooting: " + h.state().Error})
		}
		if starting {
			waits = append(waits, cluster.Problem{Reason: "the cluster does not answer: " + state.UnavailableReason})
		}
		progress.Waiting(waits)
		if err := poll.Sleep(ctx, redialInterval); err != nil {
			return state, err
		}
		for _, h := range away {
			if err := h.redial(ctx); err != nil && h.state().Reach != cluster.Reached {
				h.setObservation(failedObservation(err))
			}
		}
	}
}

func (e *executor) recordReboots(ctx context.Context, reboots cluster.Reboots) error {
	return e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		return api.RecordReboots(ctx, reboots)
	})
}

// reboot drains a node, reboots its host, and gives it pods again once all on it works.
func (u hostUpdater) reboot(ctx context.Context, t *task) error {
	h, step := t.host, t.step
	wasReady, err := u.drain(ctx, step)
	if err != nil {
		return err
	}
	var network kubeapi.RunningContainers
	err = u.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) (err error) {
		network, err = api.NetworkContainers(ctx, step.Host)
		return err
	})
	if err != nil {
		return err
	}
	if err := h.Reboot(ctx, step, t.seen); err != nil && !errors.Is(err, ssh.ErrUnreachable) {
		return err
	}
	boot, err := u.awaitBoot(ctx, h, step.Reboots[step.Host])
	if err != nil {
		return fmt.Errorf("it did not come back, and stays cordoned; a slow host needs a longer timeout: %w", err)
	}
	if err := u.awaitHealthy(ctx, h, append(restartedBesideKubelet(t), cluster.Kubelet)...); err != nil {
		return err
	}
	return u.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		err := retry.Until(ctx, func() error {
			switch node, err := api.Node(ctx, step.Host); {
			case err != nil:
				return err
			case node.BootID != boot:
				return errors.New("its kubelet has not reported since the host booted")
			case wasReady && !node.Ready:
				return errors.New("its Node is not Ready: " + node.NotReadyReason)
			}
			return api.CheckNetworkRestarted(ctx, step.Host, network)
		})
		if err != nil {
			return err
		}
		return api.SyncNode(ctx, h.Host)
	})
}

// awaitBoot logs in to a host again once it has another boot ID, which it returns, and takes its lock again.
func (u hostUpdater) awaitBoot(ctx context.Context, h *hostConn, old string) (boot string, err error) {
	ctx, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	for err = errors.New("it has not shut down"); poll.Sleep(ctx, redialInterval) == nil; {
		var current string
		failure := h.redial(ctx)
		if failure == nil {
			current, failure = h.BootID(ctx)
		}
		if failure == nil && current != old {
			return current, h.lock(ctx, h.holder)
		}
		if failure != nil && ctx.Err() == nil {
			err = failure
		}
	}
	return "", err
}
