package addon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/addon/chart"
)

func TestVars(t *testing.T) {
	s := newSite(t)
	s.secrets["m"] = files{"all.yaml": `# ${IN_A_COMMENT}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-${CLUSTER_NAME}, labels: {n: ${N}}}
spec:
  replicas: ${N}
  paused: ${YES}
  template: {spec: {containers: [{args: [${N}, "${TEXT}", $${N}, $N, "${N:-1}"]}]}}
---
apiVersion: example.com/v1
kind: Thing
metadata: {name: a}
spec: {number: ${N}, quoted: "${N}", version: ${V}, text: ${TEXT}, ${N}: key}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b, annotations: {pando.dev/substitute: "false"}}
data: {a: "${KEPT} $${N}"}
`}
	fetched := s.fetch(`
sources: [configMap: {name: m}]
vars: {"N": "2", "YES": "true", V: "1.10", TEXT: "a: \"b\"\n---\n${N} #"}
overrides:
- {clusterSelector: {matchLabels: {env: prod}}, vars: {"N": "5"}}
- {clusterSelector: {matchLabels: {size: large}}, vars: {"N": "9"}}`, nil)
	for want, labels := range map[string]map[string]string{
		"2": nil, "5": {"env": "prod"}, "9": {"env": "prod", "size": "large"},
	} {
		content := s.render(fetched, target("c1", labels))
		var got string
		for _, object := range content.Objects() {
			encoded, err := json.Marshal(object.Object)
			s.must(err)
			got += string(encoded)
		}
		for _, part := range []string{
			`{"labels":{"n":"@"},"name":"web-c1"}`, `"paused":true,"replicas":@,`,
			`"args":["@","a: \"b\"\n---\n${N} #","${N}","$N","${N:-1}"]`,
			`{"@":"key","number":@,"quoted":"@","text":"a: \"b\"\n---\n${N} #","version":"1.10"}`, `"${KEPT} $${N}"`,
		} {
			if part = strings.ReplaceAll(part, "@", want); !strings.Contains(got, part) {
				t.Errorf("no %s in %s", part, got)
			}
		}
		if isBase := content.Digest == fetched.RevisionFor("c1", nil); isBase != (labels == nil) {
			t.Errorf("%v has the revision %s", labels, content.Digest)
		}
	}

	s.secrets["typo"] = files{"a.yaml": configMap("a", "${REPLICA}"),
		"b.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {a: "x${s3cret}"}}`}
	s.refuses(`{sources: [secret: {name: typo}], vars: {REPLICAS: "1"}}`,
		"Secret typo/a.yaml:6: ConfigMap a: data.a: ${REPLICA} is undefined; did you mean ${REPLICAS}?",
		"b.yaml:1: Secret b: stringData.a: a variable in it is undefined")
	s.refuses(`{sources: [secret: {name: m}], vars: {CLUSTER_NAME: a, a-b: c}}`,
		"CLUSTER_NAME: is always", "not a name")
	s.refuses(`{sources: [secret: {name: typo}], overrides: [{clusterSelector: {}, values: {a: 1}}]}`,
		"no source is a chart")
	s.refuses(`sources: [{secret: {name: m}, path: a}]`, "spec.sources[0]: give exactly one")
}

const webChart = `chart: {url: "http://$HOST/charts/web"`

func TestEachTargetGetsItsOwnChart(t *testing.T) {
	s := newSite(t)
	s.publish(configMap("{{ .Release.Name }}", `"{{ .Values.replicas }}:{{ kindOf .Values.replicas }} `+
		`{{ .Values.tag }}:{{ kindOf .Values.tag }} {{ .Values.key }} r{{ .Release.Revision }} `+
		`{{ (lookup "v1" "Secret" "a" "b").found | kindOf }} ${N}"`)+`---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}`, "1.0.0")
	s.secrets["v"] = files{"values.yaml": `{key: "${k}", replicas: 0}`}
	fetched := s.fetch(`
vars: {"N": "123456789012"}
sources:
- `+webChart+`, release: a, namespace: a, valuesFrom: [secret: {name: v}], values: {replicas: "${N}", tag: "${N}"}}
- `+webChart+`, release: b, namespace: b, values: {replicas: 2, gone: null}}
overrides: [{clusterSelector: {matchLabels: {env: prod}}, release: b, values: {tag: "${CLUSTER_NAME}"}}]`, nil)
	prod := target("p1", map[string]string{"env": "prod"})
	prod.Release = func(release, _ string) (int, bool) { return map[string]int{"a": 3, "b": 4}[release], false }
	prod.Cluster.Lookup = func(_ context.Context, q chart.Query) (map[string]any, error) {
		return map[string]any{"found": int64(len(q.Name))}, nil
	}
	content, other := s.render(fetched, prod), s.render(fetched, target("c1", nil))
	if got, want := summarize(content), "a/a=123456789012:int64 123456789012:string ${k} r3 int64 ${N} "+
		"b/b=2:float64 p1:string  r4 int64 ${N}"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := fmt.Sprint(content.Namespaces, content.HooksOf["b"][0].GetNamespace(),
		len(content.Hooks)); got != "[a b]b2" {
		t.Errorf("got %s", got)
	}
	if a, b := content.ChartDigests, other.ChartDigests; a["a"] != b["a"] || a["b"] == b["b"] {
		t.Errorf("the override of b gives the digests %v and %v", a, b)
	}
	prod.Cluster.Lookup = func(context.Context, chart.Query) (map[string]any, error) {
		return nil, errors.New("forbidden")
	}
	if _, err := fetched.Render(t.Context(), prod); err == nil || !strings.Contains(err.Error(), "forbidden") {
		t.Errorf("a failed lookup gave %v", err)
	}
	s.refuses("sources: ["+webChart+"}, "+webChart+"}]", `two charts have the release name "web"`)
	s.refuses("{sources: ["+webChart+"}], overrides: [{clusterSelector: {}, release: db}]}", `the release "db"`)
	s.refuses("{sources: ["+webChart+`, values: {a: ["${X}"]}}], vars: {}}`, "values.a[0]: ${X} is undefined")
}

func TestChartsAreContained(t *testing.T) {
	s := newSite(t)
	const spec = "sources: [" + webChart + "}]"
	for template, want := range map[string]string{
		"\n{{ .Values.a.b }}":        "web/templates/all.yaml:2",
		`{{ env "HOME" }}`:           `function "env" not defined`,
		`{{ repeat 40000000 "#" }}`:  "larger than the limit of 32 MiB",
		`{{ repeat 600000000 "#" }}`: "more than 512 MiB of memory",
	} {
		s.publish(template, "1.0.0")
		s.refuses(spec, "chart web 1.0.0", want)
	}
	s.write("", files{"file": "s3cret"})
	s.publish(configMap("a", `"{{ .Files.Get "`+s.dir+`/file" }}{{ getHostByName "localhost" }}"`), "1.0.0")
	healthy := s.fetch(spec, nil)

	s.publish(`{{ lookup "v1" "Secret" "a" "b" }}{{ $n := until 100000 }}`+
		"{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}", "1.0.0")
	endless, started, ended := s.fetch(spec, nil), make(chan bool), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range cap(endless.slots) {
		to := target("c1", nil)
		to.Cluster.Lookup = func(context.Context, chart.Query) (map[string]any, error) {
			started <- true
			return map[string]any{}, nil
		}
		go func() { _, err := endless.Render(ctx, to); ended <- err }()
		<-started
	}
	s.expect(healthy, "kube-system/a=")
	cancel()
	for range cap(endless.slots) { // Render returns only once its child has ended.
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}
