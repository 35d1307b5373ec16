package kube_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/kube"
)

// getAfresh reads an object as a new run of a program would.
func (f *fixture) getAfresh(cache, resource, name string) (*object, error) {
	f.proxy.Reset()
	client := f.connect(f.proxy.Config, kube.Options{CacheDir: cache})
	r, err := client.Resolve(f.ctx, resource)
	if err != nil {
		return nil, err
	}
	return client.Get(f.ctx, kube.Ref{Resource: r, Namespace: f.ns, Name: name})
}

func (f *fixture) cacheFiles(cache string, want int) []string {
	f.Helper()
	files, err := filepath.Glob(filepath.Join(cache, "*", "*"))
	if f.ok(err); len(files) != want {
		f.Fatalf("the cache holds %v, want %d files", files, want)
	}
	return files
}

func TestWarmCacheMakesGetOneRequest(t *testing.T) {
	f := setUp(t)
	cache := filepath.Join(t.TempDir(), "cache")
	f.must(f.getAfresh(cache, "sa", "default"))
	f.sent(3)
	f.must(f.getAfresh(cache, "sa", "default"))
	f.sent(1)
	if _, err := f.getAfresh(cache, "sa", "absent"); !apierrors.IsNotFound(err) {
		t.Fatal(err)
	}
	f.sent(1)

	_, err := f.getAfresh(cache, "things.apps", "x")
	is[*kube.UnknownError](f, err)
	f.sent(2) // A miss refreshes once: /api and /apis.

	file := f.cacheFiles(cache, 1)[0]
	for path, want := range map[string]os.FileMode{cache: 0o700, filepath.Dir(file): 0o700, file: 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Fatalf("%s: %v, %v; want mode %o", path, info, err, want)
		}
	}
}

func TestBadCacheCostsOneRefetch(t *testing.T) {
	f := setUp(t)
	rewrite := func(change func([]byte) []byte) func(string) error {
		return func(file string) error {
			data, err := os.ReadFile(file)
			f.ok(err)
			return os.WriteFile(file, change(data), 0o600)
		}
	}
	for name, spoil := range map[string]func(file string) error{
		"empty": rewrite(func([]byte) []byte { return nil }),
		"cut":   rewrite(func(b []byte) []byte { return b[:len(b)/2] }),
		"altered": rewrite(func(b []byte) []byte {
			return bytes.ReplaceAll(b, []byte(`"serviceaccounts"`), []byte(`"secrets"`))
		}),
		"newer": rewrite(func(b []byte) []byte {
			return bytes.Replace(b, []byte(`"format":1`), []byte(`"format":2`), 1)
		}),
		"old":      func(file string) error { return os.Chtimes(file, time.Time{}, time.Now().Add(-7*time.Hour)) },
		"shared":   func(file string) error { return os.Chmod(filepath.Dir(file), 0o777) },
		"a folder": func(file string) error { f.ok(os.Remove(file)); return os.Mkdir(file, 0o700) },
		"no folder": func(file string) error {
			f.ok(os.RemoveAll(filepath.Dir(file)))
			return os.WriteFile(filepath.Dir(file), nil, 0o400)
		},
	} {
		cache := t.TempDir()
		f.must(f.getAfresh(cache, "sa", "default"))
		f.ok(spoil(f.cacheFiles(cache, 1)[0]))
		if _, err := f.getAfresh(cache, "sa", "default"); err != nil || len(f.proxy.Requests()) != 3 {
			t.Errorf("%s: error %v after %v", name, err, f.proxy.Requests())
		}
	}
}

func TestStaleCacheIsCorrected(t *testing.T) {
	f := setUp(t)
	first := crd{group: f.group(), version: "v1", kind: "Mover", scope: "Cluster"}
	f.install(first)
	caches := []string{t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()}
	f.put(first.name(), "m", "{}")
	for _, cache := range caches {
		f.must(f.getAfresh(cache, first.name(), "m"))
	}
	f.must(f.getAfresh(caches[0], first.name(), "m"))
	f.sent(1)

	f.uninstall(first)
	_, err := f.getAfresh(caches[0], first.name(), "m")
	is[*kube.UnknownError](f, err)
	_, err = f.connect(f.proxy.Config, kube.Options{CacheDir: caches[1]}).ResolveKind(f.ctx,
		schema.GroupVersionKind{Group: f.group(), Kind: "Mover"})
	is[*kube.UnknownError](f, err)

	second := crd{group: f.group(), version: "v2", kind: "Mover", scope: "Namespaced"}
	f.install(second)
	f.put(second.name(), "m", "{}")
	for _, cache := range caches[:3] {
		f.has(f.must(f.getAfresh(cache, second.name(), "m")), "apiVersion", f.group()+"/v2")
	}
	client := f.connect(f.proxy.Config, kube.Options{CacheDir: caches[3]})
	stale, err := client.Resolve(f.ctx, second.name())
	f.ok(err)
	if got := f.names(client.List(f.ctx, stale, kube.ListOptions{Namespace: f.ns})); stale.Version != "v1" ||
		!slices.Equal(got, []string{"m"}) {
		t.Fatalf("listed %v through %s", got, stale.Version)
	}
}

func TestCacheIsSeparateForEachServerAndIdentity(t *testing.T) {
	f := setUp(t)
	cache := t.TempDir()
	impersonating, robot := rest.CopyConfig(f.proxy.Config), rest.CopyConfig(f.proxy.Config)
	impersonating.Impersonate.UserName, robot.BearerToken = "somebody", f.token("robot")
	for i, cfg := range []*rest.Config{f.proxy.Config, apiproxy.Start(t, f.server.Config).Config,
		impersonating, robot} {
		_, err := f.connect(cfg, kube.Options{CacheDir: cache}).Resolve(f.ctx, "pods")
		f.ok(err)
		f.cacheFiles(cache, i+1)
	}
}

func TestTwentyProcessesShareACache(t *testing.T) {
	if cache := os.Getenv("KUBE_TEST_CACHE"); cache != "" {
		f := &fixture{T: t}
		cfg, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
		f.ok(err)
		client := f.connect(cfg, kube.Options{CacheDir: cache})
		_, err = client.Resolve(t.Context(), "pods")
		f.ok(err)
		_, err = client.Discover(t.Context())
		f.ok(err)
		return
	}
	f := setUp(t)
	cache := filepath.Join(t.TempDir(), "cache")
	var group errgroup.Group
	for range 20 {
		cmd := exec.CommandContext(f.ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "KUBE_TEST_CACHE="+cache, "KUBECONFIG="+f.proxy.Kubeconfig)
		cmd.Stdout, cmd.Stderr = nil, os.Stderr
		group.Go(cmd.Run)
	}
	f.ok(group.Wait())
	f.cacheFiles(cache, 1)
	f.must(f.getAfresh(cache, "sa", "default"))
	f.sent(1)
}
