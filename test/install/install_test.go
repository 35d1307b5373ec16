//go:build install

package install

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/test/guides"
)

const page = "../../docs/install.md"

func shellIn(dir string, env ...string) *exec.Cmd {
	shell := exec.Command("bash")
	shell.Dir, shell.Env = dir, append(os.Environ(), env...)
	return shell
}

// run runs a script in a new folder, with $TOP set to the checkout, and returns the folder.
func run(t *testing.T, env []string, script string) string {
	t.Helper()
	top, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-euxo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = t.TempDir(), append(env, "TOP="+top)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return cmd.Dir
}

// use has nothing but the binary, an empty home folder, and what micromamba needs to reach its channel.
func use(t *testing.T, dir, version string) {
	t.Helper()
	env := []string{"HOME=" + t.TempDir(), "PATH=" + dir + ":" + os.Getenv("PATH"), "VERSION=" + version}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(strings.ToUpper(variable), "="); strings.HasSuffix(name, "_PROXY") ||
			strings.Contains(name, "SSL_") || strings.Contains(name, "CA_BUNDLE") {
			env = append(env, variable)
		}
	}
	run(t, env, `pando version | grep -F "pando $VERSION"
		trap 'pando sandbox down --purge' EXIT
		eval "$(pando sandbox up)"
		cp -r "$TOP/examples/tenants" .
		pando apply -f tenants --wait
		pando get networkpolicy same-namespace-only -n team-shop-preview`)
}

func TestArchive(t *testing.T) {
	platform, bin := runtime.GOOS+"_"+runtime.GOARCH, t.TempDir()
	downloads := run(t, append(os.Environ(), "PLATFORMS="+platform), `trap 'rm -f "$TOP"/dist/*v0.0.0-test*' EXIT
		make -C "$TOP" dist VERSION=v0.0.0-test
		cp "$TOP"/dist/*v0.0.0-test* .
		grep -F pando-k8s-v0.0.0-test.tar.gz pando_*_checksums.txt
		tar -xzf pando_*.tar.gz schemas/cluster.json`)
	guides.Run(t, shellIn(downloads), page, guides.FromArchive, "linux_amd64", platform, "sudo ", "",
		"/usr/local/bin", bin)
	use(t, bin, "v0.0.0-test")
}

func TestImage(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	cluster, address := sandboxtest.Start(t), server.Listener.Addr().String()
	defer os.Remove("../../dist/pando_v0.0.0-test_image.tar")
	// No pod starts on a control plane without nodes, so --wait would never return.
	guides.Run(t, shellIn("../..", "VERSION=v0.0.0-test", "KUBECONFIG="+cluster.Kubeconfig), page, guides.FromImage,
		"registry.example", address, "VERSION", "v0.0.0-test", "skopeo copy", "skopeo copy --dest-tls-verify=false",
		"pando install", "go run ./cmd/pando install", " --wait", "")

	image := cluster.Kubectl(t, "get", "deployments", "-A", "-o", "jsonpath={..containers[*].image}")
	run(t, append(os.Environ(), "IMAGE="+image), `for arch in amd64 arm64; do
		test $(skopeo --override-os linux --override-arch $arch inspect --tls-verify=false --format '{{.Architecture}}' "docker://$IMAGE") = $arch
	done`)
}

// TestGoInstall has git take the module's URL for a local repository with the checkout's files.
func TestGoInstall(t *testing.T) {
	repository, bin, version := guides.CopyCheckout(t, "../.."), t.TempDir(), fmt.Sprint("v0.0.", time.Now().Unix())
	env := append(os.Environ(), "REPOSITORY="+repository, "VERSION="+version)
	run(t, env, `cd "$REPOSITORY"
		git init -q -b main
		git add -A
		git -c user.name=test -c user.email=test@localhost commit -qm test
		git tag $VERSION`)
	defer run(t, env, `cd "$(go env GOMODCACHE)"
		rm -rf github.com/pando-k8s/pando@$VERSION cache/download/github.com/pando-k8s/pando/@v/$VERSION.*`)
	guides.Run(t,
		shellIn(bin, "GOBIN="+bin, "GOFLAGS=-modcacherw", "GOPRIVATE=github.com/pando-k8s", "GIT_ALLOW_PROTOCOL=file",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+
				repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/pando-k8s/pando",
		), page, guides.FromModule)
	use(t, bin, version)
}
