package host

import (
	"context"

	"github.com/pando-k8s/pando/internal/cluster"
)

// Restart restarts all the host's services. Its containers keep running.
func (n *Node) Restart(ctx context.Context, seen *Observation) error {
	return n.runStep(ctx, cluster.RestartServices, restartScript, n.services(seen)...)
}
