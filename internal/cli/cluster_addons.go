package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/manifest"
)

func addSecretsFlag(flags *pflag.FlagSet, paths *[]string) {
	flags.StringArrayVar(paths, "secrets", nil,
		"a file with the Secrets and ConfigMaps that the Cluster names; may be repeated")
}

// readSecrets reads a Cluster's --secrets, whose objects are looked up without their namespace.
func (a *app) readSecrets(ctx context.Context, paths []string) ([]manifest.Object, error) {
	return a.readSecretsNamed(ctx, paths, manifest.Object.GetName)
}

// readSecretsNamed reads the files of --secrets. Each must hold something, and no name may be given twice.
func (a *app) readSecretsNamed(
	ctx context.Context, paths []string, nameOf func(manifest.Object) string,
) (given []manifest.Object, _ error) {
	first := map[string]manifest.Position{}
	for _, path := range paths {
		objects, err := a.readObjects(ctx, []string{path})
		if err != nil {
			return nil, fmt.Errorf("--secrets: %w", err)
		}
		if len(objects) == 0 {
			return nil, fmt.Errorf("--secrets: %s is empty; if a command wrote it, that may have failed", path)
		}
		for _, object := range objects {
			name := object.GetKind() + " " + nameOf(object)
			if at, twice := first[name]; twice {
				return nil, fmt.Errorf("--secrets: %s: %s is also at %s; keep one", object.Position, name, at)
			}
			first[name] = object.Position
		}
		given = append(given, objects...)
	}
	return given, nil
}

// clusterFetcher reads the sources of the addons in the Cluster that file has.
func clusterFetcher(file string, spec v1alpha1.ClusterSpec, given []manifest.Object) (_ addon.Fetcher, err error) {
	fetcher := addon.Fetcher{Object: func(_ context.Context, kind, name string) (addon.Data, error) {
		for _, object := range given {
			if object.GetKind() == kind && object.GetName() == name {
				return addon.DataOf(object.Unstructured)
			}
		}
		return addon.Data{}, fmt.Errorf("there is no %s %s; give it in a file, with --secrets", kind, name)
	}}
	if slices.ContainsFunc(spec.Addons, func(a v1alpha1.ClusterAddon) bool { return len(a.Sources) > 0 }) {
		fetcher.Local, err = addon.NewLocal(filepath.Dir(file))
	}
	return fetcher, err
}
