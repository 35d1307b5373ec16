package ssh

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/testing/porttest"
)

// startDaemon runs an sshd that accepts its own connections, and so enforces MaxStartups: beyond ten it drops every
// login. drops returns how often it has begun to.
func startDaemon(t *testing.T) (_ *sshd, drops func() int) {
	t.Helper()
	s := startSSHD(t, "MaxStartups 10", "LogLevel ERROR", "PidFile none", "KexAlgorithms curve25519-sha256")
	s.port = int(porttest.Reserve(t).Port())
	cmd := s.command("-D", "-E", s.path("log"), "-o", "ListenAddress "+s.address())
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	eventually(t, "sshd listens", func() bool {
		conn, err := net.Dial("tcp", s.address())
		return err == nil && conn.Close() == nil
	})
	return s, func() int { return strings.Count(read(t, s.path("log")), "MaxStartups") }
}

func TestManyHostsBehindOneBastion(t *testing.T) {
	t.Parallel()
	s, hostDrops := startDaemon(t)
	gate, gateDrops := startDaemon(t)
	options := s.options()
	options.Keys, options.KnownHosts = [][]byte{s.key, gate.key}, []byte(s.knownHost()+gate.knownHost())
	dialAll := func(t *testing.T, hosts int, dialer func() *Dialer, target Target) {
		var group errgroup.Group
		for range hosts {
			d := dialer()
			group.Go(func() error {
				_, err := dial(t, d, target)
				return err
			})
		}
		check(t, group.Wait())
		if hostDrops()+gateDrops() > 0 {
			t.Errorf("logins were dropped:\n%s%s", read(t, s.path("log")), read(t, gate.path("log")))
		}
	}
	behind := s.target("root")
	behind.Bastion = new(gate.target("guest"))

	t.Run("100 share a connection", func(t *testing.T) {
		shared := newDialer(t, options)
		dialAll(t, 100, func() *Dialer { return shared }, behind)
	})
	t.Run("each has credentials of its own", func(t *testing.T) {
		dialAll(t, 16, func() *Dialer { return newDialer(t, options) }, behind)
	})
	t.Run("each runs ssh as its ProxyCommand", func(t *testing.T) {
		proxied := options
		proxied.Home = t.TempDir()
		write(t, proxied.Home+"/.ssh/config", "ProxyCommand "+proxyThrough(t, gate), 0o600)
		shared := newDialer(t, proxied)
		dialAll(t, 16, func() *Dialer { return shared }, s.target("root"))
	})
}

func proxyThrough(t *testing.T, gate *sshd) string {
	client, err := exec.LookPath("ssh")
	check(t, err)
	key := write(t, gate.path("key"), string(gate.key), 0o600)
	known := write(t, gate.path("known"), gate.knownHost(), 0o600)
	return fmt.Sprintf("%s -F none -i %s -o UserKnownHostsFile=%s -p %d -W %%h:%%p root@127.0.0.1\n",
		client, key, known, gate.port)
}

func TestABusyBastionOfAProxyCommandIsTriedAgain(t *testing.T) {
	t.Parallel()
	s, gate := startSSHD(t), startSSHD(t)
	options := s.options()
	options.Home = t.TempDir()
	write(t, options.Home+"/.ssh/config", "ProxyCommand "+proxyThrough(t, gate), 0o600)
	gate.dropNext.Store(2)
	mustDial(t, options, s.target("root"))
}
