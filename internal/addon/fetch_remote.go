package addon

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/git"
	"github.com/pando-k8s/pando/internal/addon/kustomize"
	"github.com/pando-k8s/pando/internal/addon/oci"
	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/manifest"
)

const (
	kindChart = "Chart"
	kindGit   = "Git"
	kindOCI   = "OCI"
)

// fetchTimeout bounds the wait for a server that has stopped answering.
const fetchTimeout = 5 * time.Minute

// location is something remote, as the spec names it. Bundles store a digest of its JSON.
type location struct {
	Kind    string `json:"kind"`
	URL     string `json:"url"`
	Version string `json:"version,omitempty"`
	Path    string `json:"path,omitempty"`
}

// shownURL has no login and no query.
func (l location) shownURL() string {
	url, _, _ := strings.Cut(redact.URLCredentials(l.URL), "?")
	return url
}

// snapshot is what a location stood for: the files of a commit or an artifact, or a chart.
type snapshot struct {
	// ID changes when the content does.
	ID    string       `json:"id"`
	Tree  *tree.Tree   `json:"tree,omitempty"`
	Chart *chart.Chart `json:"chart,omitempty"`
}

// download is what has been read from a snapshot. It is used again for as long as the ID stays the same.
type download struct {
	id            string
	usesVars      bool
	objects       []manifest.Object
	chart         *chart.Chart
	kustomization *kustomization
}

// readRemote reads a path in a Git repository or an OCI artifact.
func (f *fetching) readRemote(
	ctx context.Context, at location, login *v1alpha1.SecretRef, settings v1alpha1.ChartSettings,
) ([]part, error) {
	name := at.shownURL()
	found, err := f.download(ctx, at, login)
	if err != nil {
		return nil, within(name, err)
	}
	f.next[at] = found
	f.resolved = append(f.resolved,
		v1alpha1.AddonResolvedSource{Kind: at.Kind, URL: name, Version: at.Version, Digest: found.id})
	if found.chart != nil {
		return f.withSettings(ctx, found.chart, settings)
	}
	if settings.Release+settings.Namespace != "" || settings.Values != nil || len(settings.ValuesFrom) > 0 ||
		settings.TakeOver {
		return nil, fmt.Errorf("%s: takeOver, release, namespace and values are for a chart, and %s has no Chart.yaml",
			name, path.Join("/", at.Path))
	}
	return []part{{source: name, objects: found.objects, kustomization: found.kustomization}}, nil
}

// within puts the name of a source before each of the errors that err joins.
func within(source string, err error) error {
	if source == "" || err == nil {
		return err
	}
	var errs []error
	for _, each := range flatten(err) {
		errs = append(errs, fmt.Errorf("%s: %w", source, each))
	}
	return errors.Join(errs...)
}

func (f *fetching) download(ctx context.Context, at location, login *v1alpha1.SecretRef) (*download, error) {
	known := ""
	last := f.last[at]
	if last != nil && last.usesVars == f.usesVars {
		known = last.id
	}
	whole := location{Kind: at.Kind, URL: at.URL, Version: at.Version}
	found := f.trees[whole]
	if found == nil || (found.Tree == nil && found.ID != known) {
		var err error
		found, err = f.archive.through(whole, func() (*snapshot, error) {
			return f.fetchTree(ctx, whole, login, known)
		})
		if err != nil {
			return nil, err
		}
		f.trees[whole] = found
	}
	if found.ID == known {
		return last, nil
	}
	read, err := f.readTree(ctx, at, found)
	read.id, read.usesVars = found.ID, f.usesVars
	return &read, err
}

