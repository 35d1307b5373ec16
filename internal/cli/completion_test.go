package cli_test

import (
	"encoding/json"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestCompletion(t *testing.T) {
	server := sandboxtest.Shared(t)
	namespace := server.Namespace(t)
	server.Kubectl(t, "-n", namespace, "create", "configmap", "settings")
	t.Setenv("KUBECONFIG", server.Kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	for line, want := range map[string]string{
		"get deploy":                         "deployments.apps",
		"get cm -n " + namespace + " ":       "kube-root-ca.crt settings",
		"patch -n " + namespace + " cm s":    "settings",
		"get cm settings ":                   "",
		"get no-such-type ":                  "",
		"get namespaces kube-s":              "kube-system",
		"apply -n kube-p":                    "kube-public",
		"delete --cascade ":                  "background foreground orphan",
		"ns create ":                         "",
		"ns create new kube-s":               "kube-system",
		"ns set-type a r":                    "root",
		"get --kubeconfig /no/such/file dep": "",
		"get --context ":                     strings.TrimSpace(server.Kubectl(t, "config", "current-context")),
	} {
		var out strings.Builder
		cli.Run(t.Context(), strings.Split("pando __complete "+line, " "),
			cli.Streams{Out: &out, ErrOut: &strings.Builder{}})
		// The last line tells the shell to offer no files.
		if got := strings.Join(strings.Fields(out.String()), " "); got != strings.TrimSpace(want+" :4") {
			t.Errorf("pando %s<tab> offers %q, want %q", line, got, want)
		}
	}

	script, _, _ := runPando(t, "", "", "completion", "bash")
	shell := exec.Command("bash")
	shell.Stdin = strings.NewReader(script + "\ncomplete -p pando")
	if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), "__start_pando") {
		t.Errorf("bash does not take the script: %v\n%s", err, output)
	}
	if _, stderr, code := runPando(t, "", "", "completion", "csh"); code != 1 || !strings.Contains(stderr, "csh") {
		t.Errorf("an unknown shell: exit code %d, %s", code, stderr)
	}
}

func TestVersion(t *testing.T) {
	stdout, _, _ := runPando(t, "", "", "version", "-o", "json")
	var got struct {
		Go         string
		Kubernetes []string
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Go != runtime.Version() ||
		strings.Join(got.Kubernetes, " ") != "v1.33 v1.34 v1.35 v1.36 v1.37" {
		t.Errorf("%v:\n%s", err, stdout)
	}
}
