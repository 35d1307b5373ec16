package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const version = "v1.34.3"

// program is the start of a Linux program that mentions its name and the Kubernetes version.
func program(arch, name string) []byte {
	header := elf.Header64{
		Machine: uint16(map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]),
	}
	copy(header.Ident[:], elf.ELFMAG)
	text, _ := binary.Append(nil, binary.LittleEndian, header)
	return append(text, name+" "+version...)
}

// testImage has a layer of its own on top of one that all images share.
func testImage(t testing.TB, arch, content string) v1.Image {
	t.Helper()
	image := must(mutate.ConfigFile(empty.Image,
		&v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}}))
	for _, text := range []string{"base", content + " " + arch} {
		data := tarOf(map[string][]byte{"file": []byte(text)})
		layer := must(tarball.LayerFromOpener(func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(data)), nil
		}))
		image = must(mutate.AppendLayers(image, layer))
	}
	return image
}

func testIndex(t testing.TB, content string, archs ...string) v1.ImageIndex {
	t.Helper()
	var index v1.ImageIndex = empty.Index
	for _, arch := range archs {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: testImage(t, arch, content), Descriptor: v1.Descriptor{
				Platform: &v1.Platform{OS: "linux", Architecture: arch},
			},
		})
	}
	return index
}

func imageNames() []string {
	var names []string
	for _, role := range requiredRoles() {
		names = append(names, must(componentsFor(version, Components{})).image(role, version))
	}
	return names
}

// testFolder holds all that a bundle needs: loose programs, and the images in Docker's older format.
func testFolder(t testing.TB, archs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, arch := range archs {
		for _, file := range requiredFiles() {
			write(t, filepath.Join(dir, arch, file), program(arch, file))
		}
		images := map[name.Reference]v1.Image{}
		for _, image := range imageNames() {
			images[must(name.NewTag(image))] = testImage(t, arch, image)
		}
		check(t, tarball.MultiRefWriteToFile(filepath.Join(dir, arch, "images.tar"), images))
	}
	return dir
}

func build(t testing.TB, request Request, source Source) (*Bundle, error) {
	t.Helper()
	if request.Kubernetes == "" {
		request.Kubernetes = version
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "bundle.tar")
	err := Build(t.Context(), request, source, path)
	if left := must(filepath.Glob(dir + "/.*")); len(left) > 0 {
		t.Errorf("the build left %s", left)
	}
	if err != nil {
		return nil, err
	}
	b := must(Open(path))
	t.Cleanup(func() { _ = b.Close() })
	check(t, b.Verify(t.Context()))
	return b, nil
}

func tarOf(files map[string][]byte) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = archive.WriteHeader(tarHeader(name, int64(len(files[name]))))
		must(archive.Write(files[name]))
	}
	_ = archive.Close()
	return out.Bytes()
}

func untar(r io.Reader) map[string][]byte {
	files := map[string][]byte{}
	archive := tar.NewReader(r)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name] = must(io.ReadAll(archive))
	}
	return files
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	_ = w.Close()
	return out.Bytes()
}

func write(t testing.TB, path string, content []byte) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, content, 0o644))
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
