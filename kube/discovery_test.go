package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
)

// unaggregated makes the server act as one from before aggregated discovery.
func unaggregated(then apiproxy.Interceptor) apiproxy.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Set("Accept", "application/json")
		then(w, r, next)
	}
}

func pass(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

func (f *fixture) resolves(name, want string) {
	f.Helper()
	r, err := f.client.Resolve(f.ctx, name)
	if got := r.String() + " " + r.Version; err != nil || got != want {
		f.Errorf("%s resolves to %q (%v), want %q", name, got, err, want)
	}
}

func is[E error](f *fixture, err error, parts ...string) {
	f.Helper()
	if _, ok := errors.AsType[E](err); !ok {
		f.Fatalf("got %v, want a %T", err, *new(E))
	}
	f.fails(err, parts...)
}

func TestNames(t *testing.T) {
	for mode, intercept := range map[string]apiproxy.Interceptor{
		"aggregated": nil, "unaggregated": unaggregated(pass),
	} {
		t.Run(mode, func(t *testing.T) {
			f := setUp(t)
			f.proxy.Intercept(intercept)
			f.client.BePatient()
			for want, names := range map[string]string{
				"deployments.apps v1": "Deployment deployment DEPLOYMENTS deploy deploy.apps deployments.v1.apps " +
					"Deployment.v1.apps " +
					"apps/v1/Deployment DeploymentList",
				"deployments.apps/scale v1": "deploy/scale deployments.v1.apps/scale apps/v1/deployments/scale",
				"pods v1":                   "po pods. pods.v1 v1/Pod",
				"pods/status v1":            "Pod/status v1/pods/status",
				"events v1":                 "events ev",
				"events.events.k8s.io v1":   "events.events.k8s.io",
				"horizontalpodautoscalers.autoscaling v2": "hpa",
				"horizontalpodautoscalers.autoscaling v1": "hpa.v1.autoscaling",
			} {
				for name := range strings.FieldsSeq(names) {
					f.resolves(name, want)
				}
			}
			for name, want := range map[string]string{
				"deploymnets.apps": "did you mean deployments.apps?",
				"deployments.v1":   "did you mean deployments.apps?",
				"pods.v9":          "did you mean pods?",
				"deploy/scael":     "did you mean deployments.apps/scale?",
				"deploy/web":       "deployments.apps/scale or deployments.apps/status",
				"cm/status":        `no subresource "cm/status"`,
				".apps":            "no resource",
			} {
				_, err := f.client.Resolve(f.ctx, name)
				is[*kube.UnknownError](f, err, want)
			}
			for gvk, want := range map[schema.GroupVersionKind]string{
				{Group: "autoscaling", Version: "v1", Kind: "Scale"}:              "no kind",
				{Group: "policy", Version: "v1", Kind: "Eviction"}:                "no kind",
				{Group: "extensions", Version: "v1beta1", Kind: "Deployment"}:     "did you mean apps/v1 Deployment?",
				{Version: "v1", Kind: "configmap"}:                                "did you mean v1 ConfigMap?",
				{Group: "apps", Version: "v1/../../../api/v1", Kind: "ConfigMap"}: "no kind",
			} {
				_, err := f.client.ResolveKind(f.ctx, gvk)
				is[*kube.UnknownError](f, err, want)
			}
		})
	}
}

func TestBothKindsOfDiscoveryAgree(t *testing.T) {
	f := setUp(t)
	f.proxy.Intercept(unaggregated(pass))
	builtIn := func(client *kube.Client) map[string]kube.Resource {
		found, err := client.Discover(f.ctx)
		f.ok(err)
		byName := map[string]kube.Resource{}
		for _, r := range found.Resources {
			if _, twice := byName[r.String()]; twice {
				t.Fatalf("%s is there twice", r)
			} else if !strings.HasSuffix(r.Group, "example.com") {
				byName[r.String()] = r
			}
		}
		return byName
	}
	f.client.SetGroupLimit(time.Minute)
	aggregated := builtIn(f.direct)
	if diff := cmp.Diff(aggregated, builtIn(f.client), cmpopts.SortSlices(strings.Compare)); diff != "" ||
		aggregated["pods/eviction"].Body.Group != "policy" {
		t.Fatalf("-aggregated +unaggregated:\n%s", diff)
	}
}

func TestClashingNames(t *testing.T) {
	f := setUp(t)
	kind := "Twin" + strings.TrimPrefix(f.ns, "test-")
	a := crd{group: "a." + f.group(), version: "v1", kind: kind, scope: "Namespaced", shortName: "deploy"}
	b := crd{group: "b." + f.group(), version: "v1", kind: kind, scope: "Cluster"}
	f.install(a)
	f.resolves(kind, a.name()+" v1")
	f.install(b)
	sandboxtest.Eventually(t, "the name is ambiguous", func() error {
		_, err := f.connect(f.server.Config, kube.Options{}).Resolve(f.ctx, kind)
		if err == nil {
			return errors.New("it resolves")
		}
		is[*kube.AmbiguousError](f, err, a.name(), b.name())
		return nil
	})
	f.resolves(b.name(), b.name()+" v1")
	f.resolves("deploy", "deployments.apps v1")
}

func TestListKinds(t *testing.T) {
	f := setUp(t)
	allowList := schema.GroupVersionKind{Group: f.group(), Version: "v1", Kind: "AllowList"}
	for _, kind := range []string{"Allow", "AllowList"} {
		f.install(crd{group: f.group(), version: "v1", kind: kind, scope: "Namespaced"})
		sandboxtest.Eventually(t, "AllowList means "+kind, func() error {
			byKind, err := f.client.ResolveKind(f.ctx, allowList)
			byName, nameErr := f.client.Resolve(f.ctx, "AllowList."+f.group())
			if byKind.Kind != kind || byName.Kind != kind {
				return fmt.Errorf("by kind %s (%w), by name %s (%w)", byKind, err, byName, nameErr)
			}
			return nil
		})
	}
}

func TestDeadAPIService(t *testing.T) {
	f := setUp(t)
	dead := schema.GroupVersion{Group: f.group(), Version: "v1"}
	f.put("apiservice", "v1."+dead.Group, fmt.Sprintf(
		"spec: {group: %s, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: "+
			"true, service: {name: absent, namespace: %s}}",
		dead.Group, f.ns))
	t.Cleanup(func() { f.server.Kubectl(t, "delete", "apiservice", "v1."+dead.Group) })
	sandboxtest.Eventually(t, "the API is reported", func() error {
		found, err := f.client.Discover(f.ctx)
		if f.ok(err); !slices.Contains(found.Unavailable, dead) {
			return fmt.Errorf("unavailable: %v", found.Unavailable)
		}
		return nil
	})

	_, err := f.client.ResolveKind(f.ctx, dead.WithKind("Thing"))
	is[*kube.UnavailableError](f, err, dead.String()+" is unavailable")
	_, err = f.client.Resolve(f.ctx, "deploymnets")
	is[*kube.UnavailableError](f, err, dead.String(), "did you mean deployments.apps?")
	_, err = f.client.ResolveKind(f.ctx, schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Thing"})
	is[*kube.UnknownError](f, err)
	f.resolves("cm", "configmaps v1")
}

func TestOneBadGroupHoldsUpOnlyItsOwnKinds(t *testing.T) {
	for name, cause := range map[string]apiproxy.Interceptor{
		"503": apiproxy.Refuse(503, "down"), "hang": apiproxy.Hang,
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			batch := schema.GroupVersion{Group: "batch", Version: "v1"}
			f.proxy.Intercept(unaggregated(apiproxy.When(pathHas("/apis/batch/"), cause)))

			// Were anything to wait for the bad group, it would outlast the test.
			patient := f.connect(f.proxy.Config, kube.Options{})
			patient.SetGroupLimit(time.Hour)
			ctx, cancel := context.WithCancel(f.ctx)
			defer cancel()
			go func() { _, _ = patient.ResolveKind(ctx, batch.WithKind("Job")) }()
			for _, name := range []string{"cm", "deploy", "leases.coordination.k8s.io"} {
				_, err := patient.Resolve(f.ctx, name)
				f.ok(err)
			}
			_, err := patient.Resolve(f.ctx, "things.apps")
			is[*kube.UnknownError](f, err)

			f.client.SetGroupLimit(time.Second)
			_, err = f.client.ResolveKind(f.ctx, batch.WithKind("Job"))
			is[*kube.UnavailableError](f, err, "batch/v1")
			found, err := f.client.Discover(f.ctx)
			if f.ok(err); !slices.Contains(found.Unavailable, batch) {
				t.Fatalf("unavailable: %v", found.Unavailable)
			}

			f.client.SetGroupLimit(time.Minute)
			f.proxy.Intercept(unaggregated(pass))
			f.resolves("jobs", "jobs.batch v1")
		})
	}
}

