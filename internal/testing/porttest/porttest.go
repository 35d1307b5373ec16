// Package porttest reserves loopback ports for servers that a test starts later.
package porttest

import (
	"net"
	"net/netip"
	"testing"
)

// Reserve returns a loopback address on which nothing listens, and which the kernel gives to no one else until the test
// ends. A connection holds the port, so a server that sets SO_REUSEADDR, as Go's and sshd do, can still listen on it.
func Reserve(t *testing.T) netip.AddrPort {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	hold := func(conn net.Conn, err error) {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	hold(new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String()))
	hold(listener.Accept())
	return netip.MustParseAddrPort(listener.Addr().String())
}
