//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"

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

	// The pods of one test have imagePullPolicy: Always.
	images, err := parts.ConformanceImages(t.Context())
	s.must(err)
	registry, agnhost, _ := strings.Cut(parts.Agnhost, "/")
	mirror := s.lab.StartRegistry(t, images+"/conformance-0.tar", agnhost, authn.Basic{})
	s.Spec.Registries = []v1alpha1.Registry{{Name: registry, Mirrors: []string{"http://" + mirror}}}
	s.apply()
	s.login()

	// The tests spend most of their time waiting, and none is marked as serial.
	var running sync.WaitGroup
	for _, group := range []struct {
		name, focus, skip string
		tests             int
	}{
		{name: "auth", focus: `\[sig-auth\]`, tests: 27},
		{name: "services", focus: `\[sig-network\] Services `, tests: 15},
		{name: "network", focus: `\[sig-network\]`, skip: `\[sig-network\] Services `, tests: 32},
	} {
		running.Go(func() {
			t.Run(group.name, func(t *testing.T) {
				cmd := s.lab.Command(t.Context(), suite, "-kubeconfig", s.kubeconfig(), "-kubectl-path", s.kubectlPath,
					"-provider", "skeleton", "-ginkgo.no-color", "-ginkgo.silence-skips", "-ginkgo.timeout", "2h",
					"-ginkgo.focus", group.focus+`.*\[Conformance\]`)
				if group.skip != "" {
					cmd.Args = append(cmd.Args, "-ginkgo.skip", group.skip)
				}
				cmd.Dir, cmd.Env = s.dir, append(cmd.Environ(), "HOME="+s.dir)
				var output bytes.Buffer
				cmd.Stdout = io.MultiWriter(&output, t.Output())
				cmd.Stderr = cmd.Stdout
				err := cmd.Run()
				want := fmt.Sprintf(" %d Passed | 0 Failed", group.tests)
				if err != nil || !strings.Contains(output.String(), want) {
					t.Errorf("the suite ended with %v, and must report%s", err, want)
				}
			})
		})
	}
	running.Wait()
}
