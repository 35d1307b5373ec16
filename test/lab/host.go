//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// timeout is generous, since the machine may be busy with much else.
const timeout = 2 * time.Minute

// Host is one machine of a lab. The name NAME.lab resolves to its Address.
type Host struct {
	Name string
	// Address has the default route; InternalAddress is on a second network.
	Address, InternalAddress string

	lab    *Lab
	number int
	dir    string
}

// Start powers the host on, if it is off, and returns when it accepts logins.
func (h *Host) Start() error {
	if err := h.start(); err != nil {
		console, _ := os.ReadFile(h.path("console"))
		return fmt.Errorf("start %s: %w\n%s", h.Name, err, console)
	}
	return nil
}

// Running reports whether the host has power. One that reboots itself halts, until Start.
func (h *Host) Running() bool {
	_, running := h.pid()
	return running
}

func (h *Host) start() error {
	if _, running := h.pid(); !running {
		// A host that shut itself down left its cgroups and cables.
		if err := h.Stop(); err != nil {
			return err
		}
		if err := h.createDisk(); err != nil {
			return err
		}
		if err := h.boot(); err != nil {
			return err
		}
	}
	var err error
	deadline := time.Now().Add(h.lab.Kind.Scale(timeout))
	for ; time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, running := h.pid(); !running {
			return errors.New("it halted")
		}
		if err = h.greets(); err != nil {
			continue
		}
		// Until the boot has ended, this file keeps out all but root.
		if _, err = h.Run("test ! -e /run/nologin"); err == nil {
			return nil
		}
	}
	return fmt.Errorf("it accepts no logins: %w", err)
}

func (h *Host) greets() error {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	conn, err := h.lab.DialContext(ctx, "tcp", h.Address+":22")
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	_, err = io.ReadFull(conn, make([]byte, len("SSH-")))
	return err
}

// Stop pulls the host's power: its processes die at once, and its peers are not told. The disk stays.
// A host with a kernel of its own loses the writes that it had not synced.
func (h *Host) Stop() error {
	// The cables go first, or the kernel would close each connection politely. They may be gone already.
	if exists(h.dir) {
		_ = h.eachCable("link delete %[1]s")
	}
	if err := errors.Join(h.kill(), h.removeCgroups()); err != nil {
		return fmt.Errorf("stop %s: %w", h.Name, err)
	}
	return nil
}

// Wipe reinstalls the host: it boots with an empty disk and a new host key, which the lab's known hosts then hold.
func (h *Host) Wipe() error {
	if err := h.remove(); err != nil {
		return err
	}
	return h.Start()
}

func (h *Host) remove() error {
	if err := h.Stop(); err != nil {
		return err
	}
	return os.RemoveAll(h.dir)
}

// CutOff drops all traffic to and from the host, which keeps running and sees its links up.
func (h *Host) CutOff() error { return h.eachCable("link set %[1]s nomaster") }

// Reconnect undoes CutOff.
func (h *Host) Reconnect() error { return h.eachCable("link set %[1]s master %[2]s") }

// eachCable runs a command of ip(8) for each of the host's cables, filling in its name and its bridge.
func (h *Host) eachCable(format string) error {
	var commands []string
	for i, n := range h.lab.networksOf(h.number) {
		commands = append(commands, fmt.Sprintf(format, h.cable(i), n.bridge))
	}
	return h.lab.ip(commands...)
}

func (h *Host) cable(network int) string { return fmt.Sprintf("%s-eth%d", h.Name, network) }

// Command returns a command that runs on the host as root. On a namespace host it is like a console, and needs no
// network. A host with a kernel of its own is reached by SSH.
func (h *Host) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := h.lab.Kind.machine().command(ctx, h, append([]string{program}, args...))
	cmd.WaitDelay = time.Second
	if _, running := h.pid(); !running {
		cmd.Err = fmt.Errorf("%s is off", h.Name)
	}
	return cmd
}

// SSH returns a command that logs in to the host as root, with more arguments for ssh(1) after the destination.
func (h *Host) SSH(ctx context.Context, args ...string) *exec.Cmd {
	return h.lab.Command(ctx, "ssh", append([]string{
		"-F", "none", "-i", h.lab.KeyFile, "-o", "BatchMode=yes",
		"-o", fmt.Sprintf("UserKnownHostsFile=%q", h.lab.KnownHostsFile), "root@" + h.Address,
	}, args...)...)
}

// Run runs a shell script on the host and returns its standard output.
func (h *Host) Run(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*timeout)
	defer cancel()
	return parts.Output(h.Command(ctx, "sh", "-ec", script))
}

func (h *Host) path(name string) string { return h.dir + "/" + name }
