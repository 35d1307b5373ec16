package tenancy_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	v1 "github.com/pando-k8s/pando/api/tenancy/v1"
	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/tenancy/v2alpha1"
	"github.com/pando-k8s/pando/internal/tenancy"
)

func anySubNamespace(t *rapid.T) *v2.SubNamespace {
	texts, generations := rapid.MapOf(rapid.String(), rapid.String()), rapid.Int64Range(-1, 3)
	conditions := rapid.Custom(func(t *rapid.T) metav1.Condition {
		return metav1.Condition{
			Type:   rapid.SampledFrom([]string{"Stalled", "Reconciling", "Other"}).Draw(t, "type"),
			Status: rapid.SampledFrom([]metav1.ConditionStatus{"True", "False", "Unknown"}).Draw(t, "status"),
			Reason: rapid.String().Draw(t, "reason"), Message: rapid.String().Draw(t, "message"),
			ObservedGeneration: generations.Draw(t, "observed"),
			LastTransitionTime: metav1.NewTime(time.Unix(rapid.Int64Range(0, 1<<32).Draw(t, "time"), 0)),
		}
	})
	return &v2.SubNamespace{
		ObjectMeta: metav1.ObjectMeta{
			Name: "a", Generation: rapid.Int64Range(1, 3).Draw(t, "generation"),
			Labels: texts.Draw(t, "labels"), Annotations: texts.Draw(t, "annotations"),
		},
		Spec: v2.SubNamespaceSpec{Labels: texts.Draw(t, "spec.labels"), Annotations: texts.Draw(t, "spec.annotations")},
		Status: v2.SubNamespaceStatus{
			ObservedGeneration: generations.Draw(t, "observedGeneration"),
			State:              v2.State(rapid.String().Draw(t, "state")),
			Conditions:         rapid.SliceOfN(conditions, 0, 3).Draw(t, "conditions"),
		},
	}
}

func TestConversionLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := anySubNamespace(t)
		in, old, alpha, viaOld, viaAlpha := original.DeepCopy(), &v1.SubNamespace{}, &v2alpha1.SubNamespace{},
			&v2.SubNamespace{}, &v2.SubNamespace{}
		if err := tenancy.ToV1(in, old); err != nil {
			t.Fatal(err)
		}
		tenancy.FromV1(old, viaOld)
		tenancy.ToV2alpha1(in, alpha)
		tenancy.FromV2alpha1(alpha, viaAlpha)
		for way, got := range map[string]*v2.SubNamespace{
			"the input": in, "through v1": viaOld, "through v2alpha1": viaAlpha,
		} {
			if diff := cmp.Diff(original, got, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("%s (-want +got):\n%s", way, diff)
			}
		}
	})
}

func TestStoredV1KeepsItsWordAndUnreadableAnnotations(t *testing.T) {
	const key = "internal.accurate.cybozu.com/conditions"
	for word, state := range map[v1.SubNamespaceStatus]v2.State{
		"": v2.StateReconciling, "ok": v2.StateReady, "conflict": v2.StateStalled,
	} {
		stored := &v1.SubNamespace{
			ObjectMeta: metav1.ObjectMeta{Generation: 2, Annotations: map[string]string{key: "{"}}, Status: word,
		}
		hub, back := &v2.SubNamespace{}, &v1.SubNamespace{}
		tenancy.FromV1(stored, hub)
		if got, _, _ := tenancy.StateOf(hub); got != state || hub.Annotations[key] != "{" {
			t.Errorf("%q became %s with annotations %v", word, got, hub.Annotations)
		}
		if err := tenancy.ToV1(hub, back); err != nil || back.Status != word {
			t.Errorf("%q came back as %q, error %v", word, back.Status, err)
		}
	}
}
