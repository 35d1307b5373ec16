package validate

import (
	"net/netip"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

// namedRange is a range that no other may overlap.
type namedRange struct {
	name string
	cluster.AddressRange
}

// networkAddresses checks the IPv6 ranges and the announced addresses, given the IPv4 ranges.
func (e *Errors) networkAddresses(at Path, network v1alpha1.Network, pods, services netip.Prefix) {
	taken := []namedRange{{"podCIDR", cluster.RangeOf(pods)}, {"serviceCIDR", cluster.RangeOf(services)}}
	take := func(at Path, text string, r cluster.AddressRange) {
		for _, other := range taken {
			if other.Overlaps(r) {
				e.Add(at, "%s overlaps %s", text, other.name)
			}
		}
		taken = append(taken, namedRange{at[2:].String(), r})
	}
	if ipv6 := network.IPv6; ipv6 != nil {
		podsAt, servicesAt := at.To("ipv6", "podCIDR"), at.To("ipv6", "serviceCIDR")
		take(podsAt, ipv6.PodCIDR, cluster.RangeOf(e.ipv6CIDR(podsAt, ipv6.PodCIDR, "fd00:10:244::/56")))
		services := e.ipv6CIDR(servicesAt, ipv6.ServiceCIDR, "fd00:10:96::/112")
		take(servicesAt, ipv6.ServiceCIDR, cluster.RangeOf(services))
		if services.IsValid() && (services.Bits() < 108 || services.Bits() > 124) {
			e.Add(servicesAt, "must be between a /108 and a /124")
		}
	}
	if text := network.APIAddress; text != "" {
		if ip, _ := netip.ParseAddr(text); ip.Is4() && ip.IsGlobalUnicast() {
			take(at.To("apiAddress"), text, cluster.AddressRange{First: ip, Last: ip})
		} else {
			e.Add(at.To("apiAddress"), "%q is not an IPv4 address such as 192.0.2.100", text)
		}
	}
	if network.LoadBalancer == nil {
		return
	}
	if at = at.To("loadBalancer", "addresses"); len(network.LoadBalancer.Addresses) == 0 {
		e.Add(at, "needs at least one address")
	}
	for i, text := range network.LoadBalancer.Addresses {
		switch r, err := cluster.ParseAddressRange(text); {
		case err != nil:
			e.Add(at.Index(i), "%v", err)
		case !r.First.IsGlobalUnicast() || !r.Last.IsGlobalUnicast():
			e.Add(at.Index(i), "%s has addresses that a client cannot reach, such as loopback or multicast", text)
		case r.First.Is6() && network.IPv6 == nil:
			e.Add(at.Index(i), "%s is IPv6, which needs spec.network.ipv6", text)
		default:
			take(at.Index(i), text, r)
		}
	}
}

func (e *Errors) ipv6CIDR(at Path, text, example string) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	switch ip := prefix.Addr(); {
	case err != nil || !ip.Is6() || ip.Is4In6() || !ip.IsGlobalUnicast():
		e.Add(at, "%q is not an IPv6 range such as %s", text, example)
		return netip.Prefix{}
	case prefix != prefix.Masked():
		e.Add(at, "%s does not start its range; did you mean %s?", prefix, prefix.Masked())
	}
	return prefix
}
