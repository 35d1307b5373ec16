// Package ansible holds the Ansible collection pando.k8s, and installs it. The collection only passes each task to
// the pando command, where package module runs it.
package ansible

import (
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

//go:embed collection
var embedded embed.FS

// The two files by which ansible-galaxy knows a collection.
const (
	indexFile    = "FILES.json"
	manifestFile = "MANIFEST.json"
)

// Files maps each path in the collection to its content.
type Files map[string][]byte

// Folders returns the folders that hold the files, parents first.
func (f Files) Folders() []string {
	folders := map[string]bool{}
	for name := range f {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// Collection returns the collection of the given version of Pando.
func Collection(version string) (Files, error) { return Files{}.complete(version) }

// complete adds the embedded files to f, and then the index and the manifest.
func (f Files) complete(version string) (Files, error) {
	err := fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f[strings.TrimPrefix(name, "collection/")], err = embedded.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	list := index{Format: 1}
	for _, name := range append([]string{"."}, f.Folders()...) {
		list.Files = append(list.Files, indexEntry{Name: name, Type: "dir", Format: 1})
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list.Files = append(list.Files, f.entry(name))
	}
	if f[indexFile], err = json.MarshalIndent(list, "", " "); err != nil {
		return nil, err
	}
	f[manifestFile], err = json.MarshalIndent(galaxyManifest{Format: 1, Index: f.entry(indexFile), Info: galaxyInfo{
		Namespace: "pando", Name: "k8s", Version: galaxyVersion(version), Readme: "README.md",
		Description: "Kubernetes modules that take the parameters of kubernetes.core, and run on Pando",
		Authors:     []string{"The Pando project"}, License: []string{"Apache-2.0"}, Tags: []string{"kubernetes"},
		Repository: "https://github.com/pando-k8s/pando", Dependencies: map[string]string{},
	}}, "", " ")
	return f, err
}

func (f Files) entry(name string) indexEntry {
	sum := fmt.Sprintf("%x", sha256.Sum256(f[name]))
	return indexEntry{Name: name, Type: "file", Algorithm: new("sha256"), Checksum: &sum, Format: 1}
}

// galaxyVersion returns a semantic version, as ansible-galaxy takes no other.
func galaxyVersion(version string) string {
	parsed, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	if err != nil {
		return "0.0.0"
	}
	return parsed.String()
}

type index struct {
	Files  []indexEntry `json:"files"`
	Format int          `json:"format"`
}

type indexEntry struct {
	Name      string  `json:"name"`
	Type      string  `json:"ftype"`
	Algorithm *string `json:"chksum_type"`
	Checksum  *string `json:"chksum_sha256"`
	Format    int     `json:"format"`
}

type galaxyManifest struct {
	Info   galaxyInfo `json:"collection_info"`
	Index  indexEntry `json:"file_manifest_file"`
	Format int        `json:"format"`
}

type galaxyInfo struct {
	Namespace    string            `json:"namespace"`
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Description  string            `json:"description"`
	Readme       string            `json:"readme"`
	Repository   string            `json:"repository"`
	Authors      []string          `json:"authors"`
	License      []string          `json:"license"`
	Tags         []string          `json:"tags"`
	Dependencies map[string]string `json:"dependencies"`
}
