package manifest_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/manifest"
)

func mustHash(t *testing.T, text string, d manifest.Dialect) []manifest.Object {
	t.Helper()
	out, _, err := manifest.AppendHashes(mustParse(t, text), d, "default")
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// The vectors were computed by kubectl 1.34, kustomize 5.8 and kubernetes.core.
func TestAppendHashesMatchesTheOtherTools(t *testing.T) {
	data, err := os.ReadFile("testdata/hash-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		Input     json.RawMessage `json:"input"`
		Kubectl   string          `json:"kubectl"`
		Kustomize string          `json:"kustomize-raw"`
		Ansible   string          `json:"kubernetes.core"`
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors: %v", len(vectors), err)
	}
	for i, v := range vectors {
		for dialect, want := range map[manifest.Dialect]string{
			manifest.Kubectl: v.Kubectl, manifest.Kustomize: v.Kustomize, manifest.Ansible: v.Ansible,
		} {
			if got := mustHash(t, string(v.Input), dialect)[0].GetName(); want != "n/a" && got[2:] != want {
				t.Errorf("vector %d, %s: got %s, want %s", i, dialect, got, want)
			}
		}
	}
}

const podSpec = `{
  imagePullSecrets: [{name: SEC}, {name: outside}],
  initContainers: [{name: i, envFrom: [{configMapRef: {name: CM}}, {secretRef: {name: SEC}}]}],
  containers: [{name: x, env: [{name: x, value: x}, {name: a, valueFrom: {configMapKeyRef: {name: CM}}},
    {name: b, valueFrom: {secretKeyRef: {name: SEC}}}]}],
  volumes: [{name: x, configMap: {name: CM}}, {secret: {secretName: SEC}}, {csi: {nodePublishSecretRef: {name: SEC}}},
    {projected: {sources: [{configMap: {name: CM}}, {secret: {name: SEC}}]}}]}`

func TestReferencesFollowTheNewNames(t *testing.T) {
	const sources = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: default}, data: {a: b}}\n---\n" +
		"{apiVersion: v1, kind: SecretList, items: [{metadata: {name: x}, data: {a: Yg==}}]}\n---\n"
	before := strings.NewReplacer("CM", "x", "SEC", "x")
	after := strings.NewReplacer("CM", "x-64686gkt6c", "SEC", "x-k694gm4m9h")
	for _, user := range []string{
		"apiVersion: v1\nkind: Pod\nspec: " + podSpec,
		"apiVersion: v1\nkind: PodTemplate\ntemplate: {spec: " + podSpec + "}",
		"apiVersion: apps/v1\nkind: Deployment\nspec: {template: {spec: " + podSpec + "}}",
		"apiVersion: example.com/v1\nkind: Rollout\nspec: {template: {spec: " + podSpec + "}}",
		"apiVersion: batch/v1\nkind: CronJob\nspec: {jobTemplate: {spec: {template: {spec: " + podSpec + "}}}}",
		"apiVersion: v1\nkind: ServiceAccount\nsecrets: [{name: SEC}]\nimagePullSecrets: [{name: SEC}]",
		"apiVersion: networking.k8s.io/v1\nkind: Ingress\nspec: {tls: [{secretName: SEC}]}",
	} {
		for metadata, names := range map[string]*strings.Replacer{
			"{name: x}": after, "{name: x, namespace: other}": before,
		} {
			text := user + "\nmetadata: " + metadata
			in := mustParse(t, sources+before.Replace(text))
			out, _, err := manifest.AppendHashes(in, manifest.Kubectl, "default")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(mustParse(t, names.Replace(text))[0].Object, out[2].Object); diff != "" {
				t.Errorf("%s %s:\n%s", out[2].GetKind(), metadata, diff)
			}
			for i, untouched := range mustParse(t, sources+before.Replace(text)) {
				if diff := cmp.Diff(untouched.Object, in[i].Object); diff != "" {
					t.Errorf("the input was changed:\n%s", diff)
				}
			}
		}
	}
}

func TestReferencesListsEachOnce(t *testing.T) {
	pod := mustParse(t, "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: "+podSpec)[0]
	want := []manifest.Reference{{Kind: "ConfigMap", Name: "CM"}, {Kind: "Secret", Name: "SEC"},
		{Kind: "Secret", Name: "outside"}}
	if diff := cmp.Diff(want, manifest.References(pod.Unstructured)); diff != "" {
		t.Error(diff)
	}
}

func TestAnAnnotationOptsOut(t *testing.T) {
	out := mustHash(t, configMap(`x, annotations: {pando.dev/append-hash: "false"}`)+
		"---\napiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {volumes: [{configMap: {name: x}}]}",
		manifest.Kubectl)
	if name, used := out[0].GetName(), manifest.References(out[1].Unstructured)[0].Name; name != "x" || used != "x" {
		t.Errorf("the ConfigMap is %s and the pod uses %s", name, used)
	}
}

func TestAnsibleDialectWarnsOfWhatItIgnores(t *testing.T) {
	objects := mustParse(t, secret+"stringData: {a: b}")
	for dialect, want := range map[manifest.Dialect]int{manifest.Ansible: 1, manifest.Kubectl: 0} {
		_, warnings, err := manifest.AppendHashes(objects, dialect, "default")
		if err != nil || len(warnings) != want || (want == 1 && warnings[0].Position.Line != 4) {
			t.Errorf("%s: %v, %v", dialect, warnings, err)
		}
	}
}

func TestAppendHashesRefuses(t *testing.T) {
	for _, test := range []struct {
		text    string
		dialect manifest.Dialect
		want    string
	}{
		{configMap("x"), "helm", `unknown hash dialect "helm"`},
		{configMap(strings.Repeat("x", 243)), manifest.Kubectl, "passes 253 characters"},
		{configMap("x, annotations: {pando.dev/append-hash: nope}"), manifest.Kubectl, `must be "true" or "false"`},
		{configMap("x") + "---\n" + configMap("x") + "data: {a: b}", manifest.Kubectl,
			"f:5: ConfigMap x: a different copy is at f:1"},
	} {
		if _, _, err := manifest.AppendHashes(mustParse(t, test.text), test.dialect, "default"); err == nil ||
			!strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}
