package validate

import (
	"cmp"
	"net/netip"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

// HostAddresses finds the clashes that the hosts' addresses show as they are written. A plan finds them on the
// hosts themselves, which also covers names, and hosts behind a NAT.
func HostAddresses(spec v1alpha1.ClusterSpec) (e Errors) {
	internal := map[string]bool{}
	for i, host := range spec.Hosts {
		if host.State == v1alpha1.StateAbsent {
			continue
		}
		at, field := Path{"spec", "hosts"}.Index(i), "address"
		if host.InternalAddress != "" {
			field = "internalAddress"
			e.unique(internal, at.To(field), host.InternalAddress)
			if host.Address == spec.Network.APIAddress {
				e.Add(at.To("address"), "%s is in spec.network.apiAddress, which no host may have", host.Address)
			}
		}
		ip, err := netip.ParseAddr(cmp.Or(host.InternalAddress, host.Address))
		if err != nil {
			continue
		}
		if ip = ip.Unmap(); ip.Is6() && host.InternalAddress != "" {
			e.Add(at.To(field), "must be IPv4; with spec.network.ipv6, the IPv6 address of the same device is used too")
		}
		for _, r := range reservedRanges(spec.Network) {
			if r.Contains(ip) {
				e.Add(at.To(field), "%s is in spec.network.%s, which no host may have", ip, r.name)
			}
		}
	}
	return e
}

// reservedRanges lists the valid IPv4 ranges of the cluster's own, and all that it announces.
func reservedRanges(network v1alpha1.Network) (ranges []namedRange) {
	add := func(name, text string) {
		if r, err := cluster.ParseAddressRange(text); err == nil {
			ranges = append(ranges, namedRange{name, r})
		}
	}
	add("podCIDR", cmp.Or(network.PodCIDR, cluster.DefaultPodCIDR))
	add("serviceCIDR", cmp.Or(network.ServiceCIDR, cluster.DefaultServiceCIDR))
	add("apiAddress", network.APIAddress)
	if network.LoadBalancer != nil {
		for _, text := range network.LoadBalancer.Addresses {
			add("loadBalancer.addresses", text)
		}
	}
	return ranges
}
