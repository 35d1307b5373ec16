// Package charts_test runs the command on Helm charts, with the real Helm as the oracle.
package charts_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMain(m *testing.M) {
	// The user's own logins must not reach a test's repository.
	for _, variable := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "DOCKER_CONFIG"} {
		_ = os.Setenv(variable, filepath.Join(os.DevNull+".missing", variable))
	}
	sandboxtest.Main(m)
}

// fixture is a namespace, a folder of charts, and a proxy that sees Pando's requests.
type fixture struct {
	*testing.T
	server  *sandboxtest.Server
	proxy   *apiproxy.Proxy
	ns, dir string
}

// newFixture unpacks testdata/NAME.txtar for each name.
func newFixture(t *testing.T, names ...string) *fixture {
	server := sandboxtest.Shared(t)
	f := &fixture{t, server, apiproxy.Start(t, server.Config), server.Namespace(t), t.TempDir()}
	for _, name := range names {
		archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
		f.must(err)
		for _, file := range archive.Files {
			f.write(file.Name, string(file.Data))
		}
	}
	return f
}

// inAnotherNamespace shares the charts.
func (f *fixture) inAnotherNamespace() *fixture {
	other := *f
	other.ns = f.server.Namespace(f.T)
	return &other
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(name, content string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.must(os.WriteFile(f.path(name), []byte(strings.ReplaceAll(content, "$NS", f.ns)), 0o644))
}

// words splits a command line, in which ./ stands for the fixture's folder.
func (f *fixture) words(line string) []string {
	return strings.Fields(strings.ReplaceAll(line, " ./", " "+f.dir+"/"))
}

func (f *fixture) try(ctx context.Context, line string) (output string, code int) {
	var out, errOut strings.Builder
	argv := []string{"pando", "--kubeconfig", f.proxy.Kubeconfig, "--cache-dir", f.path("cache"), "-n", f.ns}
	code = cli.Run(ctx, append(argv, f.words(line)...),
		cli.Streams{In: strings.NewReader(""), Out: &out, ErrOut: &errOut})
	return out.String() + errOut.String(), code
}

// pando requires an exit code and some texts, and returns the standard output followed by the standard error.
func (f *fixture) pando(wantCode int, line string, want ...string) string {
	f.Helper()
	output, code := f.try(f.Context(), line)
	if code != wantCode {
		f.Fatalf("pando %s: exit code %d, want %d:\n%s", line, code, wantCode, output)
	}
	for _, text := range want {
		if !strings.Contains(output, text) {
			f.Errorf("pando %s lacks %q:\n%s", line, text, output)
		}
	}
	return output
}

// withoutWrites is pando, and requires that nothing but a dry run is sent.
func (f *fixture) withoutWrites(wantCode int, line string, want ...string) string {
	f.Helper()
	f.proxy.Reset()
	output := f.pando(wantCode, line, want...)
	for _, request := range f.proxy.Requests() {
		if request.Method != http.MethodGet && !request.Query.Has("dryRun") {
			f.Errorf("pando %s sent %s %s:\n%s", line, request.Method, request.Path, output)
		}
	}
	return output
}

// converge previews, applies, and requires that both then have nothing to do. flags follow the verb.
func (f *fixture) converge(flags string, want ...string) string {
	f.Helper()
	f.withoutWrites(1, "diff "+flags)
	output := f.pando(0, "apply "+flags, want...)
	f.withoutWrites(0, "diff "+flags)
	f.withoutWrites(0, "apply "+flags)
	return output
}

func (f *fixture) helm(line string) string {
	f.Helper()
	return f.server.Helm(f.T, append(f.words(line), "-n", f.ns)...)
}

func (f *fixture) kubectl(line string) string {
	f.Helper()
	return strings.TrimSpace(f.server.Kubectl(f.T, append(f.words(line), "-n", f.ns)...))
}

func (f *fixture) wantField(object, path, want string) {
	f.Helper()
	if got := f.kubectl("get " + object + " -o jsonpath={" + path + "}"); got != want {
		f.Errorf("%s has %s %q, want %q", object, path, got, want)
	}
}

// objects returns what kubectl gets, by kind and name, less what the server, its controllers and the installer add.
func (f *fixture) objects(what string) map[string]map[string]any {
	f.Helper()
	return f.objectsOf(what + " -n " + f.ns)
}

// objectsOf is objects for any namespace.
func (f *fixture) objectsOf(what string) map[string]map[string]any {
	f.Helper()
	var list unstructured.UnstructuredList
	text := strings.ReplaceAll(f.server.Kubectl(f.T, f.words("get -o json "+what)...), `"`+f.ns+`"`, `"NAMESPACE"`)
	f.must(json.Unmarshal([]byte(text), &list))
	found := map[string]map[string]any{}
	for _, object := range list.Items {
		name := object.GetName()
		if name == "kube-root-ca.crt" || strings.HasPrefix(name, "pando.") ||
			strings.HasPrefix(name, "sh.helm.release.") {
			continue
		}
		metadata := map[string]string{}
		for _, entries := range []map[string]string{object.GetLabels(), object.GetAnnotations()} {
			for key, value := range entries {
				prefixes := []string{"meta.helm.sh/", "app.kubernetes.io/managed-by", "pando.dev/", "applyset.",
					"deployment.kubernetes.io/", "deprecated.daemonset."}
				if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
					metadata[key] = value
				}
			}
		}
		object.Object["metadata"] = metadata
		delete(object.Object, "status")
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIPs")
		found[object.GetKind()+" "+name] = object.Object
	}
	return found
}

func (f *fixture) wantEqual(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
