package cli_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const settings = `apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  mode: fast
  script: |
    one
    two
    three
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: dummy-first}
`

// manifestSession runs commands in a namespace of its own, which reads as NS in their output.
type manifestSession struct {
	t      *testing.T
	server *sandboxtest.Server
	ns     string
}

func newManifestSession(t *testing.T) manifestSession {
	t.Helper()
	t.Parallel()
	server := sandboxtest.Shared(t)
	return manifestSession{t, server, server.Namespace(t)}
}

func (s manifestSession) run(wantCode int, stdin string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	stdout, stderr, code := runPando(s.t, s.server.Kubeconfig, stdin, append(args, "-n", s.ns)...)
	if code != wantCode {
		s.t.Fatalf("pando %v exited with %d, want %d\n%s%s", args, code, wantCode, stdout, stderr)
	}
	return strings.ReplaceAll(stdout, s.ns, "NS"), strings.ReplaceAll(stderr, s.ns, "NS")
}

func (s manifestSession) expect(wantCode int, want, stdin string, args ...string) {
	s.t.Helper()
	got, _ := s.run(wantCode, stdin, args...)
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("pando %v (-want +got):\n%s", args, diff)
	}
}

func TestDiffThenApplyThenDelete(t *testing.T) {
	s := newManifestSession(t)
	set := []string{"-f", "-", "--applyset", "app", "--prune"}
	diff, apply := append([]string{"diff"}, set...), append([]string{"apply"}, set...)

	s.expect(0, "+ create    ConfigMap NS/settings\n+ create    Secret NS/login\n2 to create\n", settings, "apply",
		"-f", "-", "--dry-run=server")
	s.expect(0, "+ created   ConfigMap NS/settings\n+ created   Secret NS/login\n2 created\n", settings, apply...)
	s.expect(0, "2 unchanged\n", settings, diff...)

	changed := strings.NewReplacer("fast", `"slow\e[2J"`, "two", "2", "name: login", "name: other", "first",
		"second").Replace(settings)
	s.expect(1, `~ update    ConfigMap NS/settings
    ~ data.mode: fast -> "slow\e[2J"
    ~ data.script:
        @@ -1,3 +1,3 @@
         one
        -two
        +2
         three
+ create    Secret NS/other
    + data.password: (hidden)
- delete    Secret NS/login
1 to create, 1 to update, 1 to delete
`, changed, diff...)
	s.expect(0, "~ updated   ConfigMap NS/settings\n+ created   Secret NS/other\n- deleted   Secret NS/login\n"+
		"1 created, 1 updated, 1 deleted\n", changed, apply...)

	s.expect(0, "- delete    ConfigMap NS/settings\n= absent    Secret NS/login\n1 to delete, 1 absent\n", settings,
		"delete", "-f", "-", "--dry-run")
	s.expect(0, "- deleted   ConfigMap NS/settings\n- deleted   Secret NS/other\n- deleted   Secret NS/app\n"+
		"3 deleted\n", "", "delete", "--applyset", "app", "--wait")
}

func TestDiffAsJSON(t *testing.T) {
	s := newManifestSession(t)
	const document = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}\nspec:\n  replicas: COUNT\n" +
		"  selector: {matchLabels: {a: b}}\n" +
		"  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: example.invalid/i}]}}\n"
	s.run(0, strings.Replace(document, "COUNT", "0", 1), "apply", "-f", "-", "--wait")
	out, _ := s.run(1, strings.Replace(document, "COUNT", "2", 1), "diff", "-f", "-", "-o", "json")
	var want, got any
	if err := json.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(
		[]byte(`{"dryRun": true, "changed": true, "summary": {"update": 1}, "warnings": [], "changes": [
		{"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "NS", "name": "d", "source": "<stdin>:1",
  "action": "update",
		 "fields": [{"path": "spec.replicas", "old": 0, "new": 2}]}]}`), &want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	out, errOut := s.run(1, strings.Replace(document, "COUNT", "1", 1), "apply",
		"-f", "-", "--wait", "--timeout", "1s", "-o", "json")
	if !strings.Contains(out, `"error": "not ready after 1s`) ||
		!strings.Contains(errOut, "Deployment NS/d: not ready after 1s") {
		t.Errorf("a time-out printed:\n%s%s", out, errOut)
	}
}

