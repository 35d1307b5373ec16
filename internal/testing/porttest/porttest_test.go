package porttest

import (
	"net"
	"net/netip"
	"testing"
)

// Without the reservation, some of this many ports would nearly always be the same.
func TestPortsAreNeverGivenTwiceAndCanBeListenedOn(t *testing.T) {
	given := map[netip.AddrPort]bool{}
	for range 400 {
		address := Reserve(t)
		if given[address] {
			t.Fatalf("%s was given twice", address)
		}
		given[address] = true
		listener, err := net.Listen("tcp", address.String())
		if err != nil {
			t.Fatal(err)
		}
		_ = listener.Close()
	}
}
