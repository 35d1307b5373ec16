// Package addon reads an addon's manifests from its sources, and delivers them to a cluster.
//
// One Engine serves both the addons that a Cluster lists (see Set) and the operator's Addon resource.
package addon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Source is a place that manifests come from.
type Source interface {
	Documents(context.Context) ([]Document, error)
}

// Document is one file of manifests. It is also the Source of just itself.
type Document struct {
	// Name identifies the document in messages.
	Name string
	Text []byte
	// Salt goes into the digest, so that a published digest cannot confirm a guess at a Secret's content.
	Salt string
}

// Documents implements Source.
func (d Document) Documents(context.Context) ([]Document, error) { return []Document{d}, nil }

// URL is a document that is downloaded, and pinned by its checksum.
type URL struct {
	// Name identifies the document in messages, since its address may contain a token.
	Name            string
	Address, SHA256 string
	// Fetch returns the verified text. It is given the checksum in lower case.
	Fetch func(ctx context.Context, address, sha256 string) ([]byte, error)
}

// Documents implements Source.
func (u URL) Documents(ctx context.Context) ([]Document, error) {
	text, err := u.Fetch(ctx, u.Address, strings.ToLower(u.SHA256))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u.Name, err)
	}
	return []Document{{Name: u.Name, Text: text}}, nil
}

// Data is the data of a ConfigMap or a Secret. Each key is a document.
type Data struct {
	// Name is the object's kind and name.
	Name string
	// Key, if set, selects one of Files.
	Key   string
	Files map[string][]byte
	Salt  string
}

// Documents implements Source, in order of key.
func (d Data) Documents(context.Context) ([]Document, error) {
	keys := slices.Sorted(maps.Keys(d.Files))
	if d.Key != "" {
		if !slices.Contains(keys, d.Key) {
			return nil, fmt.Errorf("%s has no key %s", d.Name, d.Key)
		}
		keys = []string{d.Key}
	}
	if len(keys) == 0 {
		return nil, &EmptyError{Name: d.Name}
	}
	var documents []Document
	for _, key := range keys {
		documents = append(documents, Document{Name: d.Name + "/" + key, Text: d.Files[key], Salt: d.Salt})
	}
	return documents, nil
}
