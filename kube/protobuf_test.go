package kube_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/kube"
)

func TestCRDsWithoutSpecComeAsProtobufAndReadLikeJSON(t *testing.T) {
	f := setUp(t)
	crds, group := f.resource("customresourcedefinitions"), f.group()
	ref := kube.Ref{Resource: crds, Name: "bolts." + group}
	body := f.parse(`spec: {group: %s, scope: Cluster, names: {kind: Bolt, plural: bolts},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`, group)
	f.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if accept := r.Header.Get("Accept"); strings.Contains(r.URL.Path, crds.Plural) &&
			!strings.HasPrefix(accept, "application/vnd.kubernetes.protobuf") {
			t.Errorf("%s %s accepts %s", r.Method, r.URL, accept)
		}
		next.ServeHTTP(w, r)
	})

	_, err := f.client.Apply(f.ctx, ref, f.parse("spec: {scope: Nowhere}"), kube.WriteOptions{WithoutSpec: true})
	if f.fails(err, "spec.scope"); !apierrors.IsInvalid(err) {
		t.Fatalf("the error has lost its reason: %v", err)
	}

	opts := kube.ListOptions{FieldSelector: "metadata.name=" + ref.Name, WithoutSpec: true}
	var established *object
	for event, err := range f.client.Watch(f.ctx, crds, opts) {
		if f.ok(err); event.Type == kube.Synced {
			created := f.must(f.client.Apply(f.ctx, ref, body, kube.WriteOptions{WithoutSpec: true}))
			if f.has(created, "kind", crds.Kind); created.GetUID() == "" || created.Object["spec"] != nil {
				t.Fatalf("the answer is %v", created)
			}
			continue
		}
		conditions, _, _ := unstructured.NestedSlice(event.Object.Object, "status", "conditions")
		if len(conditions) == 2 && conditions[1].(map[string]any)["status"] == "True" {
			established = event.Object
			break
		}
	}
	want := f.must(f.direct.Get(f.ctx, ref))
	delete(want.Object, "spec")
	got := []*object{established}
	for listed, err := range f.client.List(f.ctx, crds, opts) {
		f.ok(err)
		got = append(got, listed)
	}
	if diff := cmp.Diff([]*object{want, want}, got); diff != "" {
		t.Error(diff)
	}
	f.ok(f.direct.Delete(f.ctx, ref, kube.DeleteOptions{}))
}
