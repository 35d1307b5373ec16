package chart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/pando-k8s/pando/internal/addon/oci"
	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/internal/redact"
)

// Loader finds charts. The zero value reads no local file and has no logins, which is what the operator needs.
type Loader struct {
	// Transport carries the requests to repositories and registries. The default honours the proxy variables.
	Transport http.RoundTripper
	Logins    Logins
	// AllowPaths lets a chart or a dependency be a folder or an archive on this machine.
	AllowPaths bool
	// Tree, if set, is where paths lead in place of this machine.
	Tree *tree.Tree
}

// Load returns the chart at location: a folder, an archive, the URL of an archive, REPOSITORY_URL/NAME, ALIAS/NAME
// of a repository in Logins, or an oci:// URL. version is a version or a range, and empty means the newest.
func (l Loader) Load(ctx context.Context, location, version string) (*Chart, error) {
	c, err := l.load(ctx, location, version, 0)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", shownLocation(location), err)
	}
	return c, nil
}

func shownLocation(location string) string {
	location, _, _ = strings.Cut(redact.URLCredentials(location), "?")
	return location
}

func (l Loader) load(ctx context.Context, location, version string, depth int) (*Chart, error) {
	const maxDepth = 10
	if depth > maxDepth {
		return nil, errors.New("its dependencies form a cycle")
	}
	files, folder, err := l.read(ctx, location, version)
	if err != nil {
		return nil, err
	}
	c, err := FromFiles(files)
	if err != nil {
		return nil, err
	}
	if !satisfies(c.Version, version) {
		return nil, fmt.Errorf("its version is %s, but %s was asked for", c.Version, version)
	}
	return l.addDependencies(ctx, c, folder, depth)
}

// AddDependencies downloads the dependencies that are not in the chart's charts/ folder.
func (l Loader) AddDependencies(ctx context.Context, c *Chart) (*Chart, error) {
	return l.addDependencies(ctx, c, "", 0)
}

// read returns the chart's files, and its folder if it has one.
func (l Loader) read(ctx context.Context, location, version string) (files []File, folder string, err error) {
	var data []byte
	switch info, statErr := l.stat(location); {
	case strings.HasPrefix(location, oci.Scheme):
		data, err = l.pull(ctx, location, version)
	case strings.Contains(location, "://"):
		data, err = l.download(ctx, location, version)
	case l.Tree != nil:
		return readFromTree(l.Tree, location)
	case statErr == nil && info.IsDir():
		files, err = readFolder(location)
		return files, location, err
	case statErr == nil && info.Size() > maxBytes:
		err = fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	case statErr == nil:
		data, err = os.ReadFile(location)
	default:
		alias, name, _ := strings.Cut(location, "/")
		repository := l.Logins.repositoryNamed(alias)
		if repository == "" {
			return nil, "", fmt.Errorf("%w; name a folder, an archive, REPOSITORY_URL/NAME or oci://REFERENCE", statErr)
		}
		data, err = l.download(ctx, chartURL(repository, name), version)
	}
	if err != nil {
		return nil, "", err
	}
	files, err = readArchive(data)
	return files, "", err
}

func (l Loader) stat(path string) (fs.FileInfo, error) {
	if !l.AllowPaths {
		return nil, errors.New("a local path cannot be used here")
	}
	info, err := os.Stat(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return info, err
}

func readFolder(folder string) ([]File, error) {
	if _, err := os.Stat(filepath.Join(folder, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder has no Chart.yaml")
	}
	loaded, err := loader.LoadDir(folder)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(loaded.Raw))
	for i, file := range loaded.Raw {
		files[i] = File{file.Name, file.Data}
	}
	return files, nil
}

// addDependencies does in memory what `helm dependency build` does on disk.
func (l Loader) addDependencies(ctx context.Context, c *Chart, folder string, depth int) (*Chart, error) {
	metadata, err := readMetadata(c.Files)
	if err != nil {
		return nil, err
	}
	files := slices.Clone(c.Files)
	var added []*Chart
	for _, dependency := range metadata.Metadata.Dependencies {
		isVendored := func(d *helmchart.Chart) bool { return d.Name() == dependency.Name }
		isAdded := func(d *Chart) bool { return d.Name == dependency.Name && satisfies(d.Version, dependency.Version) }
		if slices.ContainsFunc(metadata.Dependencies(), isVendored) || slices.ContainsFunc(added, isAdded) {
			continue
		}
		location, err := l.locate(dependency, folder)
		if err != nil {
			return nil, fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		found, err := l.load(ctx, location, lockedVersion(dependency, metadata.Lock), depth+1)
		if err != nil {
			return nil, fmt.Errorf("dependency %s: %w", shownLocation(location), err)
		}
		added = append(added, found)
		files = append(files, below("charts/"+found.Name+"-"+found.Version, found.Files)...)
	}
	if len(added) == 0 {
		return c, nil
	}
	return FromFiles(files)
}

// locate turns a dependency's repository into a location for load.
func (l Loader) locate(dependency *helmchart.Dependency, folder string) (string, error) {
	repository := dependency.Repository
	path, isPath := strings.CutPrefix(repository, "file://")
	switch {
	case repository == "", isPath && folder == "":
		return "", errors.New("it is missing from charts/, and has no repository to download it from")
	case isPath && filepath.IsAbs(path):
		return path, nil
	case isPath:
		return filepath.Join(folder, path), nil
	case !strings.Contains(repository, "://"):
		alias := strings.TrimPrefix(strings.TrimPrefix(repository, "@"), "alias:")
		if repository = l.Logins.repositoryNamed(alias); repository == "" {
			return "", fmt.Errorf("the repository %q is unknown; give its URL in Chart.yaml", alias)
		}
	}
	return chartURL(repository, dependency.Name), nil
}

// lockedVersion prefers the version in Chart.lock, as long as Chart.yaml still allows it.
func lockedVersion(dependency *helmchart.Dependency, lock *helmchart.Lock) string {
	if lock != nil {
		for _, locked := range lock.Dependencies {
			if locked != nil && locked.Name == dependency.Name && satisfies(locked.Version, dependency.Version) {
				return locked.Version
			}
		}
	}
	return dependency.Version
}
