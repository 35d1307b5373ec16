//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// export makes the Cluster the one that `pando cluster export` finds from host n, and returns how the command ended.
func (s *testCluster) export(n int) result {
	s.Helper()
	cmd := s.lab.Command(s.Context(), s.pando, "cluster", "export", "--address", s.lab.Host(n).Address, "--user", "ops",
		"--ssh-key", s.lab.KeyFile, "--known-hosts", s.lab.KnownHostsFile)
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}
	r := s.start(cmd).wait()
	if r.code != 0 {
		s.Fatalf("export: exit code %d", r.code)
	}
	s.Cluster = v1alpha1.Cluster{}
	s.must(yaml.UnmarshalStrict([]byte(r.stdout), &s.Cluster))
	return r
}

// checkExportedAgain requires the export of a cluster that Pando manages to have an empty plan.
func (s *testCluster) checkExportedAgain(n int) {
	s.Helper()
	applied := s.Cluster
	if omitted := s.export(n).stderr; strings.Contains(omitted, "a plan ") {
		s.Errorf("the export expects its plan to have steps:\n%s", omitted)
	}
	s.run(0, "plan")
	s.Cluster = applied
}

// workloadContainers identifies the containers of guardedService, of CoreDNS and of the pod network.
func (s *testCluster) workloadContainers() string {
	s.Helper()
	const each = `jsonpath={range .items[*]}{.metadata.name} {..containerID} {..restartCount}{"\n"}{end}`
	return s.kubectl("get", "pods", "-l", "app=shop", "-o", each) + "\n" +
		s.kubectl("get", "pods", "-n", "kube-system", "-l", "k8s-app in (kube-dns,pod-network)", "-o", each)
}

