package converge

import (
	"context"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

// Do carries out one step. The error of one that fails on its host ends with the host's relevant logs.
func (s *Connection) Do(ctx context.Context, step cluster.Step) error {
	if step.Action == cluster.ApplyAddon {
		return s.applyAddon(ctx, step.Addon)
	}
	h := s.byName[step.Host]
	s.setActing(h, true)
	defer s.setActing(h, false)
	seen := s.lastSeen(h)

	var payload *bundle.Bundle
	if needsBundle(step, seen.State) {
		var err error
		if payload, err = s.bundleFor(ctx, step); err != nil {
			return err
		}
	}
	switch step.Action {
	case cluster.UpdateLabels:
		return s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.label(ctx, h.Host) })
	case cluster.Drain:
		return s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.drain(ctx, step.Host) })
	case cluster.DeleteNode:
		return s.deleteNode(ctx, step.Host)
	case cluster.RemoveMember:
		return s.removeMember(ctx, step.MemberID)
	case cluster.UpdateControlPlane, cluster.UpdateNode, cluster.RollOut:
		return s.doOnHost(ctx, h, step, seen, payload) // these take the logs before they roll back
	default:
		return s.withLogs(ctx, h, s.doOnHost(ctx, h, step, seen, payload))
	}
}

func (s *Connection) doOnHost(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation, payload *bundle.Bundle) error {
	if h.lock == nil {
		return errors.New("the host is not locked by this run; run the command again")
	}
	switch step.Action {
	case cluster.Install, cluster.Configure:
		return h.Install(ctx, step, seen, payload)
	case cluster.Adopt:
		return s.adopt(ctx, h, step, seen)
	case cluster.Init:
		return s.found(ctx, h, step, seen)
	case cluster.JoinControlPlane, cluster.JoinWorker:
		return s.join(ctx, h, step, seen)
	case cluster.RegisterNode:
		if err := h.Register(ctx); err != nil {
			return err
		}
		return s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.label(ctx, h.Host) })
	case cluster.UpdateProxyBackends:
		return h.Balance(ctx, step)
	case cluster.UpdateRoutes:
		return h.Route(ctx, step, seen)
	case cluster.ReissueAPIServerCertificate:
		return h.Certify(ctx, seen)
	case cluster.StageArtifacts:
		return h.Stage(ctx, step, seen, payload)
	case cluster.SnapshotEtcd:
		return s.snapshot(ctx, h)
	case cluster.UpdateControlPlane:
		return s.updateControlPlane(ctx, h, step, seen)
	case cluster.UpdateNode:
		return s.updateNode(ctx, h, step, seen)
	case cluster.UploadConfig:
		return s.publish(ctx, h, step, seen)
	case cluster.RollOut:
		return s.rollOut(ctx, h, step, seen)
	case cluster.UndoJoin:
		if err := h.Undo(ctx, seen); err != nil || seen.State.Record.Phase == cluster.Initializing {
			return err
		}
		return s.deleteNode(ctx, step.Host)
	case cluster.RenewCertificates:
		return s.renew(ctx, h, step, seen)
	case cluster.RenewKubeletCertificate:
		return s.readmit(ctx, h)
	case cluster.SetAside:
		return h.SetAside(ctx, step, seen)
	case cluster.Restore:
		return s.restore(ctx, h, step, seen)
	case cluster.Reset:
		return h.Reset(ctx, seen)
	default:
		return errors.New("no such action")
	}
}

func (s *Connection) setActing(h *hostConn, acting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h.acting, h.current = acting, false
}

func (s *Connection) withLogs(ctx context.Context, h *hostConn, err error) error {
	if err == nil || ctx.Err() != nil || h.Conn == nil {
		return err
	}
	if logs := h.Diagnose(ctx); logs != "" {
		return fmt.Errorf("%w\nlogs of %s:\n%s", err, h.Host.Name, logs)
	}
	return err
}

func (s *Connection) found(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	if err := h.Init(ctx, step, seen); err != nil {
		return err
	}
	if err := s.makeGateway(ctx, h); err != nil {
		return err
	}
	return s.withAPI(ctx, func(ctx context.Context, api *api) error {
		if err := api.record(ctx, step.Revisions.Of(cluster.KubeadmConfig, cluster.KubeProxy, cluster.CoreDNS)); err != nil {
			return err
		}
		return api.label(ctx, h.Host)
	})
}

// makeGateway turns to a host that has just founded the cluster.
func (s *Connection) makeGateway(ctx context.Context, h *hostConn) error {
	if err := s.look(ctx, h); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gateway, s.founded = h, true
	return nil
}

func (s *Connection) join(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	var discovery []byte
	var revoke func()
	err := s.withAPI(ctx, func(bounded context.Context, api *api) error {
		return retryUntilDone(bounded, func() (err error) {
			discovery, revoke, err = api.invite(ctx, step.Host, s.Kubeadm.Endpoint, s.StepLimit())
			return err
		})
	})
	if err != nil {
		return err
	}
	defer revoke()
	peer := s.currentGateway()
	if err := h.Join(ctx, step, seen, discovery, &peer.Node, s.lastSeen(peer).State.EtcdTag); err != nil {
		return err
	}
	return s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.label(ctx, h.Host) })
}

func (s *Connection) deleteNode(ctx context.Context, name string) error {
	return s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.deleteNode(ctx, name) })
}

func (s *Connection) removeMember(ctx context.Context, id uint64) error {
	client, err := s.etcdOf(s.currentGateway())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	// etcd refuses a change of membership for some seconds after any member has connected.
	return retryUntilDone(ctx, func() error { return client.Remove(ctx, id) })
}

func (s *Connection) currentGateway() *hostConn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gateway
}

// withAPI calls use with the API server that was last seen to work, and a context that ends with the Site's patience.
func (s *Connection) withAPI(ctx context.Context, use func(context.Context, *api) error) error {
	api, err := s.apiOf(s.currentGateway())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	return use(ctx, api)
}
