package addon

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	definition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.net.example}
spec:
  group: net.example
  scope: Cluster
  names: {kind: Pool, plural: pools}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	agent = `---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: agent, image: net/agent:1}]}
`
	pool = "{apiVersion: net.example/v1, kind: Pool, metadata: {name: pods}}"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func load(t *testing.T, addons []v1alpha1.ClusterAddon, source bundle.Source) (*Set, error) {
	return Loader{Source: source}.Load(t.Context(), "edge", v1alpha1.ClusterSpec{Version: "v1.34.3", Addons: addons})
}

func TestAnAddonsLife(t *testing.T) {
	server := sandboxtest.Shared(t)
	converge := func(want map[string]Difference, addons ...v1alpha1.ClusterAddon) {
		t.Helper()
		set, err := load(t, addons, bundle.Source{})
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			got, err := set.Observe(t.Context(), server.Config)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatal(err, diff)
			}
			for _, a := range addons {
				if err := set.Apply(t.Context(), server.Config, a.Name); err != nil {
					t.Fatal(err)
				}
				want[a.Name] = Difference{}
			}
		}
	}
	net, pools := v1alpha1.ClusterAddon{Name: "net", Manifests: definition + agent}, v1alpha1.ClusterAddon{
		Name: "pools", Manifests: pool,
	}
	converge(map[string]Difference{"net": {Writes: 2}, "pools": {Writes: 1}}, net, pools)

	server.Kubectl(t, "-n", "kube-system", "set", "image", "daemonset/agent", "agent=other")
	converge(map[string]Difference{"net": {Writes: 1}, "pools": {}}, net, pools)

	net.Manifests, pools.State = definition, v1alpha1.StateAbsent
	converge(map[string]Difference{"net": {Deletes: 1}, "pools": {Deletes: 2}}, net, pools) // the ApplySet goes too
	if left := server.Kubectl(t, "get", "daemonsets,pools", "-A", "-o", "name"); left != "" {
		t.Errorf("left %s", left)
	}

	s := newSite(t)
	s.publish(strings.Replace(agent, "{name: agent}", "{name: {{ .Values.tag }} }", 1)+`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: post-install}}}`, "1.0.0")
	web := v1alpha1.ClusterAddon{Name: "web", Vars: map[string]string{}, Sources: []v1alpha1.AddonSource{{
		Chart: &v1alpha1.ChartSource{URL: s.URL + "/charts/web", ChartSettings: v1alpha1.ChartSettings{
			Namespace: "web", Values: &runtime.RawExtension{Raw: []byte(`{"tag": "${CLUSTER_NAME}"}`)},
		}},
	}}}
	converge(map[string]Difference{"web": {Writes: 3}}, web) // with the namespace
	server.Kubectl(t, "-n", "web", "get", "daemonset/edge", "configmap/hook")

	set, _ := load(t, []v1alpha1.ClusterAddon{
		{Name: "typo", Manifests: strings.Replace(pool, "Pool", "Poll", 1)},
	}, bundle.Source{})
	if _, err := set.Observe(t.Context(), server.Config); err == nil || !strings.Contains(err.Error(), "addon typo") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedDownloadSaysThatTheBundleLacksIt(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	loader := Loader{Source: bundle.Source{CacheDir: t.TempDir()}, Bundle: &bundle.Bundle{}}
	_, err := loader.Load(t.Context(), "edge", v1alpha1.ClusterSpec{Version: "v1.34.3", Addons: []v1alpha1.ClusterAddon{
		{Name: "net", URL: site.URL + "/net.yaml", SHA256: strings.Repeat("0", 64)},
	}})
	if !strings.Contains(fmt.Sprint(err), "the bundle does not have this source") {
		t.Errorf("the error is %v", err)
	}
}

func TestLoad(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, agent)
	}))
	defer server.Close()
	source := bundle.Source{CacheDir: t.TempDir()}
	url := server.URL + "/agent.yaml?token=s3cret"

	_, err := load(t, []v1alpha1.ClusterAddon{
		{Name: "changed", URL: url, SHA256: strings.Repeat("0", 64)},
		{Name: "empty", Manifests: "# nothing"},
		{Name: "broken", Manifests: agent + "---\nkind: [Pod"},
	}, source)
	for _, want := range []string{"addon changed: download " + server.URL + "/agent.yaml: its SHA-256 is",
		"addon empty holds no objects", "addon broken:1"} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	for range 2 { // the second time from the cache
		set, err := load(t, []v1alpha1.ClusterAddon{
			{Name: "net", URL: url, SHA256: fmt.Sprintf("%X", sha256.Sum256([]byte(agent)))},
		}, source)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]string{"docker.io/net/agent:1"}, set.Images()); diff != "" {
			t.Error(diff)
		}
		server.Close()
	}
}
