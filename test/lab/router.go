//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// farNetwork is the subnet behind the router.
func farNetwork() network { return network{"br2", "10.79.0"} }

// ipv6 returns the start of the addresses of the network's /64.
func (n network) ipv6() string { return "fd00:" + strings.Split(n.prefix, ".")[1] + "::" }

// SplitAt puts host n and those after it on another subnet than the rest, and gives every host an IPv6 address.
// The router between the two forwards only what comes from their own addresses, as a cloud's network does.
// It is for a lab of namespace hosts that is not up yet, and holds only in this process.
func (l *Lab) SplitAt(n int) { l.firstFarHost = n }

// networksOf returns the networks of host n, in the order of its cables.
func (l *Lab) networksOf(n int) []network {
	all := networks()
	if l.firstFarHost > 0 && n >= l.firstFarHost {
		all[0] = farNetwork()
	}
	return all
}

// ipv6Of returns the IPv6 address of host n, or "" in a lab without a router.
func (l *Lab) ipv6Of(n int) string {
	if l.firstFarHost == 0 {
		return ""
	}
	return fmt.Sprintf("%s1%d", l.networksOf(n)[0].ipv6(), n)
}

// createRouter makes the lab's own namespace the router, if the lab is split.
func (l *Lab) createRouter() error {
	switch {
	case l.firstFarHost == 0:
		return nil
	case l.Kind != Namespaces:
		return errors.New("only a lab of namespace hosts can be split")
	}
	far := farNetwork()
	script := fmt.Sprintf(`ip link add %s address 02:77:00:00:02:00 up type bridge
ip address add %s/24 dev %[1]s
echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/all/forwarding
`, far.bridge, far.gateway())
	for _, n := range []network{networks()[0], far} {
		script += fmt.Sprintf(`ip address add %[3]s1/64 dev %[1]s nodad
ip -4 rule add priority 10 iif %[1]s from %[2]s.0/24 lookup main
ip -6 rule add priority 10 iif %[1]s from %[3]s/64 lookup main
ip -4 rule add priority 20 iif %[1]s blackhole
ip -6 rule add priority 20 iif %[1]s blackhole
`, n.bridge, n.prefix, n.ipv6())
	}
	_, err := parts.Output(l.Command(context.Background(), "sh", "-euc", script))
	return err
}
