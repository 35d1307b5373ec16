package manifest

import (
	"context"
	"encoding/json"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// renderedChartsFile exists only in a chartFileSystem, beside each kustomization that has helmCharts.
const renderedChartsFile = "helmCharts"

type chartRenderer = func(ctx context.Context, path string, kustomization []byte) ([]Object, error)

// chartFileSystem shows kustomize a resource in place of helmCharts, for which it would run a helm program.
type chartFileSystem struct {
	filesys.FileSystem
	render   func(path string, kustomization []byte) ([]Object, error)
	rendered map[string][]byte
	err      *error
}

func newChartFileSystem(
	ctx context.Context, disk filesys.FileSystem, render chartRenderer, err *error,
) *chartFileSystem {
	bound := func(path string, kustomization []byte) ([]Object, error) { return render(ctx, path, kustomization) }
	return &chartFileSystem{FileSystem: disk, render: bound, rendered: map[string][]byte{}, err: err}
}

func (c *chartFileSystem) ReadFile(path string) ([]byte, error) {
	if data, ok := c.rendered[path]; ok {
		return data, nil
	}
	data, err := c.FileSystem.ReadFile(path)
	var parsed types.Kustomization
	if err != nil || !isKustomizationFile(filepath.Base(path)) || parsed.Unmarshal(data) != nil ||
		len(parsed.HelmCharts) == 0 {
		return data, err
	}
	if err := c.addRendered(path, data); err != nil {
		*c.err = err
		return nil, err
	}
	parsed.HelmCharts, parsed.HelmGlobals = nil, nil
	parsed.Resources = append(parsed.Resources, renderedChartsFile)
	return json.Marshal(parsed)
}

// addRendered renders a kustomization's charts once, however many overlays include it.
func (c *chartFileSystem) addRendered(path string, kustomization []byte) error {
	file := filepath.Join(filepath.Dir(path), renderedChartsFile)
	if _, done := c.rendered[file]; done {
		return nil
	}
	objects, err := c.render(path, kustomization)
	if err != nil {
		return err
	}
	stream := []byte("# helmCharts\n")
	for _, object := range objects {
		data, err := json.Marshal(object.Object)
		if err != nil {
			return err
		}
		stream = append(append(append(stream, "---\n"...), data...), '\n')
	}
	c.rendered[file] = stream
	return nil
}

func (c *chartFileSystem) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := c.rendered[path]; ok {
		return filesys.ConfirmedDir(filepath.Dir(path)), renderedChartsFile, nil
	}
	return c.FileSystem.CleanedAbs(path)
}
