package converge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
)

// componentUpdater updates what is stored or runs in the cluster: kubeadm's configuration, kube-proxy and CoreDNS.
type componentUpdater struct {
	hosts   *hostSet
	gateway *gateway
	timeout time.Duration
}

// change records that a component is being changed, changes it, and records the outcome.
// Its pods, if any, are saved first, unless an earlier change did not finish: they are then not known to work.
func (u componentUpdater) change(
	ctx context.Context, step cluster.Step, pods kubeapi.Workload,
	act func(*kubeapi.Client) (rolledBack bool, err error),
) error {
	c := step.Components[0]
	var before cluster.Settings
	var client *kubeapi.Client
	err := u.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		revisions, err := api.Revisions(ctx)
		if err != nil {
			return err
		}
		client, before = api, maps.Clone(revisions[c])
		if pods != nil && before[cluster.UnfinishedKey] == "" {
			if err := api.SaveLastGood(ctx, c, pods); err != nil {
				return err
			}
		}
		delete(before, cluster.UnfinishedKey)
		intent := cluster.Settings{cluster.UnfinishedKey: "true"}
		maps.Copy(intent, before)
		return api.RecordRevisions(ctx, cluster.Revisions{c: intent})
	})
	if err != nil {
		return err
	}
	outcome := step.Revisions
	rolledBack, failure := act(client)
	if rolledBack {
		outcome = cluster.Revisions{c: before}
	} else if failure != nil {
		return failure
	}
	record := func(ctx context.Context, api *kubeapi.Client) error { return api.RecordRevisions(ctx, outcome) }
	return errors.Join(failure, u.gateway.withAPI(ctx, record))
}

// uploadConfig uploads kubeadm's and the kubelet's configuration, and brings the rules for joining up to date.
func (u componentUpdater) uploadConfig(ctx context.Context, t *task) error {
	h, step, seen := t.host, t.step, t.seen
	return u.change(ctx, step, nil, func(*kubeapi.Client) (bool, error) {
		return false, h.RunPhases(ctx, step, seen, "upload-config all", "bootstrap-token --skip-token-print")
	})
}

// rollOut updates kube-proxy or CoreDNS a pod at a time, and puts the old pods back if a new one does not work.
func (u componentUpdater) rollOut(ctx context.Context, t *task) error {
	h, step, seen := t.host, t.step, t.seen
	c := step.Components[0]
	// The endpoint is in no revision, and kube-proxy's pods must restart for a new one.
	w := kubeapi.KubeProxy(cluster.Digest([]any{step.Revisions, h.Spec.Endpoint}), func() ([]byte, error) {
		return h.KubeProxyManifests(ctx, seen)
	})
	if c == cluster.CoreDNS {
		w = kubeapi.CoreDNS(func() error { return h.RunPhases(ctx, step, seen, "addon coredns") })
	}
	return u.change(ctx, step, w, func(api *kubeapi.Client) (bool, error) {
		if c == cluster.KubeProxy {
			u.hosts.prepareKubeProxyRestart(ctx)
		}
		if err := api.StartRollout(ctx, w); err != nil {
			return false, err
		}
		failure := api.AwaitRollout(ctx, w, u.timeout)
		if failure == nil || ctx.Err() != nil {
			return false, failure
		}
		if err := api.RestoreLastGood(ctx, c, w); err != nil {
			return false, fmt.Errorf("%w\n%s was not rolled back: %w; %w", failure, c, err, ErrBadUpdate)
		}
		return true, fmt.Errorf("%w\n%s was rolled back; %w", failure, c, ErrBadUpdate)
	})
}

// prepareKubeProxyRestart keeps the restart of a kube-proxy that is behind from cutting a Service off. One that has
// seen the only API server leave the Service kubernetes takes up to a minute to see it come back.
func (s *hostSet) prepareKubeProxyRestart(ctx context.Context) {
	nodes := s.filter(func(h *hostConn) bool { return h.isLocked() && h.state().Record.Phase == cluster.Joined })
	_ = inParallel(ctx, nodes, func(ctx context.Context, h *hostConn) error {
		_ = h.PrepareKubeProxyRestart(ctx) // a host that has been lost holds up no other
		return nil
	})
}
