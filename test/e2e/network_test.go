//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tools/release"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// useNetworkBundle switches to a bundle with the images of spec.network, and any others.
func (s *testCluster) useNetworkBundle(more ...parts.ImageSet) {
	s.Helper()
	var err error
	s.bundle, err = parts.NetworkBundle(s.Context(), s.Spec.Version, more...)
	s.must(err)
}

// fetch gets a URL from inside a pod of webPod.
func (s *testCluster) fetch(namespace, pod, url string) (string, error) {
	return s.tryKubectl("", "-n", namespace, "exec", pod, "--", "/bin/busybox", "timeout",
		fmt.Sprint(s.lab.Kind.Scale(2*time.Second).Seconds()), "/bin/busybox", "wget", "-qO-", url)
}

func (s *testCluster) awaitAnswer(namespace, pod, url, want string) {
	s.Helper()
	s.eventually(pod+" reaches "+url, func() error {
		answer, err := s.fetch(namespace, pod, url)
		if err == nil && answer != want {
			err = fmt.Errorf("the answer is %.80q", answer)
		}
		return err
	})
}

func TestDualStackOverlayAcrossSubnets(t *testing.T) {
	s := unbootedCluster(t, lab.Namespaces, lab.Version(t), 1, 1)
	s.lab.SplitAt(2)
	s.host(2).Address = s.lab.Host(2).Address
	s.useNetworkBundle()
	s.must(s.lab.Up(t.Context(), 2))
	s.refused("apply", "the bridge plugin needs all hosts on one network", "use plugin vxlan")
	s.checkRouterDropsForeignAddresses()

	s.Spec.Network.Plugin = v1alpha1.NetworkVXLAN
	s.Spec.Network.IPv6 = &v1alpha1.IPv6Network{PodCIDR: "fd00:10:244::/56", ServiceCIDR: "fd00:10:96::/112"}
	s.Spec.SignKubeletCertificates = true
	s.apply()
	s.login()
	s.checkBothFamilies()

	for n := 1; n <= 2; n++ {
		s.must(s.lab.Host(n).Stop())
	}
	booted := time.Now()
	for n := 1; n <= 2; n++ {
		s.must(s.lab.Host(n).Start())
	}
	s.awaitBoot(booted)
	s.checkBothFamilies()

	ipv6 := s.Spec.Network.IPv6
	s.Spec.Network.IPv6 = nil
	s.refused("apply", "spec.network.ipv6.podCIDR differs from what the cluster was made with")
	s.Spec.Network.IPv6 = ipv6
	s.run(0, "delete", "--yes")
	for n := 1; n <= 2; n++ {
		s.checkBare(n)
		if left := s.on(n,
			"ip -o link | sed -n /flannel/p; ip -6 route show proto 81; pgrep -f 'approve[r].sh' || true"); left != "" {
			t.Errorf("h%d still has:\n%s", n, left)
		}
	}
}

// checkRouterDropsForeignAddresses shows that the scenario could not pass without an overlay. h2 counts what arrives.
func (s *testCluster) checkRouterDropsForeignAddresses() {
	s.Helper()
	s.on(2, `nft 'add table ip probe; add chain ip probe in { type filter hook prerouting priority 0; };
		add rule ip probe in ip saddr 10.244.0.9 counter; add rule ip probe in ip saddr 10.77.0.11 counter'`)
	s.on(1, `ip address add 10.244.0.9/32 dev eth0
		for from in 10.244.0.9 10.77.0.11; do curl -s -m 2 --interface $from http://`+
		s.host(2).Address+`:22 || true; done
		ip address delete 10.244.0.9/32 dev eth0`)
	counted := s.on(2, "nft list table ip probe; nft delete table ip probe")
	if !strings.Contains(counted, "10.244.0.9 counter packets 0 ") ||
		strings.Contains(counted, "10.77.0.11 counter packets 0 ") {
		s.Fatalf("the router must pass hosts' addresses and no others, and h2 counted:\n%s", counted)
	}
}

const ipv6Service = `
apiVersion: v1
kind: Service
metadata: {name: six-NODE}
spec: {ipFamilies: [IPv6], selector: {web: NODE}, ports: [{port: 80, targetPort: 8080}]}
`

