package manifest_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/manifest"
)

// inFolder moves the test to a new folder that holds files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700),
			os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReadTakesFilesFoldersAndStdinInOrder(t *testing.T) {
	inFolder(t, map[string]string{
		"d/b.YML": configMap("b"), "d/a.yaml": configMap("a"), "d/c.JSON": configMapJSON("c"),
		"d/sub.yaml/e.yaml": configMap("e"),
		"d/README.md":       "# [", "d/a.yaml~": "[", "d/._a.yaml": "\x00\x05", "d/.github/ci.yaml": "on: push",
		"plain.txt": configMap("p"), "elsewhere/l.yaml": configMap("l"),
	})
	if err := errors.Join(os.Symlink("..", "d/sub.yaml/loop"), os.Symlink("../elsewhere", "d/z")); err != nil {
		t.Fatal(err)
	}
	for recursive, want := range map[bool]string{
		false: "p@plain.txt:1 a@d/a.yaml:1 b@d/b.YML:1 c@d/c.JSON:1 s@<stdin>:1",
		true:  "p@plain.txt:1 a@d/a.yaml:1 b@d/b.YML:1 c@d/c.JSON:1 e@d/sub.yaml/e.yaml:1 l@d/z/l.yaml:1 s@<stdin>:1",
	} {
		objects, err := manifest.Read(t.Context(), manifest.Input{
			Paths: []string{"plain.txt", "d", "-"}, Recursive: recursive, Stdin: strings.NewReader(secret),
		})
		if got := placed(objects); err != nil || got != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestLoadMixesSourcesInOrderAndSaysWhichGaveNothing(t *testing.T) {
	inFolder(t, map[string]string{
		"a/kustomization.yaml": "resources: [a.yaml, failed.yaml]", "a/a.yaml": configMap("a"), "a/failed.yaml": "",
		"b/kustomization.yaml": "resources: [b.yaml]", "b/b.yaml": configMap("b"),
		"none/kustomization.yaml": "resources: []", "list.yaml": "{apiVersion: v1, kind: ConfigMapList, items: []}",
		"d/c.yaml": configMap("c"), "d/failed.yaml": "\n", "d/note.yaml": "# nothing yet\n",
		"d/sub/e.yaml":   configMap("e"),
		"docs/README.md": "",
	})
	loaded, err := manifest.Load(t.Context(),
		manifest.Input{Stdin: strings.NewReader("---\n# Source: x\n"), Sources: []manifest.Source{
			{Path: "b", Kustomize: true}, {Path: "d"}, {Path: "-"}, {Path: "none",
				Kustomize: true}, {Path: "a", Kustomize: true},
			{Path: "docs"}, {Path: "list.yaml"},
		}})
	if got, want := placed(loaded.Objects), "b@b/b.yaml:1 c@d/c.yaml:1 a@a/a.yaml:1 @list.yaml:1"; err != nil ||
		got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	loaded.Objects = nil
	want := manifest.Loaded{
		EmptySources: []string{"<stdin>", "none", "docs", "list.yaml"},
		BlankFiles:   []string{"d/failed.yaml", "a/failed.yaml"}, SkippedFolders: []string{"d/sub"},
	}
	if diff := cmp.Diff(want, loaded); diff != "" {
		t.Error(diff)
	}
}

func TestReadReportsEveryPathThatFails(t *testing.T) {
	inFolder(t, map[string]string{"good.yaml": configMap("a"), "bad.yaml": "a: [",
		"k/kustomization.yaml": "resources: []", "k/patch.yaml": configMap("p")})
	objects, err := manifest.Read(t.Context(), manifest.Input{
		Paths: []string{"absent.yaml", "bad.yaml", "good.yaml", "k", "k/kustomization.yaml", "-", "-"},
		Stdin: strings.NewReader("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"),
	})
	want := []string{"absent.yaml", "bad.yaml:1", "k/kustomization.yaml", "k/kustomization.yaml",
		"<stdin>:1", "<stdin>"}
	if diff := cmp.Diff(want, errorPositions(t, err)); diff != "" {
		t.Error(diff)
	}
	if placed(objects) != "a@good.yaml:1" || !errors.Is(err, fs.ErrNotExist) ||
		strings.Count(err.Error(), manifest.ErrKustomization.Error()) != 3 {
		t.Errorf("got %s, %v", placed(objects), err)
	}
}

func TestReadFetchesURLsAndHidesTheirCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/a":
			_, _ = io.WriteString(w, configMap(r.URL.Query().Get("name")))
		case "/page":
			_, _ = io.WriteString(w, "\n<!DOCTYPE html>")
		case "/cut":
			w.Header().Set("Content-Length", "9999")
			_, _ = io.WriteString(w, configMap("cut"))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	withUser := strings.Replace(server.URL, "://", "://me:hunter2@", 1)
	objects, err := manifest.Read(t.Context(), manifest.Input{
		Paths: []string{withUser + "/a?name=a", withUser + "/absent?token=hunter2", server.URL + "/page",
			server.URL + "/cut"},
	})
	want := server.URL + "/absent: the server answered 404 Not Found\n" +
		server.URL + "/page: this is a web page, not a manifest; use the address of the raw file\n" +
		server.URL + "/cut: unexpected EOF"
	if placed(objects) != "a@"+server.URL+"/a:1" || err == nil || err.Error() != want {
		t.Errorf("got %s, %v", placed(objects), err)
	}
}

func TestReadRefusesTooManyBytes(t *testing.T) {
	inFolder(t, map[string]string{"small.yaml": configMap("a"), "huge.yaml": ""})
	if err := os.Truncate("huge.yaml", 256<<20); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"huge.yaml", "/dev/zero"} {
		_, err := manifest.Read(t.Context(), manifest.Input{Paths: []string{"small.yaml", path}})
		if want := path + ": the input is larger than the limit of 256 MiB; split it"; err == nil ||
			err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReadStopsWaitingForStdinWhenCancelled(t *testing.T) {
	stdin, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(keyboard, "a") // returns once Read is reading
		cancel()
	}()
	if _, err := manifest.Read(ctx,
		manifest.Input{Paths: []string{"-"}, Stdin: stdin}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
