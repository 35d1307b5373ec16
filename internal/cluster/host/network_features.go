package host

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
)

// readNetworkFeatures reads what observe-network.sh prints. It needs the host's record and its IPv4 address.
func (rs *ResolvedSpec) readNetworkFeatures(o *Observation) {
	r, seen := o.report, &o.State.Network
	seen.NoVXLAN, seen.NoQueue = r.has("no-vxlan"), r.has("no-queue")
	seen.PolicyRules = slices.ContainsFunc(r["policy-rule"], func(rule string) bool {
		return slices.Contains(strings.Fields(rule), strconv.Itoa(cluster.PolicyQueue))
	})
	seen.EnforcerDown = rs.Spec.Network.Policy && !slices.ContainsFunc(r["bound-queue"], func(line string) bool {
		return word(line, 0) == strconv.Itoa(cluster.PolicyQueue)
	})
	seen.Approvals, seen.ApproverDamaged = r.approver()
	if rs.Spec.Network.DualStack() {
		seen.IPv6, seen.Networks = r.nodeIPv6(o.State.IP, o.State.Record.IPv6)
	}
}

// nodeIPv6 picks a lasting address on the device that has ip: the one that the node joined with, else one that was
// configured, else one from a router or DHCP. It also returns all the host's IPv6 networks.
func (r report) nodeIPv6(ip, joinedAs netip.Addr) (chosen netip.Addr, networks []netip.Prefix) {
	ipv4, devices := r.networks()
	own := slices.IndexFunc(ipv4, func(n netip.Prefix) bool { return n.Addr() == ip })
	var configured, dynamic []netip.Addr
	for _, line := range r["address6"] {
		network, err := netip.ParsePrefix(word(line, 3))
		if err != nil {
			continue
		}
		networks = append(networks, network)
		is := func(flag string) bool { return slices.Contains(strings.Fields(line), flag) }
		switch {
		case own < 0 || word(line, 1) != devices[own]:
		case network.Addr() == joinedAs:
			chosen = joinedAs
		case is("temporary") || is("deprecated") || is("dadfailed"):
		case is("dynamic"):
			dynamic = append(dynamic, network.Addr())
		default:
			configured = append(configured, network.Addr())
		}
	}
	slices.SortFunc(configured, netip.Addr.Compare)
	slices.SortFunc(dynamic, netip.Addr.Compare)
	if all := slices.Concat(configured, dynamic); len(all) > 0 && !chosen.IsValid() {
		chosen = all[0]
	}
	return chosen, networks
}

// bridgeFiles returns the script that keeps the bridge's routes and masquerading, and its settings.
func (rs *ResolvedSpec) bridgeFiles(t traits) []file {
	script, settings := "units/network.sh", fmt.Sprintf("%sNODE=%s\nPODS=%s\n", header, t.ip, rs.Spec.PodCIDR)
	if n := rs.Spec.Network; n.DualStack() {
		script = "units/network-dual-stack.sh"
		settings += fmt.Sprintf("NODE6=%s\nPODS6=%s\nSERVICES6=%s\n", t.ipv6, n.IPv6PodCIDR, n.IPv6ServiceCIDR)
	}
	return []file{
		unit(networkService),
		{"/etc/pando/network.sh", asset(script), 0o644, networkService},
		{"/etc/pando/network.env", settings, 0o644, ""},
	}
}

// encapsulation is how many bytes of each packet between nodes the overlay takes.
func (rs *ResolvedSpec) encapsulation() int {
	const overIPv4, overIPv6 = 50, 70
	switch n := rs.Spec.Network; {
	case !n.Overlay:
		return 0
	case n.DualStack():
		return overIPv6
	}
	return overIPv4
}

// servesAPIAddress reports whether the host's proxy takes the connections to the floating address.
func (rs *ResolvedSpec) servesAPIAddress(host *cluster.Host) bool {
	return host.ControlPlane && rs.Spec.Network.APIAddress.IsValid()
}

// withAPIAddress adds a listener for the floating address to HAProxy's configuration. It has a limit of its own,
// so that clients cannot crowd the node's kubelet out.
func withAPIAddress(config string) string {
	return strings.Replace(config, "maxconn 400\n", "maxconn 1900\n", 1) + fmt.Sprintf(`
frontend api-address
  bind :%d
  mode tcp
  maxconn 1500
  timeout client 4h
  option clitcpka
  default_backend kubernetes
`, cluster.APIAddressPort)
}

// checkNetworkImages refuses a bundle without an image of the network's components that the host lacks too.
func (rs *ResolvedSpec) checkNetworkImages(seen *Observation, s artifacts) error {
	have := pinnedImages(seen.report["image"])
	for _, image := range rs.Spec.Network.Images {
		if !s.hasImage(image) && have[image] == "" {
			return fmt.Errorf("lacks %s, which spec.network needs", image)
		}
	}
	return nil
}

// ClearPolicyRules removes the nftables rules of kube-network-policies, once that has stopped.
func (n *Node) ClearPolicyRules(ctx context.Context) error {
	return n.runStep(ctx, cluster.ClearPolicyRules, clearPolicyScript, strconv.Itoa(cluster.PolicyQueue))
}
