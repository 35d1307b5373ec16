package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/testing/inventorytest"
	"github.com/pando-k8s/pando/manifest"
)

// importCluster runs the command, and reads what it prints as `pando cluster apply` does.
func importCluster(t *testing.T, args ...string) (c *v1alpha1.Cluster, stdout, stderr string) {
	t.Helper()
	stdout, stderr, code := runPando(t, "no-kubeconfig", "", append([]string{"cluster", "import"}, args...)...)
	if code != 0 {
		t.Fatalf("exit %d: %s", code, stderr)
	}
	c = &v1alpha1.Cluster{}
	if err := manifest.Decode("stdout", []byte(stdout), c); err != nil {
		t.Fatalf("%v in\n%s", err, stdout)
	}
	if _, err := resolve.Cluster(c, nil); err != nil {
		t.Fatalf("%v in\n%s", err, stdout)
	}
	return c, stdout, stderr
}

func TestImport(t *testing.T) {
	inventorytest.Enter(t, `
[kube_control_plane]
cp1 ansible_host=2001:db8::1 ansible_user=ops ansible_password=hunter2
-- group_vars/all.yml --
kube_version: 1.33.4
kube_network_plugin: cni
kube_pods_subnet: 10.1.0.0/16
kube_service_addresses: 10.2.0.0/16
kube_proxy_mode: nftables
kube_encrypt_secret_data: true
enable_nodelocaldns: false
helm_enabled: false
argocd_enabled: false
node_labels: {a: "yes", "on": 1.5}
kubelet_max_pods: 50
`)
	asYAML, stdout, stderr := importCluster(t, "hosts.ini")
	if diff := cmp.Diff(`apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata:
  name: prod
spec:
  version: v1.33.4
  ssh:
    user: ops
  hosts:
  - name: cp1
    address: 2001:db8::1
    roles: [control-plane]
    labels:
      a: "yes"
      "on": "1.5"
  network:
    plugin: none
    podCIDR: 10.1.0.0/16
    serviceCIDR: 10.2.0.0/16
    proxyMode: nftables
  encryptSecrets: true
  kubeadm:
    kubeletConfiguration:
      maxPods: 50
`, stdout); diff != "" {
		t.Errorf("stdout (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(`
Not carried over, and still as in Kubespray's sample (2):
  group_vars/all.yml
    each belongs to an addon of Kubespray's; add its manifests to spec.addons:
      helm_enabled:8 argocd_enabled:9

Not carried over (1):
  hosts.ini:2: ansible_password is a password; Pando logs in with keys

Check before you apply (1):
  etcd_deployment_type is not set, which means host; Pando runs etcd as kubeadm's static pods
`, stderr); diff != "" {
		t.Errorf("stderr (-want +got):\n%s", diff)
	}
	asJSON, stdout, _ := importCluster(t, ".", "-o", "json", "--name", "other")
	asYAML.Name = "other"
	if diff := cmp.Diff(asYAML, asJSON); diff != "" || !strings.HasPrefix(stdout, "{") {
		t.Errorf("-o json printed %s\n%s", stdout, diff)
	}
}

func TestImportSamples(t *testing.T) {
	for name, hosts := range map[string]int{"current": 7, "legacy": 3} {
		if c, _, _ := importCluster(t, filepath.Join(inventorytest.Samples(t), name)); len(c.Spec.Hosts) != hosts {
			t.Errorf("%s has %d hosts, want %d", name, len(c.Spec.Hosts), hosts)
		}
	}
}

func TestImportRefusals(t *testing.T) {
	inventorytest.Enter(t, "[kube_control_plane]\nh\n-- web.ini --\n[web]\nw\n-- bad.ini --\n\nw[2:1]\n")
	for args, want := range map[string]string{
		"":                         "name one inventory file or folder",
		"missing.ini":              "missing.ini: no such file",
		"bad.ini":                  "bad.ini:2: a range ends before it begins",
		"web.ini":                  "import web.ini: no host is in the group kube_control_plane",
		"hosts.ini --name A_B":     `--name is refused as metadata.name: "A_B" is not a name`,
		"hosts.ini --version 1.20": "--version is refused",
	} {
		stdout, stderr, code := runPando(t, "no-kubeconfig", "", strings.Fields("cluster import "+args)...)
		if code != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", args, code, stdout, stderr)
		}
	}
}
