package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Moves is the resource in the reservation for a namespace that gets another parent.
const Moves = "namespaces"

// NewMove is the request to give a namespace another parent. For a quota that it comes under, usage is that of its
// whole subtree. For one that it was under, there is none.
func NewMove(id types.UID, namespace metav1.Object, usage corev1.ResourceList) *Request {
	return &Request{QuotaReservation: v1alpha1.QuotaReservation{
		Request: id, Resource: Moves, Name: namespace.GetName(), UID: namespace.GetUID(),
		ResourceVersion: namespace.GetResourceVersion(), Usage: usage,
	}}
}

// NoMoveSince reports whether namespaces as of version show every move of those that were under q.
func NoMoveSince(q *v1alpha1.SubtreeQuota, version string) bool {
	return IsAtLeast(version, q.Status.TreeVersion) && !slices.ContainsFunc(q.Status.Reservations, isMove)
}

func isMove(r v1alpha1.QuotaReservation) bool { return r.Resource == Moves }

// IsAtLeast compares two resource versions of one kind. It is false if either is missing.
func IsAtLeast(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order >= 0
}

// Later returns the later of two resource versions of one kind, or the one that is not missing.
func Later(a, b string) string {
	if b == "" || IsAtLeast(a, b) {
		return a
	}
	return b
}
