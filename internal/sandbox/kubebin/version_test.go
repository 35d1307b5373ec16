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

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]kubebin.Version{
		"v1.37": "v1.37", "1.36": "v1.36", "1.35.2": "v1.35.2", "v1.33.4": "v1.33.4",
		"": "", "latest": "", "v1.32.0": "", "v1.999": "", "v2.36": "", "v1.36.": "",
		"v1.36.1/../x": "", "v1.36.01": "",
	} {
		got, err := kubebin.ParseVersion(text)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAVersionPicksAmongLocalBinariesAndDownloads(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the download site has servers for Linux only")
	}
	// Each download's content is its own path.
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path, isSum := strings.CutSuffix(r.URL.Path, ".sha256"); isSum {
			fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(path)))
		} else {
			fmt.Fprint(w, path)
		}
	}))
	defer mirror.Close()
	folderWith := func(version string) string {
		return filepath.Dir(writeProgram(t, kubebin.APIServer, "#!/bin/sh\necho Kubernetes "+version))
	}
	t.Setenv("PANDO_KUBERNETES_MIRROR", mirror.URL)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("KUBEBUILDER_ASSETS", folderWith("v1.35.10"))
	t.Setenv("PATH", folderWith("v1.36.2"))
	newest := versions.Newest()
	for version, want := range map[string]string{
		"":              "Kubernetes v1.35.10",
		"v1.35":         "Kubernetes v1.35.10",
		"v1.36":         "Kubernetes v1.36.2",
		"v1.36.2":       "Kubernetes v1.36.2",
		"v1.35.1":       "/release/v1.35.1/",
		"v1.36.3":       "/release/v1.36.3/",
		newest.String(): "/release/" + newest.Latest + "/",
	} {
		path, err := kubebin.FromEnvironment(kubebin.Version(version), io.Discard).Find(t.Context(), kubebin.APIServer)
		if got, _ := os.ReadFile(path); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%q gives %q, %v; want %q", version, got, err, want)
		}
	}
}
