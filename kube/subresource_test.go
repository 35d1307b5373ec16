package kube_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
)

func (f *fixture) patch(ref kube.Ref, kind types.PatchType, patch string) *object {
	f.Helper()
	return f.must(f.client.Patch(f.ctx, ref, kind, []byte(patch), kube.WriteOptions{}))
}

// prints checks what the real kubectl sees.
func (f *fixture) prints(name, path, want string) {
	f.Helper()
	if got := f.server.Kubectl(f, "-n", f.ns, "get", name, "-o", "jsonpath={"+path+"}"); got != want {
		f.Fatalf("%s %s = %q, want %q", name, path, got, want)
	}
}

func TestScale(t *testing.T) {
	f := setUp(t)
	widgets := crd{group: f.group(), version: "v1", kind: "Widget", scope: "Namespaced"}
	f.install(widgets)
	f.put("deploy", "x", deployment)
	f.put(widgets.name(), "x", "spec: {replicas: 0}")

	for _, parent := range []string{"deployments", widgets.name()} {
		scale := f.ref(parent+"/scale", "x")
		if got := scale.Resource.Body.String(); got != "autoscaling/v1, Kind=Scale" {
			t.Fatalf("the body of %s/scale is %s", parent, got)
		}
		f.has(f.must(f.client.Get(f.ctx, scale)), "kind", "Scale")
		f.has(f.patch(scale, types.MergePatchType, `{"spec":{"replicas":1}}`), "spec.replicas", int64(1))
		f.has(f.patch(scale, types.JSONPatchType, `[{"op":"replace","path":"/spec/replicas","value":2}]`),
			"spec.replicas", int64(2))
		f.has(f.must(f.client.Apply(f.ctx, scale, f.parse("spec: {replicas: 3}"), kube.WriteOptions{Force: true})),
			"spec.replicas", int64(3))
		_, err := f.client.Apply(f.ctx, scale, f.parse("spec: {replicas: 7}"), kube.WriteOptions{FieldManager: "rival"})
		if !apierrors.IsConflict(err) {
			t.Fatalf("a rival's apply to %s/scale: %v, want a conflict", parent, err)
		}
		f.has(f.must(f.client.Apply(f.ctx, scale, f.parse("spec: {replicas: 5}"), kube.WriteOptions{})),
			"spec.replicas", int64(5))

		scale.Name = "" // The parent's name defaults to the body's.
		f.must(f.client.Update(f.ctx, scale, f.parse("{metadata: {name: x}, spec: {replicas: 4}}"),
			kube.WriteOptions{}))
		f.must(f.client.Update(f.ctx, scale, f.parse("{metadata: {name: x}, spec: {replicas: 9}}"),
			kube.WriteOptions{DryRun: true}))
		f.prints(parent+"/x", ".spec.replicas", "4")
	}
}

func TestStatus(t *testing.T) {
	f := setUp(t)
	gadgets := crd{group: f.group(), version: "v1", kind: "Gadget", scope: "Namespaced"}
	f.install(gadgets)
	f.put("pod", "x", "spec: "+podSpec)
	f.put(gadgets.name(), "x", "spec: {big: 9007199254740993, half: 0.5}")

	for _, parent := range []string{"pods", gadgets.name()} {
		status, err := f.client.Subresource(f.ctx, f.resource(parent), "status")
		f.ok(err)
		ref := kube.Ref{Resource: status, Namespace: f.ns, Name: "x"}
		u := f.must(f.client.Apply(f.ctx, ref, f.parse("status: {message: applied}"), kube.WriteOptions{}))
		f.has(u, "status.message", "applied")
		f.ok(unstructured.SetNestedField(u.Object, "updated", "status", "message"))
		f.must(f.client.Update(f.ctx, ref, u, kube.WriteOptions{}))
		f.has(f.must(f.client.Get(f.ctx, ref)), "status.message", "updated")
	}
	f.has(f.patch(f.ref("po/status", "x"), types.StrategicMergePatchType, `{"status":{"message":"patched"}}`),
		"status.message", "patched")

	gadget := f.must(f.client.Get(f.ctx, f.ref(gadgets.name(), "x")))
	f.has(gadget, "spec.big", int64(9007199254740993))
	f.has(gadget, "spec.half", 0.5)
}

func TestPodBindingEphemeralContainersAndResize(t *testing.T) {
	f := setUp(t)
	f.put("pod", "p", "spec: "+podSpec)

	f.patch(f.ref("pods/resize", "p"), types.StrategicMergePatchType,
		`{"spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":"200m"}}}]}}`)
	f.patch(f.ref("pods/ephemeralcontainers", "p"), types.StrategicMergePatchType,
		`{"spec":{"ephemeralContainers":[{"name":"debug","image":"example.invalid/d"}]}}`)
	answer := f.must(f.client.Create(f.ctx, f.ref("pods/binding", "p"), f.parse("target: {name: n1}"),
		kube.WriteOptions{}))
	f.has(answer, "kind", "Status")

	f.prints("pod/p",
		".spec['nodeName']}{.spec.ephemeralContainers[0].name}{.spec.containers[0].resources.requests.cpu",
		"n1debug200m")
}

