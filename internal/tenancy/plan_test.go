package tenancy_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

func rootNamespace(name string) *tenancy.Namespace {
	return &tenancy.Namespace{
		Name: name, Metadata: tenancy.Metadata{Labels: map[string]string{v2.LabelType: v2.TypeRoot}},
	}
}

// column is the objects of one name, by namespace.
type column map[string]*tenancy.Object

func (c column) Object(namespace, _ string) *tenancy.Object { return c[namespace] }

func (c column) Propagating(namespace string) []*tenancy.Object {
	if o := c[namespace]; o != nil && o.Propagates() {
		return []*tenancy.Object{o}
	}
	return nil
}

// described builds an object from words such as "update from:top edited".
func described(t *testing.T, namespace, words string) *tenancy.Object {
	if words == "" {
		return nil
	}
	u := &unstructured.Unstructured{Object: map[string]any{"data": "original"}}
	annotations, manager := map[string]string{}, ""
	for word := range strings.FieldsSeq(words) {
		switch from, isFrom := strings.CutPrefix(word, "from:"); {
		case isFrom:
			annotations[v2.AnnotationFrom] = from
			u.SetLabels(map[string]string{"app.kubernetes.io/created-by": "accurate"})
			manager = "pando-" + annotations[v2.AnnotationPropagate] + "-copy"
		case word == "exported":
			manager = "kubectl-create"
		case word == "unlabelled":
			u.SetLabels(nil)
		case word == "edited":
			u.Object["data"] = word
		case word == "overwrite":
			annotations[v2.AnnotationOnConflict] = word
		case word != "own":
			annotations[v2.AnnotationPropagate] = word
		}
	}
	u.SetNamespace(namespace)
	u.SetName("x")
	u.SetAnnotations(annotations)
	u.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager}})
	o, err := tenancy.DefaultRules().NewObject(u, nil)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestPlan(t *testing.T) {
	lineage := []*tenancy.Namespace{rootNamespace("top"), tenancy.SubNamespaceOf("mid", "top"),
		tenancy.SubNamespaceOf("leaf", "mid")}
	for _, tt := range []struct{ kind, top, mid, leaf, want string }{
		{"ConfigMap", "update", "", "", "create<top create<top"},
		{"ConfigMap", "typo", "", "", "suspend<top suspend<top"},
		{"ConfigMap", "typo", "update from:top edited", "update from:mid", "suspend<top suspend<top"},
		{"ConfigMap", "typo", "", "update from:mid", "suspend<top suspend<top"},
		{"ConfigMap", "", "typo", "update from:mid", "leave suspend<mid"},
		{"ResourceQuota", "typo overwrite", "own", "", "leave<top none"},
		{"ConfigMap", "", "update from:top exported", "", "leave create<mid"},
		{"ConfigMap", "update", "update from:top exported edited", "", "update<top create<top"},
		{"ConfigMap", "update", "update from:top exported unlabelled", "", "update<top create<top"},
		{"ConfigMap", "update", "update from:top exported unlabelled edited", "", "conflict<top create<mid"},
		{"ConfigMap", "update", "update from:elsewhere exported", "", "conflict<top create<mid"},
		{"ConfigMap", "update", "update from:top", "update from:mid", "up to date<top up to date<top"},
		{"ConfigMap", "update", "update from:top edited", "update from:mid", "update<top up to date<top"},
		{"ConfigMap", "update", "", "update from:mid", "create<top up to date<top"},
		{"ConfigMap", "update", "update from:elsewhere", "", "update<top create<top"},
		{"ConfigMap", "own", "update from:top", "update from:mid", "delete delete"},
		{"ConfigMap", "update", "own", "update from:mid", "conflict<top delete"},
		{"ConfigMap", "update", "update", "", "conflict<top create<mid"},
		{"ConfigMap", "update overwrite", "own", "own", "update<top update<top"},
		{"ConfigMap", "update", "create from:top", "", "update<top create<top"},
		{"ConfigMap", "update", "create from:elsewhere", "", "conflict<top create<mid"},
		{"ConfigMap", "create", "create from:top edited", "", "leave<top create<mid"},
		{"ConfigMap", "create", "own", "", "leave<top none"},
		{"ConfigMap", "create", "update from:top", "", "update<top create<top"},
		{"ConfigMap", "create overwrite", "own", "create from:mid edited", "update<top leave<top"},
		{"ConfigMap", "", "create from:top", "", "leave create<mid"},
		{"ResourceQuota", "update", "update edited", "own", "update<top update<top"},
		{"ResourceQuota", "create", "own", "", "leave<top none"},
	} {
		objects := column{"top": described(t, "top", tt.top), "mid": described(t, "mid", tt.mid),
			"leaf": described(t, "leaf", tt.leaf)}
		var got []string
		for depth := 2; depth <= len(lineage); depth++ {
			switch steps := tenancy.DefaultRules().Plan(schema.GroupKind{Kind: tt.kind}, lineage[:depth], objects); {
			case len(steps) == 0:
				got = append(got, "none")
			case steps[0].Source == nil:
				got = append(got, string(steps[0].Action))
			default:
				got = append(got, fmt.Sprint(steps[0].Action, "<", steps[0].Source.Namespace))
			}
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}

// Two moves that race can make a cycle that admission never saw.
func TestWalksEndOnACycle(t *testing.T) {
	var namespaces tenancy.Snapshot
	for child, parent := range map[string]string{"a": "b", "b": "a", "c": "a"} {
		namespaces.Add(tenancy.SubNamespaceOf(child, parent))
	}
	if _, err := tenancy.Lineage(&namespaces, namespaces.Namespace("c")); err == nil ||
		!strings.Contains(err.Error(), "circular") {
		t.Errorf("got %v", err)
	}
	if root, _ := tenancy.Root(&namespaces, "c"); root != "a" || len(tenancy.Descendants(&namespaces, "a")) != 2 {
		t.Errorf("the root is %s, and below a are %v", root, tenancy.Descendants(&namespaces, "a"))
	}
}
