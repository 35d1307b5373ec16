package cli_test

import (
	"strings"
	"testing"
)

func TestABadClusterIsRefusedWithItsLines(t *testing.T) {
	const file = `apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata: {name: edge}
spec:
  version: v1.20.0
  hosts:
  - {name: h1, address: h1, roles: [control-plane]}
  - name: h2
    address: h2
    roles: [wroker]
  kubeadm:
    kubeletConfiguration:
      maxPod: 3
`
	for verb, want := range map[string]int{"plan": 2, "apply": 1, "status": 1, "kubeconfig": 1, "delete": 1} {
		_, stderr, code := runPando(t, "", file, "cluster", verb, "-f", "-")
		for _, message := range []string{"stdin:5: spec.version: v1.20.0 is not supported",
			"stdin:10: spec.hosts[1].roles[0]", "stdin:13: "} {
			if code != want || !strings.Contains(stderr, message) {
				t.Errorf("%s: exit code %d, and no %q in:\n%s", verb, code, message, stderr)
			}
		}
	}
}
