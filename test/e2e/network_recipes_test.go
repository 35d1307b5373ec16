//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab/parts"
)

const podWithVolume = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  terminationGracePeriodSeconds: 0
  containers:
  - name: writer
    image: IMAGE
    command: [/bin/sh, -c, "echo run >>/data/log; exec /bin/sleep 3600"]
    volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
`

// TestRecipes adds the example's addons to a running cluster, with each chart taken from its project's Go module.
func TestRecipes(t *testing.T) {
	s := newReadyCluster(t, 1, 1)
	s.useNetworkBundle(parts.RecipeImages)
	var example v1alpha1.Cluster
	text, err := os.ReadFile("../../examples/cluster-recipes.yaml")
	s.must(err)
	s.must(yaml.UnmarshalStrict(text, &example))
	s.Spec.Addons, s.Spec.SignKubeletCertificates = example.Spec.Addons, example.Spec.SignKubeletCertificates
	metrics, storage := &s.Spec.Addons[0].Sources[0], &s.Spec.Addons[1].Sources[0]
	*metrics = s.localChart(parts.MetricsServerModule, "charts/metrics-server", metrics.Chart.ChartSettings)
	*storage = s.localChart(parts.LocalPathModule, storage.Git.Path, storage.Git.ChartSettings)
	s.apply()

	s.eventually("metrics-server has verified both kubelets", func() error {
		_, err1 := s.tryKubectl("", "top", "node", "h1")
		_, err2 := s.tryKubectl("", "top", "node", "h2")
		return errors.Join(err1, err2)
	})
	for _, want := range []string{"run", "run\nrun"} {
		s.create(podWithVolume)
		s.eventually("the volume has what was written", func() error {
			log, err := s.tryKubectl("", "exec", "writer", "--", "/bin/cat", "/data/log")
			if err == nil && log != want {
				err = fmt.Errorf("it has %q", log)
			}
			return err
		})
		s.kubectl("delete", "pod", "writer")
	}
	s.checkKubeletGetsAnotherCertificate()

	s.Spec.Addons, s.Spec.SignKubeletCertificates = nil, false
	s.contains(fmt.Sprint(stepNames(s.apply())), "update-approver h1")
	s.on(1, "! systemctl is-active -q pando-approver && test ! -e /etc/pando/approvals")
}

func (s *testCluster) localChart(module, path string, settings v1alpha1.ChartSettings) v1alpha1.AddonSource {
	s.Helper()
	source, err := parts.ModuleSource(s.Context(), module)
	s.must(err)
	name := filepath.Base(path)
	s.must(os.CopyFS(filepath.Join(s.dir, name), os.DirFS(filepath.Join(source, path))))
	return v1alpha1.AddonSource{Chart: &v1alpha1.ChartSource{Path: name, ChartSettings: settings}}
}

// checkKubeletGetsAnotherCertificate has h2's kubelet ask again, as it does to rotate, while no Pando runs.
func (s *testCluster) checkKubeletGetsAnotherCertificate() {
	s.Helper()
	const certificate = "/var/lib/kubelet/pki/kubelet-server-current.pem"
	old := s.on(2, "sha256sum "+certificate+"; rm /var/lib/kubelet/pki/kubelet-server-*; systemctl restart kubelet")
	s.eventually("the kubelet serves a certificate of the cluster's CA again", func() error {
		_, err := s.lab.Host(1).Run("curl -sS -m 5 -o /dev/null --cacert /etc/kubernetes/pki/ca.crt https://" +
			s.lab.Host(2).Address + ":10250/healthz")
		return err
	})
	if s.on(2, "sha256sum "+certificate) == old {
		s.Error("the kubelet has its old certificate")
	}
}
