package tenancy_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
)

const (
	typeLabel     = v2.LabelType
	parentLabel   = v2.LabelParent
	templateLabel = v2.LabelTemplate
	update        = v2.PropagateUpdate
	create        = v2.PropagateCreate
	secretValue   = operatortest.SecretValue
)

type obj = unstructured.Unstructured

func ref(kind, namespace, name string) *obj {
	const rbac, admission = "rbac.authorization.k8s.io/v1", "admissionregistration.k8s.io/v1"
	versions := map[string]string{
		"Role": rbac, "RoleBinding": rbac, "ClusterRole": rbac, "NetworkPolicy": "networking.k8s.io/v1",
		"SubNamespace": v2.GroupVersion.String(), "SubtreeQuota": "pando.dev/v1alpha1", "Widget": "example.test/v1",
		"Deployment": "apps/v1", "Job": "batch/v1",
		"CustomResourceDefinition": "apiextensions.k8s.io/v1", "Lease": "coordination.k8s.io/v1",
		"ValidatingWebhookConfiguration": admission, "MutatingWebhookConfiguration": admission,
		"ValidatingAdmissionPolicy": admission, "ValidatingAdmissionPolicyBinding": admission,
	}
	o := &obj{}
	o.SetAPIVersion(cmp.Or(versions[kind], "v1"))
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

// object returns an object with body, which is YAML. With a mode, it is a source.
func object(kind, namespace, name, mode, body string) *obj {
	o := &obj{Object: map[string]any{}}
	if err := yaml.Unmarshal([]byte(cmp.Or(body, "{}")), &o.Object); err != nil {
		panic(err)
	}
	o.SetGroupVersionKind(ref(kind, "", "").GroupVersionKind())
	o.SetNamespace(namespace)
	o.SetName(name)
	if mode != "" {
		annotations := pairs(v2.AnnotationPropagate + "=" + mode)
		for key, value := range o.GetAnnotations() {
			annotations[key] = value
		}
		o.SetAnnotations(annotations)
	}
	return o
}

func pairs(keyValues ...string) map[string]string {
	values := map[string]string{}
	for _, pair := range keyValues {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return values
}

func namespace(name string, labels ...string) *obj {
	o := ref("Namespace", "", name)
	o.SetLabels(pairs(labels...))
	return o
}

func sub(parent, name string) *obj { return ref("SubNamespace", parent, name) }

func configMap(namespace, name, mode, value string) *obj {
	return object("ConfigMap", namespace, name, mode, fmt.Sprintf("data: {k: %q}", value))
}

func binding(namespace, name, mode, roleKind, role string, users ...string) *obj {
	var subjects []string
	for _, user := range users {
		subjects = append(subjects, "{kind: User, name: "+user+"}")
	}
	return object("RoleBinding", namespace, name, mode,
		fmt.Sprintf("roleRef: {kind: %s, name: %s}\nsubjects: [%s]", roleKind, role, strings.Join(subjects, ",")))
}

// labelPatch sets a label or, with "", removes it.
func labelPatch(key, value string) string {
	if value == "" {
		return fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, key)
	}
	return fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, key, value)
}

func modePatch(mode string) string {
	return strings.Replace(labelPatch(v2.AnnotationPropagate, mode), "labels", "annotations", 1)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got error %v, want one that says %q", err, reason)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}
