package kube_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/kube"
)

func (f *fixture) filled(pageSize int64) kube.ListOptions {
	return kube.ListOptions{Namespace: f.ns, LabelSelector: "set=yes", PageSize: pageSize}
}

func (f *fixture) lists(opts kube.ListOptions, want []string) {
	f.Helper()
	if diff := cmp.Diff(want, f.names(f.client.List(f.ctx, f.resource("cm"), opts))); diff != "" {
		f.Fatalf("listed (-want +got):\n%s", diff)
	}
}

func TestListPagesAndSelects(t *testing.T) {
	f := setUp(t)
	want := f.fill(25)
	f.lists(f.filled(10), want)
	f.sent(3)

	f.proxy.Reset()
	f.lists(f.filled(-1), want)
	if f.sent(1); f.proxy.Requests()[0].Query.Has("limit") {
		t.Fatal("an unpaged list has a limit")
	}
	f.lists(kube.ListOptions{FieldSelector: "metadata.name=c007,metadata.namespace=" + f.ns}, []string{"c007"})
	f.lists(kube.ListOptions{Namespace: f.ns, LabelSelector: "none"}, nil)

	f.proxy.Reset()
	for _, err := range f.client.List(f.ctx, f.resource("cm"), f.filled(10)) {
		f.ok(err)
		break
	}
	f.sent(1)
}

func TestListShapes(t *testing.T) {
	f := setUp(t)
	f.fill(1)
	first := func(opts kube.ListOptions) *object {
		opts.Namespace, opts.LabelSelector = f.ns, "set=yes"
		for u, err := range f.client.List(f.ctx, f.resource("cm"), opts) {
			f.has(f.must(u, err), "apiVersion", "v1")
			f.has(u, "kind", "ConfigMap")
			f.has(u, "metadata.name", "c000")
			return u
		}
		t.Fatal("nothing listed")
		return nil
	}
	f.has(first(kube.ListOptions{}), "data.k", "v")
	f.has(first(kube.ListOptions{MetadataOnly: true}), "data", nil)
	row := first(kube.ListOptions{Table: true}).Object
	if cells, columns := row["cells"].([]any), row["columnDefinitions"].([]any); len(columns) != 3 ||
		cells[1] != int64(1) {
		t.Fatalf("row %v", row)
	}
}

func TestListSurvivesBreaksAnywhere(t *testing.T) {
	f := setUp(t)
	f.client.Hurry(time.Minute)
	want := f.fill(40)
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	for _, pageSize := range []int64{-1, 7, 7, 20, -1} {
		f.proxy.Reset()
		f.proxy.Intercept(apiproxy.First(8, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			mu.Lock()
			at := random.IntN(4000)
			mu.Unlock()
			apiproxy.CutAfter(at)(w, r, next)
		}))
		f.lists(f.filled(pageSize), want)
		if n := len(f.proxy.Requests()); n < 9 {
			t.Fatalf("only %d requests: the breaks did not bite", n)
		}
	}
}

func expire(continueWith func(*http.Request) string) apiproxy.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusGone)
		fmt.Fprintf(w, `{"kind":"Status","reason":"Expired","message":"too old","metadata":{"continue":%q}}`,
			continueWith(r))
	}
}

func isLaterPage(r *http.Request) bool { return r.URL.Query().Has("continue") }

func TestListSurvivesAnExpiredToken(t *testing.T) {
	f := setUp(t)
	want := f.fill(25)

	offered := expire(func(r *http.Request) string { return r.URL.Query().Get("continue") })
	f.proxy.Intercept(apiproxy.When(isLaterPage, apiproxy.First(1, offered)))
	f.lists(f.filled(10), want)
	f.sent(4)

	// With no token on offer the list starts over, by which time the collection has shifted.
	none := expire(func(*http.Request) string { return "" })
	f.proxy.Intercept(apiproxy.When(isLaterPage, apiproxy.First(1, none)))
	var got []string
	for u, err := range f.client.List(f.ctx, f.resource("cm"), f.filled(10)) {
		if got = append(got, f.must(u, err).GetName()); len(got) == 10 {
			f.ok(f.direct.Delete(f.ctx, f.ref("cm", "c000"), kube.DeleteOptions{}))
			f.put("cm", "c001", "data: {changed: 'yes'}")
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("listed %v", got)
	}

	f.proxy.Intercept(apiproxy.When(isLaterPage, none))
	f.fails(lastError(f.client.List(f.ctx, f.resource("cm"), f.filled(10))), "too old")
}

func lastError[T any](seq func(func(T, error) bool)) (last error) {
	for _, last = range seq {
	}
	return last
}

func TestListNeverTakesAFaultForTheEnd(t *testing.T) {
	f := setUp(t)
	f.client.Hurry(100 * time.Millisecond)
	for body, want := range map[string]string{
		``:                                     "unexpected EOF",
		`{"items":[{"metadata":{"name":"a"}}`:  "unexpected EOF",
		`{"items":[{"metadata":{"name":"a"}}]`: "unexpected EOF",
		`{"items":[{"data":hunter2}]}`:         "not the JSON that was expected",
		`{"items":[3]}`:                        "not the JSON that was expected",
		`<html>sign in</html>`:                 "not the JSON that was expected",
		`null`:                                 "not the JSON that was expected",
		`{"kind":"Status"}`:                    "not a list",
		`{"metadata":{"continue":"x"},"items":[]}`: "repeats one page",
	} {
		f.proxy.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, body) })
		f.fails(lastError(f.client.List(f.ctx, f.resource("cm"), kube.ListOptions{})), want)
	}
}

func TestListOutlastsAStall(t *testing.T) {
	f := setUp(t)
	want := f.fill(3)
	f.client.SetSilenceLimit(time.Second)
	f.proxy.Intercept(apiproxy.First(1, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		fmt.Fprint(w, `{"items":[`)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	f.lists(f.filled(0), want)
}
