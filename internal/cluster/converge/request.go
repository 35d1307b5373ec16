package converge

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

// Request asks Apply for more than the spec does. The zero value asks for nothing.
type Request struct {
	renew   map[string]time.Time
	reboot  cluster.Reboots
	rotate  cluster.RotationRequest
	restore *cluster.RestoreRequest
	backup  *backup.Backup
}

// RenewalRequest asks for the renewal of the certificates of all control planes and members, due or not.
func (c *Connection) RenewalRequest(ctx context.Context) (Request, error) {
	state, err := c.Observe(ctx)
	if err != nil {
		return Request{}, err
	}
	expiries := map[string]time.Time{}
	for _, h := range append(c.hosts.controlPlanes(), c.hosts.members()...) {
		first, _ := h.observation().State.FirstToExpire(cluster.ComponentCertificate)
		expiries[h.name()] = first.Expires
	}
	if len(expiries) == 0 {
		return Request{}, c.explainNoControlPlane(state)
	}
	return Request{renew: expiries}, nil
}

// RotationRequest asks for a rotation of a kind, or for the end of one that is under way.
func (c *Connection) RotationRequest(
	ctx context.Context, kind cluster.RotationKind, progress Progress,
) (Request, error) {
	state, err := c.observer.observeWhenIdle(ctx, progress)
	if err != nil {
		return Request{}, err
	}
	if len(c.hosts.controlPlanes()) == 0 {
		return Request{}, c.explainNoControlPlane(state)
	}
	request := cluster.NextRotation(c.Spec(), state, kind)
	if !state.Available || kind == cluster.EncryptionKeyRotation {
		return Request{rotate: request}, nil
	}
	err = c.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		find, effect := api.WorkloadsWithCA, " must restart afterwards, if it calls the API"
		if kind == cluster.ServiceAccountKeyRotation {
			find, effect = api.TokenSecrets, " gets a new token"
		}
		names, err := find(ctx)
		for _, name := range names {
			request.Affected = append(request.Affected, name+effect)
		}
		return err
	})
	return Request{rotate: request}, err
}

// RestoreRequest asks for the cluster to be restored from b. A cluster that already runs from b is not restored
// a second time unless again is set; resumed then reports that the request only finishes the earlier restore.
func (c *Connection) RestoreRequest(
	ctx context.Context, b *backup.Backup, again bool,
) (_ Request, resumed bool, _ error) {
	restore, err := resolve.Restore(c.resolved, b)
	if err != nil {
		return Request{}, false, err
	}
	state, err := c.Observe(ctx)
	if err != nil {
		return Request{}, false, err
	}
	source := fmt.Sprintf("%.16s-%d-", b.Etcd.SHA256, b.Taken.Unix())
	restore.ID = source + rand.Text()[:8]
	for _, host := range state.Hosts {
		// A restore that a killed run left running counts as this one, if it succeeds.
		live := host.Record.Phase == cluster.Joined && state.Available || host.Running == cluster.Restore
		if live && !again && strings.HasPrefix(host.Record.Restore, source) {
			restore.ID, resumed = host.Record.Restore, true
		}
	}
	return Request{restore: restore, backup: b}, resumed, nil
}
