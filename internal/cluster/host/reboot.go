package host

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Reboot has the host reboot, unless it has done so since it had that boot ID. It does not wait.
func (n *Node) Reboot(ctx context.Context, step cluster.Step, seen *Observation) error {
	asked := fmt.Sprint(seen.State.RebootRequired)
	return n.runStep(ctx, step.Action, rebootScript, step.Reboots[step.Host], n.Host.Name, podsToStop(step), asked)
}

// BootID returns the ID that the kernel draws at each boot.
func (n *Node) BootID(ctx context.Context) (string, error) {
	id, err := n.Conn.Run(ctx, ssh.Cmd("cat", "/proc/sys/kernel/random/boot_id"))
	return strings.TrimSpace(string(id)), err
}

// RebootRequired reports whether the host's package manager asks for a reboot. That may take it seconds.
func (n *Node) RebootRequired(ctx context.Context) (bool, error) {
	var state cluster.HostState
	err := n.observeReboot(ctx, &state)
	if err == nil && state.RebootError != "" {
		err = errors.New("ask whether it needs a reboot: " + state.RebootError)
	}
	return state.RebootRequired, err
}

// observeReboot asks whether the host needs a reboot. That it cannot tell is no error, but part of its state.
func (n *Node) observeReboot(ctx context.Context, state *cluster.HostState) error {
	output, err := n.Conn.Run(ctx, ssh.Script(rebootRequiredScript))
	if _, failed := errors.AsType[*ssh.ExitError](err); failed {
		state.RebootError = err.Error()
		return nil
	}
	answer := strings.TrimSpace(string(output))
	state.RebootRequired, state.RebootDidNotHelp = answer != "", answer == "still"
	return err
}
