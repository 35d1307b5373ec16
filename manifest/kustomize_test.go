package manifest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/manifest"
)

func TestKustomizeBuildsAndPlacesObjectsInTheirSources(t *testing.T) {
	inFolder(t, map[string]string{
		"base/kustomization.yaml": "resources: [all.yaml]",
		"base/all.yaml": "\ufeff" + strings.ReplaceAll(configMap("a")+"---\n"+widget+"spec: {replicas: 1}\n",
			"\n", "\r\n"),
		"prod/kustomization.yaml": "namePrefix: prod-\nresources: [../base]\nconfigMapGenerator: [{name: gen, " +
			"literals: [a=b]}]\n" +
			`patches: [{target: {kind: Widget}, patch: '[{"op": "replace", "path": "/spec/replicas", "value": 3}]'}]`,
	})
	for _, dir := range []string{"prod", "prod/kustomization.yaml"} {
		objects, err := manifest.Read(t.Context(), manifest.Input{Kustomize: dir})
		positions := "prod-a@base/all.yaml:1 prod-w@base/all.yaml:5 prod-gen-4h2mbtbbt6@prod/kustomization.yaml"
		if err != nil || placed(objects) != positions {
			t.Fatalf("got %s, %v\nwant %s", placed(objects), err, positions)
		}
		want := fields{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": fields{"name": "prod-w"},
			"spec": fields{"replicas": int64(3)}}
		if diff := cmp.Diff(want, objects[1].Object); diff != "" {
			t.Error(diff)
		}
		if got := objects[1].At("spec", "replicas").String(); got != "base/all.yaml:8" {
			t.Errorf("spec.replicas is at %s", got)
		}
	}
}

func TestKustomizeKeepsOriginsThatTheUserAskedFor(t *testing.T) {
	inFolder(t, map[string]string{"kustomization.yaml": "resources: [a.yaml]\nbuildMetadata: [originAnnotations]",
		"a.yaml": configMap("a")})
	objects, err := manifest.Read(t.Context(), manifest.Input{Kustomize: "."})
	if err != nil || objects[0].GetAnnotations()["config.kubernetes.io/origin"] != "path: a.yaml\n" {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestKustomizeErrorsShowNoSecret(t *testing.T) {
	const resources = "resources: [a.yaml]\n"
	for name, test := range map[string]struct{ kustomization, file, want string }{
		"syntax": {resources, secret + "stringData:\n  a: *hunter2\n", "a.yaml:5: invalid YAML"},
		"repeated key": {resources, secret + "stringData:\n  a: hunter2\n  a: hunter2\n",
			`a.yaml:6: key "a" is repeated`},
		"no name":    {resources, "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}", "missing metadata.name"},
		"no kind":    {resources, "apiVersion: v1\nmetadata: {name: a}\nstringData: {a: hunter2}", "missing kind"},
		"not base64": {resources, secret + "data: {a: hunter2}", "a.yaml:4: Secret s: data.a is not valid base64"},
		"alias bomb": {resources, aliasBomb(30), "aliases expand past the limit"},
		"literal":    {"secretGenerator: [{name: s, literals: [hunter2]}]", "", "invalid literal source"},
		"env file": {"secretGenerator: [{name: s, envs: [a.yaml]}]", "A=hunter2\xff",
			"a.yaml:1: the text is neither"},
		"patch": {resources + "patches: [{patch: 'stringData: {a: hunter2}'}]", secret, "unable to parse"},
		"colon in env": {"secretGenerator: [{name: s, envs: [a.yaml]}]", "password: hunter2\n",
			"has a key that is not valid"},
		"colon literal": {"secretGenerator: [{name: s, literals: ['password: hunter2=']}]", "",
			"has a key that is not valid"},
		"repeated env": {"secretGenerator: [{name: s, envs: [a.yaml, a.yaml]}]",
			"password: hunter2\n", "repeats the key"},
		"inline patch": {resources + "patchesStrategicMerge:\n- |\n  kind: Secret\n  stringData:\n    p: a//hunter2\n",
			secret, "the inline text is neither"},
		"broken patch": {resources + "patchesStrategicMerge:\n- |\n  stringData:\n    p: [//hunter2\n", secret,
			"the inline text is neither"},
		"inline config": {"generators:\n- |\n  kind: SecretGenerator\n  literals: [p=hunter2]\n", "", "(hidden)"},
		"too large": {resources, widget + "spec: [" + strings.Repeat("a,", 2<<20) + "]",
			"a.yaml:1: the object is larger"},
		"absent file": {"resources: [absent.yaml]", "", "absent.yaml"},
		"unknown key": {"resource: [a.yaml]", "", `unknown field "resource"`},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"kustomization.yaml": test.kustomization, "a.yaml": test.file})
			_, err := manifest.Read(t.Context(), manifest.Input{Kustomize: "."})
			if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v\nwant %s", err, test.want)
			}
		})
	}
}
