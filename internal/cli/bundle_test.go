package cli_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

// bundleFolder holds stand-ins for all that a bundle of v1.34.3 needs, and the image net/agent:1.
func bundleFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	program := fmt.Sprintf("%-18s\x3e\x00%64s", "\x7fELF", "v1.34.3")
	for file := range strings.FieldsSeq(
		"kubeadm kubelet containerd containerd-shim-runc-v2 ctr runc bridge host-local loopback portmap") {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(program), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"})
	if err != nil {
		t.Fatal(err)
	}
	images := map[name.Reference]v1.Image{
		name.MustParseReference("haproxy:3"): image, name.MustParseReference("net/agent:1"): image,
	}
	for repository := range strings.FieldsSeq(
		"kube-apiserver kube-controller-manager kube-scheduler kube-proxy etcd coredns/coredns pause") {
		tag, _ := name.NewTag("registry.k8s.io/" + repository + ":v1.34.3")
		images[tag] = image
	}
	if err := tarball.MultiRefWriteToFile(filepath.Join(dir, "images.tar"), images); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBundleHonoursAClustersPins(t *testing.T) {
	dir := t.TempDir()
	build := func(spec string) (string, int) {
		file := filepath.Join(dir, "cluster.yaml")
		if err := os.WriteFile(file, []byte("spec: {version: v1.34.3, "+spec+"}"), 0o644); err != nil {
			t.Fatal(err)
		}
		_, stderr, code := runPando(t, "", "", "bundle", "build", "-f", file,
			"--from", bundleFolder(t), "-o", dir+"/b.tar")
		return stderr, code
	}
	for _, pin := range []string{"etcd: {version: 3.6.11-0}",
		"kubeadm: {clusterConfiguration: {etcd: {local: {imageTag: 3.6.11-0}}}}"} {
		if stderr, code := build(pin); code != 1 || !strings.Contains(stderr, "the tag 3.6.11-0 is asked for") {
			t.Errorf("%s: exit %d: %s", pin, code, stderr)
		}
	}
	if stderr, code := build("components: {runc: 1.5.3}"); code != 0 {
		t.Fatal(stderr)
	}
	if stdout, _, _ := runPando(t, "", "", "bundle", "inspect", dir+"/b.tar"); !strings.Contains(stdout, "runc 1.5.3") {
		t.Errorf("got %s", stdout)
	}
}

func TestBundleCarriesAClustersAddons(t *testing.T) {
	const manifests = "{apiVersion: v1, kind: Pod, metadata: {name: agent}, spec: {containers: [{name: a, " +
		"image: 'net/agent:1'}]}}"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, manifests)
	}))
	defer server.Close()
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	addons := []v1alpha1.ClusterAddon{{Name: "net", URL: server.URL,
		SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(manifests)))}}
	spec, _ := json.Marshal(v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{Version: "v1.34.3", Addons: addons}})
	file, output := filepath.Join(dir, "cluster.yaml"), filepath.Join(dir, "out", "edge.tar")
	if err := os.WriteFile(file, spec, 0o644); err != nil {
		t.Fatal(err)
	}
	stdout, stderr, code := runPando(t, "", "", "bundle", "build", "-f", file, "--from", bundleFolder(t), "-o", output)
	if code != 0 || !strings.Contains(stdout, "Kubernetes v1.34.3 for amd64") {
		t.Fatalf("exit %d: %s%s", code, stdout, stderr)
	}

	stdout, _, _ = runPando(t, "", "", "bundle", "inspect", output)
	for _, want := range []string{"All checksums match", "bin/kubeadm", "docker.io/net/agent:1",
		"addons/net", addons[0].SHA256} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in:\n%s", want, stdout)
		}
	}
	stdout, _, _ = runPando(t, "", "", "bundle", "inspect", output, "-o", "json")
	var index bundle.Index
	if err := json.Unmarshal([]byte(stdout), &index); err != nil || len(index.Platforms[0].Images) != 9 {
		t.Errorf("got %s, %v", stdout, err)
	}

	server.Close()
	b, err := bundle.Open(output)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	set, err := addon.Loader{Bundle: b}.Load(t.Context(), "edge", v1alpha1.ClusterSpec{Addons: addons})
	if err != nil || len(set.Images()) != 1 {
		t.Errorf("with the server gone: %v", err)
	}
}

func TestBundleRefusesBadFlags(t *testing.T) {
	dir := t.TempDir()
	for flags, want := range map[string]string{
		"--version=v1.34.3":                      `"output" not set`,
		"-o OUT":                                 "--version",
		"-o OUT --version=latest --from DIR":     "such as v1.37.3",
		"-o OUT --version=v1.34.3 --from=":       "--from takes",
		"-o OUT --version=v1.34.3 --from OUT":    "no such file",
		"-o DIR --version=v1.34.3 --from DIR":    "not a regular file",
		"-o OUT --mirror https://me:pw@mirror/a": "--mirror takes SITE=URL",
		"-o OUT --component docker=1":            "containerd, coredns",
	} {
		args := strings.Fields(strings.NewReplacer("OUT", dir+"/out", "DIR", dir).Replace("bundle build " + flags))
		if _, stderr, code := runPando(t, "", "", args...); code != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, %q; want %q", flags, code, stderr, want)
		}
	}
}
