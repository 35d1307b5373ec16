package host

import (
	"context"
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Reboot has the host reboot, unless it has done so since it had that boot ID. It does not wait.
func (n *Node) Reboot(ctx context.Context, step cluster.Step) error {
	return n.runStep(ctx, step.Action, rebootScript, step.Reboots[step.Host], n.Host.Name, podsToStop(step))
}

// BootID returns the ID that the kernel draws at each boot.
func (n *Node) BootID(ctx context.Context) (string, error) {
	id, err := n.Conn.Run(ctx, ssh.Cmd("cat", "/proc/sys/kernel/random/boot_id"))
	return strings.TrimSpace(string(id)), err
}

// RebootRequired reports whether the host's package manager asks for a reboot. That may take it seconds.
func (n *Node) RebootRequired(ctx context.Context) (bool, error) {
	answer, err := n.Conn.Run(ctx, ssh.Script(rebootRequiredScript))
	if err != nil {
		return false, fmt.Errorf("ask whether it needs a reboot: %w", err)
	}
	return len(answer) > 0, nil
}
