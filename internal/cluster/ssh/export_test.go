package ssh

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
)

// StartHost logs in to a new sshd, for the tests of packages that import this one. It adds all that is sent to sent,
// and returns the folder whose programs stand in for the machine's. The login shell is not bash.
func StartHost(t *testing.T, user string, sent *atomic.Int64, settings ...string) (_ *Host, standIns string) {
	t.Helper()
	s := startSSHD(t, settings...)
	write(t, s.path("passwd"), strings.ReplaceAll(read(t, s.path("passwd")), "/bin/bash", "/bin/sh"), 0o644)
	options := s.options()
	options.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &countingConn{conn, sent}, err
	}
	return mustDial(t, options, s.target(user)), s.path("sbin")
}

type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c *countingConn) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}

var (
	Check      = check
	Eventually = eventually
	Write      = write
	Read       = read
	Installed  = program
)
