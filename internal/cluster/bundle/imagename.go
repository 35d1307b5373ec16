package bundle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// NormalizeImage returns the name under which containerd looks an image up:
// with its registry, and with its digest or else its tag.
func NormalizeImage(image string) (string, error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil || strings.Contains(image, "@") && !strings.Contains(image, "@sha256:") {
		return "", fmt.Errorf("%q is not an image name such as registry.example/app:1.2", image)
	}
	return named.String(), nil
}

// Tag is the tag in the image's name, or empty for an image named by digest.
func (i Image) Tag() string {
	parsed, _ := reference.Parse(i.Name)
	if tagged, ok := parsed.(reference.Tagged); ok {
		return tagged.Tag()
	}
	return ""
}

// ImagesIn lists the images of the containers in objects, wherever a pod's spec is nested.
// It cannot see images that an operator picks by itself.
func ImagesIn(objects ...*unstructured.Unstructured) []string {
	found := map[string]bool{}
	for _, object := range objects {
		// A schema's defaults and examples run nowhere.
		if object.GetKind() != "CustomResourceDefinition" {
			findImages(object.Object, "", found)
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func findImages(value any, key string, found map[string]bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			findImages(item, key, found)
		}
	case map[string]any:
		image, _ := value["image"].(string)
		if image != "" && (key == "containers" || key == "initContainers" || key == "ephemeralContainers") {
			if name, err := NormalizeImage(image); err == nil {
				image = name
			}
			found[image] = true
		}
		for key, field := range value {
			findImages(field, key, found)
		}
	}
}
