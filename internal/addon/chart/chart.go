// Package chart loads Helm charts and renders them for a cluster, with Helm's own template engine.
// Package release installs what it renders.
package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// maxBytes bounds a chart once it and all its dependencies are unpacked. It is Helm's limit for one archive.
const maxBytes = 100 << 20

// Chart is a chart with all its dependencies. It does not change, so it may be rendered many times at once.
type Chart struct {
	Name, Version string
	// Digest covers the names and contents of the files, so a folder and its archive differ only if those do.
	Digest string
	// Files has each dependency unpacked below charts/.
	Files []File
}

// File is one file of a chart. Name is relative to the chart's folder.
type File struct {
	Name string
	Data []byte
}

// FromArchive reads a packaged chart.
func FromArchive(data []byte) (*Chart, error) {
	files, err := readArchive(data)
	if err != nil {
		return nil, err
	}
	return FromFiles(files)
}

// FromFiles makes a chart of the files in its folder.
func FromFiles(files []File) (*Chart, error) {
	files, err := unpackDependencies(files)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	metadata, err := readMetadata(files)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%q %d\n", file.Name, len(file.Data))
		hash.Write(file.Data)
	}
	return &Chart{
		Name: metadata.Name(), Version: metadata.Metadata.Version,
		Digest: hex.EncodeToString(hash.Sum(nil)), Files: files,
	}, nil
}

// String reads like "podinfo 6.9.2".
func (c *Chart) String() string { return c.Name + " " + c.Version }

// DigestWith returns a digest of the chart together with values.
func (c *Chart) DigestWith(values Values) string {
	encoded, _ := json.Marshal(Values{}.Merge(values)) // Values come from YAML or JSON.
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte(c.Digest), encoded...)))
}

func readArchive(data []byte) ([]File, error) {
	unpacked, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not a usable chart archive: %w", err)
	}
	files := make([]File, len(unpacked))
	for i, file := range unpacked {
		files[i] = File{file.Name, file.Data}
	}
	return files, nil
}

// unpackDependencies replaces each charts/NAME.tgz by its files. Helm limits each archive on its own,
// so archives within archives could otherwise grow without bound.
func unpackDependencies(pending []File) (files []File, _ error) {
	const maxFiles = 100_000
	size := 0
	for pending = slices.Clone(pending); len(pending) > 0; pending = pending[1:] {
		file := pending[0]
		if !isPackagedDependency(file.Name) {
			files = append(files, file)
			continue
		}
		inner, err := readArchive(file.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		pending = append(pending, below(strings.TrimSuffix(file.Name, ".tgz"), inner)...)
		for _, f := range inner {
			size += len(file.Name) + len(f.Name) + len(f.Data)
		}
		if size > maxBytes || len(files)+len(pending) > maxFiles {
			return nil, fmt.Errorf("its dependencies unpack to more than %d MiB or %d files", maxBytes>>20, maxFiles)
		}
	}
	return files, nil
}

// isPackagedDependency matches charts/a.tgz and charts/a/charts/b.tgz, but not files/charts/a.tgz.
func isPackagedDependency(name string) bool {
	rest, found := strings.CutPrefix(name, "charts/")
	if _, inner, isFolder := strings.Cut(rest, "/"); found && isFolder {
		return isPackagedDependency(inner)
	}
	return found && path.Ext(rest) == ".tgz" && !strings.HasPrefix(rest, "_") && !strings.HasPrefix(rest, ".")
}

func below(folder string, files []File) []File {
	moved := make([]File, len(files))
	for i, file := range files {
		moved[i] = File{folder + "/" + file.Name, file.Data}
	}
	return moved
}

// parse returns a copy of the chart for Helm, whose functions change what they are given.
func parse(files []File) (*helmchart.Chart, error) {
	buffered := make([]*archive.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &archive.BufferedFile{Name: file.Name, Data: file.Data}
	}
	return loader.LoadFiles(buffered)
}

// readMetadata parses only the files that name the chart and its dependencies.
func readMetadata(files []File) (*helmchart.Chart, error) {
	names := []string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"}
	return parse(slices.DeleteFunc(slices.Clone(files), func(file File) bool {
		isDependency := strings.HasPrefix(file.Name, "charts/") && strings.Count(file.Name, "/") == 2 &&
			path.Base(file.Name) == "Chart.yaml"
		return !isDependency && !slices.Contains(names, file.Name)
	}))
}
