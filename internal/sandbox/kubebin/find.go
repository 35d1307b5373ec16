// Package kubebin finds the Kubernetes binaries that the sandbox and the tests run,
// and fetches those that the machine lacks.
package kubebin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// The binaries that a Finder knows.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Kubectl           = "kubectl"
)

// Finder looks for a binary in Dirs, then in Cache. Failing those it fills the cache
// from conda-forge, or else from Mirror.
type Finder struct {
	// Version is the one to fetch. Binaries in Dirs that are of another are skipped.
	Version Version
	Dirs    []string
	// Cache holds binaries of that version only.
	Cache string
	// Conda is the path of micromamba, mamba or conda; empty if there is none.
	Conda string
	// Mirror is a URL laid out like the official download site.
	Mirror string
	// Progress gets a line for each fetch.
	Progress io.Writer
}

// FromEnvironment returns the Finder that KUBEBUILDER_ASSETS, PATH and PANDO_KUBERNETES_MIRROR describe.
func FromEnvironment(version Version, progress io.Writer) Finder {
	f := Finder{
		Version:  version,
		Dirs:     append([]string{os.Getenv("KUBEBUILDER_ASSETS")}, filepath.SplitList(os.Getenv("PATH"))...),
		Mirror:   cmp.Or(os.Getenv("PANDO_KUBERNETES_MIRROR"), "https://dl.k8s.io"),
		Progress: progress,
	}
	if cache, err := os.UserCacheDir(); err == nil {
		f.Cache = filepath.Join(cache, "pando", "kubernetes", "v"+version.release()+"-"+runtime.GOOS+"-"+runtime.GOARCH)
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			f.Conda = path
			break
		}
	}
	return f
}

// Find returns the absolute path of the named binary.
func (f Finder) Find(ctx context.Context, name string) (string, error) {
	for _, dir := range f.Dirs {
		if path := filepath.Join(dir, name); dir != "" && isExecutable(path) && f.Version.Matches(ctx, path) {
			return filepath.Abs(path)
		}
	}
	cached := filepath.Join(f.Cache, name)
	if f.Cache != "" && isExecutable(cached) {
		return filepath.Abs(cached)
	}
	if err := f.fetch(ctx, name); err != nil {
		remedy := "put it on PATH or in the folder that KUBEBUILDER_ASSETS names"
		if f.Conda == "" {
			remedy += ", or install micromamba"
		}
		return "", fmt.Errorf("get %s %s: %w\n%s", name, f.Version.release(), err, remedy)
	}
	return filepath.Abs(cached)
}

// fetch works in a folder of its own and renames what is complete, so that
// the cache never contains a partial binary and several processes may fetch at once.
func (f Finder) fetch(ctx context.Context, name string) error {
	if f.Cache == "" {
		return errors.New("there is no cache folder to keep it in, as HOME is not set")
	}
	if err := os.MkdirAll(f.Cache, 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(f.Cache, "fetch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	var condaErr error
	if f.Conda != "" {
		if condaErr = f.install(ctx, name, work); condaErr == nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), condaErr)
		}
	}
	if err := f.download(ctx, name, work); err != nil {
		return errors.Join(condaErr, err)
	}
	return nil
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
