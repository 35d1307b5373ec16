package bundle

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// imageFile is an archive from `docker save`, `ctr images export`, skopeo or crane.
type imageFile struct {
	path    string
	content io.ReaderAt
	entries map[string]tarEntry
}

// addImageFile adds every image in an archive. An archive of anything else is skipped.
func (b *builder) addImageFile(ctx context.Context, p blobSource) error {
	file, size, err := openFile(p.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if isGzip(file) {
		plain, err := gzip.NewReader(file)
		if err == nil {
			p, err = b.unpack(ctx, plain)
		}
		if err != nil {
			return err
		}
		return b.addImageFile(ctx, p)
	}
	archive := imageFile{path: p.path, content: file}
	if archive.entries, err = scanTar(file, size); err != nil {
		return err
	}
	if _, ok := archive.entries["index.json"]; ok {
		return archive.eachOCI(b.addSaved)
	}
	if _, ok := archive.entries["manifest.json"]; ok {
		return archive.eachDocker(ctx, b.addSaved)
	}
	return nil
}

// The images inside Kubernetes' release archives carry the architecture in their names.
var archInName = regexp.MustCompile(`^(registry\.k8s\.io/kube-[a-z-]+)-(?:amd64|arm64):`)

func (b *builder) addSaved(reference string, store imageStore, root v1.Descriptor) error {
	if !strings.ContainsAny(reference, ":/") {
		return errors.New("an image in it has no name; save it by its full name, not by its ID")
	}
	name, err := NormalizeImage(archInName.ReplaceAllString(reference, "$1:"))
	if err != nil {
		return err
	}
	images, err := store.find(root, []string{"amd64", "arm64"}, 0)
	for _, image := range images {
		err = errors.Join(err, b.addImage(name, image))
	}
	if err != nil {
		return fmt.Errorf("image %s: %w", name, err)
	}
	return nil
}

type savedImageFunc func(reference string, store imageStore, root v1.Descriptor) error

func (f imageFile) blob(name string) (blobSource, error) {
	entry, ok := f.entries[path.Clean(name)]
	if !ok {
		return blobSource{}, fmt.Errorf("%q: %w", name, fs.ErrNotExist)
	}
	return blobSource{Blob: Blob{Size: entry.size}, path: f.path, offset: entry.offset}, nil
}

func (f imageFile) decode(name string, into any) error {
	p, err := f.blob(name)
	if err != nil {
		return err
	}
	if err := p.decode(into); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	return nil
}

func (f imageFile) eachOCI(add savedImageFunc) error {
	var index v1.IndexManifest
	if err := f.decode("index.json", &index); err != nil {
		return err
	}
	store := func(d v1.Descriptor) (blobSource, error) {
		p, err := f.blob(blobFolder + d.Digest.Hex)
		p.SHA256 = d.Digest.Hex
		return p, err
	}
	for _, root := range index.Manifests {
		if root.Annotations["io.containerd.manifest.subject"] != "" {
			continue // an attestation of another image
		}
		if err := add(cmp.Or(root.Annotations[containerdName], root.Annotations[ociName]), store, root); err != nil {
			return err
		}
	}
	return nil
}

// dockerImage is an entry of manifest.json in Docker's older format, which keeps no manifests.
type dockerImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

func (f imageFile) eachDocker(ctx context.Context, add savedImageFunc) error {
	var images []dockerImage
	if err := f.decode("manifest.json", &images); err != nil {
		return err
	}
	for _, image := range images {
		blobs := map[string]blobSource{}
		root, err := f.makeManifest(ctx, image, blobs)
		if err != nil {
			return err
		}
		if len(image.RepoTags) == 0 {
			image.RepoTags = []string{""}
		}
		store := func(d v1.Descriptor) (blobSource, error) { return blobs[d.Digest.Hex], nil }
		for _, name := range image.RepoTags {
			if err := add(name, store, root); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeManifest describes image with its layers as they are, and puts it and all its parts in blobs.
func (f imageFile) makeManifest(
	ctx context.Context, image dockerImage, blobs map[string]blobSource,
) (v1.Descriptor, error) {
	var config v1.ConfigFile
	if err := f.decode(image.Config, &config); err != nil {
		return v1.Descriptor{}, err
	}
	if len(config.RootFS.DiffIDs) != len(image.Layers) {
		return v1.Descriptor{}, errors.New("it is damaged: an image does not have the layers that its config lists")
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Layers: []v1.Descriptor{}}
	for i, name := range append([]string{image.Config}, image.Layers...) {
		p, err := f.blob(name)
		if err == nil {
			p, err = fileBlob(ctx, p.path, p.offset, p.Size)
		}
		if err != nil {
			return v1.Descriptor{}, err
		}
		blobs[p.SHA256] = p
		switch {
		case i == 0:
			manifest.Config = descriptorOf(p.Blob, types.OCIConfigJSON)
		case isGzip(io.NewSectionReader(f.content, p.offset, p.Size)):
			manifest.Layers = append(manifest.Layers, descriptorOf(p.Blob, types.OCILayer))
		case p.SHA256 == config.RootFS.DiffIDs[i-1].Hex:
			manifest.Layers = append(manifest.Layers, descriptorOf(p.Blob, types.OCIUncompressedLayer))
		default:
			return v1.Descriptor{}, fmt.Errorf("it is damaged: the layer %q does not match its checksum", name)
		}
	}
	text, err := json.Marshal(manifest)
	p := memoryBlob(text)
	blobs[p.SHA256] = p
	return descriptorOf(p.Blob, manifest.MediaType), err
}
