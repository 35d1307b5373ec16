package cluster

import (
	"maps"
	"net/netip"
	"slices"
)

const policyAddon = "network.policy"

func ipv6Of(ip netip.Addr) netip.Addr {
	v4 := ip.As4()
	return netip.AddrFrom16([16]byte{0: 0xfd, 1: 0x77, 14: v4[2], 15: v4[3]})
}

// chooseNetwork picks the parts of the network that cannot change later.
func (w *world) chooseNetwork(spec *Spec) {
	spec.Network.Overlay = w.rand.IntN(3) == 0
	if w.rand.IntN(3) == 0 {
		spec.Network.IPv6PodCIDR = netip.MustParsePrefix("fd00:10:244::/48")
		spec.Network.IPv6ServiceCIDR = netip.MustParsePrefix("fd00:10:96::/112")
	}
	spec.Addons = slices.Insert(spec.Addons, 0, Addon{Name: policyAddon, Absent: true, BuiltIn: true})
}

// editNetwork switches one of the other parts on or off.
func (w *world) editNetwork(spec *Spec) {
	switch n := &spec.Network; w.rand.IntN(4) {
	case 0:
		n.Policy = !n.Policy
		spec.Addons[0].Absent = !n.Policy
	case 1:
		n.SignsKubelets = !n.SignsKubelets
	case 2:
		n.APIAddress = []netip.Addr{{}, addressOf(100), addressOf(101)}[w.rand.IntN(3)]
	}
	for i, h := range spec.Hosts {
		if spec.Hosts[i].CertSANs = nil; h.ControlPlane && spec.Network.APIAddress.IsValid() {
			spec.Hosts[i].CertSANs = []string{spec.Network.APIAddress.String()}
		}
	}
	w.log("network: %+v", spec.Network)
}

// observeNetwork adds what the hosts and the cluster show of the network.
func (w *world) observeNetwork(spec Spec, state *State) {
	for name, seen := range state.Hosts {
		if seen.Reach == Reached && spec.Network.DualStack() {
			seen.Network.IPv6 = ipv6Of(seen.IP)
			seen.Network.Networks = []netip.Prefix{netip.PrefixFrom(seen.Network.IPv6, 64)}
			state.Hosts[name] = seen
		}
	}
	if state.Available {
		state.Network.APIAddress = w.apiAddress
		state.Addons[policyAddon] = AddonState{Current: w.enforcing, Deletes: btoi(w.enforcing && !spec.Network.Policy)}
	}
}

// tickNetwork is the work of the controller manager and of MetalLB.
func (w *world) tickNetwork() {
	for name, node := range w.nodes {
		if w.spec.Network.DualStack() && node.PodCIDR.IsValid() {
			first := netip.AddrFrom16([16]byte{0xfd, 0, 0, 0x10, 2, 0x44, 0, node.PodCIDR.Addr().As4()[2]})
			node.IPv6, node.IPv6PodCIDR = ipv6Of(node.IP), netip.PrefixFrom(first, 64)
			w.nodes[name] = node
		}
	}
	if w.quorum() {
		w.apiAddress = w.spec.Network.APIAddress
	}
}

// enforce is what the policy's addon does to the nodes. Their rules outlive it.
func (w *world) enforce(step Step) {
	if step.Addon != policyAddon {
		return
	}
	w.enforcing = w.spec.Network.Policy
	for _, h := range w.hosts {
		h.Network.PolicyRules = h.Network.PolicyRules || w.enforcing && h.kubelet
	}
}

func (w *world) networkActs(step Step) []act {
	h := w.hosts[step.Host]
	if step.Action == ClearPolicyRules {
		if w.enforcing {
			w.fail("%s while the addon would write them again", step)
		}
		return []act{inUnit(func() { h.Network.PolicyRules = false })}
	}
	for name, addresses := range step.Approvals {
		own := []netip.Addr{w.hosts[name].IP, ipv6Of(w.hosts[name].IP)}
		if !slices.Equal(addresses, own[:1+btoi(w.spec.Network.DualStack())]) {
			w.fail("%s would approve %v for %s", step, addresses, name)
		}
	}
	return []act{
		local(func() { h.Network.ApproverDamaged = true }),
		inUnit(func() { h.Network.Approvals, h.Network.ApproverDamaged = step.Approvals, false }),
	}
}

// checkNetwork checks the nodes of a cluster that has converged.
func (w *world) checkNetwork(spec Spec) {
	var nodes []string
	for _, declared := range spec.Hosts {
		if present(declared) && !w.op.Delete {
			nodes = append(nodes, declared.Name)
		}
	}
	for _, name := range nodes {
		h, declared := w.hosts[name], spec.Network
		approved, approves := slices.Sorted(maps.Keys(h.Network.Approvals)), declared.SignsKubelets &&
			h.Record.ControlPlane
		switch {
		case h.Network.PolicyRules && !declared.Policy, w.enforcing != declared.Policy:
			w.fail("%s ends with rules %t, and the addon %t", name, h.Network.PolicyRules, w.enforcing)
		case approves && !slices.Equal(approved, nodes), !approves && approved != nil:
			w.fail("%s ends by approving %v", name, approved)
		case h.Network.IPv6Subnet.IsValid() != declared.DualStack(), h.Record.IPv6.IsValid() != declared.DualStack():
			w.fail("%s ends with the IPv6 range %s", name, h.Network.IPv6Subnet)
		case h.Record.ControlPlane && declared.APIAddress.IsValid() != (len(h.CertSANs) == 1):
			w.fail("%s ends with a certificate for %v", name, h.CertSANs)
		}
	}
}
