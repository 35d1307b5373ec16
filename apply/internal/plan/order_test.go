package plan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/manifest"
)

func TestTenantTreeIsBuiltFromTheTop(t *testing.T) {
	const sub, inherit = "apiVersion: accurate.cybozu.com/v2, kind: SubNamespace", "annotations: " +
		"{accurate.cybozu.com/propagate: update}"
	objects, err := manifest.Parse("in.yaml", []byte("# YAML\n"+strings.Join([]string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: in-leaf, namespace: leaf}}",
		"{" + sub + ", metadata: {name: leaf, namespace: team}}",
		"{" + sub + ", metadata: {name: team, namespace: root}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: root, labels: {accurate.cybozu.com/template: base}}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: access, namespace: base, " +
			inherit + "}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: base}}",
		"{" + sub + ", metadata: {name: loop, namespace: loop}}",
	}, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	var items []*Item
	for _, obj := range objects {
		items = append(items, &Item{Key: meta.KeyOf(obj.Unstructured), Desired: obj.Unstructured})
	}
	Link(items, IndexByKey(items))
	var got [][]string
	for _, wave := range Waves(items) {
		var names []string
		for _, it := range wave {
			names = append(names, it.Key.Name)
		}
		got = append(got, names)
	}
	if diff := cmp.Diff([][]string{{"base", "loop"}, {"root"}, {"access"}, {"team"}, {"leaf"}, {"in-leaf"}},
		got); diff != "" {
		t.Error(diff)
	}
}
