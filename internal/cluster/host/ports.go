package host

import (
	"context"
	"net/netip"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Listen accepts connections at the addresses until StopListening, or for a minute. It also names the host's firewall.
func (n *Node) Listen(ctx context.Context, addresses []netip.AddrPort) (firewall string, err error) {
	var args []string
	for _, address := range addresses {
		args = append(args, address.String())
	}
	output, err := n.Conn.Run(ctx, ssh.Script(listenScript, args...))
	return strings.Join(parseReport(string(output))["firewall"], ""), err
}

// StopListening ends Listen, and returns the TCP ports that anything listened on just before.
func (n *Node) StopListening(ctx context.Context) ([]uint16, error) {
	const script = `grep -h ' 0A ' /proc/net/tcp /proc/net/tcp6 2>/dev/null | sed 's/^/listener /'
systemctl stop pando-port-check.service 2>/dev/null || true`
	output, err := n.Conn.Run(ctx, ssh.Script(script))
	return parseReport(string(output)).listeners(), err
}
