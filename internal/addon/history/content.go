package history

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/manifest"
)

// Content is all that a rollback needs.
type Content struct {
	Objects []manifest.Object `json:"-"`
	Hooks   []manifest.Object `json:"-"`
	Options Options           `json:"options"`
	// Release is set if the objects were installed through a release, with its hooks and its record.
	Release *Release `json:"release,omitempty"`
	// Addon is set if they were delivered as an addon.
	Addon *Addon `json:"addon,omitempty"`
}

// Addon is what else an addon needs to correct drift without rendering its charts again.
type Addon struct {
	// CRDs are those of the charts' crds/, which a rollback leaves alone.
	CRDs       []map[string]any `json:"crds,omitempty"`
	Namespaces []string         `json:"namespaces,omitempty"`
	// Jobs has the ID of each Job with a TTL, by index in Objects.
	Jobs   map[int]string `json:"jobs,omitempty"`
	Charts []AddonChart   `json:"charts,omitempty"`
}

// AddonChart is one chart of an addon. The next Hooks entries of Content.Hooks are its own.
type AddonChart struct {
	Release  string `json:"release"`
	Digest   string `json:"digest"`
	Revision int    `json:"revision"`
	Hooks    int    `json:"hooks,omitempty"`
}

// Release is what a release's record said of a revision.
type Release struct {
	Chart      string          `json:"chart"`
	Digest     string          `json:"digest"`
	Revision   int             `json:"revision"`
	HelmValues json.RawMessage `json:"helmValues,omitempty"`
}

// Options are those of apply.Options that a rollback uses again. The ones that permit a loss are not among them.
type Options struct {
	FieldManager   string `json:"fieldManager,omitempty"`
	ClientSide     bool   `json:"clientSide,omitempty"`
	ForceConflicts bool   `json:"forceConflicts,omitempty"`
	Recreate       bool   `json:"recreate,omitempty"`
}

// OptionsOf returns the part of o that is stored.
func OptionsOf(o apply.Options) Options {
	return Options{
		FieldManager: o.FieldManager, ClientSide: o.ClientSide, ForceConflicts: o.ForceConflicts, Recreate: o.Recreate,
	}
}

// RollbackOptions returns o with the stored options, and with pruning.
func (c *Content) RollbackOptions(o apply.Options) apply.Options {
	o.FieldManager, o.ClientSide = c.Options.FieldManager, c.Options.ClientSide
	o.ForceConflicts, o.Recreate = o.ForceConflicts || c.Options.ForceConflicts, o.Recreate || c.Options.Recreate
	// The guards that AllowEmpty lifts are against a wrong input, and this one has been the set's before.
	o.Prune, o.AllowEmpty, o.EnforceNamespace = true, true, false
	return o
}

// digest covers the objects, in any order.
func (c *Content) digest() (string, error) {
	sums := make([][]byte, len(c.Objects))
	for i, object := range c.Objects {
		hash := sha256.New()
		if err := json.NewEncoder(hash).Encode(object.Object); err != nil {
			return "", err
		}
		sums[i] = hash.Sum(nil)
	}
	slices.SortFunc(sums, bytes.Compare)
	return checksum(slices.Concat(sums...)), nil
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

type storedContent struct {
	Content
	StoredObjects []storedObject `json:"objects"`
	StoredHooks   []storedObject `json:"hooks,omitempty"`
}

type storedObject struct {
	File   string         `json:"file,omitempty"`
	Line   int            `json:"line,omitempty"`
	Object map[string]any `json:"object"`
}

func toStored(objects []manifest.Object) (stored []storedObject) {
	for _, o := range objects {
		stored = append(stored, storedObject{o.Position.File, o.Position.Line, o.Object})
	}
	return stored
}

func fromStored(stored []storedObject) (objects []manifest.Object) {
	for _, s := range stored {
		objects = append(objects, manifest.Object{
			Unstructured: &unstructured.Unstructured{Object: s.Object},
			Position:     manifest.Position{File: s.File, Line: s.Line},
		})
	}
	return objects
}

func (c *Content) encode() ([]byte, error) {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	err := json.NewEncoder(zipper).Encode(storedContent{*c, toStored(c.Objects), toStored(c.Hooks)})
	err = errors.Join(err, zipper.Close())
	return packed.Bytes(), err
}

func decodeContent(packed []byte) (*Content, error) {
	const maxBytes = 512 << 20 // twice the largest input
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(unzipped, maxBytes))
	if err != nil {
		return nil, err
	}
	var stored storedContent
	if kjson.Unmarshal(data, &stored) != nil {
		return nil, errors.New("its content is not valid") // The parser's error may quote a Secret.
	}
	stored.Objects, stored.Hooks = fromStored(stored.StoredObjects), fromStored(stored.StoredHooks)
	return &stored.Content, nil
}
