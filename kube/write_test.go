package kube_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
)

func TestEveryWriteAndItsDryRun(t *testing.T) {
	f := setUp(t)
	ref := f.ref("configmap", "c")
	data := func(v string) *object { return f.parse("data: {k: %s}", v) }
	patch := func(kind types.PatchType, body string) func(kube.WriteOptions) (*object, error) {
		return func(o kube.WriteOptions) (*object, error) { return f.client.Patch(f.ctx, ref, kind, []byte(body), o) }
	}
	for _, step := range []struct {
		value string
		write func(kube.WriteOptions) (*object, error)
	}{
		{"create", func(o kube.WriteOptions) (*object, error) {
			return f.client.Create(f.ctx, ref, data("create"), o)
		}},
		{"update", func(o kube.WriteOptions) (*object, error) {
			return f.client.Update(f.ctx, ref, data("update"), o)
		}},
		{"apply", func(o kube.WriteOptions) (*object, error) { return f.client.Apply(f.ctx, ref, data("apply"), o) }},
		{"merge", patch(types.MergePatchType, `{"data":{"k":"merge"}}`)},
		{"strategic", patch(types.StrategicMergePatchType, `{"data":{"k":"strategic"}}`)},
		{"json", patch(types.JSONPatchType, `[{"op":"replace","path":"/data/k","value":"json"}]`)},
	} {
		before, _ := f.client.Get(f.ctx, ref)
		f.has(f.must(step.write(kube.WriteOptions{DryRun: true, Force: true})), "data.k", step.value)
		if after, _ := f.client.Get(f.ctx, ref); !cmp.Equal(before, after) {
			t.Fatalf("the dry run of %s stored %v", step.value, after)
		}
		f.must(step.write(kube.WriteOptions{Force: true}))
		f.has(f.must(f.client.Get(f.ctx, ref)), "data.k", step.value)
	}
	f.proxy.Reset()
	f.ok(f.client.Delete(f.ctx, ref, kube.DeleteOptions{DryRun: true}))
	if sent := f.proxy.Requests()[0]; sent.Query.Get("dryRun") != "All" {
		t.Fatalf("a dry run was sent as %v", sent)
	}
	f.must(f.client.Get(f.ctx, ref))
	f.ok(f.client.Delete(f.ctx, ref, kube.DeleteOptions{}))
	if _, err := f.client.Get(f.ctx, ref); !apierrors.IsNotFound(err) {
		t.Fatalf("get after delete: %v", err)
	}
}

func TestApplyConflictsUnlessForced(t *testing.T) {
	f := setUp(t)
	f.put("cm", "c", "data: {k: theirs}")
	_, err := f.client.Apply(f.ctx, f.ref("cm", "c"), f.parse("data: {k: ours}"), kube.WriteOptions{FieldManager: "us"})
	if !apierrors.IsConflict(err) || !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		t.Fatalf("got %v, want a conflict with its causes", err)
	}
	u := f.must(f.client.Apply(f.ctx, f.ref("cm", "c"), f.parse("data: {k: ours}"),
		kube.WriteOptions{FieldManager: "us", Force: true}))
	if owner := u.GetManagedFields()[0].Manager; owner != "us" {
		t.Fatalf("owner %q", owner)
	}
}

func TestApplyKeepsEveryCharacter(t *testing.T) {
	f := setUp(t)
	const text = "a\x7f \u0085 \u009f \u2028 \ufeff \uffff \x00 \t <&> é 😀 \\u0041\r\n"
	body := &object{Object: map[string]any{"data": map[string]any{"k": text}}}
	f.has(f.must(f.client.Apply(f.ctx, f.ref("cm", "c"), body, kube.WriteOptions{})), "data.k", text)
	if len(body.Object) != 1 {
		t.Fatalf("the caller's body was changed: %v", body)
	}
}

func TestDeletePreconditionsAndPropagation(t *testing.T) {
	f := setUp(t)
	owner := f.put("cm", "owner", "{}")
	f.put("cm", "dependent", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: '"+
		string(owner.GetUID())+"'}]}")
	ref := f.ref("cm", "owner")
	for _, wrong := range []kube.DeleteOptions{{UID: "another"}, {ResourceVersion: "1"}} {
		if err := f.client.Delete(f.ctx, ref, wrong); !apierrors.IsConflict(err) {
			t.Fatalf("delete with %+v: %v, want a conflict", wrong, err)
		}
	}
	f.ok(f.client.Delete(f.ctx, ref, kube.DeleteOptions{
		UID: owner.GetUID(), ResourceVersion: owner.GetResourceVersion(), Propagation: metav1.DeletePropagationOrphan,
	}))
	// The owner waits for the garbage collector, or else the dependent has been set free.
	if u, err := f.client.Get(f.ctx, ref); err == nil &&
		!slices.Contains(u.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		t.Fatalf("the owner has finalizers %v", u.GetFinalizers())
	} else if err != nil && len(f.must(f.client.Get(f.ctx, f.ref("cm", "dependent"))).GetOwnerReferences()) > 0 {
		t.Fatal("the dependent was not orphaned")
	}
}

