package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// platformImage is an image for one architecture: its manifest, its config and its layers.
type platformImage struct {
	arch      string
	mediaType types.MediaType
	blobs     []blobSource
}

// imageStore gets the parts of images from a registry or an archive. What it lacks is fs.ErrNotExist.
type imageStore func(v1.Descriptor) (blobSource, error)

// find returns the Linux images for archs that root is or lists. It fetches the layers of no others.
func (get imageStore) find(root v1.Descriptor, archs []string, depth int) ([]platformImage, error) {
	const maxDepth = 4
	p := root.Platform
	if depth > maxDepth || p != nil && (p.OS != "linux" || !slices.Contains(archs, p.Architecture)) {
		return nil, nil
	}
	document, err := get.checked(root)
	if depth > 0 && errors.Is(err, fs.ErrNotExist) {
		return nil, nil // an archive keeps the whole index of an image saved for one platform
	}
	if err != nil {
		return nil, err
	}
	if root.MediaType.IsImage() {
		return get.image(root.MediaType, document, archs)
	}
	var index v1.IndexManifest
	if !root.MediaType.IsIndex() || document.decode(&index) != nil {
		return nil, fmt.Errorf("it is not a container image but %q", root.MediaType)
	}
	var found []platformImage
	for _, child := range index.Manifests {
		// The first for an architecture wins: later ones are for newer processors.
		missing := slices.DeleteFunc(slices.Clone(archs), func(arch string) bool {
			return slices.ContainsFunc(found, func(f platformImage) bool { return f.arch == arch })
		})
		more, err := get.find(child, missing, depth+1)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

func (get imageStore) image(mediaType types.MediaType, document blobSource, archs []string) ([]platformImage, error) {
	var manifest v1.Manifest
	if err := document.decode(&manifest); err != nil {
		return nil, fmt.Errorf("read the manifest: %w", err)
	}
	config, err := get.checked(manifest.Config)
	if err != nil {
		return nil, err
	}
	var platform v1.Platform
	if err := config.decode(&platform); err != nil {
		return nil, fmt.Errorf("read the image's config: %w", err)
	}
	if platform.OS != "linux" || !slices.Contains(archs, platform.Architecture) {
		return nil, nil
	}
	image := platformImage{platform.Architecture, mediaType, []blobSource{document, config}}
	for _, descriptor := range manifest.Layers {
		layer, err := get.checked(descriptor)
		if err != nil {
			return nil, err
		}
		image.blobs = append(image.blobs, layer)
	}
	return []platformImage{image}, nil
}

func (get imageStore) checked(d v1.Descriptor) (blobSource, error) {
	if d.Digest.Algorithm != "sha256" || !validSHA256.MatchString(d.Digest.Hex) {
		return blobSource{}, fmt.Errorf("the digest %q is not a SHA-256", d.Digest)
	}
	p, err := get(d)
	if err == nil && p.Size != d.Size {
		err = fmt.Errorf("its part %.12s has %d bytes, not %d", d.Digest.Hex, p.Size, d.Size)
	}
	return p, err
}
