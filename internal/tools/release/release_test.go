package release

import (
	"bytes"
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func untar(t *testing.T, archive []byte, flags string) string {
	dir := t.TempDir()
	cmd := exec.Command("tar", flags, "-C", dir)
	cmd.Stdin = bytes.NewReader(archive)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
	return dir
}

// program returns a script that prints text.
func program(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "program")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\nprintf "+text), 0o700))
	return path
}

func checkProgram(t *testing.T, dir, want string) {
	t.Helper()
	if got, err := exec.Command(filepath.Join(dir, "pando")).Output(); err != nil || string(got) != want {
		t.Errorf("the program prints %q, %v; want %q", got, err, want)
	}
}

func TestArchive(t *testing.T) {
	var first, second bytes.Buffer
	must(t, WriteArchive(&first, map[string]string{"pando": program(t, "packed")}))
	must(t, WriteArchive(&second, map[string]string{"pando": program(t, "packed")}))
	if !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Error("equal inputs gave different archives")
	}
	checkProgram(t, untar(t, first.Bytes(), "-xz"), "packed")
}

func TestImageServesEachArchitecture(t *testing.T) {
	var archive bytes.Buffer
	must(t, WriteImage(&archive, "registry.example/pando:v1",
		map[string]string{"amd64": program(t, "amd64"), "arm64": program(t, "arm64")}))
	top, err := layout.ImageIndexFromPath(untar(t, archive.Bytes(), "-x"))
	must(t, err)
	must(t, validate.Index(top))
	listed, err := top.IndexManifest()
	must(t, err)
	index, err := top.ImageIndex(listed.Manifests[0].Digest)
	must(t, err)
	platforms, err := index.IndexManifest()
	must(t, err)
	if len(platforms.Manifests) != 2 {
		t.Fatalf("the index lists %+v", platforms.Manifests)
	}
	for _, descriptor := range platforms.Manifests {
		image, err := index.Image(descriptor.Digest)
		must(t, err)
		var files bytes.Buffer
		_, err = files.ReadFrom(mutate.Extract(image))
		must(t, err)
		root := untar(t, files.Bytes(), "-x")
		checkProgram(t, root, descriptor.Platform.Architecture)
		trusted, err := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
		if err != nil || !x509.NewCertPool().AppendCertsFromPEM(trusted) {
			t.Errorf("the image trusts no CA: %v", err)
		}
	}
}
