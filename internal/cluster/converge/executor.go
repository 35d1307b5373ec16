package converge

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

// executor carries out the steps of one run.
type executor struct {
	resolved *host.ResolvedSpec
	timeout  time.Duration
	// backup is set if the run restores the cluster.
	backup *backup.Backup

	hosts    *hostSet
	gateway  *gateway
	observer *observer
	addons   *addonTracker
	bundles  *bundleProvider

	created atomic.Bool
}

// task is a step with its inputs.
type task struct {
	step cluster.Step
	host *hostConn
	// seen is the observation of the host from before the step.
	seen *host.Observation
	// bundle is set only if the step needs one.
	bundle *bundle.Bundle
}

// scope says what an action changes, and therefore what Do has to do around it.
type scope int

const (
	// inCluster actions leave the host's observation valid. Their task has only the step.
	inCluster scope = iota
	// aboutHost actions change a host's Node or etcd member, and work even if the host is unreachable.
	aboutHost
	// onHost actions need the host's lock, and their errors end with the host's logs.
	onHost
	// onHostWithRollback actions need the lock too, but collect the logs themselves, before they roll back.
	onHostWithRollback
)

// Do carries out one step.
func (e *executor) Do(ctx context.Context, step cluster.Step) error {
	t := &task{step: step}
	where, run := e.dispatch(ctx, t)
	if where == inCluster {
		return run()
	}
	t.host = e.hosts.get(step.Host)
	t.host.setBusy(true)
	defer t.host.setBusy(false)
	t.seen = t.host.observation()

	var err error
	if needsBundle(step, t.seen.State) {
		if t.bundle, err = e.bundles.prepare(ctx, step); err != nil {
			return err
		}
	}
	if where == aboutHost || t.host.isLocked() {
		err = run()
	} else {
		err = errors.New("the host is not locked by this run")
	}
	if where == onHost {
		return t.host.withLogs(ctx, err)
	}
	return err
}

