package bundle

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var imageReference = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*(?::\d+)?/)?([a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*)(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$`)

// NormalizeImage returns the name under which containerd looks an image up:
// with its registry, and with its digest or else its tag.
func NormalizeImage(reference string) (string, error) {
	match := imageReference.FindStringSubmatch(reference)
	if match == nil {
		return "", fmt.Errorf("%q is not an image name such as registry.example/app:1.2", reference)
	}
	registry, repository, version := match[1], match[2], match[3]
	if !strings.ContainsAny(registry, ".:") && registry != "localhost/" {
		registry, repository = "docker.io/", registry+repository
	}
	if registry == "index.docker.io/" {
		registry = "docker.io/"
	}
	if registry == "docker.io/" && !strings.Contains(repository, "/") {
		repository = "library/" + repository
	}
	if match[4] != "" {
		version = match[4]
	} else if version == "" {
		version = ":latest"
	}
	return registry + repository + version, nil
}

// splitImage takes a normalized name apart. The tag is empty for a name with a digest.
func splitImage(name string) (repository, tag string) {
	if repository, _, ok := strings.Cut(name, "@"); ok {
		return repository, ""
	}
	if i := strings.LastIndex(name, ":"); i >= 0 {
		return name[:i], name[i+1:]
	}
	return name, ""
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
