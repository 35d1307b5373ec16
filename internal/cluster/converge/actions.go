package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

func (e *executor) initCluster(ctx context.Context, t *task) error {
	if err := t.host.Init(ctx, t.step, t.seen); err != nil {
		return err
	}
	if err := e.useFirstControlPlane(ctx, t.host); err != nil {
		return err
	}
	return e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		installed := t.step.Revisions.Of(cluster.KubeadmConfig, cluster.KubeProxy, cluster.CoreDNS)
		if err := api.RecordRevisions(ctx, installed); err != nil {
			return err
		}
		return api.SyncNode(ctx, t.host.Host)
	})
}

func (e *executor) restore(ctx context.Context, t *task) error {
	if err := t.host.Restore(ctx, t.step, t.seen, e.backup); err != nil {
		return err
	}
	if err := e.useFirstControlPlane(ctx, t.host); err != nil {
		return err
	}
	return e.gateway.syncNode(ctx, t.host)
}

// useFirstControlPlane makes a host on which kubeadm init has just run the gateway.
func (e *executor) useFirstControlPlane(ctx context.Context, h *hostConn) error {
	if err := e.observer.observeHost(ctx, h); err != nil {
		return err
	}
	e.gateway.set(h)
	e.created.Store(true)
	return nil
}

func (e *executor) join(ctx context.Context, t *task) error {
	var discovery []byte
	var revoke func()
	// The token is revoked after the join, so its context must outlive the bounded one.
	err := e.gateway.withAPI(ctx, func(bounded context.Context, api *kubeapi.Client) error {
		return retry.Until(bounded, func() (err error) {
			endpoint, lifetime := e.resolved.Kubeadm.Endpoint, e.resolved.StepLimit()
			discovery, revoke, err = api.CreateBootstrapToken(ctx, t.step.Host, endpoint, lifetime)
			return err
		})
	})
	if err != nil {
		return err
	}
	defer revoke()
	peer := e.gateway.host()
	if err := t.host.Join(ctx, t.step, t.seen, discovery, &peer.Node, e.hosts.etcdTag()); err != nil {
		return err
	}
	return e.gateway.syncNode(ctx, t.host)
}

func (e *executor) undoJoin(ctx context.Context, t *task) error {
	if err := t.host.UndoJoin(ctx, t.seen); err != nil || t.seen.State.Record.Phase == cluster.Initializing {
		return err
	}
	return e.deleteNode(ctx, t.step.Host)
}

func (e *executor) registerNode(ctx context.Context, t *task) error {
	if err := t.host.RestartKubelet(ctx); err != nil {
		return err
	}
	return e.gateway.syncNode(ctx, t.host)
}

// renewCertificates waits for the host's API server to come back, unless it was down because its certificates had
// expired: it may then need those of other hosts to be renewed too.
func (e *executor) renewCertificates(ctx context.Context, t *task) error {
	err := t.host.RenewCertificates(ctx, t.step, t.seen)
	if err != nil || slices.Contains(t.step.Restarts, "kubelet") || !t.seen.State.Record.ControlPlane {
		return err
	}
	if err := e.observer.observeHost(ctx, t.host); err != nil {
		return err
	}
	api, err := t.host.api()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	return retry.Until(ctx, func() error { return api.Ready(ctx) })
}

func (e *executor) renewKubeletCertificate(ctx context.Context, t *task) error {
	issuers := e.hosts.controlPlanes()
	if len(issuers) == 0 {
		return errors.New("no control plane can be reached to sign a certificate")
	}
	issuer := issuers[0]
	issued, err := issuer.IssueForKubelet(ctx, issuer.observation(), t.host.name())
	if err != nil {
		return fmt.Errorf("issue a certificate on %s: %w", issuer.name(), err)
	}
	credential, err := kubeapi.ClientCertificate(issued)
	if err != nil {
		return fmt.Errorf("the kubeconfig that %s issued: %w", issuer.name(), err)
	}
	return t.host.InstallKubeletCertificate(ctx, credential.ClientCertificateData, credential.ClientKeyData)
}
