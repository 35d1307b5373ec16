package history

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) (*Store, *apiproxy.Proxy) {
	t.Parallel()
	server := sandboxtest.Shared(t)
	proxy := apiproxy.Start(t, server.Config)
	config, err := clientcmd.BuildConfigFromFlags("", proxy.Kubeconfig)
	must(t, err)
	client, err := kube.New(config, kube.Options{})
	must(t, err)
	return New(client, server.Namespace(t), strings.Repeat("long.", 50)+"set"), proxy
}

func runOf(value string, status Status) Run {
	object := &unstructured.Unstructured{Object: map[string]any{
		"kind": "Thing", "value": value, "big": int64(1<<62 + 1), "half": 0.5,
	}}
	return Run{Status: status, Limit: 3, Content: &Content{
		Objects: []manifest.Object{{Unstructured: object, Position: manifest.Position{File: "a.yaml", Line: 3}}},
		Options: Options{FieldManager: "me"},
	}}
}

// largeRun needs two Secrets.
func largeRun() Run {
	noise := make([]byte, 1100<<10)
	_, _ = rand.Read(noise)
	return runOf(base64.StdEncoding.EncodeToString(noise), Succeeded)
}

func wantRevisions(t *testing.T, s *Store, want string) Revisions {
	t.Helper()
	revisions, err := s.List(t.Context())
	must(t, err)
	var got []string
	for _, r := range revisions {
		got = append(got, fmt.Sprint(r.Number, " ", r.Status))
	}
	if got := strings.Join(got, ", "); got != want {
		t.Fatalf("the revisions are %q, want %q", got, want)
	}
	return revisions
}

func TestWhichRunsBecomeRevisions(t *testing.T) {
	s, proxy := newStore(t)
	before := ""
	for _, step := range []struct {
		value           string
		status          Status
		changed, waited bool
		want            string
	}{
		{"a", Unfinished, false, false, "1 unfinished"},
		{"a", Succeeded, false, false, "1 succeeded"},
		{"a", Succeeded, false, true, "1 succeeded"},
		{"a", Failed, false, false, "1 succeeded"},
		{"a", Succeeded, true, false, "1 succeeded, 2 succeeded"},
		{"b", Failed, true, false, "1 succeeded, 2 succeeded, 3 failed"},
		{"b", Failed, true, false, "1 succeeded, 2 succeeded, 3 failed"},
		{"b", Succeeded, false, false, "1 succeeded, 2 succeeded, 3 failed"},
		{"c", Failed, true, false, "2 succeeded, 3 failed, 4 failed"},
		{"d", Failed, true, false, "2 succeeded, 4 failed, 5 failed"},
		{"d", Succeeded, false, true, "2 succeeded, 4 failed, 5 succeeded"},
	} {
		run := runOf(step.value, step.status)
		run.Changed, run.Waited = step.changed, step.waited
		proxy.Reset()
		_, err := s.Record(t.Context(), run)
		must(t, err)
		if requests := proxy.Requests(); step.want == before && len(requests) != 1 {
			t.Errorf("%+v made the requests %v", step, requests)
		}
		if last := wantRevisions(t, s, step.want).Last(); last.User == "" || last.Time.IsZero() {
			t.Errorf("the revision is %+v", last)
		}
		before = step.want
	}
}

func TestLargeRunsAtOnceAreEachWhole(t *testing.T) {
	s, _ := newStore(t)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			run := largeRun()
			r, err := s.Record(t.Context(), run)
			if err != nil {
				t.Error(err)
			} else if got, err := s.Load(t.Context(), r); r.parts.Count != 2 || !reflect.DeepEqual(got, run.Content) {
				t.Errorf("revision %d, in %d parts, is not what was stored: %v", r.Number, r.parts.Count, err)
			}
		})
	}
	runs.Wait()
	wantRevisions(t, s, "1 succeeded, 2 succeeded, 3 succeeded")
	run := runOf("small", Succeeded)
	run.Limit = 1
	_, err := s.Record(t.Context(), run)
	must(t, err)
	if list, err := s.listSecrets(t.Context()); len(list) != 1 {
		t.Errorf("%d Secrets are left: %v", len(list), err)
	}
}

func TestAKilledWriteLeavesNoRevision(t *testing.T) {
	s, proxy := newStore(t)
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	var created atomic.Int64
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/secrets") && created.Add(1) == 2 {
			kill()
			return
		}
		next.ServeHTTP(w, r)
	})
	_, _ = s.Record(ctx, largeRun())
	wantRevisions(t, s, "")
	_, err := s.Record(t.Context(), runOf("a", Succeeded))
	must(t, err)
	list, err := s.listSecrets(t.Context())
	must(t, err)
	if len(list) != 2 || len(garbage(list, 3)) != 0 {
		t.Fatalf("there are %d Secrets, and a part that may still be completed must stay", len(list))
	}
	for _, secret := range list {
		if secret.GetLabels()[numberLabel] != "" {
			secret.SetCreationTimestamp(metav1.NewTime(time.Now().Add(time.Hour)))
		}
	}
	if left := garbage(list, 3); len(left) != 1 || left[0].GetLabels()[numberLabel] != "" {
		t.Errorf("an hour later, the garbage has %d Secrets", len(left))
	}
	must(t, s.Delete(t.Context()))
	if list, err := s.listSecrets(t.Context()); len(list) != 0 || err != nil {
		t.Errorf("%d Secrets are left: %v", len(list), err)
	}
}

func TestDamageIsNeverReadAsContent(t *testing.T) {
	s, _ := newStore(t)
	ctx := t.Context()
	r, err := s.Record(ctx, largeRun())
	must(t, err)
	wantError := func(want string) {
		t.Helper()
		revisions, err := s.List(ctx)
		must(t, err)
		if _, err := s.Load(ctx, revisions.Find(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	annotate := func(text string) {
		sandboxtest.Shared(t).Kubectl(t, "annotate", "--overwrite", "-n", s.set.Namespace, "secret",
			s.set.secretName(r, 0), summaryAnnotation+"="+text)
	}
	must(t, s.client.Delete(ctx, s.ref(s.set.secretName(r, 1)), kube.DeleteOptions{}))
	wantError("not found")
	must(t, s.create(ctx, s.set.newSecret(r, 1, []byte("other"))))
	wantError("does not match its checksum")
	annotate(`{"format":2,"time":5}`)
	wantError("format 2, which needs a newer Pando")
	if _, err := s.Record(ctx, runOf("a", Succeeded)); err == nil {
		t.Error("a history in a newer format was changed")
	}
	annotate("{")
	wantError("is damaged")
	_, err = s.Record(ctx, runOf("a", Succeeded))
	must(t, err)
	wantRevisions(t, s, "1 unreadable, 2 succeeded")
}

func FuzzDecodeContent(f *testing.F) {
	packed, _ := runOf("a", Succeeded).Content.encode()
	f.Add(packed)
	f.Fuzz(func(t *testing.T, packed []byte) {
		if content, err := decodeContent(packed); (content == nil) == (err == nil) {
			t.Errorf("the content is %v, and the error %v", content, err)
		}
	})
}
