package converge

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

// Request asks Apply for more than the spec does. The zero value asks for nothing.
type Request struct {
	renew   map[string]time.Time
	reboot  cluster.Reboots
	restore *cluster.RestoreRequest
	backup  *backup.Backup
}

// RenewalRequest asks for the renewal of every control plane's certificates, whether or not they are due.
func (c *Connection) RenewalRequest(ctx context.Context) (Request, error) {
	state, err := c.Observe(ctx)
	if err != nil {
		return Request{}, err
	}
	expiries := map[string]time.Time{}
	for _, h := range c.hosts.controlPlanes() {
		first, _ := h.observation().State.FirstToExpire(cluster.ComponentCertificate)
		expiries[h.name()] = first.Expires
	}
	if len(expiries) == 0 {
		return Request{}, c.explainNoControlPlane(state)
	}
	return Request{renew: expiries}, nil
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
