package cluster

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// Approvals has, by node, the addresses that its kubelet's serving certificate may have beside the node's name.
type Approvals map[string][]netip.Addr

// syncApprovers tells each control plane which serving certificates to approve, or takes its approver away.
func syncApprovers(s *snapshot) Decision {
	var d Decision
	wanted := approvals(s)
	for _, h := range s.hosts {
		current := h.Network.Approvals
		same := maps.EqualFunc(current, wanted, slices.Equal) && !h.Network.ApproverDamaged
		if !h.idleNode() || !h.Record.ControlPlane || same {
			continue
		}
		step := h.step(UpdateApprover, "its approver of kubelet certificates does not list the cluster's hosts")
		switch {
		case wanted == nil:
			step.Reason = "spec.signKubeletCertificates is no longer set"
		case h.Network.ApproverDamaged:
			step.Reason = "its approver of kubelet certificates is stopped, or not as declared"
		case current == nil:
			step.Reason = "it does not approve kubelet certificates yet"
		}
		step.Approvals = wanted
		d.Steps = append(d.Steps, step)
	}
	return d
}

// approvals takes addresses only from what SSH has seen, since a kubelet can write any into its own Node.
// So a node that cannot be seen now keeps those that a control plane already has for it.
func approvals(s *snapshot) Approvals {
	if !s.spec.Network.SignsKubelets {
		return nil
	}
	wanted := Approvals{}
	keep := func(name string) {
		for _, h := range s.hosts {
			if addresses := h.Network.Approvals[name]; addresses != nil && h.joinedControlPlane() {
				wanted[name] = addresses
				return
			}
		}
	}
	for _, h := range s.hosts {
		switch {
		case !h.wanted():
		case h.reached() && h.IP.IsValid():
			wanted[h.Name] = h.nodeAddresses()
		default:
			keep(h.Name)
		}
	}
	for _, name := range s.unlisted {
		keep(name)
	}
	return wanted
}

func (h *hostView) nodeAddresses() []netip.Addr {
	if h.Network.IPv6.IsValid() {
		return []netip.Addr{h.IP, h.Network.IPv6}
	}
	return []netip.Addr{h.IP}
}

// pendingRequest returns the names that the host's kubelet waits for a certificate for, and whether they are its own.
func pendingRequest(s *snapshot, h *hostView) (requested []string, own bool) {
	names := []string{h.Name}
	for _, ip := range h.nodeAddresses() {
		names = append(names, ip.String())
	}
	requested = s.state.Network.PendingRequests[h.Name]
	return requested, slices.Equal(slices.Sorted(slices.Values(requested)), slices.Sorted(slices.Values(names)))
}

// clearPolicyRules removes the rules that kube-network-policies leaves behind, which drop all that they select.
func clearPolicyRules(s *snapshot) Decision {
	var d Decision
	for _, h := range s.hosts {
		if h.idleNode() && h.Network.PolicyRules && !s.spec.Network.Policy {
			d.Steps = append(d.Steps, h.step(ClearPolicyRules, "spec.network.policy is no longer set"))
		}
	}
	return d
}

// awaitNetwork waits for the network's components on every reachable node, and for the kubelets' certificates.
func awaitNetwork(s *snapshot) Decision {
	var d Decision
	canRunPods := s.podNetwork && !LacksCloudController(s.spec, s.state)
	for _, problem := range s.state.Network.NotReady {
		if h := s.host(problem.Host); canRunPods && (problem.Host == "" || h != nil && h.idleNode()) {
			d.Waits = append(d.Waits, problem)
		}
	}
	floating := s.spec.Network.APIAddress
	if floating.IsValid() && canRunPods && s.state.Network.APIAddress != floating {
		d.add(waitFor(Problem{
			Reason: "MetalLB has not assigned spec.network.apiAddress yet",
			Remedy: "see the Service kube-apiserver in metallb-system",
		}))
	}
	for _, h := range s.hosts {
		// Its pod is Ready before it enforces anything, and stays so if it never does.
		if h.idleNode() && h.Network.EnforcerDown {
			d.add(waitFor(h.problem("it does not enforce NetworkPolicy yet",
				"see the log of its pod of pando-network-policy, in kube-system")))
		}
		if requested, own := pendingRequest(s, h); h.idleNode() && own {
			d.add(waitFor(h.problem("its kubelet waits for a serving certificate for "+shorten.List(requested),
				"see `journalctl -u pando-approver` on a control plane")))
		}
	}
	return d
}

// assumeNetworkReady predicts that the network's components come up, and that Nodes get their IPv6 pod CIDRs.
func (s *State) assumeNetworkReady(network Network) {
	s.Network = NetworkState{UnenforcedPolicy: s.Network.UnenforcedPolicy, APIAddress: network.APIAddress}
	for name, host := range s.Hosts {
		host.Network.EnforcerDown = false
		s.Hosts[name] = host
	}
	for name, node := range s.Nodes {
		if ip := s.Hosts[name].Network.IPv6; ip.IsValid() {
			if node.IPv6 = ip; !node.IPv6PodCIDR.IsValid() {
				node.IPv6PodCIDR = netip.PrefixFrom(ip, ip.BitLen())
			}
			s.Nodes[name] = node
		}
	}
}
