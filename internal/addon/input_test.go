package addon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/manifest"
)

// asSaved returns a text as Git, editors and PowerShell write it on Windows.
func asSaved(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	return map[string]string{"CRLF": crlf, "BOM": "\ufeff" + text, "UTF-16": utf16}
}

func TestVarsInEveryEncoding(t *testing.T) {
	s := newSite(t)
	const text = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\nspec: {a: ${N}, b: \"${N}\"}\n"
	for form, saved := range asSaved(text) {
		s.secrets["m"] = files{"a.yaml": saved}
		content := s.render(s.fetch(`{sources: [secret: {name: m}], vars: {"N": "2"}}`, nil), target("c1", nil))
		spec, _ := content.Objects()[0].Object["spec"].(map[string]any)
		if spec["a"] != int64(2) || spec["b"] != "2" {
			t.Errorf("%s: got %#v", form, spec)
		}
	}
}

func TestEncryptedFilesInEveryEncoding(t *testing.T) {
	s, encrypt := newSite(t), sandboxtest.SOPS(t)
	content := files{
		"a.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "one"}}`,
		"b.yaml": configMap("b", "two"), "c.env": "a=abc\n", "d.txt": "a\r\n",
	}
	s.write("repo", content)
	s.write("repo", files{"kustomization.yaml": "{resources: [a.json, b.yaml], " +
		"generatorOptions: {disableNameSuffixHash: true}, " +
		"secretGenerator: [{name: c, envs: [c.env]}, {name: d, files: [a=d.txt]}]}"})
	for name := range content {
		path := filepath.Join(s.dir, "repo", name)
		encrypt(path)
		encrypted, err := os.ReadFile(path)
		s.must(err)
		content[name] = string(encrypted)
	}
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(s.dir, "none"))
	var err error
	s.fetcher.Local, err = NewLocal(s.dir)
	s.must(err)
	for form := range asSaved("") {
		t.Log(form)
		for name, encrypted := range content {
			s.write("repo", files{name: asSaved(encrypted)[form]})
		}
		s.expect(s.fetch("sources: [path: repo]", nil), "a=one b=two c=YWJj d=YQ0K")
	}
	s.write("repo", files{"c.env": content["c.env"] + "\x1a"})
	s.refuses("sources: [path: repo]", "c.env: this is encrypted with SOPS")
}

func TestErrorsOfAnAddonHaveTheirLines(t *testing.T) {
	objects, err := manifest.Parse("f", []byte(`apiVersion: pando.dev/v1alpha1
kind: Addon
metadata: {name: a}
spec:
  sources:
  - path: a
  - path: b
    paths: c
  vars:
    N.1: 2
  rollout:
    maxFailures: "1"
`))
	if err != nil {
		t.Fatal(err)
	}
	_, err = DecodeResource(objects[0], "default")
	for _, want := range []string{"f:8: spec.sources[1].paths", `f:10: spec.vars["N.1"]`, "f:12: spec.rollout.max"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}
