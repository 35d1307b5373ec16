package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/keys"
	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// tokenReadInterval is a little longer than Kubernetes' client libraries keep a token before they read its file again.
const tokenReadInterval = 70 * time.Second

// rotate carries out any step of a rotation. The host's record shows it as done only once it has been seen to work.
func (e *executor) rotate(ctx context.Context, t *task) error {
	rotation := t.step.Intent(t.seen.State.Record).Rotation
	steps := map[cluster.Action]func() error{
		cluster.BeginRotation:   func() error { return t.host.BeginRotation(ctx, t.step, t.seen) },
		cluster.TrustNewKey:     func() error { return e.changeKeys(ctx, t, rotation) },
		cluster.PublishCA:       func() error { return e.publishCAs(ctx, t.host, false) },
		cluster.UseNewKey:       func() error { return e.changeKeys(ctx, t, rotation) },
		cluster.RewriteSecrets:  func() error { return e.rewriteSecrets(ctx, t, rotation) },
		cluster.RefreshTokens:   func() error { return e.refreshTokens(ctx, t, rotation) },
		cluster.AwaitClients:    func() error { return poll.Sleep(ctx, tokenReadInterval) },
		cluster.DropOldKey:      func() error { return e.changeKeys(ctx, t, rotation) },
		cluster.SyncCredentials: func() error { return e.syncCredentials(ctx, t) },
	}
	if t.step.Action == cluster.FinishRotation {
		return e.finishRotation(ctx, t, rotation)
	}
	if err := steps[t.step.Action](); err != nil {
		return err
	}
	return t.host.RecordStep(ctx, t.step)
}

// newKeys takes the keys of a rotation from any control plane that has them.
func (e *executor) newKeys(ctx context.Context, rotation cluster.Rotation) (*keys.Set, error) {
	errs := []error{errors.New("no control plane has the keys of the rotation")}
	for _, h := range e.hosts.controlPlanes() {
		if rotation.HasNewKeys(h.state().Record) {
			set, err := h.NewKeys(ctx, rotation)
			if err == nil {
				return set, nil
			}
			errs = append(errs, err)
		}
	}
	return nil, errors.Join(errs...)
}

func (e *executor) changeKeys(ctx context.Context, t *task, rotation cluster.Rotation) error {
	set, err := e.newKeys(ctx, rotation)
	if err != nil {
		return err
	}
	// A node that comes back late may need its new certificate at once, to be let in at all.
	action, dropped := t.step.Action, func(h *hostConn) bool {
		return h.state().Record.Rotation.Done == cluster.DropOldKey
	}
	if action == cluster.TrustNewKey && slices.ContainsFunc(e.hosts.controlPlanes(), dropped) {
		action = cluster.UseNewKey
	}
	return e.restartAndAwait(ctx, t, func() error { return t.host.ChangeKeys(ctx, t.step, t.seen, set, action) })
}

func (e *executor) syncCredentials(ctx context.Context, t *task) error {
	return e.restartAndAwait(ctx, t, func() error {
		return t.host.SyncCredentials(ctx, t.step, t.seen, &e.gateway.host().Node)
	})
}

