package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
)

func addSecretsFlag(flags *pflag.FlagSet, paths *[]string) {
	flags.StringArrayVar(paths, "secrets", nil,
		"a file with the Secrets and ConfigMaps that the addons' sources name; may be repeated")
}

// clusterFetcher reads the sources of the addons in the Cluster that file has.
func (a *app) clusterFetcher(
	ctx context.Context, file string, spec v1alpha1.ClusterSpec, secrets []string,
) (addon.Fetcher, error) {
	given, err := a.readObjects(ctx, secrets)
	if err != nil {
		return addon.Fetcher{}, fmt.Errorf("--secrets: %w", err)
	}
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
