package manifest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/text/pyjson"
)

// Dialect names the tool whose content hash is reproduced, so that names survive a move from it.
type Dialect string

// The dialects of AppendHashes.
const (
	// Kubectl matches `kubectl create configmap|secret --append-hash`.
	Kubectl Dialect = "kubectl"
	// Kustomize matches kustomize's name suffix hash.
	Kustomize Dialect = "kustomize"
	// Ansible matches append_hash of kubernetes.core, which ignores binaryData and stringData.
	Ansible Dialect = "ansible"
)

// hashed is what a hash covers. The fields are in the order in which the three tools write them.
type hashed struct {
	BinaryData map[string]string `json:"binaryData,omitempty"`
	// Data is a map, or the "" that kustomize and Ansible put for a missing one.
	Data         any               `json:"data"`
	Immutable    *bool             `json:"immutable,omitempty"`
	Kind         string            `json:"kind"`
	GenerateName string            `json:"generateName,omitempty"`
	Name         *string           `json:"name,omitempty"`
	StringData   map[string]string `json:"stringData,omitempty"`
	Type         *string           `json:"type,omitempty"`
}

func (d Dialect) suffix(obj *unstructured.Unstructured) string {
	sum := sha256.Sum256(d.encode(d.content(obj)))
	// The swaps keep a suffix from spelling a word.
	return strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t").Replace(hex.EncodeToString(sum[:5]))
}

// encode cannot fail, since h has only strings and booleans.
func (d Dialect) encode(h hashed) []byte {
	if d == Ansible {
		text, _ := pyjson.Marshal(h)
		return []byte(text)
	}
	data, _ := json.Marshal(h)
	return data
}

func (d Dialect) content(obj *unstructured.Unstructured) hashed {
	data := entriesOf(obj, "data")
	h := hashed{Kind: obj.GetKind(), Name: new(obj.GetName()), Data: data}
	if h.Kind == secretKind {
		secretType, _ := obj.Object["type"].(string)
		h.Type = &secretType
	}
	if d != Kubectl && obj.Object["data"] == nil {
		h.Data = ""
	}
	switch d {
	case Kubectl:
		h.BinaryData = entriesOf(obj, "binaryData")
		for key, value := range entriesOf(obj, "stringData") {
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
		if immutable, ok := obj.Object["immutable"].(bool); ok {
			h.Immutable = &immutable
		}
	case Kustomize:
		h.Name, h.BinaryData, h.StringData = new(""), entriesOf(obj, "binaryData"), entriesOf(obj, "stringData")
	}
	if d.hashesPrefix(obj) {
		h.Name, h.GenerateName = nil, obj.GetGenerateName()
	}
	return h
}

// hashesPrefix reports whether obj's generateName takes the place of its name.
func (d Dialect) hashesPrefix(obj *unstructured.Unstructured) bool {
	return d == Ansible && obj.GetName() == "" && obj.GetGenerateName() != ""
}

// entriesOf returns a copy of a top-level mapping of text, never nil.
func entriesOf(obj *unstructured.Unstructured, field string) map[string]string {
	values, _ := obj.Object[field].(map[string]any)
	entries := make(map[string]string, len(values))
	for key, value := range values {
		entries[key], _ = value.(string)
	}
	return entries
}