func TestSlowGroupIsWaitedForByWhoeverNeedsIt(t *testing.T) {
	for _, c := range []struct{ slow, name, want string }{
		{"/apis/batch/v1", "jobs", "jobs.batch v1"},
		{"/api/v1", "events", "events v1"},
		{"/apis/autoscaling/v2", "hpa", "horizontalpodautoscalers.autoscaling v2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := setUp(t)
			f.client.SetGroupLimit(time.Minute)
			f.proxy.Intercept(unaggregated(apiproxy.When(pathHas(c.slow), apiproxy.Delay(1200*time.Millisecond))))
			f.resolves(c.name, c.want)
		})
	}
}

func TestServerThatIsNotKubernetes(t *testing.T) {
	f := setUp(t)
	f.proxy.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, "<html>") })
	_, err := f.client.Resolve(f.ctx, "pods")
	f.fails(err, "is not a Kubernetes API")
}

func TestLookUpsShareOneFailedRefresh(t *testing.T) {
	f := setUp(t)
	f.client.Hurry(2 * time.Second)
	f.proxy.Intercept(apiproxy.Refuse(503, "down"))
	const callers = 20
	failures := make(chan error)
	for range callers {
		go func() { _, err := f.client.Resolve(f.ctx, "pods"); failures <- err }()
	}
	distinct := map[error]bool{}
	for range callers {
		err := <-failures
		f.fails(err, "down")
		distinct[err] = true
	}
	if len(distinct) > callers/4 {
		t.Fatalf("%d callers sat out the failure one after another", len(distinct))
	}
}
