package addon

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/manifest"
)

// Content is an addon's sources, read and parsed. It is immutable.
type Content struct {
	// Digest depends on the objects and their order, but not on formatting or comments.
	Digest  string
	objects []manifest.Object
	// oneOffs has the ID of each Job with a TTL, by index in objects.
	oneOffs map[int]string
}

// EmptyError is for a source or a document without objects. That is what a failed render leaves behind,
// and applying it would prune all that it declared before.
type EmptyError struct{ Name string }

func (e *EmptyError) Error() string { return e.Name + " holds no objects" }

// Read reads and parses the sources. Its error joins one error for each source or document that has a problem.
func Read(ctx context.Context, sources ...Source) (*Content, error) {
	var documents []Document
	var errs []error
	for _, source := range sources {
		found, err := source.Documents(ctx)
		documents, errs = append(documents, found...), append(errs, err)
	}
	content, digest := &Content{oneOffs: map[int]string{}}, sha256.New()
	for _, document := range documents {
		objects, err := document.parse()
		errs = append(errs, err)
		for _, object := range objects {
			encoded, err := json.Marshal(object.Object)
			errs = append(errs, err)
			sum := sha256.Sum256(append([]byte(document.Salt), encoded...))
			digest.Write(sum[:])
			if isOneOff(object) {
				content.oneOffs[len(content.objects)] = fmt.Sprintf("%s@%x", object.GetName(), sum[:6])
			}
			content.objects = append(content.objects, object)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	content.Digest = fmt.Sprintf("%x", digest.Sum(nil)[:6])
	return content, nil
}

func (d Document) parse() ([]manifest.Object, error) {
	objects, err := manifest.Parse(d.Name, d.Text)
	if err == nil && len(objects) == 0 {
		err = &EmptyError{Name: d.Name}
	}
	return objects, err
}