func TestWarningsAndStrictness(t *testing.T) {
	f := setUp(t)
	var general, own []string
	client := f.connect(f.proxy.Config, kube.Options{OnWarning: func(w string) { general = append(general, w) }})
	ref, misspelt := f.ref("cm", "c"), f.parse("dta: {}")

	f.must(client.Create(f.ctx, ref, misspelt,
		kube.WriteOptions{DryRun: true, OnWarning: func(w string) { own = append(own, w) }}))
	f.names(client.List(f.ctx, f.resource("endpoints"), kube.ListOptions{Namespace: f.ns}))
	if !slices.Equal(own, []string{`unknown field "dta"`}) || len(general) != 1 ||
		!strings.Contains(general[0], "deprecated") {
		t.Fatalf("the write's warnings: %q; the client's: %q", own, general)
	}
	_, err := client.Create(f.ctx, ref, misspelt, kube.WriteOptions{Strict: true})
	f.fails(err, `unknown field "dta"`)
}

func TestApplyRefusesUnknownFieldsWithoutASecondParse(t *testing.T) {
	f := setUp(t)
	for _, strict := range []bool{false, true} {
		_, err := f.client.Apply(f.ctx, f.ref("cm", "c"), f.parse("dta: {}"), kube.WriteOptions{Strict: strict})
		f.fails(err, ".dta: field not declared in schema")
		requests := f.proxy.Requests()
		if got := requests[len(requests)-1].Query.Get("fieldValidation"); got != "Ignore" {
			t.Errorf("fieldValidation is %q", got)
		}
	}
}

func TestBodyAndRefMustAgree(t *testing.T) {
	f := setUp(t)
	for body, want := range map[string]string{
		"kind: Secret":                 "takes a body of kind ConfigMap (v1), not Secret",
		"metadata: {name: other}":      `the body is named "other"`,
		"metadata: {namespace: other}": `the body is in namespace "other"`,
	} {
		_, err := f.client.Create(f.ctx, f.ref("cm", "c"), f.parse("%s", body), kube.WriteOptions{})
		f.fails(err, want)
	}
	f.sent(0)
	u := f.must(f.client.Create(f.ctx, kube.Ref{Resource: f.resource("cm")},
		f.parse("metadata: {name: c, namespace: %s}", f.ns), kube.WriteOptions{}))
	f.has(u, "metadata.namespace", f.ns)
}

func TestNamesCannotChangeThePath(t *testing.T) {
	f := setUp(t)
	for _, bad := range []string{"", ".", "..", "a/b", "../secrets/x", "a%2Fb"} {
		for _, place := range []func(*kube.Ref){
			func(r *kube.Ref) { r.Name = bad },
			func(r *kube.Ref) { r.Namespace = bad },
			func(r *kube.Ref) { r.Resource.Plural = bad },
			func(r *kube.Ref) { r.Resource.Version = bad },
		} {
			ref := f.ref("cm", "c")
			place(&ref)
			f.fails(f.client.Delete(f.ctx, ref, kube.DeleteOptions{}), "delete")
		}
	}
	f.sent(0)

	// RBAC names may hold nearly anything.
	const odd = "a b?watch=true#c:é"
	f.must(f.client.Create(f.ctx, f.ref("role", odd), nil, kube.WriteOptions{}))
	f.has(f.must(f.client.Get(f.ctx, f.ref("role", odd))), "metadata.name", odd)
}

func TestRedirectIsNotFollowed(t *testing.T) {
	f := setUp(t)
	f.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})
	_, err := f.client.Get(f.ctx, f.ref("cm", "c"))
	f.fails(err, "302")
	f.sent(1)
}

func TestOpenAPI(t *testing.T) {
	f := setUp(t)
	for gv, want := range map[schema.GroupVersion]string{
		{Version: "v1"}: "io.k8s.api.core.v1.Pod", {Group: "apps", Version: "v1"}: "io.k8s.api.apps.v1.Deployment",
	} {
		sandboxtest.Eventually(t, "the schema is served", func() error {
			data, err := f.client.OpenAPI(f.ctx, gv)
			if err == nil && (!json.Valid(data) || !strings.Contains(string(data), want)) {
				t.Fatalf("the document of %s lacks %s", gv, want)
			}
			return err
		})
	}
}

func TestObjectsWithAFieldNamedItems(t *testing.T) {
	f := setUp(t)
	crates := crd{group: f.group(), version: "v1", kind: "Crate", scope: "Namespaced"}
	f.install(crates)
	for name, items := range map[string]string{"empty": "[]", "words": "[a, b]", "objects": "[{a: b}]"} {
		ref, none := f.ref(crates.name(), name), kube.WriteOptions{Force: true}
		body := func(n int) *object {
			return f.parse("{metadata: {finalizers: [example.com/hold]}, items: %s, step: %d}", items, n)
		}

		f.has(f.must(f.client.Create(f.ctx, ref, body(1), none)), "step", int64(1))
		f.has(f.must(f.client.Apply(f.ctx, ref, body(2), none)), "step", int64(2))
		f.has(f.patch(f.ref(crates.name()+"/status", name), types.MergePatchType, `{"status":{"a":"b"}}`), "status.a",
			"b")
		u := f.patch(ref, types.MergePatchType, `{"step":3}`)
		f.has(u, "step", int64(3))
		u.Object["step"] = 4
		f.has(f.must(f.client.Update(f.ctx, ref, u, none)), "step", int64(4))

		// A dry run has no result to read back: it must not pass the stored object off as one.
		f.proxy.Reset()
		if u, err := f.client.Apply(f.ctx, ref, body(5), kube.WriteOptions{Force: true, DryRun: true}); err == nil {
			f.has(u, "step", int64(5))
		}
		f.sent(1)

		f.ok(f.client.Delete(f.ctx, ref, kube.DeleteOptions{}))
		u = f.must(f.client.Get(f.ctx, ref))
		if f.has(u, "step", int64(4)); u.GetDeletionTimestamp() == nil {
			t.Fatalf("%s was not deleted", name)
		}
	}
}
