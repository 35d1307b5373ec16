package charts_test

import (
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestEncryptedFiles(t *testing.T) {
	f, encrypt := newFixture(t), sandboxtest.SOPS(t)
	f.write("secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: file}\nstringData: {a: s3cret}\n")
	f.write("values.yaml", "password: s3cret\n")
	f.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	f.write("web/templates/secret.yaml",
		"apiVersion: v1\nkind: Secret\nmetadata: {name: chart}\nstringData: {a: {{ .Values.password }} }\n")
	encrypt(f.path("secret.yaml"), "--encrypted-regex", "^stringData$")
	encrypt(f.path("values.yaml"))
	lines := []string{"apply -f ./secret.yaml", "apply --chart ./web --release web --values ./values.yaml"}
	for _, line := range lines {
		if output := f.pando(0, line); strings.Contains(output, "s3cret") {
			t.Errorf("pando %s shows the secret:\n%s", line, output)
		}
		f.withoutWrites(0, line)
	}
	got := f.server.Kubectl(t, "-n", f.ns, "get", "secrets", "file", "chart", "-o", "jsonpath={.items[*].data.a}")
	if got != "czNjcmV0 czNjcmV0" {
		t.Errorf("the Secrets have %s", got)
	}

	for _, broken := range [][2]string{{"SOPS_AGE_KEY", "sops cannot decrypt it"},
		{"PATH", "no sops program on PATH"}} {
		t.Setenv(broken[0], "")
		for _, line := range lines {
			f.withoutWrites(1, line, ".yaml: this is encrypted with SOPS", broken[1])
		}
	}
}
