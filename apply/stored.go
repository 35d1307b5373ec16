package apply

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
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// builtInTypes is private to this package, and constant once made.
var builtInTypes = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		admissionv1.AddToScheme, apiextensionsv1.AddToScheme, appsv1.AddToScheme, autoscalingv2.AddToScheme, batchv1.AddToScheme,
		corev1.AddToScheme, networkingv1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme, storagev1.AddToScheme,
		autoscalingv1.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
})

// storedForm spells a built-in object as the server would: quantities in their shortest form,
// zero values left out, and defaults filled in.
// It reports false for a kind or a field that it does not know.
func storedForm(obj *object) (map[string]any, bool) {
	gvk := obj.GroupVersionKind()
	typed, err := builtInTypes().New(gvk)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, typed, true) != nil {
		return nil, false
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, false
	}
	fillDefaults(fields, topOf(obj))
	return fields, true
}

// asStored predicts how the server would store two versions of one object, so that they compare.
// root is the kind's schema, which may be unknown.
func asStored(root node, a, b *object) (storedA, storedB *object) {
	if kindOf(a).isCustom() {
		return &object{Object: mapAt(root.withDefaults(a.Object))}, &object{Object: mapAt(root.withDefaults(b.Object))}
	}
	a, b = withoutManagedFields(a), withoutManagedFields(b)
	if fieldsA, known := storedForm(a); known {
		if fieldsB, known := storedForm(b); known {
			return &object{Object: fieldsA}, &object{Object: fieldsB}
		}
	}
	a, b = a.DeepCopy(), b.DeepCopy()
	fillDefaults(a.Object, topOf(a))
	fillDefaults(b.Object, topOf(b))
	return a, b
}

// storedAlike predicts whether the server would store the same content for both.
func storedAlike(root node, a, b *object) bool {
	if sameJSON(substance(a), substance(b)) {
		return true
	}
	a, b = asStored(root, a, b)
	return sameJSON(substance(a), substance(b))
}

func withoutManagedFields(obj *object) *object {
	bare := editableCopy(obj)
	delete(mapAt(bare.Object, "metadata"), "managedFields")
	return bare
}
