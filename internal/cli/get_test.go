package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestGetPrintsWhatKubectlPrints(t *testing.T) {
	r := newObjectsRig(t)
	for _, name := range []string{"a", "a-much-longer-name", "b"} {
		r.pando("create svc "+name+" -f -",
			"{metadata: {labels: {in: "+r.ns+"}}, spec: {ports: [{port: 80}], selector: {x: z}}}")
	}
	r.pando("create deploy web -f -", objectsDeployment)
	age := regexp.MustCompile(`\b\d+[sm](\d+s)?\b *`)
	for _, line := range []string{
		"get svc", "get svc -o wide", "get svc a", "get svc/a --no-headers",
		"get svc -A -l in=" + r.ns, "get svc -o name",
		"get svc --field-selector metadata.name=b", "get svc a -o json", "get svc a -o yaml",
		"get svc a -o yaml --show-managed-fields",
		"get svc -o jsonpath={.items[*].spec.clusterIP}", "get deploy web -o name",
		"get deploy web --subresource scale",
	} {
		if diff := cmp.Diff(age.ReplaceAllString(r.kubectl(line), ""),
			age.ReplaceAllString(r.pando(line+" --chunk-size 2", ""), "")); diff != "" {
			t.Errorf("%s (-kubectl +pando):\n%s", line, diff)
		}
	}
	for _, line := range []string{"get svc -o json", "get svc -o yaml", "get jobs -o json", "get jobs -o yaml"} {
		var want, got map[string]any
		printed := []byte(r.pando(line+" --chunk-size 2", ""))
		if yaml.Unmarshal([]byte(r.kubectl(line)), &want) != nil || yaml.UnmarshalStrict(printed, &got) != nil ||
			strings.HasSuffix(line, "json") && !json.Valid(printed) {
			t.Fatalf("%s printed:\n%s", line, printed)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-kubectl +pando):\n%s", line, diff)
		}
	}
	if stderr, code := r.run(t.Context(), "", io.Discard, "get", "jobs"); code != 0 ||
		!strings.Contains(stderr, "No jobs.batch found in namespace "+r.ns) {
		t.Errorf("an empty list: exit %d, %q", code, stderr)
	}
}

func TestGetWithAWarmCacheIsOneRequest(t *testing.T) {
	r := newObjectsRig(t)
	r.pando("get sa", "")
	for _, line := range []string{"get sa default", "get sa/default -o json",
		"get ns " + r.ns + " --subresource status"} {
		r.proxy.Reset()
		if r.pando(line, ""); len(r.proxy.Requests()) != 1 {
			t.Errorf("%s sent %v", line, r.proxy.Requests())
		}
	}
}

func TestGetWithOddServers(t *testing.T) {
	r := newObjectsRig(t)
	r.pando("create cm c -f -", "data: {k: v}")

	r.proxy.Intercept(apiproxy.First(1, apiproxy.CutAfter(30)))
	r.prints("get cm c -o jsonpath={.data.k}", "", "v")

	r.proxy.Intercept(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.Header.Set("Accept", "application/json")
		next.ServeHTTP(w, req)
	})
	for _, line := range []string{"get cm c", "get cm --field-selector metadata.name=c"} {
		if got := r.pando(line, ""); !strings.HasPrefix(got, "NAME   AGE\nc ") {
			t.Errorf("with no tables on offer, %s printed %q", line, got)
		}
	}

	for _, c := range []struct{ contentType, body, want string }{
		{"text/plain", `{"a": "log line"}`, `{"a": "log line"}`},
		{"application/json", `[1, 2]`, `[1, 2]`},
		{"application/json", `{"kind":"Status","status":"Success"}`, "kind: Status\nstatus: Success"},
	} {
		r.proxy.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = io.WriteString(w, c.body)
		})
		r.prints("get pod p --subresource log", "", c.want)
	}

	r.proxy.Intercept(nil)
	r.pando("create cm d -f -", "{}")
	r.proxy.Intercept(apiproxy.When(func(req *http.Request) bool {
		return req.URL.Query().Has("continue")
	}, apiproxy.Refuse(403, "no more")))
	var out strings.Builder
	if _, code := r.run(t.Context(), "", &out, "get", "cm", "-o", "json", "--chunk-size", "1"); code != 1 ||
		json.Valid([]byte(out.String())) {
		t.Errorf("a list that failed midway: exit %d, output %s", code, out.String())
	}
}

func TestGetWatch(t *testing.T) {
	r := newObjectsRig(t)
	r.pando("create cm c -f -", "data: {a: b}")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reader, writer := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		stderr, code := r.run(ctx, "", writer, "get", "cm", "c", "--watch", "--output-watch-events")
		_, _ = io.WriteString(writer, stderr)
		_ = writer.Close()
		exit <- code
	}()
	lines := bufio.NewScanner(reader)
	expect := func(want string) {
		t.Helper()
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), want) {
			t.Fatalf("printed %q, want %q", lines.Text(), want)
		}
	}
	expect("EVENT      NAME   DATA   AGE")
	expect("ADDED      c      1 ")
	r.pando("create cm other -f -", "{}")
	r.pando("patch cm c --patch-file -", "data: {c: d}")
	expect("MODIFIED   c      2 ")
	r.proxy.DropConnections()
	r.kubectl("delete cm c")
	expect("DELETED    c      2 ")
	interrupt()
	if lines.Scan() || <-exit != 0 {
		t.Fatalf("after the interrupt it printed %q, or failed", lines.Text())
	}
}

func TestServerWarningIsPrintedOnce(t *testing.T) {
	server := sandboxtest.Shared(t)
	ns := server.Namespace(t)
	for _, name := range []string{"a", "b"} {
		if _, stderr, code := runPando(t, server.Kubeconfig, "{}", "-n", ns, "create", "endpoints", name,
			"-f", "-"); code != 0 {
			t.Fatal(stderr)
		}
	}
	stdout, stderr, _ := runPando(t, server.Kubeconfig, "", "-n", ns, "get", "endpoints", "-o", "name",
		"--chunk-size", "1")
	if stdout != "endpoints/a\nendpoints/b\n" || strings.Count(stderr, "warning: v1 Endpoints is deprecated") != 1 {
		t.Fatalf("printed %q and %q", stdout, stderr)
	}
}
