package parts

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// Kubernetes returns the folder that holds the programs of a Kubernetes version. One that conda-forge lacks is
// compiled, which takes about 17 minutes of one core.
func Kubernetes(ctx context.Context, version string) (string, error) {
	r, err := releaseOf(version)
	if err != nil {
		return "", err
	}
	if r.module != "" {
		return kubernetesTool(r).build(ctx)
	}
	pin := "=" + strings.TrimPrefix(r.version, "v")
	return conda(ctx, "kubernetes-"+r.version, "kubernetes-server"+pin, "kubernetes-node"+pin, "kubernetes-client"+pin)
}

func kubernetesTool(r release) goTool {
	return goTool{module: r.module, args: []string{noDebugInfo, "tool"}, ldflags: versionFlags(r)}
}

// versionFlags tell a program of Kubernetes which release it is.
func versionFlags(r release) (ldflags string) {
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		ldflags += fmt.Sprintf(" -X %s.gitVersion=%s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s",
			pkg, r.version, strings.TrimPrefix(r.minor(), "v1."))
	}
	return ldflags
}

// conda returns the folder that holds the programs of conda-forge's packages.
func conda(ctx context.Context, name string, packages ...string) (string, error) {
	dir, err := Cached(name, packages, func(dir string) error {
		args := []string{
			"create", "--yes", "--quiet", "--prefix", dir + "/env", "--override-channels", "--channel", "conda-forge",
		}
		return Run(ctx, "micromamba", append(args, packages...)...)
	})
	return filepath.Join(dir, "env", "bin"), err
}

// Etcd returns the etcd program that goes with a Kubernetes version.
func Etcd(ctx context.Context, version string) (string, error) {
	r, err := releaseOf(version)
	if err != nil {
		return "", err
	}
	return goTool{module: r.etcdModule, args: []string{noDebugInfo, "tool"}}.program(ctx, "server")
}

// Containerd returns a folder with containerd, its shim and ctr, as the bundles from v1.35 on hold them.
func Containerd(ctx context.Context) (string, error) {
	args := []string{noDebugInfo, "-tags=no_btrfs,no_devmapper,no_zfs", "tool"}
	return goTool{module: "lab-containerd", args: args}.build(ctx)
}

// cniPlugins returns a folder with the CNI plugins of the bundles from v1.35 on.
func cniPlugins(ctx context.Context) (string, error) {
	const version = "-X github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion=v1.9.1"
	return goTool{module: "lab-cni", args: []string{noDebugInfo, "tool"}, ldflags: version}.build(ctx)
}

// The versions of runc that the lab can build.
const (
	// BundledRunc is in the bundles from v1.35 on.
	BundledRunc = "1.5.3"
	// NewerRunc is in no bundle.
	NewerRunc = "1.5.4"
)

// Runc returns runc, linked statically with libseccomp as its releases are.
func Runc(ctx context.Context, version string) (string, error) {
	module, ok := map[string]string{BundledRunc: "lab-runc", NewerRunc: "lab-runc-next"}[version]
	if !ok {
		return "", fmt.Errorf("the lab has no runc %s: use %s or %s", version, BundledRunc, NewerRunc)
	}
	args := []string{noDebugInfo, "-tags=seccomp,urfave_cli_no_docs,netgo,osusergo", "tool"}
	return goTool{module: module, args: args, ldflags: "-extldflags=-static", cgo: true}.program(ctx, "runc")
}
