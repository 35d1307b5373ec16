package defaults

import (
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
)

// builtInTypes is the scheme of the kinds whose stored form is known. It is not registered globally.
var builtInTypes = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		admissionv1.AddToScheme, apiextensionsv1.AddToScheme, appsv1.AddToScheme, autoscalingv2.AddToScheme,
		batchv1.AddToScheme, corev1.AddToScheme, networkingv1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme,
		storagev1.AddToScheme, autoscalingv1.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
})

// StoredForm returns a built-in object as the server would store it: quantities in their shortest form, zero
// values left out, and defaults filled in. It reports false for a kind or a field that it does not know.
func StoredForm(obj *meta.Object) (map[string]any, bool) {
	gvk := obj.GroupVersionKind()
	typed, err := builtInTypes().New(gvk)
	converter := runtime.DefaultUnstructuredConverter
	if err != nil || converter.FromUnstructuredWithValidation(obj.Object, typed, true) != nil {
		return nil, false
	}
	fields, err := converter.ToUnstructured(typed)
	if err != nil {
		return nil, false
	}
	fill(fields, rootOf(obj))
	return fields, true
}

// AsStored predicts how the server would store two versions of one object, so that they compare.
// root is the kind's schema, which may be unknown.
func AsStored(root openapi.Node, a, b *meta.Object) (storedA, storedB *meta.Object) {
	if meta.KindOf(a).IsCustom() {
		fieldsA := jsontree.Map(root.WithDefaults(a.Object))
		fieldsB := jsontree.Map(root.WithDefaults(b.Object))
		return &meta.Object{Object: fieldsA}, &meta.Object{Object: fieldsB}
	}
	a, b = meta.WithoutManagedFields(a), meta.WithoutManagedFields(b)
	if fieldsA, known := StoredForm(a); known {
		if fieldsB, known := StoredForm(b); known {
			return &meta.Object{Object: fieldsA}, &meta.Object{Object: fieldsB}
		}
	}
	a, b = a.DeepCopy(), b.DeepCopy()
	fill(a.Object, rootOf(a))
	fill(b.Object, rootOf(b))
	return a, b
}

// StoredAlike predicts whether the server would store the same content for both.
func StoredAlike(root openapi.Node, a, b *meta.Object) bool {
	if jsontree.Equal(meta.Content(a), meta.Content(b)) {
		return true
	}
	a, b = AsStored(root, a, b)
	return jsontree.Equal(meta.Content(a), meta.Content(b))
}

// HasGoType reports whether a kind is one of the built-in kinds whose stored form is known.
func HasGoType(gvk schema.GroupVersionKind) bool { return builtInTypes().Recognizes(gvk) }
