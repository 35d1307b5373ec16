//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// asPackaged lays a node out as kubeadm's Debian packages do, with a flag of its own for the kubelet.
// No pod may be running: containerd, when it starts, loses track of a container whose shim has moved.
const asPackaged = `mv /usr/local/bin/* /usr/bin/
mkdir -p /usr/lib/systemd/system/kubelet.service.d
cd /etc/systemd/system
systemctl disable -q kubelet containerd
sed 's,/usr/local/bin,/usr/bin,' containerd.service >/usr/lib/systemd/system/containerd.service
sed 's,^ExecStart=.*,ExecStart=/usr/bin/kubelet,' kubelet.service >/usr/lib/systemd/system/kubelet.service
{ printf '[Service]\nExecStart=\n'; sed -n '/^ExecStart=/{s,/usr/local/bin,/usr/bin,;s,$, --v=1,;p}' kubelet.service; } \
	>/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf
rm kubelet.service containerd.service
systemctl daemon-reload
systemctl enable -q kubelet containerd
systemctl restart containerd kubelet`

func TestAdopt(t *testing.T) {
	s := adopt(t, lab.Version(t))
	s.checkNodes("h1", "h2", "h3")
	s.checkTraffic("h3", "h1")
}

// previousVersion returns the minor before the lab's version, and skips the test if there is none.
func previousVersion(t *testing.T) string {
	t.Helper()
	version, versions := lab.Version(t), parts.Versions()
	if version == versions[0] {
		t.Skip("the lab has no version before", version)
	}
	return versions[slices.Index(versions, version)-1]
}

// TestAdoptAndUpgrade adopts a cluster of the minor before.
func TestAdoptAndUpgrade(t *testing.T) {
	version := lab.Version(t)
	s := adopt(t, previousVersion(t))
	cas := s.on(1, authorities)
	s.Spec.Version, s.bundle = version, lab.Bundle(t, version)
	s.apply()
	s.checkUpgraded("h1", "h2", "h3")
	s.checkTraffic("h3", "h1")
	if s.on(1, authorities) != cas {
		t.Error("a CA was replaced")
	}
	if litter := s.on(3, "ls -A /etc/kubernetes/tmp"); litter != "" {
		t.Errorf("kubeadm left %s", litter)
	}
}

// adopt takes over the cluster that the benchmark's plain script builds.
func adopt(t *testing.T, version string) *testCluster {
	s := newClusterAt(t, version, 2, 1)
	plain, err := s.lab.PlainKubeadm(t.Context(), version, 2, 1)
	s.must(err)
	_, err = parts.Output(plain)
	s.must(err)
	s.on(3, "systemctl stop kubelet; systemctl kill -s KILL kubepods.slice")
	s.untilOn(3, time.Minute, "! pgrep -x containerd-shim")
	s.on(3, asPackaged)
	s.untilOn(3, time.Minute, "pgrep -x kube-proxy")
	s.on(2, `sed 's/--leader-elect=true/&\n    - --v=3/' /etc/kubernetes/manifests/kube-scheduler.yaml >/etc/kubernetes/edited
		mv /etc/kubernetes/edited /etc/kubernetes/manifests/kube-scheduler.yaml`)
	s.untilOn(2, time.Minute, "pgrep -f 'kube-schedule[r].*--v=3'")
	cas, before := s.on(1, authorities), s.footprint(1)+s.footprint(3)

	s.refused("apply", "which Pando did not make", "--adopt")
	s.contains(s.run(1, "apply", "--adopt", "--yes").stderr, "nothing was changed",
		"h1, h2, h3: it has a pod network of its own",
		"set spec.controlPlaneEndpoint to {host: 10.77.0.11, port: 6443}", "set spec.encryptSecrets to false")
	s.Spec.Network.Plugin, s.Spec.EncryptSecrets = v1alpha1.NetworkNone, new(false)
	s.Spec.ControlPlaneEndpoint = &v1alpha1.Endpoint{Host: s.lab.Host(1).Address}
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(nil, "clusterName: kubernetes")
	s.contains(s.run(1, "plan", "--adopt").stdout, "kube-scheduler: --v: 3 -> (unset)")
	s.contains(s.run(1, "apply", "--adopt").stderr, "not confirmed")
	if after := s.footprint(1) + s.footprint(3); after != before {
		t.Errorf("refusals and plans changed the hosts from\n%s\nto\n%s", before, after)
	}

	var steps []cluster.Step
	s.restarts(1, func() {
		s.restarts(2, func() {
			s.restarts(3, func() { steps = s.apply("--adopt") }, "containerd", "kubelet")
		}, "containerd", "kube-scheduler", "kubelet")
	}, "containerd", "kubelet")
	s.followGuides("adopt")
	for host, want := range map[string]string{
		"h1": "containerd kubelet", "h2": "containerd kube-scheduler kubelet", "h3": "containerd kubelet",
	} {
		var shown []string
		for _, step := range steps {
			if step.Host == host {
				shown = append(shown, step.Restarts...)
			}
		}
		if slices.Sort(shown); strings.Join(shown, " ") != want {
			t.Errorf("the plan showed restarts of %q on %s, want %s", shown, host, want)
		}
	}
	s.contains(s.on(3, "ps -o args= -C kubelet"), "/usr/local/bin/kubelet", "--v=1")
	s.login()
	if s.on(1, authorities) != cas {
		t.Error("a CA was replaced")
	}
	return s
}
