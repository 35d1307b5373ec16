//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/tools/release"
	"github.com/pando-k8s/pando/test/lab/parts"
)

const operatorImage = "registry.lab/pando:test"

// TestOperatorImage runs the operator in pods: first by `pando install`, and then as an Addon of the fleet example.
func TestOperatorImage(t *testing.T) {
	s := newReadyCluster(t, 1, 0)
	s.loadOperatorImage(1, operatorImage)

	s.serveTenants()
	s.pandoOn("uninstall")
	if pods := s.kubectl("get", "pods", "-n", "pando-system", "-o", "name"); pods != "" {
		t.Errorf("the uninstall left %s", pods)
	}
	newHub(s).carryTenants()
}

// TestOperatorOnTheOnlyWorker gets the image too late, and then has both replicas on the node that is drained.
func TestOperatorOnTheOnlyWorker(t *testing.T) {
	s := newReadyCluster(t, 1, 1)
	// This pull fails at once. While one is under way, a kubelet does not use the copy that was loaded for it.
	const image = "localhost:5999/pando:test"
	s.kubectl("cordon", "h1")
	_, err := s.tryPandoOn("install", "--image", image)
	s.contains(fmt.Sprint(err), "cannot pull its image")
	s.loadOperatorImage(1, image)
	s.loadOperatorImage(2, image)
	s.pandoOn("install", "--wait")

	s.contains(s.run(1, "reboot", "--host", "h2", "--yes", "--timeout", "1m").stderr, "h2: it is the only worker",
		"note: h2: its drain still waits for pod pando-system/", "blocked by PodDisruptionBudget pando-operator")
	s.kubectl("uncordon", "h1")
	s.kubectl("drain", "h2", "--ignore-daemonsets", "--delete-emptydir-data", "--timeout", "2m")
}

func (s *testCluster) loadOperatorImage(n int, name string) {
	var image bytes.Buffer
	s.must(release.WriteImage(&image, name, map[string]string{"amd64": s.pando}))
	load := s.lab.Host(n).Command(s.Context(), "ctr", "-n", "k8s.io", "images", "import", "-")
	load.Stdin = &image
	_, err := parts.Output(load)
	s.must(err)
}

func (s *testCluster) serveTenants() {
	s.pandoOn("install", "--image", operatorImage, "--controllers=tenants,clusters,addons", "--wait")
	s.kubectl("create", "namespace", "blue")
	s.eventually("the webhooks", func() error {
		_, err := s.tryKubectl("", "label", "namespace", "blue", "accurate.cybozu.com/type=root")
		return err
	})
	s.kubectl("-n", "blue", "create", "rolebinding", "owner", "--clusterrole=admin", "--user=ann")
	s.kubectl("-n", "blue", "annotate", "rolebinding", "owner", "accurate.cybozu.com/propagate=update")
	s.pandoOn("ns", "create", "blue-dev", "blue", "--as", "ann")
	s.kubectl("-n", "blue-dev", "create", "configmap", "hers", "--as", "ann")
	s.contains(s.kubectl("-n", "blue", "get", "subnamespaces.v1.accurate.cybozu.com", "blue-dev",
		"-o", "jsonpath={.status}"), "ok")
	_, err := s.tryKubectl("", "delete", "namespace", "blue", "--dry-run=server")
	s.contains(fmt.Sprint(err), "denied the request", "blue-dev")

	log := s.kubectl("-n", "pando-system", "logs", "-l", "app.kubernetes.io/name=pando-operator", "--tail=-1")
	if strings.Contains(log, "forbidden") {
		s.Errorf("the operator lacks a right:\n%s", log)
	}
	if restarts := s.kubectl("-n", "pando-system", "get", "pods",
		"-o", "jsonpath={..restartCount}"); restarts != "0 0" {
		s.Errorf("the operator's restarts are %q", restarts)
	}
}

// carryTenants follows docs/addons.md, and then changes one policy at the hub.
func (h *hub) carryTenants() {
	hub := func(args ...string) { h.server.Kubectl(h.T, append(args, "-n", "fleet")...) }
	hub("apply", "-f", "../../examples/fleet")
	manifests := filepath.Join(h.dir, "pando.yaml")
	h.must(os.WriteFile(manifests, []byte(h.pandoOn("install", "--image", operatorImage, "-o", "yaml")), 0o600))
	hub("create", "configmap", "pando", "--from-file", manifests)
	hub("create", "configmap", "tenants", "--from-file", "../../examples/tenants")
	h.Namespace, h.Labels = "fleet", map[string]string{"tenants": "shared"}
	h.createLogin("lab-ssh")
	h.declare()
	h.operator(1)
	h.await("Ready")
	hub("wait", "addon/tenants", "--for=jsonpath={.status.ready}=1/1", "--timeout=4m")
	h.kubectl("-n", "team-shop-preview", "get", "networkpolicy", "same-namespace-only")

	hub("patch", "configmap", "tenants", "-p", `data:
  more.yaml: "{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods, namespace: tenant-baseline, annotations: {accurate.cybozu.com/propagate: update}}, spec: {hard: {pods: 7}}}"`)
	h.kubectl("-n", "team-shop-preview", "wait", "resourcequota/pods", "--for=create", "--timeout=25s")
}
