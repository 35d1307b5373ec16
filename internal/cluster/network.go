package cluster

import (
	"fmt"
	"net/netip"
	"strings"
)

const (
	// APIAddressPort is where a control plane's proxy takes the connections to the floating address.
	APIAddressPort = 7444
	// PolicyQueue is the netfilter queue of Pando's kube-network-policies. It tells its rules from those of any other.
	PolicyQueue = 7498
)

// Network is what a Spec asks for beyond IPv4 pods and Services. The zero value asks for nothing.
type Network struct {
	// Overlay says that flannel carries the bridge's traffic between nodes, in place of host routes.
	Overlay bool
	Policy  bool
	// IPv6PodCIDR and IPv6ServiceCIDR are valid only for dual stack.
	IPv6PodCIDR, IPv6ServiceCIDR netip.Prefix
	APIAddress                   netip.Addr
	LoadBalancer                 []AddressRange
	// Images are those that the components for all this run.
	Images []string
	// SignsKubelets says that control planes approve the kubelets' requests for serving certificates.
	SignsKubelets bool
}

// DualStack reports whether pods and Services have IPv6 too.
func (n Network) DualStack() bool { return n.IPv6PodCIDR.IsValid() }

// Announces reports whether MetalLB runs.
func (n Network) Announces() bool { return n.APIAddress.IsValid() || len(n.LoadBalancer) > 0 }

// NetworkState is what was observed of the network through the API, as far as the Spec makes it matter.
type NetworkState struct {
	// UnenforcedPolicy names a NetworkPolicy, if there is one and no enforcer but Pando's own is known.
	UnenforcedPolicy string
	// NotReady lists the pods of Pando's network components that do not work yet. Host is empty without a node.
	NotReady []Problem
	// APIAddress is the floating address that has been assigned.
	APIAddress netip.Addr
	// PendingRequests has, by node, the names in the serving certificate that its kubelet waits for.
	PendingRequests map[string][]string
}

// HostNetwork is what was observed on a host for the Spec's Network.
type HostNetwork struct {
	// IPv6 is the host's address on the device that has its IPv4 one, and IPv6Subnet its pod CIDR.
	// They are set only for dual stack.
	IPv6       netip.Addr
	IPv6Subnet netip.Prefix
	// Networks is like Facts.Networks, for IPv6.
	Networks []netip.Prefix
	// NoVXLAN and NoQueue say that its kernel lacks VXLAN, or nftables' queue.
	NoVXLAN, NoQueue bool
	// PolicyRules says that it has the nftables rules of Pando's kube-network-policies.
	PolicyRules bool
	// EnforcerDown says that it should enforce NetworkPolicy, and that no process reads PolicyQueue.
	EnforcerDown bool
	// Approvals are what a control plane's approver goes by. They are nil if it has none.
	Approvals Approvals
	// ApproverDamaged says that the approver's files were edited, or that it does not run.
	ApproverDamaged bool
}

// AddressRange includes both its ends.
type AddressRange struct{ First, Last netip.Addr }

// ParseAddressRange reads an address, a CIDR or FIRST-LAST.
func ParseAddressRange(text string) (AddressRange, error) {
	if prefix, err := netip.ParsePrefix(text); err == nil && !prefix.Addr().Is4In6() {
		if prefix != prefix.Masked() {
			return AddressRange{}, fmt.Errorf("%s does not start its range; did you mean %s?", prefix, prefix.Masked())
		}
		return RangeOf(prefix), nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, _ := netip.ParseAddr(strings.TrimSpace(from))
	last, _ := netip.ParseAddr(strings.TrimSpace(to))
	plain := func(ip netip.Addr) bool { return ip.IsValid() && ip.Zone() == "" && !ip.Is4In6() }
	switch {
	case !plain(first) || !plain(last):
		return AddressRange{}, fmt.Errorf("%q is not an address, a CIDR or a range such as 192.0.2.200-192.0.2.220",
			text)
	case first.Is4() != last.Is4():
		return AddressRange{}, fmt.Errorf("%s mixes IPv4 and IPv6", text)
	case last.Less(first):
		return AddressRange{}, fmt.Errorf("%s ends before it starts", text)
	}
	return AddressRange{first, last}, nil
}

// RangeOf returns all the addresses of a prefix. Those of an invalid one overlap nothing.
func RangeOf(prefix netip.Prefix) AddressRange {
	bytes := prefix.Addr().AsSlice()
	for bit := max(prefix.Bits(), 0); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return AddressRange{prefix.Masked().Addr(), last}
}

// Contains reports whether ip is in the range.
func (r AddressRange) Contains(ip netip.Addr) bool { return r.Overlaps(AddressRange{ip, ip}) }

// Overlaps reports whether the ranges share an address.
func (r AddressRange) Overlaps(other AddressRange) bool {
	return r.First.IsValid() && other.First.IsValid() && !r.Last.Less(other.First) && !other.Last.Less(r.First)
}

func (r AddressRange) String() string { return r.First.String() + "-" + r.Last.String() }

// WorkingAPIAddress returns the declared floating address once it has been assigned, and else an invalid one.
// By then it is in the certificates, which an earlier stage issues.
func WorkingAPIAddress(spec Spec, state State) netip.Addr {
	if state.Network.APIAddress != spec.Network.APIAddress {
		return netip.Addr{}
	}
	return spec.Network.APIAddress
}
