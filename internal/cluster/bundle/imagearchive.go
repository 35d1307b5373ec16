package bundle

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The annotations that name an image in an OCI archive: containerd's, and the standard's.
const (
	containerdName = "io.containerd.image.name"
	ociName        = "org.opencontainers.image.ref.name"
)

// ImageArchive returns an OCI archive of some of the bundle's images, verified, for `ctr images import`.
func (b *Bundle) ImageArchive(images ...Image) (io.Reader, error) {
	var stream tarStream
	for _, blob := range distinctBlobs(images, 0) {
		if err := b.addBlob(&stream, blob); err != nil {
			return nil, err
		}
	}
	if err := addIndex(&stream, images); err != nil {
		return nil, err
	}
	return stream.reader(), nil
}

// Frame is an image archive without the content of its layers.
type Frame struct {
	Data []byte
	Gaps []Gap
}

// Gap is a layer that belongs at an offset of a Frame's Data.
type Gap struct {
	Blob
	Offset int
}

// ImageFrame returns an archive for `ctr images import` whose layers are to come from elsewhere. Their entries' names
// end in id. containerd resumes a broken import by those names, so with a new id no later one inherits wrong bytes.
func (b *Bundle) ImageFrame(id string, images ...Image) (Frame, error) {
	var frame Frame
	var data bytes.Buffer
	layers := distinctBlobs(images, firstLayer)
	for _, layer := range layers {
		if err := tar.NewWriter(&data).WriteHeader(tarHeader(blobFolder+layer.SHA256+"."+id, layer.Size)); err != nil {
			return Frame{}, err
		}
		frame.Gaps = append(frame.Gaps, Gap{layer, data.Len()})
		data.Write(tarPadding(layer.Size))
	}
	var rest tarStream
	for _, blob := range distinctBlobs(images, 0) {
		if slices.Contains(layers, blob) {
			continue
		}
		if err := b.addBlob(&rest, blob); err != nil {
			return Frame{}, err
		}
	}
	if err := addIndex(&rest, images); err != nil {
		return Frame{}, err
	}
	_, err := data.ReadFrom(rest.reader())
	frame.Data = data.Bytes()
	return frame, err
}

// MostlyUncompressed reports whether most of the images' bytes are in plain layers, as `docker save` writes them.
func (b *Bundle) MostlyUncompressed(images ...Image) bool {
	var balance int64
	for _, layer := range distinctBlobs(images, firstLayer) {
		stored, ok := b.blobs[layer.SHA256]
		if ok && isTar(io.NewSectionReader(b.content, stored.offset, stored.Size)) {
			balance += layer.Size
		} else {
			balance -= layer.Size
		}
	}
	return balance > 0
}

// firstLayer is the place in Image.Blobs after the manifest and the config.
const firstLayer = 2

// distinctBlobs lists each image's blobs from a place on, and a shared one only once.
func distinctBlobs(images []Image, from int) []Blob {
	var blobs []Blob
	for _, image := range images {
		for _, blob := range image.Blobs[from:] {
			if !slices.Contains(blobs, blob) {
				blobs = append(blobs, blob)
			}
		}
	}
	return blobs
}

func (b *Bundle) addBlob(stream *tarStream, blob Blob) error {
	content, err := b.open(blob)
	if err != nil {
		return err
	}
	return stream.add(blobFolder+blob.SHA256, blob.Size, content)
}

// addIndex adds the files that make an OCI archive of blobs, and name its images.
func addIndex(stream *tarStream, images []Image) error {
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for _, image := range images {
		manifest := descriptorOf(image.Blobs[0], types.MediaType(image.MediaType))
		manifest.Annotations = map[string]string{containerdName: image.Name}
		index.Manifests = append(index.Manifests, manifest)
	}
	text, err := json.Marshal(index)
	if err != nil {
		return err
	}
	layout := []byte(`{"imageLayoutVersion":"1.0.0"}`)
	if err := stream.add("oci-layout", int64(len(layout)), bytes.NewReader(layout)); err != nil {
		return err
	}
	return stream.add("index.json", int64(len(text)), bytes.NewReader(text))
}

func descriptorOf(blob Blob, mediaType types.MediaType) v1.Descriptor {
	return v1.Descriptor{MediaType: mediaType, Size: blob.Size, Digest: v1.Hash{Algorithm: "sha256", Hex: blob.SHA256}}
}
