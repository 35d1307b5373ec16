package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/kube"
)

func usePlugin(cfg *rest.Config, command string, args ...string) {
	cfg.ExecProvider = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: command, Args: args,
		InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}
}

func TestRotatedCredentialsArePickedUp(t *testing.T) {
	for name, source := range map[string]struct {
		format string
		use    func(cfg *rest.Config, file string)
	}{
		"token file": {"%s\n", func(cfg *rest.Config, file string) { cfg.BearerTokenFile = file }},
		"exec plugin": {
			`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`,
			func(cfg *rest.Config, file string) { usePlugin(cfg, "cat", file) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			file := filepath.Join(t.TempDir(), "credential")
			issue := func(token string) { f.ok(os.WriteFile(file, fmt.Appendf(nil, source.format, token), 0o600)) }
			// The server would go on accepting a revoked token for some seconds, so spoil it on the way.
			revoke := func(token string) {
				f.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
					return r.Header.Get("Authorization") == "Bearer "+token
				},
					func(w http.ResponseWriter, r *http.Request, next http.Handler) {
						r.Header.Set("Authorization", "Bearer revoked")
						next.ServeHTTP(w, r)
					}))
			}
			first, second := f.token("first"), f.token("second")
			issue(first)
			cfg := rest.AnonymousClientConfig(f.proxy.Config)
			source.use(cfg, file)
			client := f.connect(cfg, kube.Options{})
			whoAmI := func() (*object, error) {
				return client.Create(f.ctx, f.ref("selfsubjectreviews", ""), nil, kube.WriteOptions{})
			}
			f.has(f.must(whoAmI()), "status.userInfo.username", "system:serviceaccount:"+f.ns+":first")

			issue(second)
			revoke(first)
			f.has(f.must(whoAmI()), "status.userInfo.username", "system:serviceaccount:"+f.ns+":second")

			revoke(second)
			f.proxy.Reset()
			if _, err := whoAmI(); !apierrors.IsUnauthorized(err) || strings.Contains(err.Error(), second) {
				t.Fatalf("with no good token left: %v", err)
			}
			f.sent(2)
		})
	}
}

func TestBrokenCredentialSources(t *testing.T) {
	f := setUp(t)
	ref := f.ref("sa", "default")
	cfg := rest.AnonymousClientConfig(f.proxy.Config)

	usePlugin(cfg, "false")
	_, err := f.connect(cfg, kube.Options{}).Get(f.ctx, ref)
	f.fails(err, "executable false failed")

	// This plugin hangs until the test's folder is removed.
	usePlugin(cfg, "sh", "-c", `exec 2>&-; while [ -d "$0" ]; do sleep 0.1; done`, t.TempDir())
	ctx, cancel := context.WithTimeout(f.ctx, 100*time.Millisecond)
	defer cancel()
	if _, err = f.connect(cfg, kube.Options{}).Get(ctx, ref); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with a hanging plugin: %v", err)
	}

	cfg.ExecProvider, cfg.BearerTokenFile = nil, filepath.Join(t.TempDir(), "absent")
	_, err = kube.New(cfg, kube.Options{})
	f.fails(err, "read token file", "absent")
}

func TestLibraryImportsNoAuthPluginAndNoScheme(t *testing.T) {
	t.Parallel()
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(deps), "k8s.io/client-go/rest\n") {
		t.Fatalf("go list: %v", err)
	}
	leaf := regexp.MustCompile(`/pando/internal/(atomicfile|poll|text/\w+)$`)
	for dep := range strings.FieldsSeq(string(deps)) {
		// Running an exec plugin is part of client-go's rest package itself.
		isPlugin := strings.HasPrefix(dep, "k8s.io/client-go/plugin/") && !strings.HasSuffix(dep, "/exec")
		if isPlugin || dep == "k8s.io/client-go/kubernetes/scheme" || dep == "testing" ||
			strings.Contains(dep, "/pando/internal/") && !leaf.MatchString(dep) {
			t.Errorf("the library imports %s", dep)
		}
	}
}
