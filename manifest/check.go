package manifest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/sopsfile"
)

func notAnObject(p Position, value any) error {
	return errorAt(p, "this is %s, not a Kubernetes object with apiVersion, kind and metadata", typeName(value))
}

// checker finds the errors in one object that need no server: those in its identity, those that unstructured's getters
// would hide, and those for which the server's message would quote a Secret.
type checker struct {
	object Object
	errs   []error
}

func (o Object) check() []error {
	if sopsfile.IsEncrypted(o.Object) {
		return []error{&Error{Position: o.Position, Err: sopsfile.ErrEncrypted}}
	}
	if isKustomization(o) {
		return []error{&Error{Position: o.Position, Err: ErrKustomization}}
	}
	if o.Object["apiVersion"] == nil && o.Object["kind"] == nil && o.Object["metadata"] == nil {
		return []error{errorAt(o.Position, "this is not a Kubernetes object: it has no apiVersion, kind or metadata")}
	}
	if !o.isNamelessList() && encodedBytes(o.Object) > maxObjectBytes {
		return []error{errorAt(o.Position, "%s: %w", o.subject(), errObjectTooLarge)}
	}
	c := checker{object: o}
	c.identity()
	c.stringMap(false, "metadata", "labels")
	c.stringMap(false, "metadata", "annotations")
	switch {
	case isCore(o.Unstructured, secretKind):
		c.stringMap(true, "data")
		c.stringMap(false, "stringData")
	case isCore(o.Unstructured, configMapKind):
		c.stringMap(false, "data")
		c.stringMap(true, "binaryData")
	}
	return c.errs
}

// ErrKustomization is the cause of an Error about a kustomization that was read as a manifest.
// To build it, name its folder in a Source with Kustomize set.
var ErrKustomization = errors.New("this is a kustomization, not a manifest")

func isKustomization(o Object) bool {
	return strings.HasPrefix(o.GetAPIVersion(), "kustomize.config.k8s.io/")
}

func isCore(u *unstructured.Unstructured, kind string) bool {
	return u.GetKind() == kind && u.GetAPIVersion() == "v1"
}

func (c *checker) report(problem string, path ...string) {
	c.reportAt(c.object.At(path...), fieldpath.Join(path...)+" "+problem)
}

func (c *checker) reportAt(p Position, message string) {
	c.errs = append(c.errs, errorAt(p, "%s: %s", c.object.subject(), message))
}

func (o Object) subject() string {
	return strings.TrimSpace(cmp.Or(o.GetKind(), "object") + " " + o.GetName())
}

func (c *checker) field(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(c.object.Object, path...)
	return value
}

// text returns a field that must be a string, and must be there if it is required.
func (c *checker) text(required bool, path ...string) string {
	value := c.field(path...)
	text, ok := value.(string)
	switch {
	case !ok && value != nil:
		c.report(notString(value), path...)
	case text == "" && required:
		c.report("is missing"+c.wrongCase(path), path...)
	}
	return text
}

// wrongCase points to a key that differs from the last step of path only in case.
func (c *checker) wrongCase(path []string) string {
	parent, _ := c.field(path[:len(path)-1]...).(map[string]any)
	for key := range parent {
		if want := path[len(path)-1]; key != want && strings.EqualFold(key, want) {
			return fmt.Sprintf("; %q must be spelled %q", key, want)
		}
	}
	return ""
}

func (c *checker) identity() {
	version := c.text(true, "apiVersion")
	if parts := strings.Split(version, "/"); version != "" && (len(parts) > 2 || slices.Contains(parts, "")) {
		c.report("must be GROUP/VERSION, as in apps/v1, or v1", "apiVersion")
	}
	c.text(true, "kind")
	metadata := c.field("metadata")
	if _, ok := metadata.(map[string]any); !ok && metadata != nil {
		c.report("must be a map, not "+typeName(metadata), "metadata")
		return
	}
	if c.field("metadata", "name") == nil && c.object.GetGenerateName() != "" {
		c.report("would make a new object on every run; set metadata.name", "metadata", "generateName")
		return
	}
	for _, key := range []string{"name", "namespace"} {
		name := c.text(key == "name" && !c.object.isNamelessList(), "metadata", key)
		if name == "." || name == ".." || strings.ContainsAny(name, "/%") {
			c.report(`may not be "." or "..", or contain "/" or "%"`, "metadata", key)
		}
	}
}

const invalidSecretKey = " has a key that is not valid, and is not shown since it may contain a value; " +
	`a key has only letters, digits, "-", "_" and ".", and is followed by ": " in YAML and by "=" in an env file`

func (c *checker) stringMap(inBase64 bool, path ...string) {
	value := c.field(path...)
	entries, ok := value.(map[string]any)
	if !ok && value != nil {
		c.report("must be a map, not "+typeName(value), path...)
	}
	for key, entry := range entries {
		text, ok := entry.(string)
		switch {
		case path[0] != "metadata" && c.object.GetKind() == secretKind && !redact.IsKey(key):
			c.reportAt(c.object.At(append(path, key)...), path[0]+invalidSecretKey)
		case !ok && entry != nil:
			c.report(notString(entry), append(path, key)...)
		case inBase64 && !isBase64(text):
			c.report("is not valid base64; encode it, or move it to "+c.plainField(), append(path, key)...)
		}
	}
}

func (c *checker) plainField() string {
	if c.object.GetKind() == secretKind {
		return "stringData"
	}
	return "data"
}

func isBase64(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}
