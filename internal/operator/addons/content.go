package addons

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/manifest"
)

// content is an Addon's sources, read and parsed. It never changes.
type content struct {
	revision string
	objects  []manifest.Object
	// oneOffs identifies, by index in objects, each Job that its TTL will remove.
	oneOffs map[int]string
}

// document is one file of a source.
type document struct {
	name string
	text []byte
	// salt keeps a hash in the status from confirming a guess at a Secret's content.
	salt string
}

// emptySource is the error for what a failed render leaves behind. Taking it at its word would prune its objects.
func emptySource(name string) error {
	return fmt.Errorf("%s holds no objects, so nothing is applied or pruned; restore it or, to prune what it held, "+
		"remove that key or source; to remove all, delete the Addon with deletionPolicy: Delete", name)
}

// parse reports the faults of all documents at once, after unread, which is why others are missing.
// The revision follows the objects, not their layout or comments.
func parse(documents []document, unread error) (*content, error) {
	parsed, revision, faults := &content{oneOffs: map[int]string{}}, sha256.New(), []error{unread}
	for _, d := range documents {
		objects, err := manifest.Parse(d.name, d.text)
		if err == nil && len(objects) == 0 {
			err = emptySource(d.name)
		}
		faults = append(faults, err)
		for _, object := range objects {
			encoded, err := json.Marshal(object.Object)
			faults = append(faults, err)
			sum := sha256.Sum256(append([]byte(d.salt), encoded...))
			revision.Write(sum[:])
			if isOneOff(object) {
				parsed.oneOffs[len(parsed.objects)] = fmt.Sprintf("%s@%x", object.GetName(), sum[:6])
			}
			parsed.objects = append(parsed.objects, object)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	parsed.revision = fmt.Sprintf("%x", revision.Sum(nil)[:6])
	return parsed, nil
}
