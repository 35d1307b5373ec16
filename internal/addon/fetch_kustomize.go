package addon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/kustomize"
	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/manifest"
)

// kustomization is in a tree, or else on the user's disk. One with helmCharts is built anew for each cluster.
type kustomization struct {
	files *tree.Tree
	local *Local
	dir   string
	// charts has those of helmCharts, as they were when the sources were fetched.
	charts map[location]*chart.Chart
	// digest covers all that a build depends on, apart from the cluster.
	digest string
}

type chartLoad = func(ctx context.Context, name, version string) (*chart.Chart, error)

// prepare returns the objects or, if they depend on the cluster, k itself.
func (k *kustomization) prepare(
	ctx context.Context, needs kustomize.Needs, load chartLoad,
) ([]manifest.Object, *kustomization, error) {
	if len(needs.WithCharts) == 0 {
		objects, err := k.build(ctx, k.kustomizer(chart.Renderer{}))
		return objects, nil, err
	}
	k.charts = map[location]*chart.Chart{}
	pinning := chart.Kustomizer{Tree: k.files,
		Load: func(ctx context.Context, name, version string) (*chart.Chart, error) {
			c, err := load(ctx, name, version)
			k.charts[k.keyOf(name, version)] = c
			return c, err
		}}
	for _, file := range needs.WithCharts {
		if err := pinning.LoadCharts(ctx, file.Path, file.Content); err != nil {
			return nil, nil, err
		}
	}
	hash := sha256.New()
	fmt.Fprintln(hash, pinning.Digests)
	read := readIfExists
	if k.files != nil {
		read = k.files.File
	}
	for _, name := range k.inputsOf(needs) {
		data, _ := read(name)
		fmt.Fprintf(hash, "%x\n", sha256.Sum256(data))
	}
	k.digest = fmt.Sprintf("%x", hash.Sum(nil))
	return nil, k, nil
}

// inputsOf lists the files that a build may read: those in and below the folder of each kustomization.
func (k *kustomization) inputsOf(needs kustomize.Needs) (names []string) {
	for _, dir := range needs.Folders {
		if k.files != nil {
			for _, name := range k.files.Below(dir) {
				names = append(names, filepath.Join(dir, name))
			}
		} else {
			names = append(names, filesBelow(dir)...)
		}
	}
	return names
}

// keyOf is the same for the relative path that prepare sees, and the absolute one that a build does.
func (k *kustomization) keyOf(name, version string) location {
	switch {
	case isURL(name):
	case k.files != nil:
		name = filepath.Join("/", name)
	default:
		name = realPath(name)
	}
	return location{URL: name, Version: version}
}

func (k *kustomization) kustomizer(renderer chart.Renderer) *chart.Kustomizer {
	return &chart.Kustomizer{
		Namespace: defaultNamespace, Tree: k.files,
		Prepare: func() (chart.Loader, chart.Renderer, error) { return chart.Loader{}, renderer, nil },
		Load: func(_ context.Context, name, version string) (*chart.Chart, error) {
			if c := k.charts[k.keyOf(name, version)]; c != nil {
				return c, nil
			}
			return nil, errors.New("an addon cannot use helmCharts of a remote base; list the chart as a source")
		},
	}
}

func (k *kustomization) build(ctx context.Context, charts *chart.Kustomizer) ([]manifest.Object, error) {
	var loaded manifest.Loaded
	var err error
	if k.files != nil {
		loaded, err = kustomize.Build(ctx, k.files, k.dir, charts.RenderCharts)
	} else {
		loaded, err = k.local.build(ctx, k.dir, charts.RenderCharts)
	}
	if err != nil {
		return nil, err
	}
	return objectsOf(loaded, k.dir)
}

// objectsOf refuses a blank file, which is what a failed command leaves behind.
func objectsOf(loaded manifest.Loaded, name string) ([]manifest.Object, error) {
	switch {
	case len(loaded.BlankFiles) > 0:
		return nil, &EmptyError{Name: loaded.BlankFiles[0]}
	case len(loaded.Objects) == 0:
		return nil, &EmptyError{Name: name}
	}
	return loaded.Objects, nil
}
