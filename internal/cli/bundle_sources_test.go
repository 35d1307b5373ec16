package cli_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/manifest"
)

// pushArchive takes names and contents in turn.
func pushArchive(t *testing.T, reference string, layer types.MediaType, files ...string) {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	for file := range slices.Chunk(files, 2) {
		_ = w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}) // Close reports it.
		_, _ = io.WriteString(w, file[1])
	}
	closeErr := errors.Join(w.Close(), zipped.Close())
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(out.Bytes(), layer))
	ref, refErr := name.ParseReference(reference)
	if err := errors.Join(closeErr, err, refErr); err != nil {
		t.Fatal(err)
	}
	if err := remote.Write(ref, image); err != nil {
		t.Fatal(err)
	}
}

func TestBundleCarriesChartsAndArtifacts(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host, dir := server.Listener.Addr().String(), t.TempDir()
	pushArchive(t, host+"/net:1.0.0", "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
		"net/Chart.yaml", "{apiVersion: v2, name: net, version: 1.0.0}", "net/templates/agent.yaml", `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec: {template: {spec: {containers: [{image: "{{ .Values.image }}"}], volumes: [{hostPath: {path: /etc/cni}}]}}}`)
	pushArchive(t, host+"/platform:v1", "application/vnd.cncf.flux.content.v1.tar+gzip",
		"kustomization.yaml", "resources: [a.yaml]", "a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	document := strings.ReplaceAll(`
metadata: {name: edge}
spec:
  version: v1.34.3
  addons:
  - name: net
    sources:
    - chart: {url: "oci://HOST/net", values: {image: "net/agent:1"}, secretRef: {name: login}}
    - oci: {url: "oci://HOST/platform:v1"}`, "HOST", host)
	file, secrets, output := filepath.Join(dir, "c.yaml"), filepath.Join(dir, "s.yaml"), filepath.Join(dir, "edge.tar")
	const login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: u, password: p}}"
	var cluster v1alpha1.Cluster
	if err := errors.Join(os.WriteFile(file, []byte(document), 0o644), os.WriteFile(secrets, []byte(login), 0o644),
		manifest.Decode(file, []byte(document), &cluster)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("XDG_CACHE_HOME", dir)
	args := []string{"bundle", "build", "-f", file, "--from", bundleFolder(t), "-o", output}
	if _, stderr, code := runPando(t, "", "", args...); code == 0 || !strings.Contains(stderr, "with --secrets") {
		t.Errorf("without the login: exit %d: %s", code, stderr)
	}
	if stdout, stderr, code := runPando(t, "", "", append(args, "--secrets", secrets)...); code != 0 {
		t.Fatalf("exit %d: %s%s", code, stdout, stderr)
	}

	server.Close()
	b, err := bundle.Open(output)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	set, err := addon.Loader{Bundle: b}.Load(t.Context(), "edge", cluster.Spec)
	if err != nil || !slices.Equal(set.Images(), []string{"docker.io/net/agent:1"}) || !set.BringsPodNetwork("net") {
		t.Errorf("with the registry gone: %v", err)
	}
	cluster.Spec.Addons[0].Sources[1].OCI.URL += "-next"
	_, err = addon.Loader{Bundle: b}.Load(t.Context(), "edge", cluster.Spec)
	if err == nil || !strings.Contains(err.Error(), "the bundle does not have this source") {
		t.Errorf("with another tag: %v", err)
	}
}