// checkBothFamilies requires pods on h1 and h2 to reach each other by address and by name, with large packets too.
func (s *testCluster) checkBothFamilies() {
	s.Helper()
	s.checkTraffic("h1", "h2")
	for from, to := range map[string]string{"h1": "h2", "h2": "h1"} {
		s.create(strings.ReplaceAll(ipv6Service, "NODE", to))
		s.awaitAnswer("default", "web-"+from, "http://six-"+to+".default", to)
		s.kubectl("exec", "web-"+to, "--", "/bin/sh", "-c", "/bin/busybox seq 20000 >/dev/shm/large")
		large := s.kubectl("exec", "web-"+to, "--", "/bin/cat", "/dev/shm/large")
		addresses := strings.Fields(s.kubectl("get", "pod", "web-"+to, "-o", "jsonpath={.status.podIPs[*].ip}"))
		if len(addresses) != 2 {
			s.Fatalf("the pod on %s has the addresses %q", to, addresses)
		}
		for _, address := range addresses {
			server := netip.AddrPortFrom(netip.MustParseAddr(address), 8080)
			s.awaitAnswer("default", "web-"+from, fmt.Sprintf("http://%s/large", server), large)
		}
	}
}

// TestInheritedPolicyIsEnforced needs a kernel with nftables' queue.
func TestInheritedPolicyIsEnforced(t *testing.T) {
	s := unbootedCluster(t, lab.AppArmor, lab.Version(t), 1, 0)
	s.useNetworkBundle()
	s.must(s.lab.Up(t.Context(), 1))
	s.apply()
	s.login()
	var image bytes.Buffer
	s.must(release.WriteImage(&image, operatorImage, map[string]string{"amd64": s.pando}))
	load := s.lab.Host(1).Command(t.Context(), "ctr", "-n", "k8s.io", "images", "import", "-")
	load.Stdin = &image
	_, err := parts.Output(load)
	s.must(err)
	s.pandoOn("install", "--image", operatorImage, "--controllers=tenants", "--wait", "--timeout=15m")
	s.eventually("the tenant tree", func() error {
		_, err := s.tryKubectl("", "apply", "-f", "../../examples/tenants/1-baseline.yaml",
			"-f", "../../examples/tenants/2-team.yaml")
		return err
	})
	note := s.run(0, "plan")
	s.contains(note.stdout+note.stderr, "finds nothing that enforces them")

	s.Spec.Network.Policy = true
	s.apply()
	const inside = "team-shop-new"
	s.pandoOn("ns", "create", inside, "team-shop", "--timeout=5m")
	// The host's one CPU has no room for the tenant's default request.
	pod := strings.NewReplacer("NODE", "h1", "    image:", "    resources: {requests: {cpu: 0}}\n    image:").
		Replace(webPod)
	s.create(pod + strings.ReplaceAll(pod, "metadata: {", "metadata: {namespace: "+inside+", "))
	s.create(strings.NewReplacer("metadata: {", "metadata: {namespace: "+inside+", ", "web-h1", "peer",
		"web: h1", "web: peer").Replace(pod))
	target := "http://web-h1." + inside
	s.awaitAnswer(inside, "peer", target, "h1")
	s.awaitAnswer("default", "web-h1", "http://web-h1.default", "h1")
	address := s.kubectl("-n", inside, "get", "pod", "web-h1", "-o", "jsonpath={.status.podIP}")
	for _, url := range []string{target, "http://" + address + ":8080"} {
		// The exit code is that of a wget which timed out, and not that of a failed exec or lookup.
		if answer, err := s.fetch("default", "web-h1", url); !strings.Contains(fmt.Sprint(err), "exit code 143") {
			t.Errorf("from another namespace, %s answers %q, %v", url, answer, err)
		}
	}
	s.awaitAnswer(inside, "peer", target, "h1")

	t.Log("an enforcer that hangs lets nothing through, and leaves its rules behind")
	s.on(1, "pkill -STOP -x netpol")
	if answer, err := s.fetch(inside, "peer", "http://"+address+":8080"); err == nil {
		t.Errorf("with the enforcer stopped, the pod answers %q", answer)
	}
	s.Spec.Network.Policy = false
	s.contains(fmt.Sprint(stepNames(s.apply())), "clear-policy-rules h1")
	s.awaitAnswer("default", "web-h1", target, "h1")
}
