//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/test/lab"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// applyWithin applies the Cluster, which may cost the uplink at most a share of the bundle. It returns the progress.
func (s *testCluster) applyWithin(share float64) (progress string) {
	s.Helper()
	sent, err := s.lab.Uplink(s.Context(), func() { progress = s.run(0, "apply", "--yes").stderr })
	s.must(err)
	info, err := os.Stat(s.bundle)
	s.must(err)
	s.Logf("sent %d MiB, for a bundle of %d MiB", sent>>20, info.Size()>>20)
	if float64(sent) > share*float64(info.Size()) {
		s.Errorf("that is more than %.2f times the bundle", share)
	}
	return progress
}

// transferRemains prints what a transfer between hosts might leave behind.
const transferRemains = `pgrep -af 'socket-activat[e]|/dev/tc[p]/|iflag=coun[t]' || true
ss -Hltnp | grep -E ':(10250|10251) ' | grep -v kubelet || true
find /usr/local/bin /opt/cni/bin -name '.pando-write.*' 2>/dev/null || true`

// dropTransfers makes a host's firewall drop every transfer to it once it is a node.
const dropTransfers = `nft 'add table inet guard; add chain inet guard input { type filter hook input priority 0; }
add rule inet guard input tcp dport 10251 drop'`

// TestUplink has hosts get their programs and images from one another, and from Pando where they cannot.
func TestUplink(t *testing.T) {
	s := newClusterAt(t, parts.V133, 1, 1)
	s.Spec.SSH.User = "ops"
	keys := s.on(2, "cat /etc/ssh/authorized_keys; ls -A /root/.ssh /home/ops/.ssh 2>/dev/null || true")
	if progress := s.applyWithin(1); strings.Contains(progress, "directly") {
		t.Error("a host was sent to directly")
	}

	t.Log("a run is killed while a new host receives; nodes from before that run are its source")
	s.add(3, v1alpha1.RoleWorker)
	s.killWhen("apply", "h3: install ...", 3, "ls -A /usr/local/bin | grep -q pando-write")
	for n := 1; n <= 3; n++ {
		s.eventually("nothing is left of the transfer", func() error {
			_, err := s.lab.Host(n).Run("left=$(" + transferRemains + `); echo "$left" >&2; [ -z "$left" ]`)
			return err
		})
	}
	s.applyWithin(0.01)

	t.Log("a layer that is damaged on every node is refused")
	for n := 1; n <= 3; n++ {
		s.on(n, `cd /var/lib/containerd/io.containerd.content.v1.content/blobs/sha256
			for layer in $(find . -size +1M -size -5M); do printf damage | dd of=$layer bs=1 seek=999999 conv=notrunc; done`)
	}
	s.add(4, v1alpha1.RoleWorker)
	s.contains(s.applyWithin(0.5), "note: h4: its programs and images are sent directly", "on h4, ")
	s.on(4, `cd /var/lib/containerd/io.containerd.content.v1.content/blobs/sha256
		for blob in *; do echo "$blob  $blob"; done | sha256sum --quiet -c`)
	s.login()
	s.checkTraffic("h3", "h4")

	t.Log("an upgrade is sent once, and once more to the hosts behind a firewall")
	s.on(3, dropTransfers)
	s.on(4, dropTransfers)
	s.Spec.Version, s.bundle = parts.V134, lab.Bundle(t, parts.V134)
	s.contains(s.applyWithin(1.5), "sent directly", "cannot reach TCP port 10251", "timed out", "spec.directTransfer")
	s.checkUpgraded("h1", "h2", "h3", "h4")
	for n := 1; n <= 4; n++ {
		if left := s.on(n, transferRemains); left != "" {
			t.Errorf("h%d still has:\n%s", n, left)
		}
	}
	if now := s.on(2, "cat /etc/ssh/authorized_keys; ls -A /root/.ssh /home/ops/.ssh 2>/dev/null || true"); now != keys {
		t.Errorf("the keys of h2 changed from\n%s\nto\n%s", keys, now)
	}
}
