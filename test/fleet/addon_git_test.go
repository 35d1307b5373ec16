package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

// chartFiles is a chart in a folder. It draws a token at random, and each hook is a ConfigMap named RELEASE-EVENT.
func chartFiles(name, values string) map[string]string {
	return map[string]string{
		name + "/Chart.yaml": "{apiVersion: v2, name: " + name + ", version: 1.0.0}", name + "/values.yaml": values,
		name + "/templates/all.yaml": `
{{- if and .Values.failsOn (eq (toString .Values.failsOn) (toString .Values.cluster)) }}{{ fail "not here" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data: {k: "{{ .Values.k }} {{ .Values.size }} {{ .Values.cluster }}", token: {{ randAlpha 9 | quote }} }
{{- range list "pre-install" "post-upgrade" "pre-rollback" "pre-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $.Release.Name }}-{{ . }}, annotations: {helm.sh/hook: {{ . }} } }
{{- end }}`,
	}
}

// gitServer can have an outage.
type gitServer struct {
	*httptest.Server
	outage atomic.Pointer[http.HandlerFunc]
}

func (s *gitServer) before(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if outage := s.outage.Load(); outage != nil {
			outage.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// stopAnswering returns once a request hangs. After refuse, that one and all others fail.
func (s *gitServer) stopAnswering(t *testing.T) (refuse func()) {
	hanging, refuse := context.WithCancel(t.Context())
	var isAsked atomic.Bool
	s.outage.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		isAsked.Store(true)
		<-hanging.Done()
		w.WriteHeader(http.StatusBadGateway)
	})))
	sandboxtest.Eventually(t, "a request to the Git server", func() error {
		if !isAsked.Load() {
			return errors.New("there is none")
		}
		return nil
	})
	return refuse
}

// serveGit returns a server with a repository at /repo, and a function that commits files to it and returns the ID.
func serveGit(t *testing.T) (*gitServer, func(map[string]string) string) {
	root := t.TempDir()
	program, err := exec.LookPath("git")
	must(t, err)
	git := func(args ...string) string {
		cmd := exec.Command(program, append([]string{"-c", "user.name=a", "-c", "user.email=a@a.test"}, args...)...)
		cmd.Dir, cmd.Env = filepath.Join(root, "repo"), []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		must(t, err)
		return strings.TrimSpace(string(out))
	}
	server := &gitServer{}
	server.Server = httptest.NewServer(server.before(&cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	}))
	t.Cleanup(server.Close)
	must(t, os.Mkdir(filepath.Join(root, "repo"), 0o700))
	git("init", "-b", "main")
	return server, func(files map[string]string) string {
		writeFiles(t, filepath.Join(root, "repo"), files)
		git("add", ".")
		git("commit", "-m", "change")
		return git("rev-parse", "HEAD")
	}
}

func (m member) field(o *unstructured.Unstructured, template string) string {
	m.t.Helper()
	value, err := m.tryField(o, template)
	must(m.t, err)
	return value
}

// atRest waits for two more checks of each of three clusters, and fails if they wrote for the Addon in namespace.
func (f *addonFleet) atRest(t *testing.T, namespace string) {
	t.Helper()
	for _, m := range f.members {
		m.proxy.Reset()
	}
	sandboxtest.Eventually(t, "two checks of each cluster", func() error {
		for _, m := range f.members[1:4] {
			record := "/secrets/pando.hooks.pando-fleet-" + namespace // Each check begins by reading it.
			if n := strings.Count(fmt.Sprint(m.proxy.Requests()), record); n < 3 {
				return fmt.Errorf("a cluster has begun %d", n)
			}
		}
		return nil
	})
	for _, m := range f.members[1:4] {
		if writes := writesThrough(m.proxy, namespace); writes != nil {
			t.Errorf("at rest, it wrote %q", writes)
		}
	}
}

