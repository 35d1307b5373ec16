//go:build e2e

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// TestRefusalsTouchNothing gives every host a problem, and then the bundle.
func TestRefusalsTouchNothing(t *testing.T) {
	s := newCluster(t, 1, 4)
	sound := s.Spec.DeepCopy()
	s.on(1, "mkdir -p /run/sshd && /usr/sbin/sshd -o PidFile=none -o ListenAddress=127.0.0.1:6443 && ip addr add "+
		"10.244.9.1/24 dev eth1")
	s.on(2, "mkdir -p /etc/kubernetes/pki && echo theirs >/etc/kubernetes/pki/ca.crt")
	s.on(3, "echo "+s.on(1, "cat /etc/machine-id")+" >/etc/machine-id; mkdir -p /var/lib/containerd/theirs")
	s.host(3).InternalAddress = s.lab.Host(3).InternalAddress
	s.on(4, "rm /etc/sudoers.d/*")
	s.host(4).SSH.User = "ops"
	s.must(s.lab.Host(5).Stop())
	s.Spec.Hosts = append(s.Spec.Hosts,
		v1alpha1.Host{Name: "again", Address: "h3.lab", Roles: []v1alpha1.Role{v1alpha1.RoleWorker}})

	before := s.footprint(1) + s.footprint(2) + s.footprint(3)
	s.refused("apply",
		"h1: ports are in use: 6443", "h1: its network 10.244.9.0/24 overlaps spec.network.podCIDR",
		"h2: it belongs to another cluster",
		"h3: it is the same machine as h1", "h3: it already has /var/lib/containerd",
		"h3: the bridge plugin needs all hosts on one network",
		"h4: ", "cannot become root", "h5: ", "unreachable", "again: it is the same machine as h3",
		"nothing was changed")
	s.run(2, "plan")
	s.refused("delete", "h2: it belongs to another cluster")
	if after := s.footprint(1) + s.footprint(2) + s.footprint(3) + s.on(2,
		"ls /run | grep pando || true"); after != before {
		t.Errorf("the hosts changed from\n%s\nto\n%s", before, after)
	}

	s.Spec = *sound
	s.Spec.Hosts = s.Spec.Hosts[3:4]
	s.host(4).Roles = []v1alpha1.Role{v1alpha1.RoleControlPlane}
	s.bundle = s.corrupted(s.bundle)
	s.refused("apply", filepath.Base(s.bundle))
	s.checkBare(4)
}

// corrupted returns a copy of a file with some bytes in its middle changed.
func (s *testCluster) corrupted(path string) string {
	from, err := os.Open(path)
	s.must(err)
	defer from.Close()
	to, err := os.Create(filepath.Join(s.dir, "corrupt.tar"))
	s.must(err)
	defer to.Close()
	size, err := io.Copy(to, from)
	s.must(err)
	_, err = to.WriteAt([]byte("corruption"), size/2)
	s.must(err)
	return to.Name()
}
