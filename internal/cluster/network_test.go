package cluster

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestParseAddressRange(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.7":                "192.0.2.7-192.0.2.7",
		"192.0.2.64/27":            "192.0.2.64-192.0.2.95",
		"192.0.2.200 - 192.0.3.20": "192.0.2.200-192.0.3.20",
		"2001:db8::100/121":        "2001:db8::100-2001:db8::17f",
		"192.0.2.65/27":            "did you mean 192.0.2.64/27?",
		"192.0.2.9-192.0.2.8":      "ends before it starts",
		"192.0.2.9-2001:db8::1":    "mixes IPv4 and IPv6",
		"192.0.2.200-220":          "is not an address",
		"fe80::1%eth0":             "is not an address",
		"":                         "is not an address",
	} {
		if r, err := ParseAddressRange(text); !strings.Contains(fmt.Sprint(r, err), want) {
			t.Errorf("%q gives %v, %v; want %s", text, r, err, want)
		}
	}
}

func TestNetworkProblems(t *testing.T) {
	pool := func(text string) []AddressRange {
		r, _ := ParseAddressRange(text)
		return []AddressRange{r}
	}
	for want, edit := range map[string]func(*fixture){
		"blocked: h2: its kernel lacks nft_queue": func(s *fixture) {
			s.Network.Policy = true
			s.host("h2", func(h *HostState) { h.Network.NoQueue = true })
		},
		"blocked: h3: its kernel lacks vxlan": func(s *fixture) {
			s.Network.Overlay = true
			s.add('w')
			s.host("h3", func(h *HostState) { h.Network.NoVXLAN = true })
		},
		"blocked: h3: spec.network.ipv6 needs an IPv6 address": func(s *fixture) {
			s.Network.IPv6PodCIDR = netip.MustParsePrefix("fd00::/56")
			s.add('w')
		},
		"blocked: h2: spec.network.apiAddress 10.77.0.2 is its own address": func(s *fixture) {
			s.Network.APIAddress = addressOf(2)
		},
		"blocked: h1: spec.network.apiAddress 192.0.2.100 is on none of its networks": func(s *fixture) {
			s.Network.APIAddress = netip.MustParseAddr("192.0.2.100")
		},
		"blocked: h2: spec.network.loadBalancer has its own address": func(s *fixture) {
			s.Network.LoadBalancer = pool("10.77.0.2-10.77.0.9")
		},
		"warned: h2: 192.0.2.8-192.0.2.15 of spec.network.loadBalancer is on none": func(s *fixture) {
			s.Network.LoadBalancer = pool("192.0.2.8/29")
		},
		"warned: the cluster has NetworkPolicies, such as shop/deny": func(s *fixture) {
			s.State.Network.UnenforcedPolicy = "shop/deny"
		},
		"warned: h2: its kubelet asks for a serving certificate for h2, 10.77.0.1": func(s *fixture) {
			s.State.Network.PendingRequests = map[string][]string{"h2": {"h2", "10.77.0.1"}}
		},
		"waits: h2: its kubelet waits for a serving certificate": func(s *fixture) {
			s.State.Network.PendingRequests = map[string][]string{"h2": {"h2", "10.77.0.2"}}
		},
		"waits: h2: it does not enforce NetworkPolicy yet": func(s *fixture) {
			h := s.State.Hosts["h2"]
			h.Network.EnforcerDown = true
			s.State.Hosts["h2"] = h
		},
		"waits: h1: its pod": func(s *fixture) {
			s.powerOff("h2")
			s.State.Network.NotReady = []Problem{{Host: "h2", Reason: "its pod"}, {Host: "h1", Reason: "its pod"}}
		},
	} {
		s := running(t, "cw")
		edit(s)
		d := Decide(s.Spec, s.op, s.State)
		kind, text, _ := strings.Cut(want, ": ")
		got := map[string][]Problem{"blocked": d.Blockers, "warned": d.Warnings, "waits": d.Waits}[kind]
		if len(got) != 1 || !strings.HasPrefix(got[0].String(), text) || len(d.Steps) > 0 {
			t.Errorf("want %s, got %+v", want, d)
		}
	}
}

func TestAnOverlaySpansSubnetsAndLeavesOtherNodesAlone(t *testing.T) {
	w, spec := newWorld(t, 1, 3), specOf("cw")
	spec.Network.Overlay = true
	w.converge(spec, map[Action]int{})
	s := &fixture{Spec: spec, State: w.observe(spec)}
	s.add('w')
	s.State.Hosts["h3"] = bareHost(netip.MustParseAddr("192.0.2.3"))
	plan := Preview(s.Spec, s.op, s.State)
	if got := outline(plan.Steps); got != "install h3, join-worker h3, route h3" || len(plan.Blockers) > 0 {
		t.Errorf("the plan is %s, blocked by %v", got, plan.Blockers)
	}
}

func TestANodeCannotChooseItsApprovedAddress(t *testing.T) {
	w, spec := newWorld(t, 1, 3), specOf("cw")
	spec.Network.SignsKubelets = true
	w.converge(spec, map[Action]int{})
	s := &fixture{Spec: spec, State: w.observe(spec)}
	s.powerOff("h2")
	s.node("h2", func(n *Node) { n.IP = addressOf(1) })
	s.add('w')
	d := Decide(s.Spec, s.op, s.State)
	if len(d.Steps) != 1 || fmt.Sprint(d.Steps[0].Approvals) != "map[h1:[10.77.0.1] h2:[10.77.0.2] h3:[10.77.0.3]]" {
		t.Errorf("got %+v", d)
	}
}
