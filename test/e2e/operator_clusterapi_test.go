//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	certutil "k8s.io/client-go/util/cert"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab/parts"
)

const owningCluster = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: outer, namespace: default}
spec:
  infrastructureRef: {apiGroup: pando.dev, kind: Cluster, name: lab}
  controlPlaneRef: {apiGroup: pando.dev, kind: Cluster, name: lab}
`

// TestOperatorUnderClusterAPI has the operator pick up a cluster that the command made, and Cluster API own it.
func TestOperatorUnderClusterAPI(t *testing.T) {
	program, manifests, err := parts.ClusterAPI(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	h := pickUp(t)
	h.startClusterAPI(program, manifests)
	_, err = h.server.TryKubectl(t, owningCluster, "create", "-f", "-")
	h.must(err)
	const outer = "clusters.cluster.x-k8s.io/outer"
	h.eventually("Cluster API to take the cluster up", func() error {
		fields := "{.status.phase} {.spec.controlPlaneEndpoint.host}:{.spec.controlPlaneEndpoint.port}"
		for _, condition := range []string{"InfrastructureReady", "ControlPlaneInitialized", "ControlPlaneAvailable",
			"RemoteConnectionProbe", "Available"} {
			fields += ` {.status.conditions[?(@.type=="` + condition + `")].status}`
		}
		if got := h.server.Kubectl(t, "get", outer,
			"-o", "jsonpath="+fields); got != "Provisioned 10.77.0.11:6443 True True True True True" {
			return fmt.Errorf("%s\n%s", got, h.server.Kubectl(t, "get", outer, "-o", "yaml"))
		}
		return nil
	})
	t.Log("\n" + h.server.Kubectl(t, "get", outer))
	h.await("Ready", "kubeconfigSecret: outer-kubeconfig")
	if got := h.server.Kubectl(t, "get", "secrets", "-l", "cluster.x-k8s.io/cluster-name",
		"-o", "name"); got != "secret/outer-kubeconfig\n" {
		t.Errorf("the kubeconfig Secrets are %q", got)
	}
	h.loginBy("outer-kubeconfig")

	h.server.Kubectl(t, "patch", outer, "--type=merge", "-p", `{"spec":{"paused":true}}`)
	h.await("Paused", "its owner")
	h.server.Kubectl(t, "patch", outer, "--type=merge", "-p", `{"spec":{"paused":false}}`)
	h.await("Ready")

	h.server.Kubectl(t, "delete", outer, "--timeout=2m")
	if err := h.read(); !apierrors.IsNotFound(err) {
		t.Errorf("our Cluster outlived its owner: %v", err)
	}
	h.checkNodes("h1")
}

// pickUp makes a cluster with the command, and then declares it to an operator, which must change nothing.
func pickUp(t *testing.T) *hub {
	s := newReadyCluster(t, 1, 0, func(s *testCluster) {
		s.Spec.ControlPlaneEndpoint = &v1alpha1.Endpoint{Host: s.lab.Host(1).Address}
	})
	before := s.footprint(1)
	h := newHub(s)
	h.operator(1)
	h.Spec.SSH.SecretRef = &v1alpha1.SecretRef{Name: "wrong"}
	h.createSecret("wrong",
		map[string][]byte{"ssh-privatekey": h.file(h.lab.KeyFile), "known_hosts": []byte("# none\n")})
	h.declare()
	h.await("Held", "unknown host key", "of Secret wrong")
	h.createLogin("lab-ssh")
	h.Spec.SSH.SecretRef = nil
	h.declare()
	h.await("Ready", "provisioned: true", "controlPlaneInitialized: true")
	if after := s.footprint(1); after != before {
		t.Errorf("picking the cluster up changed its host from\n%s\nto\n%s", before, after)
	}
	h.checkBackups()
	return h
}

// startClusterAPI runs the core controller with its own role, and what others aggregate to that.
// No webhook is registered.
func (h *hub) startClusterAPI(program, manifests string) {
	kubectl := func(args ...string) { h.server.Kubectl(h.T, args...) }
	kubectl("create", "-f", filepath.Join(manifests, "crd", "bases"))
	kubectl("wait", "crd", "--all", "--for=condition=Established")
	kubectl("create", "serviceaccount", "capi")
	for file, role := range map[string]string{
		"role.yaml": "manager-role", "aggregated_role.yaml": "aggregated-manager-role",
	} {
		kubectl("create", "-f", filepath.Join(manifests, "rbac", file))
		kubectl("create", "clusterrolebinding", role, "--clusterrole", role, "--serviceaccount", "default:capi")
	}
	certificate, key, err := certutil.GenerateSelfSignedCertKey("localhost", nil, nil)
	dir := h.TempDir()
	h.must(errors.Join(err, os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)))
	h.daemon(program, "--kubeconfig", h.kubeconfigOf("default", "capi"), "--webhook-cert-dir", dir,
		"--health-addr=127.0.0.1:9440", "--diagnostics-address=0")
}
