package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/network"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/text/shell"
	"github.com/pando-k8s/pando/manifest"
)

func bundleCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newParentCommand("bundle",
		"Pack all that a cluster needs into one file, for hosts with no internet",
		`  pando bundle build --version v1.37.3 -o v1.37.3.tar
  pando bundle inspect v1.37.3.tar`,
		newBundleBuildCommand(a), newBundleInspectCommand(a))}
}

type bundleBuildFlags struct {
	secrets             []string
	request             bundle.Request
	file, from, output  string
	mirrors, components []string
}

func newBundleBuildCommand(a *app) *cobra.Command {
	var f bundleBuildFlags
	cmd := &cobra.Command{
		Use:   "build (--version VERSION | -f cluster.yaml) -o FILE",
		Short: "Build a bundle from the official downloads, their mirrors or a folder",
		Long: `Build one file with kubeadm, the kubelet, containerd, runc, the CNI plugins and the cluster's images.

Every download is checked against its published SHA-256 and kept in the cache, so a build that was
interrupted resumes where it stopped. Registries get the credentials of 'docker login'.

With --from no program or image is downloaded. The folder, in any layout, holds the programs or
their official archives, and the images as written by 'docker save', 'ctr images export' or skopeo.`,
		Example: `  pando bundle build --version v1.37.3 --arch amd64,arm64 -o v1.37.3.tar
  pando bundle build -f cluster.yaml -o edge.tar
  pando bundle build --version v1.37.3 --mirror registry.k8s.io=https://harbor.example/k8s -o v1.37.3.tar
  pando bundle build --version v1.37.3 --from downloads/ -o v1.37.3.tar`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request, source, err := f.resolve(a, cmd)
			if err != nil {
				return err
			}
			display := ui.NewProgress(a.ErrOut)
			source.OnProgress = showBundleProgress(display)
			err = bundle.Build(cmd.Context(), request, source, f.output)
			display.Stop()
			if err != nil {
				return err
			}
			return printBuilt(a, f.output, cmp.Or(f.file, "cluster.yaml"))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.request.Kubernetes, "version", "", "the Kubernetes version, such as v1.37.3")
	flags.StringVarP(&f.file, "filename", "f", "", "a Cluster, whose version, pins and addons to include")
	flags.StringSliceVar(&f.request.Archs, "arch", nil,
		"the hosts' architectures: amd64, arm64 or both (default amd64, or those in --from)")
	flags.StringSliceVar(&f.request.Images, "image", nil, "a further image to include; may be repeated")
	flags.StringArrayVar(&f.request.ImageArchives, "image-archive", nil,
		"a file of further images, such as the operator's from 'make image'; may be repeated")
	flags.StringVar(&f.from, "from", "", "take everything from this folder")
	flags.StringArrayVar(&f.mirrors, "mirror", nil,
		"SITE=URL: use URL for dl.k8s.io, github.com or a registry; may be repeated")
	flags.StringSliceVar(&f.components, "component", nil,
		"NAME=VERSION: another version of containerd, runc, cni-plugins, crictl, etcd, coredns, pause or haproxy")
	flags.StringVarP(&f.output, "output", "o", "", "the file to write")
	addSecretsFlag(flags, &f.secrets)
	_ = cmd.MarkFlagRequired("output")
	_ = cmd.MarkFlagDirname("from")
	cmd.MarkFlagsMutuallyExclusive("from", "mirror")
	return cmd
}

func (f *bundleBuildFlags) resolve(a *app, cmd *cobra.Command) (bundle.Request, bundle.Source, error) {
	request, source := f.request, bundle.Source{Dir: f.from, CacheDir: bundleCacheDir(), Remedy: remedyFor}
	switch {
	case f.output == "" || f.output == "-":
		return request, source, errors.New("-o takes the name of a file to write")
	case f.from == "" && cmd.Flags().Changed("from"):
		return request, source, errors.New("--from takes the name of a folder")
	}
	var err error
	if source.Mirrors, err = parseMirrors(f.mirrors); err != nil {
		return request, source, err
	}
	if f.file != "" {
		needs, err := f.clusterNeeds(cmd.Context(), a, source)
		if err != nil {
			return request, source, err
		}
		needs.Kubernetes, needs.Archs = cmp.Or(request.Kubernetes, needs.Kubernetes), request.Archs
		needs.Images, needs.ImageArchives = append(needs.Images, request.Images...), request.ImageArchives
		request = needs
	}
	for _, component := range f.components {
		name, version, _ := strings.Cut(component, "=")
		if err := request.Components.Set(name, version); err != nil {
			return request, source, fmt.Errorf("--component: %w", err)
		}
	}
	if request.Kubernetes == "" {
		return request, source, errors.New("name the Kubernetes version with --version, or a Cluster with -f")
	}
	return request, source, nil
}

// parseMirrors reads the values of --mirror.
func parseMirrors(values []string) (map[string]string, error) {
	mirrors := map[string]string{}
	for _, value := range values {
		site, url, ok := strings.Cut(value, "=")
		if !ok || strings.Contains(site, "/") {
			return nil, errors.New("--mirror takes SITE=URL, such as dl.k8s.io=https://mirror.example/k8s")
		}
		mirrors[site] = url
	}
	return mirrors, nil
}

// clusterNeeds returns what a bundle must hold for the Cluster of -f.
func (f *bundleBuildFlags) clusterNeeds(ctx context.Context, a *app, source bundle.Source) (bundle.Request, error) {
	text, err := os.ReadFile(f.file)
	if err != nil {
		return bundle.Request{}, err
	}
	var cluster v1alpha1.Cluster
	if err := manifest.Decode(f.file, text, &cluster); err != nil {
		return bundle.Request{}, err
	}
	given, err := a.readSecrets(ctx, f.secrets)
	if err != nil {
		return bundle.Request{}, err
	}
	fetcher, err := clusterFetcher(f.file, cluster.Spec, given)
	if err != nil {
		return bundle.Request{}, err
	}
	spec := network.WithAddons(cluster.Spec)
	spec.Version = cmp.Or(f.request.Kubernetes, spec.Version) // Charts are rendered for it.
	addons, err := addon.Loader{Fetcher: fetcher, Source: source}.Load(ctx, cluster.Name, spec)
	if err != nil {
		return bundle.Request{}, err
	}
	return resolve.BundleRequest(cluster.Spec, addons), nil
}

// bundleCacheDir keeps downloads, and the bundles that `cluster apply` builds. It is empty for a user with no home.
func bundleCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "pando", "bundles")
}

func printBuilt(a *app, path, clusterFile string) error {
	b, err := bundle.Open(path)
	if err != nil {
		return err
	}
	defer b.Close()
	fmt.Fprintf(a.Out, "Wrote %s: %s\n", path, summarizeBundle(b))
	fmt.Fprintf(a.ErrOut, "To use it: pando cluster apply -f %s --bundle %s\n",
		shell.Quote(clusterFile), shell.Quote(path))
	return nil
}
