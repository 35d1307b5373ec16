package bundle

import (
	"bytes"
	"encoding/json"
	"io"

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
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	added := map[Blob]bool{}
	for _, image := range images {
		for _, blob := range image.Blobs {
			if added[blob] {
				continue
			}
			added[blob] = true
			content, err := b.open(blob)
			if err == nil {
				err = stream.add(blobFolder+blob.SHA256, blob.Size, content)
			}
			if err != nil {
				return nil, err
			}
		}
		manifest := descriptorOf(image.Blobs[0], types.MediaType(image.MediaType))
		manifest.Annotations = map[string]string{containerdName: image.Name}
		index.Manifests = append(index.Manifests, manifest)
	}
	text, err := json.Marshal(index)
	if err != nil {
		return nil, err
	}
	layout := []byte(`{"imageLayoutVersion":"1.0.0"}`)
	if err := stream.add("oci-layout", int64(len(layout)), bytes.NewReader(layout)); err != nil {
		return nil, err
	}
	if err := stream.add("index.json", int64(len(text)), bytes.NewReader(text)); err != nil {
		return nil, err
	}
	return stream.reader(), nil
}

func descriptorOf(blob Blob, mediaType types.MediaType) v1.Descriptor {
	return v1.Descriptor{MediaType: mediaType, Size: blob.Size, Digest: v1.Hash{Algorithm: "sha256", Hex: blob.SHA256}}
}