// dispatch is the one place that maps an action to its code. Do completes the task before it calls run.
func (e *executor) dispatch(ctx context.Context, t *task) (where scope, run func() error) {
	step := t.step
	updates := e.hostUpdater()
	rollouts := componentUpdater{hosts: e.hosts, gateway: e.gateway, timeout: e.timeout}
	//exhaustive:enforce
	switch step.Action {
	case cluster.ApplyAddon:
		return inCluster, func() error { return e.addons.apply(ctx, e.gateway, step.Addon) }
	case cluster.EnlistSpare:
		return inCluster, func() error { return nil } // the operator records it in the Cluster's status
	case cluster.RecordReboots:
		return inCluster, func() error { return e.recordReboots(ctx, step.Reboots) }
	case cluster.Taint, cluster.Untaint:
		return inCluster, func() error { return e.setUnhealthyTaint(ctx, step.Host, step.Action == cluster.Taint) }

	case cluster.UpdateLabels:
		return aboutHost, func() error { return e.gateway.syncNode(ctx, t.host) }
	case cluster.Drain:
		return aboutHost, func() error { return e.drain(ctx, step.Host) }
	case cluster.DeleteNode:
		return aboutHost, func() error { return e.deleteNode(ctx, step.Host) }
	case cluster.RemoveMember:
		return aboutHost, func() error { return e.removeMember(ctx, step.MemberID) }
	case cluster.CompactEtcd:
		return aboutHost, func() error { return e.compactEtcd(ctx, step.QuotaBytes) }

	case cluster.Install, cluster.Configure:
		return onHost, func() error { return t.host.Install(ctx, step, t.seen, t.bundle) }
	case cluster.Adopt:
		return onHost, func() error { return e.adopt(ctx, t) }
	case cluster.Init:
		return onHost, func() error { return e.initCluster(ctx, t) }
	case cluster.JoinControlPlane, cluster.JoinWorker:
		return onHost, func() error { return e.join(ctx, t) }
	case cluster.AddMember:
		return onHost, func() error { return e.addMember(ctx, t) }
	case cluster.ClearEtcd:
		return onHost, func() error { return t.host.ClearMember(ctx, step, t.seen) }
	case cluster.UndoJoin:
		return onHost, func() error { return e.undoJoin(ctx, t) }
	case cluster.RegisterNode:
		return onHost, func() error { return e.registerNode(ctx, t) }
	case cluster.UpdateProxyBackends:
		return onHost, func() error { return t.host.SetProxyBackends(ctx, step) }
	case cluster.CertifyEndpoint:
		return onHost, func() error { return e.certifyEndpoint(ctx, t) }
	case cluster.RemoveProxy:
		return onHost, func() error { return t.host.RemoveProxy(ctx, t.seen) }
	case cluster.UpdateRoutes:
		return onHost, func() error { return t.host.SetRoutes(ctx, step, t.seen) }
	case cluster.UpdateApprover:
		return onHost, func() error { return t.host.SetApprover(ctx, step) }
	case cluster.ClearPolicyRules:
		return onHost, func() error { return t.host.ClearPolicyRules(ctx) }
	case cluster.ReissueAPIServerCertificate:
		return onHost, func() error { return t.host.ReissueAPIServerCertificate(ctx, t.seen) }
	case cluster.RenewCertificates:
		return onHost, func() error { return e.renewCertificates(ctx, t) }
	case cluster.RenewKubeletCertificate:
		return onHost, func() error { return e.renewKubeletCertificate(ctx, t) }
	case cluster.BeginRotation, cluster.TrustNewKey, cluster.PublishCA, cluster.UseNewKey, cluster.RewriteSecrets,
		cluster.RefreshTokens, cluster.AwaitClients, cluster.DropOldKey, cluster.FinishRotation,
		cluster.SyncCredentials:
		return onHost, func() error { return e.rotate(ctx, t) }
	case cluster.StageArtifacts:
		return onHost, func() error { return t.host.Stage(ctx, step, t.seen, t.bundle) }
	case cluster.SnapshotEtcd:
		return onHost, func() error { return e.snapshotEtcd(ctx, t) }
	case cluster.UploadConfig:
		return onHost, func() error { return rollouts.uploadConfig(ctx, t) }
	case cluster.RestartServices:
		return onHost, func() error { return t.host.RestartServices(ctx, t.seen) }
	case cluster.SetAside:
		return onHost, func() error { return t.host.SetAside(ctx, step, t.seen) }
	case cluster.Restore:
		return onHost, func() error { return e.restore(ctx, t) }
	case cluster.Reboot:
		return onHost, func() error { return updates.reboot(ctx, t) }
	case cluster.Reset:
		return onHost, func() error { return t.host.Reset(ctx, t.seen) }

	case cluster.UpdateControlPlane:
		return onHostWithRollback, func() error { return updates.updateControlPlane(ctx, t) }
	case cluster.UpdateNode:
		return onHostWithRollback, func() error { return updates.updateNode(ctx, t) }
	case cluster.MoveEndpoint:
		return onHostWithRollback, func() error { return e.moveEndpoint(ctx, t) }
	case cluster.ConvertEtcd:
		return onHostWithRollback, func() error { return updates.convertEtcd(ctx, t) }
	case cluster.RollOut:
		return onHostWithRollback, func() error { return rollouts.rollOut(ctx, t) }
	}
	return inCluster, func() error { return fmt.Errorf("unknown action %q", step.Action) }
}

// createdCluster reports whether this run has created the cluster, or restored it from a backup.
func (e *executor) createdCluster() bool { return e.created.Load() }

func (e *executor) setUnhealthyTaint(ctx context.Context, node string, on bool) error {
	return e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		return api.SetUnhealthyTaint(ctx, node, on)
	})
}

func (e *executor) drain(ctx context.Context, node string) error {
	return e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		return api.Drain(ctx, node, e.hosts.slowDrain(node))
	})
}

func (e *executor) deleteNode(ctx context.Context, node string) error {
	return e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		return api.DeleteNode(ctx, node)
	})
}
