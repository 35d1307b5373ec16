//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// network is a bridge in the lab's namespace, at address 1 of a /24. Each host has a cable to each.
type network struct{ bridge, prefix string }

func networks() []network { return []network{{"br0", "10.77.0"}, {"br1", "10.78.0"}} }

func (n network) gateway() string { return n.prefix + ".1" }

func (l *Lab) namespace() string { return "/run/netns/" + l.name }

func (l *Lab) hostsFile() string { return l.Dir + "/hosts" }

// hostNames is the /etc/hosts of every host, and of commands on the lab's network.
func (l *Lab) hostNames() string {
	text := "127.0.0.1 localhost\n"
	for i := range MaxHosts {
		h := l.Host(i + 1)
		text += fmt.Sprintf("%s %s.lab %[2]s\n", h.Address, h.Name)
	}
	return text
}

func (l *Lab) createNetwork() error {
	if err := os.WriteFile(l.hostsFile(), []byte(l.hostNames()), 0o644); err != nil || exists(l.namespace()) {
		return err
	}
	if err := parts.Run(context.Background(), "ip", "netns", "add", l.name); err != nil {
		return err
	}
	commands := []string{"link set lo up"}
	for i, n := range networks() {
		// A bridge with no address of its own takes a port's, and would change it when that host stops.
		commands = append(commands,
			fmt.Sprintf("link add %s address 02:77:00:00:%02d:00 up type bridge", n.bridge, i),
			fmt.Sprintf("address add %s/24 dev %s", n.gateway(), n.bridge))
	}
	if err := errors.Join(l.ip(commands...), l.createRouter()); err != nil {
		return errors.Join(err, l.removeNetwork())
	}
	return nil
}

func (l *Lab) removeNetwork() error {
	if !exists(l.namespace()) {
		return nil
	}
	return parts.Run(context.Background(), "ip", "netns", "delete", l.name)
}

// ip runs commands of ip(8) in the lab's namespace.
func (l *Lab) ip(commands ...string) error {
	cmd := exec.CommandContext(context.Background(), "ip", "-netns", l.name, "-force", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	_, err := parts.Output(cmd)
	return err
}

// Command returns a command that runs on the lab's network and knows the hosts' names.
// The program keeps the process's ID, so signals reach it.
func (l *Lab) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", append([]string{
		"--net=" + l.namespace(), "unshare", "--mount",
		"sh", "-c", `mount --bind "$0" /etc/hosts && exec "$@"`, l.hostsFile(), program,
	}, args...)...)
}

// DialContext connects from the lab's network, whatever network this process is on.
func (l *Lab) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	for i := range MaxHosts {
		if h := l.Host(i + 1); strings.TrimSuffix(host, ".lab") == h.Name {
			host = h.Address
		}
	}
	// A name would be looked up and dialled by other threads, outside the lab.
	if net.ParseIP(host) == nil {
		return nil, fmt.Errorf("dial %s: the lab has no such host", address)
	}
	var conn net.Conn
	err = l.onNetwork(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
		return err
	})
	return conn, err
}

// Listen listens on the lab's network: at 127.0.0.1 for its commands, or at 10.77.0.1 for its hosts too.
func (l *Lab) Listen(ctx context.Context, address netip.AddrPort) (listener net.Listener, err error) {
	err = l.onNetwork(func() (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address.String())
		return err
	})
	return listener, err
}

// onNetwork calls f on a thread in the lab's network namespace. Sockets made there stay there.
func (l *Lab) onNetwork(f func() error) error {
	namespace, err := os.Open(l.namespace())
	if err != nil {
		return fmt.Errorf("the lab is not up: %w", err)
	}
	defer namespace.Close()
	result := make(chan error)
	go func() {
		// Never unlocked: the thread ends with the goroutine and runs nothing else.
		runtime.LockOSThread()
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}
