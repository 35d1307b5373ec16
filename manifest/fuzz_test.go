package manifest_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/pando-k8s/pando/manifest"
)

// Any input gives errors with positions, or objects that survive a round trip through JSON.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		widget + "spec: {a: [1, 2.5, yes, ~], <<: {b: !!binary aGk=}}\n---\n" + secret + "data:\n  a: |\n    aGk=\n",
		configMapJSON("a") + "\n" + `{"apiVersion":"v1","kind":"List","items":[` + configMapJSON(`\u00e9`) + "]}",
		aliasBomb(2), "\xff\xfea\x00:\x00", "%YAML 1.1\n--- &a\n? *a\n...\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := manifest.Parse("f", data)
		if err != nil {
			errorPositions(t, err)
		}
		_ = manifest.Decode("f", data, new(config))
		_, _, _ = manifest.AppendHashes(objects, manifest.Ansible, "default")
		for _, o := range objects {
			if o.At("spec", "a", "0").Line < 1 {
				t.Errorf("%s has no line", o.GetName())
			}
			encoded, err := json.Marshal(o.DeepCopy().Object)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(o.Object, mustParse(t, string(encoded))[0].Object); diff != "" {
				t.Error(diff)
			}
		}
	})
}

// A plain value means what it means to the reader that kubectl uses.
func FuzzValuesAgreeWithKubectl(f *testing.F) {
	for _, seed := range strings.Fields("y No ON 0644 0o17 089 0x1F 0b11 -0b1 0b-1 1_0 +1 1. " +
		".5 ._5 1e3 1e400 -0.0 1e19 18446744073709551615 2001-02-03 1:30 .inf ~ Null 1.10") {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^[\w.:+~-]+$`)
	f.Fuzz(func(t *testing.T, value string) {
		if !plain.MatchString(value) {
			return
		}
		text := []byte(widget + "spec: " + value + "\n")
		var want fields
		wantErr := utilyaml.Unmarshal(text, &want)
		objects, err := manifest.Parse("f", text)
		if (err == nil) != (wantErr == nil) || (err == nil && !cmp.Equal(objects[0].Object, want)) {
			t.Errorf("%s: got %v, %v; want %#v, %v", value, objects, err, want["spec"], wantErr)
		}
	})
}

func TestCorpusReadsAsKubectlReadsIt(t *testing.T) {
	root := os.Getenv("PANDO_TESTDATA")
	if root == "" {
		t.Skip("PANDO_TESTDATA is not set")
	}
	objects, err := manifest.Read(t.Context(),
		manifest.Input{Paths: []string{filepath.Join(root, "corpus")}, Recursive: true})
	if err != nil || len(objects) == 0 {
		t.Fatalf("%d objects: %v", len(objects), err)
	}
	got := map[string][]fields{}
	for _, o := range objects {
		got[o.Position.File] = append(got[o.Position.File], o.Object)
	}
	for file, objects := range got {
		if diff := cmp.Diff(readAsKubectl(t, file), objects); diff != "" {
			t.Errorf("%s:\n%s", file, diff)
		}
	}
}

func readAsKubectl(t *testing.T, file string) (objects []fields) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		var object fields
		if err := errors.Join(err, utilyaml.Unmarshal(text, &object)); err != nil {
			t.Fatal(err)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}
