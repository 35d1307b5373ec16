package kubebin_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

// newFinder returns a Finder with an empty cache, whose mirror serves kubectl as body with the checksum of summed.
func newFinder(t *testing.T, body, summed string) kubebin.Finder {
	path := fmt.Sprintf("/release/v%s/bin/%s/%s/kubectl", kubebin.DefaultRelease, runtime.GOOS, runtime.GOARCH)
	mux := http.NewServeMux()
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	mux.HandleFunc(path+".sha256", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(summed)))
	})
	mirror := httptest.NewServer(mux)
	t.Cleanup(mirror.Close)
	return kubebin.Finder{Cache: filepath.Join(t.TempDir(), "cache"), Mirror: mirror.URL, Progress: io.Discard}
}

func writeProgram(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectKubectl(t *testing.T, f kubebin.Finder, want string) {
	t.Helper()
	path, err := f.Find(t.Context(), kubebin.Kubectl)
	if got, _ := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAssetsComeBeforePath(t *testing.T) {
	t.Setenv("PANDO_KUBERNETES_MIRROR", newFinder(t, "", "x").Mirror)
	t.Setenv("PATH", filepath.Dir(writeProgram(t, "kubectl", "path")))
	t.Setenv("KUBEBUILDER_ASSETS", filepath.Dir(writeProgram(t, "kubectl", "assets")))
	expectKubectl(t, kubebin.FromEnvironment("", io.Discard), "assets")
	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	expectKubectl(t, kubebin.FromEnvironment("", io.Discard), "path")
}

func TestADownloadIsCached(t *testing.T) {
	f := newFinder(t, "download", "download")
	expectKubectl(t, f, "download")
	f.Mirror += "/gone"
	expectKubectl(t, f, "download")
}

func TestABadDownloadLeavesNothing(t *testing.T) {
	for suffix, want := range map[string]string{"": "not the published", "/gone": "404 Not Found"} {
		f := newFinder(t, "damaged", "download")
		f.Mirror += suffix
		_, err := f.Find(t.Context(), kubebin.Kubectl)
		if left, _ := os.ReadDir(f.Cache); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("got %v and %v, want %s", err, left, want)
		}
	}
}

func TestCondaComesBeforeTheDownload(t *testing.T) {
	f := newFinder(t, "download", "download")
	f.Conda = writeProgram(t, "conda", "#!/bin/sh\nprefix=$5; shift 5; mkdir -p \"$prefix/bin\"; "+
		"cd \"$prefix/bin\"; printf %s \"$*\" > kubectl; chmod +x kubectl")
	expectKubectl(t, f, "--override-channels --channel conda-forge kubernetes-client="+kubebin.DefaultRelease)

	f = newFinder(t, "download", "download")
	f.Conda = writeProgram(t, "conda", "#!/bin/sh\nexit 1")
	expectKubectl(t, f, "download")
}