func TestApplyReadsURLsAndKustomizations(t *testing.T) {
	s := newManifestSession(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(settings))
	}))
	defer site.Close()
	s.expect(0, "+ created   ConfigMap NS/settings\n+ created   Secret NS/login\n2 created\n", "", "apply",
		"-f", site.URL+"/app.yaml")

	dir := t.TempDir()
	kustomization := "configMapGenerator:\n- {name: x, literals: [a=b]}\n"
	if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600); err != nil {
		t.Fatal(err)
	}
	s.expect(0, "+ created   ConfigMap NS/x-4h2mbtbbt6\n1 created\n", "", "apply", "-k", dir)
	const plain = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: {a: b}\n"
	s.expect(0, "1 unchanged\n", plain, "apply", "-f", "-", "--append-hash=kustomize")
	s.expect(0, "+ created   ConfigMap NS/x-64686gkt6c\n1 created\n", plain, "apply",
		"-f", "-", "--append-hash", "--server-side=false")
}

func TestOnlyASetMayReachBeyondTheNamedNamespace(t *testing.T) {
	s := newManifestSession(t)
	elsewhere := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, namespace: " + s.server.Namespace(t) + "}\n"
	if _, errOut := s.run(1, elsewhere, "apply", "-f", "-"); !strings.Contains(errOut, `"NS" was asked for; drop -n`) {
		t.Errorf("the refusal was: %s", errOut)
	}
	s.run(0, elsewhere, "apply", "-f", "-", "--applyset", "wide")
	s.server.Kubectl(t, "get", "secret", "wide", "-n", s.ns)
}

func TestManifestCommandsRefuse(t *testing.T) {
	s := newManifestSession(t)
	for _, tc := range []struct {
		args, stdin string
		code        int
		want        []string
	}{
		{"apply", "", 1, []string{"-f PATH or -k DIR"}},
		{"diff -f a.yaml b.yaml", "", 2, []string{`unexpected argument "b.yaml"`}},
		{"diff --no-such-flag", "", 2, []string{"see 'pando diff --help'"}},
		{"diff -f no-such-file.yaml", "", 2, []string{"no-such-file.yaml"}},
		{"apply -f - --dry-run=maybe", settings, 1, []string{"use server or client"}},
		{"apply -f - --prune", settings, 1, []string{"--prune needs --applyset"}},
		{"apply -f -", "# nothing\n", 1, []string{"holds no objects"}},
		{"apply -f - --applyset s --prune", "", 1, []string{"--allow-empty"}},
		{"delete -f - --applyset s", settings, 1, []string{"applyset", "filename"}},
		{"apply -f ../../apply/testdata/duplicates/a.yaml -f -", settings + "typ: Opaque\n", 1, []string{
			"nothing was changed", "a.yaml:1", "a.yaml:6", "a.yaml:15", "a.yaml:16",
			`<stdin>:15: Secret NS/login: unknown field typ; did you mean "type"?`}},
	} {
		out, errOut := s.run(tc.code, tc.stdin, strings.Fields(tc.args)...)
		for _, want := range tc.want {
			if out != "" || !strings.Contains(errOut, want) {
				t.Errorf("pando %s printed %q and %q, want only an error with %q", tc.args, out, errOut, want)
			}
		}
	}
	if left := s.server.Kubectl(t, "get", "secrets", "-n", s.ns, "-o", "name"); left != "" {
		t.Errorf("a refused input left %s", left)
	}
}

