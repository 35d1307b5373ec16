package converge

import (
	"context"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

// joinExchange tells the exchange what the host was last seen to have. Only a host that this run has locked takes
// part, so none of another cluster does. The caller holds mu.
func (h *hostConn) joinExchange() {
	if h.hostLock != nil && h.seen != nil {
		h.transfers.SetHost(h.Peer(h.seen))
	}
}

// Install is the Node's, with the cluster's other hosts as sources.
func (h *hostConn) Install(ctx context.Context, step cluster.Step, seen *host.Observation, b *bundle.Bundle) error {
	return h.Node.Install(ctx, step, seen, b, h.transfers)
}

// Stage is the Node's, with the cluster's other hosts as sources.
func (h *hostConn) Stage(ctx context.Context, step cluster.Step, seen *host.Observation, b *bundle.Bundle) error {
	return h.Node.Stage(ctx, step, seen, b, h.transfers)
}
