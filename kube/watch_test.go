package kube_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/kube"
)

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

// watch returns a function that checks the next events, each given as "TYPE name".
func (f *fixture) watch(opts kube.ListOptions) func(want ...string) *object {
	next, stop := iter.Pull2(f.client.Watch(f.ctx, f.resource("cm"), opts))
	f.Cleanup(stop)
	return func(want ...string) (last *object) {
		f.Helper()
		for _, w := range want {
			event, err, _ := next()
			f.ok(err)
			got := string(event.Type)
			if last = event.Object; last != nil {
				f.has(last, "kind", "ConfigMap")
				got += " " + last.GetName()
			}
			if got != w {
				f.Fatalf("event %q, want %q", got, w)
			}
		}
		return last
	}
}

func (f *fixture) set(name, value string) {
	f.Helper()
	f.put("cm", name, "{metadata: {labels: {set: 'yes'}}, data: {k: '"+value+"'}}")
}

func (f *fixture) remove(name string) {
	f.Helper()
	if err := f.direct.Delete(f.ctx, f.ref("cm", name), kube.DeleteOptions{}); !apierrors.IsNotFound(err) {
		f.ok(err)
	}
}

// forgotten is how the server ends a watch whose position it no longer has.
func forgotten(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	fmt.Fprintln(w,
		`{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired",`+
			`"code":410,"message":"too old"}}`)
}

func TestWatchResumesWithoutListingAgain(t *testing.T) {
	for name, opts := range map[string]kube.ListOptions{
		"whole": {}, "metadata": {MetadataOnly: true}, "table": {Table: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			opts.Namespace, opts.LabelSelector = f.ns, "set=yes"
			f.set("a", "1")
			expect := f.watch(opts)
			expect("ADDED a", "SYNCED")
			f.set("b", "1")
			position := expect("ADDED b").GetResourceVersion()

			f.proxy.DropConnections()
			f.set("a", "2")
			f.remove("b")
			u := expect("MODIFIED a", "DELETED b")
			columns, _ := u.Object["columnDefinitions"].([]any)
			if (u.Object["data"] != nil) != (name == "whole") || (len(columns) > 0) != opts.Table {
				t.Fatalf("object %v", u)
			}
			sent := f.proxy.Requests()
			if slices.ContainsFunc(sent[1:], func(r apiproxy.Request) bool { return r.Query.Get("watch") != "true" }) ||
				sent[len(sent)-1].Query.Get("resourceVersion") != position {
				t.Fatalf("at %s it sent %v", position, sent)
			}
		})
	}
}

func TestWatchRelistsAfterA410(t *testing.T) {
	for name, gone := range map[string]apiproxy.Interceptor{
		"event": forgotten, "status": apiproxy.Refuse(410, "too old"),
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.fill(4)
			f.proxy.Intercept(apiproxy.When(isWatch, apiproxy.First(1, gone)))
			expect := f.watch(f.filled(3))
			expect("ADDED c000", "ADDED c001", "ADDED c002", "ADDED c003", "SYNCED")

			f.remove("c000")
			f.set("c001", "changed")
			f.remove("c002")
			f.set("c002", "reborn")
			f.set("new", "1")
			f.has(expect("MODIFIED c001"), "data.k", "changed")
			expect("DELETED c002", "ADDED c002", "ADDED new", "DELETED c000")
			f.set("new", "2")
			expect("MODIFIED new")
		})
	}
}

func TestWatchLosesNoFinalStateUnderRandomFaults(t *testing.T) {
	f := setUp(t)
	f.client.Hurry(time.Minute)
	var mu sync.Mutex
	faults, edits := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, 2))
	f.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		dice, at := faults.IntN(6), faults.IntN(5000)
		mu.Unlock()
		switch {
		case dice == 0 && isWatch(r):
			forgotten(w, r, next)
		case dice == 0 && isLaterPage(r):
			apiproxy.Refuse(410, "too old")(w, r, next)
		case dice == 1:
			apiproxy.Refuse(503, "busy")(w, r, next)
		default:
			apiproxy.CutAfter(at)(w, r, next)
		}
	})

	truth, view := map[string]string{}, map[string]string{}
	next, stop := iter.Pull2(f.client.Watch(f.ctx, f.resource("cm"), f.filled(3)))
	defer stop()
	for round := range 15 {
		for step := range 5 {
			name := fmt.Sprint("c", edits.IntN(6))
			if edits.IntN(3) == 0 {
				f.remove(name)
				delete(truth, name)
			} else {
				truth[name] = fmt.Sprint(round, "-", step)
				f.set(name, truth[name])
			}
		}
		for !maps.Equal(truth, view) {
			event, err, _ := next()
			if f.ok(err); event.Type == kube.Synced {
				continue
			}
			name := event.Object.GetName()
			if _, known := view[name]; known == (event.Type == kube.Added) {
				t.Fatalf("%s %s, though known is %t", event.Type, name, known)
			}
			if delete(view, name); event.Type != kube.Deleted {
				view[name] = event.Object.Object["data"].(map[string]any)["k"].(string)
			}
		}
	}
}

func TestWatchEnds(t *testing.T) {
	f := setUp(t)
	f.client.Hurry(200 * time.Millisecond)
	watch := func(ctx context.Context) error { return lastError(f.client.Watch(ctx, f.resource("cm"), f.filled(0))) }

	for want, cause := range map[string]apiproxy.Interceptor{
		"not you": apiproxy.Refuse(403, "not you"), "too old": forgotten,
	} {
		f.proxy.Intercept(apiproxy.When(isWatch, cause))
		f.fails(watch(f.ctx), want)
	}

	ctx, cancel := context.WithCancel(f.ctx)
	f.proxy.Intercept(apiproxy.When(isWatch, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		cancel()
		next.ServeHTTP(w, r)
	}))
	if err := watch(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("after cancelling: %v", err)
	}
}

func TestWatchGivesASlowConsumerAFreshBudget(t *testing.T) {
	f := setUp(t)
	f.set("a", "1")
	const budget = time.Second
	f.client.Hurry(budget)
	f.proxy.Intercept(apiproxy.When(isWatch, apiproxy.First(1, forgotten)))
	expect := f.watch(f.filled(0))
	expect("ADDED a", "SYNCED")
	time.Sleep(budget)
	f.remove("a")
	expect("DELETED a")
}
