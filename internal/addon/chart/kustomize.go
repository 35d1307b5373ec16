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

	"github.com/pando-k8s/pando/manifest"
)

// Kustomizer renders the helmCharts of kustomizations. Its RenderCharts is for manifest.Input.
type Kustomizer struct {
	// Prepare is called for each kustomization that has charts, so that others cost no request.
	Prepare func() (Loader, Renderer, error)
	// Namespace is for the charts and kustomizations that name none.
	Namespace string

	// Releases, Digests and Warnings collect those of the charts that were rendered.
	Releases, Digests []string
	Warnings          []manifest.Warning
	// HasHooks says that some of the objects are hooks. Rendered.SeparateHooks finds them again after the build.
	HasHooks bool
}

// RenderCharts returns what `kustomize build --enable-helm` would add to the kustomization at path, less the tests.
func (k *Kustomizer) RenderCharts(ctx context.Context, path string, content []byte) ([]manifest.Object, error) {
	var kustomization types.Kustomization
	if err := kustomization.Unmarshal(content); err != nil {
		return nil, err
	}
	loader, renderer, err := k.Prepare()
	if err != nil {
		return nil, err
	}
	home := "charts"
	if globals := kustomization.HelmGlobals; globals != nil {
		home = cmp.Or(globals.ChartHome, home)
	}
	var objects []manifest.Object
	for i, spec := range kustomization.HelmCharts {
		spec.Namespace = cmp.Or(spec.Namespace, kustomization.Namespace, k.Namespace)
		entry := kustomizeEntry{HelmChart: spec, dir: filepath.Dir(path), home: home}
		found, err := k.render(ctx, loader, renderer, entry)
		if err != nil {
			return nil, &manifest.Error{Position: manifest.Locate(path, content, "helmCharts", fmt.Sprint(i)), Err: err}
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func (k *Kustomizer) render(
	ctx context.Context, loader Loader, renderer Renderer, entry kustomizeEntry,
) ([]manifest.Object, error) {
	if entry.NameTemplate != "" {
		return nil,
			errors.New("nameTemplate is not supported, since each run must find the same objects; use releaseName")
	}
	location, err := entry.location()
	if err != nil {
		return nil, err
	}
	c, err := loader.Load(ctx, location, entry.Version)
	if err != nil {
		return nil, err
	}
	values, err := entry.values(c)
	if err != nil {
		return nil, err
	}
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
	if _, err := os.Stat(local); err == nil || e.Repo == "" {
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
