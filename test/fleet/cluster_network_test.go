package fleet_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/testing/fakehosts"
)

// network adds to the network of a running cluster. Its addresses are only written down, and never dialled.
func (h *clusterHub) network(t *testing.T) {
	s := h.declare(t, "floating", "c", "", func(m *fakehosts.Machines) {
		m.Host("h1", func(h *cluster.HostState) {
			h.Facts.Networks = append(h.Facts.Networks, netip.MustParsePrefix("192.0.2.11/24"))
		})
	})
	s.isReady()
	s.forget()
	s.edit("network: {policy: true, apiAddress: 192.0.2.100}")
	s.awaitKubeconfig(resource("Secret", "default", "floating-kubeconfig"), "https://192.0.2.100:6443", "")
	s.isReady()
	s.began("certify h1", "apply-addon network.policy", "apply-addon network.metallb-crds",
		"apply-addon network.metallb-namespace", "apply-addon network.metallb")

	for spec, refusal := range map[string]string{
		`ipv6: {podCIDR: "fd00::/56", serviceCIDR: "fd01::/112"}`: "ipv6 cannot change",
		`ipv6: {podCIDR: "fd00::/56", serviceCIDR: "fd01::/64"}`:  "between a /108 and a /124",
		"plugin: vxlan":                 "plugin cannot change",
		"apiAddress: localhost":         "must be an IPv4 address",
		"loadBalancer: {addresses: []}": "at least 1",
	} {
		if err := s.tryPatch(s.object, "spec: {network: {"+spec+"}}"); !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%s: %v, want %q", spec, err, refusal)
		}
	}
}
