package host

import (
	"context"

	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

var deleteEmptyChainsScript = script("chains", "delete-empty-chains")

// PrepareKubeProxyRestart deletes the empty nftables chains that the next kube-proxy would take for complete ones.
func (n *Node) PrepareKubeProxyRestart(ctx context.Context) error {
	_, err := n.Conn.Run(ctx, ssh.Script(deleteEmptyChainsScript))
	return err
}
