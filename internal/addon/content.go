package addon

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/manifest"
)

// Content is an addon as one cluster gets it. It is immutable.
type Content struct {
	// Digest is the cluster's revision: see Fetched.RevisionFor.
	Digest string
	// CRDs are those in the charts' crds/, which come first and are never deleted.
	CRDs []manifest.Object
	// Hooks has those of all charts, and HooksOf those of each release.
	Hooks   []chart.Hook
	HooksOf map[string][]chart.Hook
	// Namespaces are those of the charts. They are to be created if they are missing.
	Namespaces []string
	// Charts reads like "web 1.2.3, db 2.0.0".
	Charts string
	// ChartDigests covers the chart and the values of each release, and ChartsDigest all of those.
	ChartDigests map[string]string
	ChartsDigest string
	Warnings     []manifest.Warning
	// IsRandom says that a chart would give other objects the next time.
	IsRandom bool

	objects []manifest.Object
	// oneOffs has the ID of each Job with a TTL, by index in objects.
	oneOffs map[int]string
}

// Objects returns the members of the addon's set, in the order of the sources. Do not change them.
func (c *Content) Objects() []manifest.Object { return c.objects }

func (c *Content) add(objects []manifest.Object, salt string) error {
	for _, object := range objects {
		if isOneOff(object) {
			sum, err := checksum(object, salt)
			if err != nil {
				return err
			}
			c.oneOffs[len(c.objects)] = fmt.Sprintf("%s@%x", object.GetName(), sum[:6])
		}
		c.objects = append(c.objects, object)
	}
	return nil
}

// checksum is part of revisions and of the IDs of Jobs, which clusters store, so it must never change.
func checksum(object manifest.Object, salt string) ([sha256.Size]byte, error) {
	encoded, err := json.Marshal(object.Object)
	return sha256.Sum256(append([]byte(salt), encoded...)), err
}

func digestOf(parts []part) (string, error) {
	digest := sha256.New()
	for _, p := range parts {
		for _, object := range p.objects {
			sum, err := checksum(object, p.salt)
			if err != nil {
				return "", err
			}
			digest.Write(sum[:])
		}
		if c := p.chart; c != nil {
			fmt.Fprint(digest, digestJSON(c.Digest, c.release, c.namespace, c.fromFiles, c.inline, p.salt))
		} else if p.kustomization != nil {
			fmt.Fprint(digest, p.kustomization.digest)
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

// EmptyError is for a source or a document without objects. That is what a failed render leaves behind,
// and applying it would prune all that it declared before.
type EmptyError struct{ Name string }

func (e *EmptyError) Error() string { return e.Name + " holds no objects" }

func (d Document) parse() ([]manifest.Object, error) {
	objects, err := manifest.Parse(d.Name, d.Text)
	if err == nil && len(objects) == 0 {
		err = &EmptyError{Name: d.Name}
	}
	return objects, err
}
