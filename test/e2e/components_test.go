//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/test/lab/parts"
)

func (s *testCluster) useBundleWith(replaced map[string]string) {
	s.Helper()
	var err error
	s.bundle, err = parts.BundleWith(s.Context(), s.Spec.Version, replaced)
	s.must(err)
}

// containers lists every container in the cluster by its ID, which a restart changes.
func (s *testCluster) containers() string {
	return s.kubectl("get", "pods", "-A", "-o", "jsonpath={..containerStatuses[*].containerID}")
}

// TestComponentsAreUpdatedAlone starts from a cluster whose records are the released Pando's, which hold no versions.
func TestComponentsAreUpdatedAlone(t *testing.T) {
	s := newReadyClusterAt(t, parts.V134, 1, 1, builtByRelease)
	s.checkTraffic("h2")
	released, containers := s.bundle, s.containers()
	apply := func(want ...string) func() {
		return func() {
			s.Helper()
			if got := stepNames(s.apply()); !slices.Equal(got, want) {
				t.Errorf("the run took %q, want %q", got, want)
			}
		}
	}
	everyNode := apply("stage h1", "stage h2", "update-node h1", "update-node h2")

	t.Log("a pin needs a bundle that has it")
	s.Spec.Components.Runc = parts.NewerRunc
	s.refused("apply", "spec.components pins "+parts.NewerRunc)
	s.Spec.Components.Runc, s.Spec.Etcd.Version = "", "3.6.11-0"
	s.contains(s.run(2, "plan").stderr, "lacks registry.k8s.io/etcd:3.6.11-0")
	s.Spec.Etcd.Version = ""

	t.Log("a newer runc in the bundle restarts nothing")
	runc, err := parts.Runc(t.Context(), parts.NewerRunc)
	s.must(err)
	s.useBundleWith(map[string]string{"bin/runc": runc})
	s.contains(s.run(1, "plan").stdout, "runc: version: 1.1.5 -> "+parts.NewerRunc)
	s.restarts(2, everyNode)
	s.contains(s.on(2, "runc --version"), parts.NewerRunc)

	t.Log("a bundle with a newer HAProxy and an older runc updates only the first")
	haproxy, err := parts.NewerHAProxyImage(t.Context())
	s.must(err)
	olderRunc, err := parts.Runc(t.Context(), "1.5.3")
	s.must(err)
	s.useBundleWith(map[string]string{"bin/runc": olderRunc, "images/haproxy.tar": haproxy})
	s.contains(s.run(1, "plan").stdout, "[restarts pando-proxy]", "it keeps runc "+parts.NewerRunc)
	s.restarts(2, everyNode, "haproxy", "haproxy")
	s.contains(s.on(2, "runc --version; chroot /proc/$(pgrep -ox haproxy)/root /usr/local/sbin/haproxy -v; "+
		"ls /var/lib/pando | grep -c haproxy || true"),
		parts.NewerRunc, "HAProxy version 3.0.", "\n0")

	t.Log("a pin goes back")
	s.Spec.Components.Runc = "1.5.3"
	s.restarts(2, everyNode)
	s.contains(s.on(1, "runc --version"), "1.5.3")
	if now := s.containers(); now != containers {
		t.Errorf("the containers were\n%s\nand are\n%s", containers, now)
	}
	s.Spec.Components.Runc, s.bundle = "", released
	s.run(0, "plan")

	t.Log("a containerd that does not start is rolled back on the first node")
	containerd, err := parts.Containerd(t.Context())
	s.must(err)
	replaced := map[string]string{}
	for _, name := range []string{"containerd", "containerd-shim-runc-v2", "ctr"} {
		replaced["bin/"+name] = containerd + "/" + name
	}
	s.useBundleWith(replaced)
	s.on(1, `mkdir /run/systemd/system/containerd.service.d
		printf '[Service]\nExecStartPre=/bin/sh -c "containerd --version | grep -q 1.6"\n' >/run/systemd/system/containerd.service.d/only-old.conf`)
	s.refused("apply", "update-node h1", "h1 was rolled back")
	s.contains(s.on(1, "containerd --version; systemctl is-active containerd; head -n 2 /etc/containerd/config.toml"),
		"1.6.20", "\nactive", "version = 2")
	s.on(1, "rm -r /run/systemd/system/containerd.service.d")
	s.restarts(2, apply("update-node h1", "update-node h2"), "containerd", "kube-proxy", "kubelet")
	s.on(1, `for shim in $(pgrep containerd-shim); do [ /proc/$shim/exe -ef /usr/local/bin/containerd-shim-runc-v2 ]; done`)
	s.contains(s.on(2, "ctr version"), "2.3.")
	s.checkTraffic("h1", "h2")

	t.Log("a control plane joins from a bundle with another patch release of etcd than the cluster was made with")
	later, err := parts.Folder(t.Context(), parts.V136)
	s.must(err)
	replaced["images/etcd.tar"] = later + "/images/etcd.tar"
	s.useBundleWith(replaced)
	s.add(3, v1alpha1.RoleControlPlane)
	s.apply()
	s.checkMembers(3, "h1", "h3")
	s.contains(s.on(3, "cat /etc/kubernetes/manifests/etcd.yaml"),
		fmt.Sprint("etcd:", versions.Number(parts.EtcdTag(parts.V136))))
}
