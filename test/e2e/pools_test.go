//go:build e2e

package e2e

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/test/lab/parts"
)

const registryPassword = `s3cr3t "pass" $(word)`

const poolSpec = `
cloudProvider: external
registries: [{name: "REGISTRY", mirrors: ["http://REGISTRY"], secretRef: {name: login}}]
pools:
- name: gpu
  labels: {accelerator: gpu}
  taints: [{key: gpu, effect: PreferNoSchedule}]
  kubeletConfiguration: {maxPods: 42}
  sysctls: {net.core.somaxconn: 5000, net.ipv4.ip_local_port_range: "33000 60000"}
  kernelModules: [overlay]
  files:
  - {path: /etc/license.key, secretRef: {name: login, key: password}}
  - path: /etc/containerd/conf.d/50-pool.toml
    content: |
      version = 3
      [plugins."io.containerd.cri.v1.runtime".containerd.runtimes.second]
      runtime_type = "io.containerd.runc.v2"
      options = {SystemdCgroup = true}
addons:
- name: cloud
  manifests: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: cloud-controller-manager, namespace: kube-system}
    spec:
      selector: {matchLabels: {app: cloud}}
      template:
        metadata: {labels: {app: cloud}}
        spec:
          hostNetwork: true
          tolerations:
          - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
          - {key: node-role.kubernetes.io/control-plane, operator: Exists}
          containers: [{name: stand-in, image: IMAGE}]
`

const privatePod = `
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: second}
handler: second
---
apiVersion: v1
kind: Pod
metadata: {name: private}
spec:
  runtimeClassName: second
  nodeSelector: {accelerator: gpu}
  containers: [{name: app, image: REGISTRY/team/app:1, imagePullPolicy: Always}]
`

// TestPoolsOnCloudHosts builds a cluster with a pool and a private registry. The test itself does the work of the
// cloud controller manager, once that addon's pods run.
func TestPoolsOnCloudHosts(t *testing.T) {
	s := newClusterAt(t, parts.Newest, 1, 1) // the drop-in is in the format of containerd 2
	registry := s.lab.StartPrivateRegistry(t, s.Spec.Version, authn.Basic{Username: "team", Password: registryPassword})
	fill := strings.NewReplacer("REGISTRY", registry, "IMAGE", parts.PauseImage(s.Spec.Version)).Replace
	s.must(yaml.UnmarshalStrict([]byte(fill(poolSpec)), &s.Spec))
	s.host(2).Pool = "gpu"
	secrets := filepath.Join(s.dir, "secrets.yaml")
	s.must(os.WriteFile(secrets, fmt.Appendf(nil,
		"{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: team, password: %q}}",
		registryPassword), 0o600))
	s.refused("apply", "there is no Secret login", "--secrets")

	creation := s.start(s.command("apply", "--secrets", secrets, "-o", "json"))
	if !creation.until("the cloud controller manager has not initialized") {
		t.Fatal("the run did not wait for the cloud controller manager")
	}
	const kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf "
	s.on(1, kubectl+"-n kube-system rollout status daemonset/cloud-controller-manager --timeout 90s")
	s.on(1, kubectl+"taint nodes --all "+cluster.UninitializedTaint+"-")
	created := creation.wait()
	if created.code != 0 {
		t.Fatal("the cluster was not created")
	}
	s.run(0, "plan", "--secrets", secrets)
	s.login()
	s.create(fill(privatePod))
	s.kubectl("wait", "pod/private", "--for", "condition=Ready", "--timeout", "2m")
	capacity := func() string { return s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.capacity.pods}") }
	if got := capacity() + " " + s.on(2, "cat /proc/sys/net/core/somaxconn /etc/license.key"); got !=
		"110 42 5000\n"+registryPassword {
		t.Errorf("the pool's settings are %q", got)
	}

	t.Log("a change to the pool restarts only its hosts, and leaves another's drop-in")
	s.on(2, "echo 'version = 3' >/etc/containerd/conf.d/99-operator.toml")
	pool := &s.Spec.Pools[0]
	pool.KubeletConfiguration = s.merged(nil, "maxPods: 43")
	pool.Sysctls["net.core.somaxconn"] = v1alpha1.NewSysctlValue("6000")
	s.restarts(1, func() {
		s.restarts(2, func() { s.run(0, "apply", "--secrets", secrets) }, "kubelet")
	})
	s.on(2, "grep -qx 6000 /proc/sys/net/core/somaxconn; test -f /etc/containerd/conf.d/99-operator.toml")
	s.eventually("the Node has the new capacity", func() error {
		if got := capacity(); got != "110 43" {
			return errors.New(got)
		}
		return nil
	})
	pool.Sysctls["net.core.somaxcon"] = v1alpha1.NewSysctlValue("1")
	s.contains(s.run(1, "apply", "--secrets", secrets).stderr, "the kernel has no sysctl net.core.somaxcon")
	s.Spec.Pools = []v1alpha1.Pool{{Name: "gpu"}}
	emptied := s.run(0, "apply", "--secrets", secrets)
	s.on(2, "! test -e /etc/license.key && ! grep maxPods /var/lib/kubelet/config.yaml")

	t.Log("a support bundle, with the API up and down")
	up := s.supportBundle()
	s.contains(up, "lab-support/nodes.tsv", "kube-apiserver-h1\t", "hosts/h2/logs/kubelet.log",
		"Kubernetes "+s.Spec.Version)
	s.on(1, "systemctl stop kubelet; pkill -KILL -x kube-apiserver")
	down := s.supportBundle()
	s.contains(down, "the cluster does not answer", "hosts/h1/logs/kube-apiserver.log", "hosts/h1/services.txt")
	output := created.stdout + created.stderr + emptied.stdout + emptied.stderr + up + down
	key := s.on(1, "sed -n 's/.*secret: \"\\(.*\\)\".*/\\1/p' /etc/kubernetes/pki/encryption.yaml")
	for _, secret := range []string{"s3cr3t", "PRIVATE KEY", key} {
		if strings.Contains(output, secret) {
			t.Errorf("the output has %q", secret)
		}
	}
}

// supportBundle returns the names and the contents of a support bundle's files.
func (s *testCluster) supportBundle() string {
	s.Helper()
	path := filepath.Join(s.dir, "support.tar.gz")
	s.run(0, "support-bundle", "-o", path)
	file, err := os.Open(path)
	s.must(err)
	defer file.Close()
	plain, err := gzip.NewReader(file)
	s.must(err)
	var text strings.Builder
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		s.must(err)
		fmt.Fprintln(&text, header.Name)
		_, err = io.Copy(&text, archive)
		s.must(err)
	}
}
