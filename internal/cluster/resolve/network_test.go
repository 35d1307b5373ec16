package resolve

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

const dualStack = `ipv6: {podCIDR: "fd00:10:244::/56", serviceCIDR: "fd00:10:96::/112"}`

func TestBadNetworksAreRefusedWithTheirLine(t *testing.T) {
	const file = `apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata: {name: edge}
spec:
  version: v1.37.3
  hosts: [{name: h1, address: 10.0.0.1, roles: [control-plane]}]
  %s
`
	const mask = "kubeadm: {clusterConfiguration: {controllerManager: " +
		`{extraArgs: [{name: node-cidr-mask-size, value: "25"}]}}}`
	for _, test := range [][2]string{
		{"network: {plugin: flannel}", `plugin: "flannel" is not one of`},
		{"network: {apiAddress: api.example}", `apiAddress: "api.example" is not an IPv4 address`},
		{"network: {apiAddress: 127.0.0.1}", "is not an IPv4 address"},
		{"network: {apiAddress: 10.96.0.9}", "10.96.0.9 overlaps serviceCIDR"},
		{"network: {apiAddress: 10.0.0.9}\n  controlPlaneEndpoint: {host: api}",
			"does not go with a controlPlaneEndpoint"},
		{"network: {loadBalancer: {}}", "addresses: needs at least one address"},
		{"network: {loadBalancer: {addresses: [10.0.0.9-20]}}", "addresses[0]: \"10.0.0.9-20\" is not an address"},
		{"network: {loadBalancer: {addresses: [224.0.0.0/24]}}", "that a client cannot reach"},
		{"network: {loadBalancer: {addresses: [10.0.0.8/29, 10.0.0.9]}}", "overlaps loadBalancer.addresses[0]"},
		{"network: {apiAddress: 10.0.0.9, loadBalancer: {addresses: [10.0.0.8/29]}}", "overlaps apiAddress"},
		{`network: {loadBalancer: {addresses: ["fd77::/120"]}}`, "needs spec.network.ipv6"},
		{`network: {ipv6: {podCIDR: "fd00::/56"}}`, `serviceCIDR: "" is not an IPv6 range`},
		{`network: {ipv6: {podCIDR: 10.1.0.0/16, serviceCIDR: "fd01::/112"}}`, "is not an IPv6 range"},
		{`network: {ipv6: {podCIDR: "fd00::/56", serviceCIDR: "fd00::/112"}}`, "overlaps ipv6.podCIDR"},
		{`network: {ipv6: {podCIDR: "fd00::/56", serviceCIDR: "fd01::/64"}}`, "between a /108 and a /124"},
		{`network: {ipv6: {podCIDR: "fd00::/32", serviceCIDR: "fd01::/112"}}`, "between a /48 and a /64"},
		{"network: {proxyMode: ipvs, apiAddress: 10.0.0.9}",
			"needs spec.kubeadm.kubeProxyConfiguration.ipvs.strictARP"},
		{mask + "\n  network: {" + dualStack + "}", "dual stack takes node-cidr-mask-size-ipv4"},
		{"kubeadm: {kubeletConfiguration: {serverTLSBootstrap: false}}\n  signKubeletCertificates: true",
			"must be true"},
	} {
		_, err := Input{File: Text{"cluster.yaml", fmt.Appendf(nil, file, test[0])}}.Resolve(Lint)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "cluster.yaml:7") || !strings.Contains(text, test[1]) {
			t.Errorf("%s\ngives %v\nwant %s on line 7", test[0], err, test[1])
		}
	}
}

func TestWhatTheNetworkRestarts(t *testing.T) {
	plain, err := declare(t, "{}")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"network: {policy: true, apiAddress: 10.0.0.9, loadBalancer: {addresses: [10.0.0.16/28]}}": "[] []",
		"signKubeletCertificates: true": "[kubeadm-config kubelet] []",
		"network: {plugin: vxlan}":      "[] [spec.network.plugin]",
		"network: {" + dualStack + "}":  "[kubeadm-config] [spec.network.ipv6.podCIDR spec.network.ipv6.serviceCIDR]",
	} {
		changed, err := declare(t, text)
		if err != nil {
			t.Fatal(err)
		}
		var components, refused []string
		for c, settings := range changed.Spec.Revisions {
			if cluster.Digest(settings) != cluster.Digest(plain.Spec.Revisions[c]) {
				components = append(components, string(c))
			}
		}
		for field, value := range changed.Spec.Settings {
			if value != plain.Spec.Settings[field] {
				refused = append(refused, field)
			}
		}
		slices.Sort(components)
		slices.Sort(refused)
		if got := fmt.Sprint(components, refused); got != want {
			t.Errorf("%s changes %s, want %s", text, got, want)
		}
	}
}

func TestKubeadmGetsBothFamiliesAndTheFloatingAddress(t *testing.T) {
	resolved, err := declare(t, "network: {apiAddress: 10.0.0.9, "+dualStack+"}")
	if err != nil {
		t.Fatal(err)
	}
	host, ip, ipv6 := &resolved.Spec.Hosts[0], netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd77::1")
	const nodeIP = `{"name":"node-ip","value":"10.0.0.1,fd77::1"}`
	for config, parts := range map[string][]string{
		string(resolved.Kubeadm.Init(host, ip, ipv6, kubeadm.Tags{})): {
			nodeIP, `"10.244.0.0/16,fd00:10:244::/56"`, `"10.96.0.0/12,fd00:10:96::/112"`,
		},
		string(resolved.Kubeadm.Join(host, ip, ipv6, "", "")): {nodeIP},
		string(resolved.Kubeadm.Certificates(host, ip, "")):   {`"10.0.0.9"`},
	} {
		for _, part := range parts {
			if !strings.Contains(config, part) {
				t.Errorf("no %s in %s", part, config)
			}
		}
	}
}

func TestTheFurtherExamplesAreValid(t *testing.T) {
	for _, name := range []string{"production", "cluster-recipes", "cluster-cilium"} {
		data, err := os.ReadFile("../../../examples/" + name + ".yaml")
		if err == nil {
			_, err = Input{File: Text{name, data}}.Resolve(Lint)
		}
		if err != nil {
			t.Error(err)
		}
	}
}
