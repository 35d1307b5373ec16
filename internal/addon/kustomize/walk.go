package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/manifest"
)

// File is a kustomization file.
type File struct {
	Path    string
	Content []byte
}

// ReadFile returns the content of a file, if there is one.
type ReadFile func(name string) ([]byte, bool)

// Find returns the kustomization file in dir.
func Find(read ReadFile, dir string) (File, bool) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if content, ok := read(filepath.Join(dir, name)); ok {
			return File{filepath.Join(dir, name), content}, true
		}
	}
	return File{}, false
}

// IsFile reports whether name is that of a kustomization file.
func IsFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
}

// Needs is what the kustomization in a folder, and those that it includes, need.
type Needs struct {
	// Folders has that of each kustomization.
	Folders []string
	// WithCharts are the kustomizations that have helmCharts.
	WithCharts []File
	// Outside has an error for each base that is remote, or above the folder that paths are relative to.
	Outside error
}

var remoteBase = regexp.MustCompile(`^([\w+]+://|git::|[\w.-]+@[\w.-]+:|github\.com[/:])`)

// Inspect follows the kustomization in dir through its bases and components. It leaves syntax errors to the build.
func Inspect(read ReadFile, dir string) (needs Needs) {
	const maxFolders = 10_000 // Symbolic links on a disk can form a circle.
	seen := map[string]bool{}
	for pending := []string{filepath.Clean(dir)}; len(pending) > 0 && len(seen) < maxFolders; pending = pending[1:] {
		file, found := Find(read, pending[0])
		var parsed types.Kustomization
		if !found || seen[file.Path] || parsed.Unmarshal(file.Content) != nil {
			continue
		}
		seen[file.Path], needs.Folders = true, append(needs.Folders, pending[0])
		if len(parsed.HelmCharts) > 0 {
			needs.WithCharts = append(needs.WithCharts, file)
		}
		//nolint:staticcheck // bases is deprecated, and still read.
		lists := map[string][]string{"resources": parsed.Resources, "components": parsed.Components,
			"bases": parsed.Bases}
		for _, field := range slices.Sorted(maps.Keys(lists)) {
			for i, entry := range lists[field] {
				next := filepath.Join(pending[0], entry)
				if pending = append(pending, next); remoteBase.MatchString(entry) || !filepath.IsLocal(next) {
					needs.Outside = errors.Join(needs.Outside, outside(file, entry, field, strconv.Itoa(i)))
				}
			}
		}
	}
	return needs
}

func outside(file File, entry string, at ...string) error {
	return &manifest.Error{Position: manifest.Locate(file.Path, file.Content, at...), Err: fmt.Errorf(
		"%s is outside this source; copy it in, or list it as a source of its own", redact.URLCredentials(entry))}
}
