package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// encodeBody completes ref and body from each other, and refuses them if they disagree.
func encodeBody(ref Ref, body *unstructured.Unstructured) (Ref, []byte, error) {
	if body == nil || body.Object == nil {
		body = &unstructured.Unstructured{Object: map[string]any{}}
	}
	name, namespace, kind := body.GetName(), body.GetNamespace(), body.GetKind()
	ref.Name, ref.Namespace = cmp.Or(ref.Name, name), cmp.Or(ref.Namespace, namespace)
	want := ref.Resource.bodyKind()
	switch {
	case kind != "" && want.Kind != "" && kind != want.Kind:
		return ref, nil, fmt.Errorf("%s takes a body of kind %s (%s), not %s",
			ref.Resource, want.Kind, want.GroupVersion(), kind)
	case name != "" && name != ref.Name && ref.Resource.Subresource == "":
		return ref, nil, fmt.Errorf("%s %q: the body is named %q", ref.Resource, ref.Name, name)
	case namespace != "" && namespace != ref.Namespace && ref.Resource.Namespaced:
		return ref, nil, fmt.Errorf("%s %q: the body is in namespace %q, not %q",
			ref.Resource, ref.Name, namespace, ref.Namespace)
	}

	object := body.Object
	if kind == "" || body.GetAPIVersion() == "" || name == "" {
		object = completed(body, want, ref.Name)
	}

	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false) // It would make a page of HTML several times its size.
	if err := encoder.Encode(object); err != nil {
		return ref, nil, fmt.Errorf("encode %s %q: %w", ref.Resource, ref.Name, err)
	}
	return ref, buf.Bytes(), nil
}

// completed returns a shallow copy of body with the kind and the name that it lacks.
func completed(body *unstructured.Unstructured, kind schema.GroupVersionKind, name string) map[string]any {
	object := maps.Clone(body.Object)
	if kind.Kind != "" {
		object["apiVersion"], object["kind"] = cmp.Or(body.GetAPIVersion(), kind.GroupVersion().String()), kind.Kind
	}
	// Metadata of the wrong type is left for the server to refuse.
	metadata, ok := object["metadata"].(map[string]any)
	if name != "" && body.GetName() == "" && (ok || object["metadata"] == nil) {
		named := map[string]any{}
		maps.Copy(named, metadata)
		named["name"], object["metadata"] = name, named
	}
	return object
}

// escapeForYAML escapes the characters that JSON allows in a string but that YAML rejects or
// folds into a space. The server reads the body of an apply as YAML.
func escapeForYAML(data []byte) []byte {
	unsafe := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	var escaped []byte
	for {
		i := bytes.IndexFunc(data, unsafe)
		if i < 0 && escaped == nil {
			return data
		} else if i < 0 {
			return append(escaped, data...)
		}
		r, size := utf8.DecodeRune(data[i:])
		escaped = fmt.Appendf(append(escaped, data[:i]...), `\u%04x`, r)
		data = data[i+size:]
	}
}
