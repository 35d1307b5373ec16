package sandboxtest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

// HelmPath returns the path of the real Helm 4.
func HelmPath(t testing.TB) string {
	t.Helper()
	path, err := findHelm()
	if err != nil {
		t.Fatalf("get Helm 4: %v; put it on PATH, or install micromamba", err)
	}
	return path
}

// Helm runs the real Helm 4 and returns its standard output. It fails the test on an error.
func (s *Server) Helm(t testing.TB, args ...string) string {
	t.Helper()
	home := filepath.Join(s.dir, "helm")
	cmd := exec.CommandContext(context.Background(), HelmPath(t), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig, "KUBECACHEDIR="+filepath.Join(s.dir, "kubectl-cache"),
		"HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm %s: %v: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output)
}

// findHelm looks on PATH, and then in the cache, which it fills from conda-forge.
var findHelm = sync.OnceValues(func() (string, error) {
	version, err := exec.CommandContext(context.Background(), "helm", "version", "--short").Output()
	if err == nil && bytes.HasPrefix(version, []byte("v4.")) {
		return exec.LookPath("helm")
	}
	return fromConda("kubernetes-helm=4", "helm", "helm-4")
})

// fromConda returns the path of a package's program, which it keeps in the cache under the given name.
func fromConda(pkg, program, name string) (string, error) {
	finder := kubebin.FromEnvironment("", os.Stderr)
	cached := filepath.Join(finder.Cache, name)
	if _, err := os.Stat(cached); err == nil {
		return cached, nil
	}
	if finder.Cache == "" || finder.Conda == "" {
		return "", exec.ErrNotFound
	}
	if err := os.MkdirAll(finder.Cache, 0o700); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(finder.Cache, "fetch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	prefix := filepath.Join(work, "env")
	install := exec.CommandContext(context.Background(), finder.Conda, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", pkg)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	return cached, os.Rename(filepath.Join(prefix, "bin", program), cached)
}
