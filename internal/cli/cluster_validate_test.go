package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestValidateListsEveryErrorAtOnce(t *testing.T) {
	const file = `apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata: {name: edge}
spec:
  version: v1.37.3
  interval: soon
  components: {runc: latest}
  hosts:
  - {name: Cp_1, addrss: cp1.invalid, roles: [control-plane]}
  etcd: {version: 3.5.34-0}
  files: [{path: /etc/pando/network.sh, content: x}]
  addons: [{name: a, manifests: "kind: ConfigMap"}]
  kubeadm:
    clusterConfiguration:
      featureGates: {PublicKeysECDSA: true}
      scheduler: {extraArgs: [{name: feature-gates, value: "A=true, SidecarContainers=true"}]}
    kubeletConfiguration:
      featureGates: {NodeSwap: false}
`
	_, stderr, code := runPando(t, "", file, "cluster", "validate", "-f", "-")
	for _, want := range []string{
		"stdin:6: spec.interval is not valid",
		`stdin:7: spec.components.runc: "latest" is not a version`,
		"stdin:9: spec.hosts[0].addrss is an unknown field",
		`stdin:9: spec.hosts[0].name: "Cp_1" is not a name`,
		"stdin:10: spec.etcd.version: etcd 3.5 does not start",
		"stdin:11: spec.files[0].path: Pando or kubeadm writes",
		"stdin:12: spec.addons[0].manifests: ",
		"stdin:15: spec.kubeadm.clusterConfiguration.featureGates.PublicKeysECDSA: " +
			"the feature gate PublicKeysECDSA was removed in v1.37",
		"stdin:16: spec.kubeadm.clusterConfiguration.scheduler.extraArgs[0]: " +
			"the feature gate SidecarContainers was removed in v1.37",
		"stdin:18: spec.kubeadm.kubeletConfiguration.featureGates.NodeSwap: " +
			"the feature gate NodeSwap is locked to true",
	} {
		if !strings.Contains(stderr, want) {
			t.Errorf("no %q in:\n%s", want, stderr)
		}
	}
	if code != 1 || strings.Contains(stderr, "hosts[0].address") {
		t.Errorf("exit %d, and a misspelled field must be reported once:\n%s", code, stderr)
	}
}

func TestValidateAcceptsTheExampleAndWarnsOfAnOldRelease(t *testing.T) {
	if stdout, stderr, code := runPando(t, "", "", "cluster", "validate",
		"-f", "../../examples/cluster.yaml"); code != 0 ||
		!strings.Contains(stdout, "is valid") {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
	const old = `{apiVersion: pando.dev/v1alpha1, kind: Cluster, metadata: {name: edge},
  spec: {version: v1.34.3, hosts: [{name: a, address: a.invalid, roles: [control-plane]}]}}`
	_, stderr, code := runPando(t, "", old, "cluster", "validate", "-f", "-")
	if code != 0 || !strings.Contains(stderr, "end of life on 2026-10-27") ||
		!strings.Contains(stderr, "before v1.34.7") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestSecretsMustBeThereAndOnlyOnce(t *testing.T) {
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: %s}}\n"
	for text, want := range map[string]string{
		"":                                       "--secrets: ",
		fmt.Sprintf(secret+secret, "one", "two"): "Secret a is also at <stdin>:2",
	} {
		_, stderr, code := runPando(t, "", text, "cluster", "validate", "-f", "../../examples/cluster.yaml",
			"--secrets", "-")
		if code != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%q: exit %d: %s", text, code, stderr)
		}
	}
}

func TestAnAddonsSecretsMustBeThereAndOnlyOnceInANamespace(t *testing.T) {
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: %s}}\n"
	for text, want := range map[string]string{
		"":                                       "--secrets: - is empty",
		fmt.Sprintf(secret+secret, "one", "one"): "Secret one/a is also at <stdin>:2",
		fmt.Sprintf(secret+secret, "one", "two"): "nowhere",
	} {
		_, stderr, code := runPando(t, "", text, "addon", "diff", "-f", "../../examples/repository/addon.yaml",
			"--target", "nowhere", "--secrets", "-")
		if code != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%q: exit %d: %s", text, code, stderr)
		}
	}
}