// fetchTree leaves out the files if their ID is the known one.
func (f *fetching) fetchTree(
	ctx context.Context, at location, ref *v1alpha1.SecretRef, known string,
) (found *snapshot, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	login, err := f.login(ctx, ref)
	if err != nil {
		return nil, err
	}
	found = new(snapshot)
	if at.Kind == kindGit {
		client, err := f.gitClient(at.URL, login)
		if err != nil {
			return nil, err
		}
		if found.ID, found.Tree, err = client.Fetch(ctx, at.URL, at.Version, known); errors.Is(err, git.ErrLogin) {
			err = fmt.Errorf("%w; check the Secret with username and password that secretRef names, or add one", err)
		}
		return found, err
	}
	logins, err := f.chartLogins(at.URL, login)
	if err != nil {
		return nil, err
	}
	registry := oci.Client{Transport: f.Transport, Keychain: logins.Registries}
	if known != "" {
		if found.ID, err = registry.Digest(ctx, at.URL); err != nil || found.ID == known {
			return found, err
		}
	}
	artifact, err := registry.Pull(ctx, at.URL, "", tree.MaxBytes)
	if err != nil {
		return nil, err
	}
	found.ID = artifact.Digest
	found.Tree, err = tree.FromArchive(artifact.Data)
	return found, err
}

// readTree reads the chart, the kustomization or the plain files at a location's path.
func (f *fetching) readTree(ctx context.Context, at location, from *snapshot) (read download, err error) {
	files, dir := from.Tree, path.Clean("./"+at.Path)
	if kustomize.IsFile(dir) {
		dir = path.Dir(dir)
	}
	loader := f.chartLoader()
	loader.Tree = files
	loadChart := func(ctx context.Context, name, version string) (*chart.Chart, error) {
		// A chart in the tree has a snapshot of its own, for the dependencies that are downloaded.
		key := location{Kind: kindChart, URL: name, Version: version, Path: from.ID}
		found, err := f.archive.through(key, func() (*snapshot, error) {
			c, err := loader.Load(ctx, name, version)
			return &snapshot{Chart: c}, err
		})
		if err != nil {
			return nil, err
		}
		return found.Chart, nil
	}
	_, isChart := files.File(path.Join(dir, "Chart.yaml"))
	switch _, isKustomization := kustomize.Find(files.File, dir); {
	case isKustomization:
		needs := kustomize.Inspect(files.File, dir)
		if needs.Outside != nil {
			return read, needs.Outside
		}
		k := &kustomization{files: files, dir: dir}
		read.objects, read.kustomization, err = k.prepare(ctx, needs, loadChart)
	case isChart || path.Ext(dir) == ".tgz":
		read.chart, err = loadChart(ctx, dir, "")
	default:
		read.objects, err = f.readPlainFiles(files, dir)
	}
	return read, err
}

// readPlainFiles reads a file, or the manifests below a folder in the order of their names.
func (f *fetching) readPlainFiles(files *tree.Tree, dir string) (objects []manifest.Object, _ error) {
	if err := files.Check(dir); err != nil {
		return nil, err
	}
	names := []string{""}
	if _, isFile := files.File(dir); !isFile {
		if names = files.Below(dir); len(names) == 0 {
			return nil, fmt.Errorf("it has no file or folder %s", path.Join("/", dir))
		}
		names = slices.DeleteFunc(names, func(name string) bool { return tree.IsHidden(name) || !isManifest(name) })
	}
	if i := slices.IndexFunc(names, isEntryPoint); i >= 0 {
		return nil, fmt.Errorf("%s is among plain files; set path to its folder, or to one without it",
			path.Join(dir, names[i]))
	}
	var errs []error
	for _, name := range names {
		name = path.Join(dir, name)
		text, _ := files.File(name)
		found, err := manifest.Parse(name, f.marked(text))
		if len(found) == 0 && strings.Trim(string(text), " \t\r\n-") == "" {
			err = &EmptyError{Name: name}
		}
		objects, errs = append(objects, found...), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil || len(objects) > 0 {
		return objects, err
	}
	return nil, &EmptyError{Name: path.Join("/", dir)}
}

func isManifest(name string) bool {
	return kustomize.IsFile(name) ||
		slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// isEntryPoint reports whether the files beside name are the parts of a kustomization or a chart.
func isEntryPoint(name string) bool {
	return kustomize.IsFile(name) || filepath.Base(name) == "Chart.yaml"
}