// bundleWithContainerd2 returns a version's bundle with the containerd of the official ones. The lab's older bundles
// have containerd 1.6, to which no host of Kubespray's would be taken.
func bundleWithContainerd2(t *testing.T, version string) string {
	t.Helper()
	if version >= parts.V135 {
		return lab.Bundle(t, version)
	}
	containerd, err := parts.Containerd(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	replaced := map[string]string{}
	for _, name := range []string{"containerd", "containerd-shim-runc-v2", "ctr"} {
		replaced["bin/"+name] = containerd + "/" + name
	}
	bundle, err := parts.BundleWith(t.Context(), version, replaced)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

// prepareUpgrade gives an exported Cluster a later version, and takes out what holds etcd at its own. An etcd 3.5 of
// Kubespray's first has to be rid of its v2 API, as the refusals say.
func (s *testCluster) prepareUpgrade(version, bundle string) {
	s.Helper()
	present, pin, presentBundle := s.Spec.Version, s.Spec.Etcd.Version, s.bundle
	upgrade := func() { s.Spec.Version, s.Spec.Etcd.Version, s.bundle = version, "", bundle }
	config := s.Spec.Kubeadm.ClusterConfiguration
	replace := func(from, to string) { config.Raw = bytes.Replace(config.Raw, []byte(from), []byte(to), 1) }
	const flag, count = `{"name":"enable-v2","value":"true"},`, `"snapshot-count","value":`
	upgrade()
	if !bytes.Contains(config.Raw, []byte(flag)) {
		return
	}
	s.refused("apply", "enable-v2")
	replace(flag, "")
	s.refused("apply", "without enable-v2, and with snapshot-count 100")

	s.Spec.Version, s.Spec.Etcd.Version, s.bundle = present, pin, presentBundle
	replace(count+`"100000"`, count+`"100"`)
	s.apply()
	replace(count+`"100"`, count+`"100000"`)
	upgrade()
}

// TestKubesprayTakeover exports and adopts a cluster of the minor before that is laid out as Kubespray's, and upgrades
// it, under a steady writer. It then restores the cluster, and adds a worker.
func TestKubesprayTakeover(t *testing.T) {
	version, previous := lab.Version(t), previousVersion(t)
	nextBundle := bundleWithContainerd2(t, version) // now, since compiling it would starve a running cluster
	s := newClusterAt(t, previous, 3, 2)
	build, err := s.lab.LikeKubespray(t.Context(), previous, 3, 2)
	s.must(err)
	_, err = parts.Output(build)
	s.must(err)
	admin := strings.Replace(s.on(1, "cat /etc/kubernetes/admin.conf"), "127.0.0.1", s.lab.Host(1).Address, 1)
	s.must(os.WriteFile(s.kubeconfig(), []byte(admin), 0o600))
	s.create(guardedService)
	s.kubectl("rollout", "status", "deployment/shop", "--timeout", "3m")

	before := s.footprint(1) + s.footprint(5)
	exported := s.export(5)
	if after := s.footprint(1) + s.footprint(5); after != before {
		t.Errorf("the export changed the hosts from\n%s\nto\n%s", before, after)
	}
	for _, text := range []string{"PRIVATE KEY", "0123456789abcdef", "hostnameOverride", "a plan "} {
		if strings.Contains(exported.stdout+exported.stderr, text) {
			t.Errorf("the export has %q in it:\n%s", text, exported.stdout)
		}
	}
	s.contains(exported.stdout, "localhostAPI: true", "maxPods: 60", "10.233.0.3")
	if s.host(5).Pool == "" || s.host(4).Pool != "" {
		t.Errorf("h5 alone has a setting of its own, and the hosts are %+v", s.Spec.Hosts)
	}

	// The writer goes where Cilium would: to nginx, and later to what takes its place.
	config, err := clientcmd.BuildConfigFromFlags("https://127.0.0.1:6443", s.kubeconfig())
	s.must(err)
	config.Dial, config.QPS = s.through(4), -1
	stopWriter, stopCustomer := s.keepWritingWith(kubernetes.NewForConfigOrDie(config)), s.keepShopping(1)

	const keys = "cd /etc/kubernetes/pki && cat ca.key sa.key front-proxy-ca.key %s | sha256sum"
	containers, cas := s.workloadContainers(), s.on(1, fmt.Sprintf(keys, "/etc/ssl/etcd/ssl/ca-key.pem"))
	for _, step := range s.apply("--adopt") {
		if step.Action == cluster.UpdateNode ||
			slices.Contains(step.Restarts, "kube-scheduler") && len(step.Changes) > 0 {
			t.Errorf("the exported Cluster changed a setting: %s %q", step, step.Changes)
		}
	}
	if now := s.workloadContainers(); now != containers {
		t.Errorf("the adoption restarted pods: there were\n%s\nand now are\n%s", containers, now)
	}
	s.checkMembers(1, "h1", "h2", "h3")
	s.on(1, "! systemctl is-active -q etcd")
	s.on(4, "! pgrep -x nginx")
	s.checkExportedAgain(1)
	s.followGuides("kubespray")

	s.prepareUpgrade(version, nextBundle)
	s.apply()
	api, service := stopWriter(), stopCustomer()
	t.Logf("the Service was away for at most %.1fs", service.Seconds())
	if max(api, service) > 5*time.Second {
		t.Error("that is more than 5s")
	}
	s.checkNodes("h1", "h2", "h3", "h4", "h5")
	if got, want := s.kubectl("get", "nodes", "-o", "jsonpath={..kubeletVersion} {.items[4].status.capacity.pods}"),
		strings.Repeat(version+" ", 5)+"60"; got != want {
		t.Errorf("the kubelets' versions, and the pods that h5 takes, are %s, want %s", got, want)
	}
	s.contains(s.kubectl("get", "--raw", "/version"), version)
	s.checkTraffic("h4", "h5")

	// The pod network is the user's to upgrade, and a new host has only the images of the new bundle.
	s.kubectl("set", "image", "-n", "kube-system", "daemonset/pod-network", "node="+parts.PauseImage(version))
	s.kubectl("rollout", "status", "-n", "kube-system", "daemonset/pod-network", "--timeout", "3m")
	s.checkRestoreAfterTakeover()
	if s.on(1, fmt.Sprintf(keys, "etcd/ca.key")) != cas {
		t.Error("a key was replaced")
	}
	s.checkWorkerAfterTakeover()
	s.checkExportedAgain(6)
}

// checkRestoreAfterTakeover restores a backup in place, on control planes that still have Kubespray's files.
func (s *testCluster) checkRestoreAfterTakeover() {
	s.Helper()
	s.backUpAndRestore()
	s.checkNodes("h1", "h2", "h3", "h4", "h5")
	s.checkMembers(1, "h1", "h2", "h3")
	s.run(0, "plan")
	s.checkTraffic("h4", "h5", "h2")
}

// checkWorkerAfterTakeover adds a bare host, which must get the settings that Kubespray gave the others.
func (s *testCluster) checkWorkerAfterTakeover() {
	s.Helper()
	s.add(6, v1alpha1.RoleWorker)
	s.apply()
	s.checkNodes("h1", "h2", "h3", "h4", "h5", "h6")
	s.checkTraffic("h6", "h4")
	s.on(6, "curl -fsS --cacert /etc/kubernetes/pki/ca.crt https://localhost:6443/readyz")
	s.contains(s.on(6, "cat /var/lib/kubelet/config.yaml"), "10.233.0.3", "protectKernelDefaults: true")
	if limit := s.kubectl("exec", "web-h6", "--", "/bin/busybox", "sh", "-c", "ulimit -n"); limit != "16384" {
		s.Errorf("a container on h6 may open %s files, and not as many as cri-base.json says", limit)
	}
}
