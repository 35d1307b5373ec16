package converge

import (
	"context"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// convertEtcd replaces a host's etcd.service with a static pod,
// and brings the service back unless that becomes healthy.
// A conversion that is interrupted is left for the next run.
func (u hostUpdater) convertEtcd(ctx context.Context, t *task) error {
	h := t.host
	conversion, failure := h.ConvertEtcd(ctx, t.step, t.seen)
	if conversion == nil {
		return failure
	}
	if failure == nil {
		failure = u.awaitPod(ctx, h, conversion.Pod, cluster.Etcd)
	}
	switch {
	case failure == nil:
		return conversion.Commit(ctx)
	case ctx.Err() != nil || errors.Is(failure, ssh.ErrUnreachable):
		return failure
	}
	err := conversion.RollBack(ctx)
	if err == nil {
		err = u.awaitHealthy(ctx, h, cluster.Etcd)
	}
	if err != nil {
		return fmt.Errorf("%w\nstarting etcd.service on %s again did not help either: %w", failure, h.name(), err)
	}
	return fmt.Errorf("%w\n%s runs etcd.service again, and works as before; %w", failure, h.name(), ErrBadUpdate)
}
