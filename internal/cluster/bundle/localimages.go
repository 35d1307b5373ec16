package bundle

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
)

// addArchives adds the images in files that the user has named, and returns the images' names.
// Unlike a file in a folder, one without an image is an error.
func (b *builder) addArchives(ctx context.Context, files []string) (sets.Set[string], error) {
	names := sets.New[string]()
	for _, file := range files {
		one := &builder{work: b.work, blobs: b.blobs, platforms: map[string]*Platform{}}
		if err := one.addImageFile(ctx, blobSource{path: file}); err != nil {
			return nil, fmt.Errorf("read the image archive %s: %w", file, err)
		}
		if len(one.platforms) == 0 {
			return nil, fmt.Errorf("%s has no image for Linux on amd64 or arm64; "+
				"write one with 'docker save', 'ctr images export' or skopeo", file)
		}
		for arch, found := range one.platforms {
			for _, image := range found.Images {
				if err := b.platform(arch).addImage(image); err != nil {
					return nil, fmt.Errorf("%s: %w", file, err)
				}
				names.Insert(image.Name)
			}
		}
	}
	return names, nil
}
