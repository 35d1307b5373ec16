package tenancy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

func listsKind(kinds []metav1.GroupKind, kind schema.GroupKind) bool {
	return slices.Contains(kinds, metav1.GroupKind(kind))
}

// applyDefaults makes a source of o, which is no synced copy, or stops it from being one, as the config says.
func (r *Rules) applyDefaults(o *Object, u *unstructured.Unstructured, annotations map[string]string) {
	o.HNCCopy = r.isHNCCopy(u)
	if none, _ := hncFlag(annotations, hncNone); o.HNCCopy || none && r.HNC.Enabled {
		o.Mode, o.InvalidMode = "", false
		return
	}
	kind := u.GroupVersionKind().GroupKind()
	wanted := listsKind(r.PropagateByDefault.Kinds, kind) ||
		listsKind(r.HNC.AllowPropagate, kind) && hncOptsIn(annotations)
	if wanted && !o.isSource() && !r.needsAnnotation(u, annotations) {
		o.Mode, o.implicit = v2.PropagateUpdate, true
	}
}

// needsAnnotation reports whether u has opted out of propagation by default, or is one of the objects
// that Kubernetes and other tools keep for one namespace.
func (r *Rules) needsAnnotation(u *unstructured.Unstructured, annotations map[string]string) bool {
	set := labels.Set(u.GetLabels())
	optOut, annotated := annotations[v2.AnnotationNoPropagate]
	_, openShift := annotations["openshift.io/description"]
	if annotated && optOut != "false" || openShift || len(u.GetFinalizers()) > 0 ||
		set.Has("applyset.kubernetes.io/id") || set.Has("pando.dev/record-of") || set.Has("hnc.x-k8s.io/hrq") ||
		slices.ContainsFunc(r.exceptLabels, func(except labels.Selector) bool { return except.Matches(set) }) {
		return true
	}
	switch u.GroupVersionKind().GroupKind() {
	case kindSecret:
		kind := u.Object["type"]
		return kind == string(corev1.SecretTypeServiceAccountToken) || kind == "helm.sh/release.v1"
	case kindConfigMap:
		return u.GetName() == "kube-root-ca.crt" || u.GetName() == "istio-ca-root-cert"
	}
	return false
}

// propagatesByDefaultIn reports whether objects without the annotation can be sources in the last of lineage.
func (r *Rules) propagatesByDefaultIn(lineage []*Namespace) bool {
	root := len(lineage) - 1
	for root > 0 && lineage[root].Parent() != "" {
		root--
	}
	return lineage[root].InTree() && !r.PropagateByDefault.ExceptRoots.match(lineage[root].Name)
}

// SummarizesLike reports whether NewObject gives the same results for a kind under r and other.
func (r *Rules) SummarizesLike(other *Rules, kind schema.GroupKind) bool {
	return r.HNC.Enabled == other.HNC.Enabled &&
		listsKind(r.HNC.AllowPropagate, kind) == listsKind(other.HNC.AllowPropagate, kind) &&
		listsKind(r.PropagateByDefault.Kinds, kind) == listsKind(other.PropagateByDefault.Kinds, kind) &&
		slices.Equal(r.PropagateByDefault.ExceptLabels, other.PropagateByDefault.ExceptLabels)
}