// restartAndAwait calls restart, and waits until the step's components are healthy and the kubelet has reported.
func (e *executor) restartAndAwait(ctx context.Context, t *task, restart func() error) error {
	h := t.host
	// With no API server up, this is a control plane or a member that resumes its own step.
	if t.seen.State.Record.ControlPlane {
		e.gateway.setDefault(h)
	} else if controlPlanes := e.hosts.controlPlanes(); len(controlPlanes) > 0 {
		e.gateway.setDefault(controlPlanes[0])
	}
	heartbeat := func(ctx context.Context) (string, error) {
		api, err := e.gateway.host().api()
		if err != nil {
			return "", err
		}
		return api.Heartbeat(ctx, h.name())
	}
	if err := restart(); err != nil || len(t.step.Restarts) == 0 {
		return err
	}
	// The old kubelet has stopped, so any report after this one is the new one's. If the API does not answer yet,
	// the first that can be read takes its place.
	before, _ := heartbeat(ctx)
	// Pando's own credentials for this host may have changed.
	if err := e.observer.observeHost(ctx, h); err != nil {
		return err
	}
	if state := h.state(); state.Reach != cluster.Reached {
		return errors.New(state.Error)
	}
	if err := e.hostUpdater().awaitHealthy(ctx, h, t.step.Components...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	return retry.Until(ctx, func() error {
		after, err := heartbeat(ctx)
		if before = cmp.Or(before, after); err != nil || after == before {
			return errors.Join(errors.New("its kubelet has not reported to the API server since it restarted"), err)
		}
		return nil
	})
}

// publishCAs puts the CAs that a control plane trusts where the rest of the cluster looks for them.
func (e *executor) publishCAs(ctx context.Context, h *hostConn, restartSystemPods bool) error {
	files, err := h.ReadKeys(ctx, keys.ClusterCAFile, keys.FrontProxyCAFile)
	if err != nil {
		return err
	}
	bundle := files[keys.ClusterCAFile]
	return e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		if err := api.PublishCAs(ctx, bundle, files[keys.FrontProxyCAFile]); err != nil {
			return err
		}
		if err := api.AwaitRootCAs(ctx, bundle); err != nil || !restartSystemPods {
			return err
		}
		e.hosts.prepareKubeProxyRestart(ctx)
		return api.RestartSystemPods(ctx, host.Fingerprint(bundle))
	})
}

func (e *executor) rewriteSecrets(ctx context.Context, t *task, rotation cluster.Rotation) error {
	api, err := t.host.api()
	if err != nil {
		return err
	}
	if rotation.Kind == cluster.EncryptionKeyRotation {
		return api.RewriteSecrets(ctx, e.timeout)
	}
	set, err := e.newKeys(ctx, rotation)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	return api.ReissueTokens(ctx, set.IsNewToken)
}

// refreshTokens restarts a kubelet, which keeps its pods' tokens only in memory and so asks for new ones.
func (e *executor) refreshTokens(ctx context.Context, t *task, rotation cluster.Rotation) error {
	if rotation.Kind == "" { // This is the only step of a node that is no control plane.
		rotation = cluster.Rotation{Kind: cluster.ServiceAccountKeyRotation, Number: t.step.Record.Keys.ServiceAccount}
	}
	set, err := e.newKeys(ctx, rotation)
	if err != nil {
		return err
	}
	if err := e.restartAndAwait(ctx, t, func() error { return t.host.RestartKubelet(ctx) }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	return retry.Until(ctx, func() error {
		pods, err := t.host.PodsWithOldTokens(ctx, set)
		if len(pods) > 0 {
			return fmt.Errorf("these pods still have a token of the old key, so delete them: %s", shorten.List(pods))
		}
		return err
	})
}

func (e *executor) finishRotation(ctx context.Context, t *task, rotation cluster.Rotation) error {
	if rotation.Kind == cluster.CARotation {
		if err := e.publishCAs(ctx, t.host, true); err != nil {
			return err
		}
	}
	return t.host.FinishRotation(ctx, t.step)
}

// settleKeys completes a backup that has its snapshot and its files, with what a restore needs to know of rotations.
// A backup takes no lock, so it makes sure that the keys are those which the snapshot was taken with.
func settleKeys(ctx context.Context, b *backup.Backup, h *hostConn) error {
	seen := h.observation()
	unchanged, err := h.RecordUnchanged(ctx, seen)
	if err != nil {
		return err
	}
	if !unchanged {
		return errors.New("a rotation changed its keys meanwhile; try again")
	}
	if b.Keys, b.Rotating = seen.State.Record.Keys, seen.State.Record.Rotation.Kind; b.Rotating == cluster.CARotation {
		return keys.KeepSigners(b.Files)
	}
	return nil
}

// shareOneCluster reports whether there is at least one host, and all belong to the same cluster.
func shareOneCluster(hosts []*hostConn) bool {
	differs := func(h *hostConn) bool { return h.state().ClusterID() != hosts[0].state().ClusterID() }
	return len(hosts) > 0 && !slices.ContainsFunc(hosts, differs)
}