func TestEvictionAndItsBudget(t *testing.T) {
	f := setUp(t)
	f.put("pod", "p", "{metadata: {labels: {a: b}}, spec: "+podSpec+"}")
	f.patch(f.ref("pods/status", "p"), types.MergePatchType,
		`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
	f.put("pdb", "keep", "spec: {minAvailable: 1, selector: {matchLabels: {a: b}}}")
	eviction := f.ref("pods/eviction", "p")

	for _, opts := range []kube.WriteOptions{{}, {DryRun: true}} {
		f.proxy.Reset()
		_, err := f.client.Create(f.ctx, eviction, nil, opts)
		budget, ok := errors.AsType[*kube.DisruptionBudgetError](err)
		if !ok || !apierrors.IsTooManyRequests(err) || !strings.Contains(budget.Reason, "keep") {
			t.Fatalf("got %v, want the budget's refusal", err)
		}
		f.sent(1)
	}

	f.ok(f.direct.Delete(f.ctx, f.ref("pdb", "keep"), kube.DeleteOptions{}))
	f.must(f.client.Create(f.ctx, eviction, nil, kube.WriteOptions{DryRun: true}))
	f.must(f.client.Get(f.ctx, f.ref("pod", "p")))
	f.must(f.client.Create(f.ctx, eviction, nil, kube.WriteOptions{}))
	if _, err := f.client.Get(f.ctx, f.ref("pod", "p")); !apierrors.IsNotFound(err) {
		t.Fatalf("get after the eviction: %v", err)
	}
}

func TestCertificateApproval(t *testing.T) {
	f := setUp(t)
	_, key, err := ed25519.GenerateKey(rand.Reader)
	f.ok(err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	f.ok(err)
	request := base64.StdEncoding.EncodeToString(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	csr := f.must(f.client.Create(f.ctx, f.ref("csr", f.ns),
		f.parse("spec: {signerName: example.com/s, usages: [client auth], request: %s}", request), kube.WriteOptions{}))

	csr.Object["status"] = f.parse("conditions: [{type: Approved, status: 'True', reason: Test}]").Object
	f.must(f.client.Update(f.ctx, f.ref("certificatesigningrequests/approval", ""), csr, kube.WriteOptions{}))
	f.prints("csr/"+f.ns, ".status.conditions[0].type", "Approved")
}

func TestNamespaceFinalize(t *testing.T) {
	f := setUp(t)
	f.must(f.client.Update(f.ctx, f.ref("namespaces/finalize", f.ns), f.parse("spec: {finalizers: [example.com/hold]}"),
		kube.WriteOptions{}))
	f.prints("ns/"+f.ns, ".spec.finalizers[*]", "example.com/hold")
}

// token returns a token of the namespace's ServiceAccount with this name, which it creates.
func (f *fixture) token(account string) string {
	f.Helper()
	f.put("sa", account, "{}")
	answer := f.must(f.direct.Create(f.ctx, f.ref("serviceaccounts/token", account), nil, kube.WriteOptions{}))
	token, _, _ := unstructured.NestedString(answer.Object, "status", "token")
	return token
}

func TestServiceAccountToken(t *testing.T) {
	f := setUp(t)
	review := f.parse("spec: {token: %s}", f.token("robot"))
	sandboxtest.Eventually(t, "the token is accepted", func() error {
		answer := f.must(f.client.Create(f.ctx, f.ref("tokenreviews", ""), review, kube.WriteOptions{}))
		if user, _, _ := unstructured.NestedString(answer.Object, "status", "user",
			"username"); user != "system:serviceaccount:"+f.ns+":robot" {
			return fmt.Errorf("status %v", answer.Object["status"])
		}
		return nil
	})
}

func TestMissingVerbIsRefusedWithTheVerbsThereAre(t *testing.T) {
	f := setUp(t)
	_, err := f.client.Get(f.ctx, f.ref("pods/eviction", "p"))
	f.fails(err, "pods/eviction does not support get; it supports create")
	err = f.client.Delete(f.ctx, f.ref("deploy/scale", "d"), kube.DeleteOptions{})
	f.fails(err, "deployments.apps/scale does not support delete; it supports get, patch, update")
	if !apierrors.IsMethodNotSupported(err) {
		t.Fatalf("%v is not MethodNotSupported", err)
	}
	f.fails(lastError(f.client.List(f.ctx, f.resource("tokenreviews"), kube.ListOptions{})), "does not support list")
	f.fails(lastError(f.client.Watch(f.ctx, f.resource("componentstatuses"), kube.ListOptions{})),
		"does not support watch")
	f.sent(0)
}

func TestAnswersThatAreNoOrdinaryObject(t *testing.T) {
	f := setUp(t)
	f.put("pod", "p", "spec: "+podSpec)
	log := f.ref("pods/log", "p")
	f.has(f.must(f.client.Get(f.ctx, log)), "kind", "Status") // A pod on no node has an empty log.

	answer := func(body string) {
		f.proxy.Intercept(apiproxy.When(pathHas("/log"), func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, body)
		}))
	}
	answer(`{"kind":"PodList","items":[{},null,1]}`)
	f.has(f.must(f.client.Get(f.ctx, log)), "kind", "PodList")

	for _, body := range []string{"a line\n", "[1]", "null", "7", `{"a":1}` + "\n" + `{"a":2}`, `{"a":`, "\xff\x00"} {
		answer(body)
		_, err := f.client.Get(f.ctx, log)
		f.fails(err, "text/plain", "not a JSON object")

		stream, err := f.client.Open(f.ctx, log, kube.OpenOptions{})
		f.ok(err)
		got, err := io.ReadAll(stream)
		f.ok(errors.Join(err, stream.Close()))
		if string(got) != body || stream.ContentType != "text/plain" {
			t.Fatalf("opened %q as %s, want %q", got, stream.ContentType, body)
		}
	}
}