// git runs alone, since it sets the operator's config. c2 and c3 are staging, and c1 is production.
func (f *addonFleet) git(t *testing.T) {
	hub, prod, staging := f.hub(t), f.member(t, 1), f.member(t, 2)
	server, push := serveGit(t)
	first := push(chartFiles("web", "k: one"))
	addon := resource("Addon", "git", "app", `
spec:
  clusterSelector: {}
  interval: 1s
  deletionPolicy: Delete
  sources:
  - git: {url: "`+server.URL+`/repo", ref: main, path: web, namespace: git, values: {cluster: "${CLUSTER_NAME}"}}
  vars: {SIZE: small}
  overrides: [{clusterSelector: {matchLabels: {env: prod}}, values: {size: large}}]
  rollout: {waveSize: 100%, stages: [matchLabels: {env: staging}], rollbackOnFailure: true}`)
	document, err := json.Marshal(addon.Object)
	must(t, err)
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"addon.yaml": string(document)})
	object := func(name string) *unstructured.Unstructured { return resource("ConfigMap", "git", name) }
	hub.create(resource("Namespace", "", "git"), addon)
	f.join(t, "git", 1, "env: prod")
	f.join(t, "git", 2, "env: staging")
	f.join(t, "git", 3, "env: staging")
	hub.awaitAddon(addon, status.FailedStatus, "downloadHosts in the operator's config does not allow")

	f.setConfig(t, fmt.Sprintf("downloadHosts: [%q]", server.Listener.Addr()))
	hub.awaitAddon(addon, status.CurrentStatus, "3/3", first)
	prod.has(object("web"), settingValue, "one large c1")
	staging.has(object("web"), settingValue, "one  c2")
	token, hook := staging.field(object("web"),
		"{.data.token}"), staging.field(object("web-pre-install"), "{.metadata.uid}")

	// Drift is corrected with what was drawn, and without hooks. A restart draws nothing either.
	staging.delete(object("web"))
	staging.await(object("web"), "{.data.token}", token)
	hub.awaitEvent("git", "DriftCorrected", "cluster c2")
	f.operator.Stop(t)
	f.operator.Start(t)
	f.atRest(t, "git")
	staging.has(object("web-pre-install"), "{.metadata.uid}", hook)
	staging.lacks(object("web-post-upgrade"))

	// Drift is corrected also while the Git server does not answer, and when it refuses.
	refuse := server.stopAnswering(t)
	staging.delete(object("web"))
	staging.await(object("web"), "{.data.token}", token)
	hub.awaitAddon(addon, status.CurrentStatus, "3/3") // The request has not timed out yet.
	refuse()
	hub.awaitAddon(addon, status.FailedStatus, "SourceUnavailable", "/repo", "3/3", first)
	hub.patch(addon, "spec: {rollout: {timeout: 4m}}")
	hub.await(addon, "{.status.observedGeneration}", "2")
	staging.delete(object("web"))
	staging.await(object("web"), "{.data.token}", token)
	hub.patch(addon, "spec: {vars: {SIZE: other}}")
	hub.awaitAddon(addon, status.FailedStatus, "InvalidInput")
	hub.patch(addon, "spec: {vars: {SIZE: small}}")
	hub.awaitAddon(addon, status.FailedStatus, "SourceUnavailable")
	server.outage.Store(nil)
	hub.awaitAddon(addon, status.CurrentStatus, "3/3")
	f.atRest(t, "git")

	// The command sees what the operator has delivered, and leaves changes to it.
	command := func(verb string) (string, error) {
		return operatortest.Pando(t, hub.Kubeconfig, "addon", verb, "-f", dir+"/addon.yaml")
	}
	for _, verb := range []string{"diff", "apply"} {
		if out, err := command(verb); err != nil || strings.Count(out, "1 unchanged") != 3 {
			t.Errorf("%s printed %s, and returned %v", verb, out, err)
		}
	}
	writeFiles(t, dir, map[string]string{"addon.yaml": strings.Replace(string(document), "large", "huge", 1)})
	out, err := command("diff")
	refusedFor(t, err, "exit code 1")
	if _, last, _ := strings.Cut(out, "app on c1:"); !strings.Contains(last, "one huge c1") ||
		!strings.Contains(last, "post-upgrade hook") || strings.Count(out, "1 unchanged") != 2 {
		t.Errorf("the diff is %s", out)
	}
	_, err = command("apply")
	refusedFor(t, err, "the operator delivers Addon git/app to c1 and would undo this change")
	if writes := writesThrough(staging.proxy, "git"); writes != nil {
		t.Errorf("the command wrote %q", writes)
	}

	// A push that fails on one cluster of the first wave takes the other back too, and never reaches production.
	push(map[string]string{"web/values.yaml": "{k: two, failsOn: c3}"})
	hub.awaitAddon(addon, status.FailedStatus, `"reason":"RolledBack"`, "not here")
	hub.has(addon, addonStates, "Pending RolledBack RolledBack")
	staging.has(object("web"), "{.data.k} {.data.token}", "one  c2 "+token)
	staging.has(object("web-post-upgrade"), "{.kind}", "ConfigMap")
	staging.has(object("web-pre-rollback"), "{.kind}", "ConfigMap")
	prod.lacks(object("web-post-upgrade"))

	// While it is paused, it corrects nothing. Then one push reaches every cluster.
	hub.patch(addon, "spec: {paused: true}")
	hub.await(addon, `{.status.conditions[?(@.type=="Paused")].status}`, "True")
	fixed := push(map[string]string{"web/values.yaml": "k: three"})
	_, err = command("apply")
	must(t, err)
	prod.has(object("web"), settingValue, "three huge c1")
	hub.has(addon, addonStates, "Pending RolledBack RolledBack")
	hub.patch(addon, "spec: {paused: false}")
	hub.awaitAddon(addon, status.CurrentStatus, "3/3", fixed)
	prod.has(object("web"), settingValue, "three large c1")
	hub.has(addon, `{.status.rolledBack}{.status.conditions[?(@.type=="Paused")]}`, "")

	hub.delete(addon)
	hub.awaitGone(addon)
	prod.lacks(object("web"))
	prod.has(object("web-pre-delete"), "{.kind}", "ConfigMap")
	if left := prod.Kubectl(t, "get", "secrets", "-n", "kube-system", "-o", "name"); strings.Contains(left, "git.app") {
		t.Errorf("left %s", left)
	}
}
