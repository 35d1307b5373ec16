package tenancy_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/configfile"
	"github.com/pando-k8s/pando/internal/tenancy"
)

func TestSelectors(t *testing.T) {
	rules := parse(t, `
subNamespaceLabelKeys: [stage, tier]
lockedLabelKeys: [tier]
propagateByDefault: {kinds: [{kind: Secret}, {kind: ConfigMap}]}
hnc: {enabled: true}`)
	// An admin has confirmed the name mid, and a tenant has chosen leaf.
	mid, leaf := tenancy.SubNamespaceOf("mid", "top"), tenancy.SubNamespaceOf("leaf", "mid")
	mid.Labels[v2.LabelTrustedName] = "true"
	leaf.Labels["stage"], leaf.Labels["tier"], leaf.Labels[v2.TreeLabel("forged")] = "dev", "gold", "1"
	lineage := []*tenancy.Namespace{rootNamespace("top"), mid, leaf}

	const pando, hnc = v2.AnnotationSelect, "propagate.hnc.x-k8s.io/"
	for _, tt := range []struct{ kind, annotation, value, want string }{
		{"Secret", pando, "tier=gold", "none create"},
		{"Secret", pando, "!tier", "create none"},
		{"Secret", pando, "stage=dev", "suspend suspend"},
		{"ConfigMap", pando, "stage=dev", "none create"},
		{"ConfigMap", pando, "stage=(", "suspend suspend"},
		{"ConfigMap", pando, v2.TreeLabel("top") + "=2", "none create"},
		{"Secret", pando, v2.TreeLabel("top") + "=2", "suspend suspend"},
		{"Secret", pando, v2.TreeLabel("top") + ">0", "create create"},
		{"Secret", pando, v2.TreeLabel("mid") + "=0", "create none"},
		{"Secret", pando, v2.TreeLabel("forged"), "none none"},
		{"Secret", pando, "kubernetes.io/metadata.name in (mid, leaf)", "create suspend"},
		{"Secret", pando, "kubernetes.io/metadata.name notin (mid, leaf)", "none suspend"},
		{"Secret", pando, "kubernetes.io/metadata.name=leaf,tier=lead", "none none"},
		{"Secret", hnc + "treeSelect", "mid", "create create"},
		{"Secret", hnc + "treeSelect", "!mid", "none none"},
		{"Secret", hnc + "treeSelect", "mid, !leaf", "create suspend"},
		{"ConfigMap", hnc + "treeSelect", "mid, !leaf", "create none"},
		{"ConfigMap", hnc + "treeSelect", "mid, leaf", "suspend suspend"},
		{"Secret", hnc + "select", "tier=gold", "none create"},
		{"Secret", hnc + "select", "", "create create"},
		{"Secret", hnc + "none", "True", "none none"},
		{"Secret", hnc + "none", "false", "create create"},
		{"Secret", hnc + "none", "yes", "suspend suspend"},
		{"Secret", v2.AnnotationNoPropagate, "true", "none none"},
	} {
		u := &unstructured.Unstructured{}
		u.SetKind(tt.kind)
		u.SetName("x")
		u.SetAnnotations(map[string]string{tt.annotation: tt.value})
		source, err := rules.NewObject(u, nil)
		if err != nil {
			t.Fatal(err)
		}
		got := []string{"none", "none"}
		for i := range got {
			for _, step := range rules.Plan(schema.GroupKind{Kind: tt.kind}, lineage[:i+2], column{"top": source}) {
				got[i] = string(step.Action)
			}
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}

func TestAnExceptionOpensNoLock(t *testing.T) {
	rules := parse(t, "lockedLabelKeys: [tier]")
	top, mid, leaf := rootNamespace("top"), tenancy.SubNamespaceOf("mid", "top"), tenancy.SubNamespaceOf("leaf", "mid")
	top.Labels["tier"], mid.Labels["tier"], leaf.Labels["tier"] = "lead", "gold", "lead"
	mid.Annotations = map[string]string{v2.AnnotationLabelExceptions: "tier=gold"}
	resolved, _ := rules.Resolve([]*tenancy.Namespace{top, mid, leaf}, nil)
	if got := resolved[1].Labels["tier"] + " " + resolved[2].Labels["tier"]; got != "gold lead" {
		t.Errorf("got %s", got)
	}
	var namespaces tenancy.Snapshot
	namespaces.Add(top)
	namespaces.Add(mid)
	changed := leaf.DeepCopy()
	changed.Labels["tier"] = "gold"
	if err := rules.CheckNamespace(&namespaces, leaf, changed); err == nil || !strings.Contains(err.Error(), "locked") {
		t.Errorf("taking the parent's exception gives %v", err)
	}
}

func TestPreferInherited(t *testing.T) {
	top, child := rootNamespace("top"), tenancy.SubNamespaceOf("child", "top")
	top.Labels["a"] = "above"
	spec := &v2.SubNamespaceSpec{Labels: map[string]string{"a": "spec", "b": "spec"}}
	for setting, want := range map[string]string{"false": "spec spec", "true": "above spec"} {
		rules := parse(t, "labelKeys: [a, b]\nsubNamespaceLabelKeys: [a, b]\npreferInherited: "+setting)
		if got := rules.Inherit(child, top, spec).Labels; got["a"]+" "+got["b"] != want {
			t.Errorf("preferInherited: %s gives %v", setting, got)
		}
	}
}

func TestInvalidDefaultPropagation(t *testing.T) {
	for config, want := range map[string]string{
		"propagateByDefault: {kinds: [{kind: Role}]}":  `kinds.0 names "Role", which is not in watches`,
		"propagateByDefault: {exceptLabels: ['a in']}": "exceptLabels.0 is not a label selector",
		"propagateByDefault: {exceptRoots: ['[']}":     "exceptRoots.0 is not a valid pattern",
		"hnc: {allowPropagate: [{kind: Secret}]}":      "needs hnc.enabled",
	} {
		_, err := configfile.Parse("config.yaml", []byte(config), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", config, err, want)
		}
	}
}

func TestParseTTL(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour,
		"": 0, "7": 0, "0d": 0, "-1h": 0, "1d-1h": 0, "1.5d": 0, "1d5": 0, "1w": 0, "999999d": 0, "99999d2000000h": 0,
	} {
		if got, err := tenancy.ParseTTL(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
