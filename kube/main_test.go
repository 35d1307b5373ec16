package kube_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

type object = unstructured.Unstructured

// fixture is a namespace on the shared server, with a client behind a proxy of its own.
type fixture struct {
	*testing.T
	ctx    context.Context
	server *sandboxtest.Server
	proxy  *apiproxy.Proxy
	client *kube.Client // through the proxy
	direct *kube.Client
	ns     string
}

func setUp(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, server: sandboxtest.Shared(t)}
	f.proxy = apiproxy.Start(t, f.server.Config)
	f.client, f.direct = f.connect(f.proxy.Config, kube.Options{}), f.connect(f.server.Config, kube.Options{})
	f.ns = f.server.Namespace(t)
	return f
}

func (f *fixture) connect(cfg *rest.Config, opts kube.Options) *kube.Client {
	f.Helper()
	client, err := kube.New(cfg, opts)
	f.ok(err)
	return client
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) must(u *object, err error) *object {
	f.Helper()
	f.ok(err)
	return u
}

// fails checks that err mentions every part.
func (f *fixture) fails(err error, parts ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			f.Fatalf("error %q lacks %q", err, part)
		}
	}
}

// has checks the field of u at a dotted path, type included.
func (f *fixture) has(u *object, path string, want any) {
	f.Helper()
	if got, _, _ := unstructured.NestedFieldNoCopy(u.Object, strings.Split(path, ".")...); got != want {
		f.Fatalf("%s = %#v, want %#v", path, got, want)
	}
}

func (f *fixture) sent(want int) {
	f.Helper()
	if got := f.proxy.Requests(); len(got) != want {
		f.Fatalf("sent %d requests, want %d: %v", len(got), want, got)
	}
}

func (f *fixture) resource(name string) kube.Resource {
	f.Helper()
	r, err := f.direct.Resolve(f.ctx, name)
	f.ok(err)
	return r
}

func (f *fixture) ref(resource, name string) kube.Ref {
	f.Helper()
	return kube.Ref{Resource: f.resource(resource), Namespace: f.ns, Name: name}
}

func (f *fixture) parse(format string, args ...any) *object {
	f.Helper()
	u := &object{}
	// The leading marker keeps flow style from being taken for JSON.
	f.ok(yaml.Unmarshal([]byte("---\n"+fmt.Sprintf(format, args...)), &u.Object))
	return u
}

// put applies an object past the proxy.
func (f *fixture) put(resource, name, body string) *object {
	f.Helper()
	return f.must(f.direct.Apply(f.ctx, f.ref(resource, name), f.parse("%s", body), kube.WriteOptions{Force: true}))
}

// fill makes n ConfigMaps with the label set=yes, and returns their names in order.
func (f *fixture) fill(n int) []string {
	f.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("c%03d", i)
		ref, body := f.ref("cm", names[i]), f.parse("{metadata: {labels: {set: 'yes'}}, data: {k: v}}")
		group.Go(func() error { _, err := f.direct.Create(f.ctx, ref, body, kube.WriteOptions{}); return err })
	}
	f.ok(group.Wait())
	return names
}

func (f *fixture) names(list iter.Seq2[*object, error]) []string {
	f.Helper()
	var names []string
	for u, err := range list {
		names = append(names, f.must(u, err).GetName())
	}
	return names
}

// crd describes a custom resource with status and scale subresources.
type crd struct{ group, version, kind, scope, shortName string }

func (c crd) name() string { return strings.ToLower(c.kind) + "s." + c.group }

// group returns an API group that no other test uses.
func (f *fixture) group() string { return f.ns + ".example.com" }

func (f *fixture) install(c crd) {
	f.Helper()
	f.put("crd", c.name(), fmt.Sprintf(`
spec:
  group: %s
  scope: %s
  names: {kind: %s, listKind: %[3]sCollection, plural: %ss, shortNames: [%s]}
  versions:
  - name: %s
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
`, c.group, c.scope, c.kind, strings.ToLower(c.kind), c.shortName, c.version))
	sandboxtest.Eventually(f, "the CRD is served", func() error {
		if _, err := f.direct.Discover(f.ctx); err != nil {
			return err
		}
		r, err := f.direct.Resolve(f.ctx, c.name())
		if err != nil {
			return err
		}
		for _, err = range f.direct.List(f.ctx, r, kube.ListOptions{}) {
		}
		return err
	})
}

func (f *fixture) uninstall(c crd) {
	f.Helper()
	f.ok(f.direct.Delete(f.ctx, f.ref("crd", c.name()), kube.DeleteOptions{}))
	f.server.Kubectl(f, "wait", "--for=delete", "crd/"+c.name(), "--timeout=2m")
	sandboxtest.Eventually(f, "the CRD is gone", func() error {
		if _, err := f.direct.Discover(f.ctx); err != nil {
			return err
		}
		_, err := f.direct.ResolveKind(f.ctx, schema.GroupVersionKind{Group: c.group, Version: c.version, Kind: c.kind})
		if _, unknown := errors.AsType[*kube.UnknownError](err); !unknown {
			return fmt.Errorf("%s is not unknown: %w", c.kind, err)
		}
		return nil
	})
}

func pathHas(part string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.Contains(r.URL.Path, part) }
}

const (
	podSpec    = "{containers: [{name: c, image: example.invalid/i, resources: {requests: {cpu: 100m}}}]}"
	deployment = "spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: " +
		podSpec + "}}"
)