func TestInterruptedApplySaysHowToGoOn(t *testing.T) {
	s := newManifestSession(t)
	proxy := apiproxy.Start(t, s.server.Config)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	proxy.Intercept(apiproxy.When(func(r *http.Request) bool { return r.Method == http.MethodPatch },
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			interrupt()
			apiproxy.Hang(w, r, next)
		}))
	var out, errOut strings.Builder
	argv := []string{"pando", "apply", "-f", "-", "-n", s.ns, "--kubeconfig", proxy.Kubeconfig,
		"--cache-dir", t.TempDir()}
	code := cli.Run(ctx, argv, cli.Streams{In: strings.NewReader(settings), Out: &out, ErrOut: &errOut})
	if code != 130 || !strings.Contains(errOut.String(), "run the same command again") ||
		!strings.HasSuffix(out.String(), "2 skipped\n") {
		t.Errorf("exit %d:\n%s%s", code, &out, &errOut)
	}
}

func TestExamplePlatformInstallsInOneRun(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Shared(t)
	for i, step := range []struct {
		verb string
		code int
	}{{"diff", 1}, {"apply", 0}, {"diff", 0}} {
		if out, errOut, code := runPando(t, server.Kubeconfig, "", step.verb,
			"-f", "../../examples/platform"); code != step.code || strings.Contains(errOut, "warning") {
			t.Fatalf("step %d exited with %d:\n%s%s", i, code, out, errOut)
		}
	}
}

func TestLeftoversAreShownUntilTakenOver(t *testing.T) {
	s := newManifestSession(t)
	const document = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {a: x}\n"
	s.server.Kubectl(t, "create", "configmap", "c", "--from-literal=a=x", "--from-literal=debug=on",
		"--field-manager=helm", "-n", s.ns)
	const stays = " ConfigMap NS/c (1 field stays that a fresh install would not have)\n    = data.debug stays: " +
		"set by \"helm\"; add --take-over to remove it\n"
	s.expect(0, "= claimed  "+stays+"1 claimed\n", document, "apply", "-f", "-")
	s.expect(0, "≠ differs  "+stays+"1 differs\n", document, "diff", "-f", "-")
	if out, _ := s.run(0, document, "diff", "-f", "-", "-o", "json"); !strings.Contains(out, `"leftovers"`) ||
		!strings.Contains(out, `"path": "data.debug"`) {
		t.Errorf("the JSON lacks the leftover:\n%s", out)
	}
	s.expect(1, "~ update    ConfigMap NS/c\n    - data.debug: \"on\"\n1 to update\n", document, "diff",
		"-f", "-", "--take-over")
	s.run(0, document, "apply", "-f", "-", "--take-over")
	s.expect(0, "1 unchanged\n", document, "diff", "-f", "-")
}

func TestPruningSaysWhereAndKeepsToItsLimit(t *testing.T) {
	s := newManifestSession(t)
	prune := []string{"-f", "-", "--applyset", "app", "--prune"}
	if _, errOut := s.run(0, settings, append([]string{"apply"}, prune...)...); errOut != "" {
		t.Errorf("a run that deletes nothing said: %s", errOut)
	}
	fewer, _, _ := strings.Cut(settings, "---")
	place := ` from set "app" in namespace "NS" of cluster "`
	for _, tc := range []struct {
		args string
		code int
		want []string
	}{
		{"apply --max-prune 0", 1, []string{"would lose 1 of its 2 members (Secret NS/login)"}},
		{"diff --max-prune 49%", 2, []string{"the limit is 49%", "raise --max-prune"}},
		{"diff --max-prune 50%", 1, []string{"Would delete" + place, s.server.Config.Host}},
		{"apply --max-prune 1", 0, []string{"Deleted" + place, s.server.Config.Host}},
	} {
		_, errOut := s.run(tc.code, fewer, append(strings.Fields(tc.args), prune...)...)
		for _, want := range tc.want {
			if !strings.Contains(errOut, want) {
				t.Errorf("pando %s printed %q, want %q", tc.args, errOut, want)
			}
		}
	}
}
