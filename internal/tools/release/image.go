package release

import (
	"bytes"
	"encoding/pem"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	roots "golang.org/x/crypto/x509roots/fallback/bundle"
)

// WriteImage writes the operator's image as an OCI archive. programs maps each architecture to its pando.
func WriteImage(out io.Writer, reference string, programs map[string]string) error {
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return err
	}
	var index v1.ImageIndex = empty.Index
	for _, arch := range slices.Sorted(maps.Keys(programs)) {
		image, err := imageOf(arch, programs[arch])
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}

	dir, err := os.MkdirTemp("", "pando-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	names := map[string]string{"org.opencontainers.image.ref.name": tag.TagStr(), "io.containerd.image.name": reference}
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{Annotations: names}})); err != nil {
		return err
	}
	entries, err := readFolder(os.DirFS(dir))
	if err != nil {
		return err
	}
	return writeTar(out, entries)
}

// imageOf holds the program, and the roots with which it checks download sites and object stores.
func imageOf(arch, program string) (v1.Image, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	var trusted []byte
	for root := range roots.Roots() {
		if root.Constraint == nil { // a PEM file cannot express one
			trusted = append(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	var files bytes.Buffer
	if err := writeTar(&files,
		map[string]entry{"pando": {binary, 0o755}, "etc/ssl/certs/ca-certificates.crt": {trusted, 0o644}}); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files.Bytes())), nil
	},
		tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/pando"}, User: "65532:65532"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
