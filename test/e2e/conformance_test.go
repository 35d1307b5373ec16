//go:build e2e

package e2e

import (
	"regexp"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// TestConformanceOfNetworkingAndAuth runs all 74 of those tests of Kubernetes v1.37, on the overlay.
func TestConformanceOfNetworkingAndAuth(t *testing.T) {
	s := unbootedCluster(t, lab.Namespaces, parts.V137, 1, 2)
	suite, err := parts.Conformance(t.Context())
	s.must(err)
	s.useNetworkBundle(parts.ConformanceImages)
	s.must(s.lab.Up(t.Context(), 3))
	s.Spec.Network.Plugin, s.Spec.SignKubeletCertificates = v1alpha1.NetworkVXLAN, true
	s.apply()
	s.login()

	cmd := s.lab.Command(t.Context(), suite, "-kubeconfig", s.kubeconfig(), "-kubectl-path", s.kubectlPath,
		"-provider", "skeleton", "-ginkgo.no-color", "-ginkgo.silence-skips", "-ginkgo.timeout", "2h",
		"-ginkgo.focus", `\[sig-(network|auth)\].*\[Conformance\]`)
	cmd.Dir, cmd.Env = s.dir, append(cmd.Environ(), "HOME="+s.dir)
	output, err := cmd.CombinedOutput()
	counts := regexp.MustCompile(`\d+ Passed \| \d+ Failed`).Find(output)
	t.Logf("%s", counts)
	if err != nil || string(counts) != "74 Passed | 0 Failed" {
		t.Errorf("%v\n%s", err, output)
	}
}
