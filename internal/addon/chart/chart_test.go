package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const chartYAML = "{apiVersion: v2, name: c, version: 1.0.0}"

func pack(t testing.TB, files ...File) []byte {
	var out bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	writer := tar.NewWriter(zipper)
	for _, file := range append(files, File{"c/Chart.yaml", []byte(chartYAML)}) {
		if err := writer.WriteHeader(&tar.Header{Name: file.Name, Size: int64(len(file.Data))}); err != nil {
			t.Fatal(err)
		}
		_, _ = writer.Write(file.Data)
	}
	_, _ = writer.Close(), zipper.Close()
	return out.Bytes()
}

func TestArchivesAreBounded(t *testing.T) {
	large := pack(t, File{"c/zeros", make([]byte, maxBytes*2/5)})
	var nested []File
	for i := range 3 {
		nested = append(nested, File{fmt.Sprintf("c/charts/%d.tgz", i), large})
	}
	for want, archive := range map[string][]byte{
		"parent directory":         pack(t, File{"c/../../x", nil}),
		"absolute paths":           pack(t, File{"c//etc/passwd", nil}),
		"unpack to more than 100 ": pack(t, nested...),
	} {
		if _, err := FromArchive(archive); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestTheZeroLoaderReadsNoFile(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte(chartYAML), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := (Loader{AllowPaths: true}).Load(t.Context(), dir, ""); err != nil {
		t.Fatal(err)
	}
	if _, err := (Loader{}).Load(t.Context(), dir, ""); err == nil {
		t.Error("a folder was read")
	}
	// Not even the user's own command reads a folder that a downloaded chart names.
	top := "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: c, repository: 'file://" + dir + "'}]}"
	c, err := FromFiles([]File{{"Chart.yaml", []byte(top)}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := (Loader{AllowPaths: true}).AddDependencies(t.Context(), c); err == nil {
		t.Error("a dependency was read from a folder")
	}
}

func TestASchemaReadsNoFileOrURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a URL was read")
	}))
	defer server.Close()
	refuseAll := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(refuseAll, []byte("false"), 0o644); err != nil {
		t.Fatal(err)
	}
	values := map[string]any{"a": "x", "b": "x"}
	for ref, want := range map[string]string{
		server.URL + "/x#/a": "b: got string", "file://" + refuseAll: "b: got string", refuseAll: "no URLLoader",
	} {
		schema := fmt.Appendf(nil, `{"properties": {"a": {"$ref": %q}, "b": {"type": "integer"}}}`, ref)
		err := validateAgainst(schema, values, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "a: ") {
			t.Errorf("%s: got %v, want only %q", ref, err, want)
		}
	}
}

func FuzzChart(f *testing.F) {
	f.Add(pack(f, File{"c/charts/d.tgz", pack(f)}), "a: 1\n---\nb: {c: null}")
	f.Fuzz(func(_ *testing.T, archive []byte, text string) {
		_, _ = FromArchive(archive)
		_, _ = ParseValues("values", []byte(text))
		_, _ = findInIndex([]byte(text), "c", "")
		ParseManifest(text)
	})
}

// A random value makes the templates run again, on the chart that was parsed for the first run.
func TestWhatATemplateChangesIsNotSeenByItsNextRun(t *testing.T) {
	const template = `{{ $_ := set .Values.seen "runs" (add1 .Values.seen.runs) }}{{ $_ := randAlpha 1 }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Chart.Name }}"}, data: {runs: "{{ .Values.seen.runs }}"}}`
	files := func(name string) []File {
		return []File{
			{"Chart.yaml", []byte("{apiVersion: v2, version: 1.0.0, name: " + name + "}")},
			{"values.yaml", []byte("seen: {runs: 0}")}, {"templates/runs.yaml", []byte(template)},
		}
	}
	c, err := FromFiles(append(files("outer"), below("charts/inner", files("inner"))...))
	if err != nil {
		t.Fatal(err)
	}
	renderer := Renderer{Cluster: Cluster{Capabilities: BuiltInCapabilities("v1.34.0")}}
	rendered, err := renderer.Render(t.Context(), c, Values{}, Release{Name: "r"})
	if err != nil {
		t.Fatal(err)
	}
	if len(rendered.Objects) != 2 || rendered.IsRandom {
		t.Errorf("there are %d objects, and the runs differ in %v", len(rendered.Objects), rendered.Warnings)
	}
}
