package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/manifest"
)

// Kustomizer renders the helmCharts of kustomizations. Its RenderCharts is for manifest.Input.
type Kustomizer struct {
	// Prepare is called for each kustomization that has charts, so that others cost no request.
	Prepare func() (Loader, Renderer, error)
	// Namespace is for the charts and kustomizations that name none.
	Namespace string
	// Load, if set, is used in place of the Loader.
	Load func(ctx context.Context, location, version string) (*Chart, error)
	// Tree, if set, has the kustomization's files in place of this machine.
	Tree *tree.Tree

	// Releases, Digests and Warnings collect those of the charts that were rendered.
	Releases, Digests []string
	Warnings          []manifest.Warning
	// HasHooks says that some of the objects are hooks. Rendered.SeparateHooks finds them again after the build.
	HasHooks bool
}

// RenderCharts returns what `kustomize build --enable-helm` would add to the kustomization at path, less the tests.
func (k *Kustomizer) RenderCharts(ctx context.Context, path string, content []byte) ([]manifest.Object, error) {
	loader, renderer, err := k.Prepare()
	if err != nil {
		return nil, err
	}
	load := loader.Load
	if k.Load != nil {
		load = k.Load
	}
	var objects []manifest.Object
	err = k.forEach(ctx, path, content, load, func(entry kustomizeEntry, c *Chart, values Values) error {
		found, err := k.render(ctx, renderer, entry, c, values)
		objects = append(objects, found...)
		return err
	})
	return objects, err
}

// LoadCharts calls Load for each chart of the kustomization at path, and adds to Digests. It renders nothing.
func (k *Kustomizer) LoadCharts(ctx context.Context, path string, content []byte) error {
	return k.forEach(ctx, path, content, k.Load, func(_ kustomizeEntry, c *Chart, values Values) error {
		k.Digests = append(k.Digests, c.DigestWith(values))
		return nil
	})
}

func (k *Kustomizer) forEach(
	ctx context.Context, path string, content []byte,
	load func(context.Context, string, string) (*Chart, error), visit func(kustomizeEntry, *Chart, Values) error,
) error {
	var kustomization types.Kustomization
	if err := kustomization.Unmarshal(content); err != nil {
		return err
	}
	home := "charts"
	if globals := kustomization.HelmGlobals; globals != nil {
		home = cmp.Or(globals.ChartHome, home)
	}
	for i, spec := range kustomization.HelmCharts {
		spec.Namespace = cmp.Or(spec.Namespace, kustomization.Namespace, k.Namespace)
		entry := kustomizeEntry{HelmChart: spec, dir: filepath.Dir(path), home: home, tree: k.Tree}
		c, values, err := entry.load(ctx, load)
		if err == nil {
			err = visit(entry, c, values)
		}
		if err != nil {
			return &manifest.Error{Position: manifest.Locate(path, content, "helmCharts", fmt.Sprint(i)), Err: err}
		}
	}
	return nil
}

func (k *Kustomizer) render(
	ctx context.Context, renderer Renderer, entry kustomizeEntry, c *Chart, values Values,
) ([]manifest.Object, error) {
	capabilities := &renderer.Cluster.Capabilities
	capabilities.KubeVersion = cmp.Or(entry.KubeVersion, capabilities.KubeVersion)
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, entry.ApiVersions)
	name := cmp.Or(entry.ReleaseName, "release-name") // That is the default of `helm template`.
	rendered, err := renderer.Render(ctx, c, values, Release{name, entry.Namespace, 1, true})
	if err != nil {
		return nil, err
	}
	k.Releases, k.Digests = append(k.Releases, name), append(k.Digests, c.DigestWith(values))
	k.Warnings = append(k.Warnings, rendered.Warnings...)
	objects := rendered.Objects
	for _, crd := range rendered.CRDs {
		if entry.IncludeCRDs || crd.GetAnnotations()[HookAnnotation] != "" {
			objects = append(objects, crd)
		}
	}
	if !entry.SkipHooks {
		for _, hook := range rendered.Hooks {
			objects, k.HasHooks = append(objects, hook.Object), true
		}
	}
	return objects, nil
}

// kustomizeEntry is one of helmCharts, in the kustomization in dir.
type kustomizeEntry struct {
	types.HelmChart
	dir, home string
	tree      *tree.Tree
}

func (e kustomizeEntry) load(
	ctx context.Context, load func(context.Context, string, string) (*Chart, error),
) (*Chart, Values, error) {
	if e.NameTemplate != "" {
		return nil, nil,
			errors.New("nameTemplate is not supported, since each run must find the same objects; use releaseName")
	}
	location, err := e.location()
	if err != nil {
		return nil, nil, err
	}
	c, err := load(ctx, location, e.Version)
	if err != nil {
		return nil, nil, err
	}
	values, err := e.values(c)
	return c, values, err
}

func (e kustomizeEntry) exists(dir string) bool {
	if e.tree != nil {
		return e.tree.IsDir(dir)
	}
	_, err := os.Stat(dir)
	return err == nil
}

// location prefers a copy below the chart home to the repository, as kustomize does.
func (e kustomizeEntry) location() (string, error) {
	if !filepath.IsLocal(e.Name) {
		return "", errors.New("name must be the name of a chart")
	}
	home := e.home
	if !filepath.IsAbs(home) {
		home = filepath.Join(e.dir, home)
	}
	local := filepath.Join(home, e.Name)
	if e.Version != "" && e.Repo != "" {
		local = filepath.Join(home, e.Name+"-"+e.Version, e.Name)
	}
	if e.Repo == "" || e.exists(local) {
		return local, nil
	}
	return chartURL(e.Repo, e.Name), nil
}

func (e kustomizeEntry) values(c *Chart) (values Values, err error) {
	own := slices.IndexFunc(c.Files, func(file File) bool { return file.Name == "values.yaml" })
	if e.ValuesFile != "" {
		values, err = e.readValues(e.ValuesFile)
	} else if e.ValuesMerge == "merge" && own >= 0 {
		values, err = ParseValues("values.yaml", c.Files[own].Data)
	}
	if err != nil {
		return nil, err
	}
	switch inline := Values(e.ValuesInline); {
	case len(inline) == 0:
	case e.ValuesMerge == "" || e.ValuesMerge == "override":
		values = values.Merge(inline)
	case e.ValuesMerge == "merge":
		values = inline.Merge(values)
	case e.ValuesMerge == "replace":
		values = inline
	default:
		return nil, fmt.Errorf("valuesMerge must be override, merge or replace, not %q", e.ValuesMerge)
	}
	for _, name := range e.AdditionalValuesFiles {
		more, err := e.readValues(name)
		if err != nil {
			return nil, err
		}
		values = values.Merge(more)
	}
	return values, nil
}

// readValues keeps to kustomize's rule that a file is in or below the kustomization's folder.
func (e kustomizeEntry) readValues(name string) (Values, error) {
	if e.tree != nil {
		data, ok := e.tree.File(filepath.Join(e.dir, name))
		if !ok || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("there is no file %s in or below the kustomization's folder", name)
		}
		return ParseValues(filepath.Join(e.dir, name), data)
	}
	root, err := os.OpenRoot(e.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	data, err := root.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("read the values, which must be in or below the kustomization's folder: %w", err)
	}
	return ParseValues(filepath.Join(e.dir, name), data)
}
