package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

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

// HasMove reports whether a namespace is being moved into, within or out of q's subtree.
func HasMove(q *v1alpha1.SubtreeQuota) bool {
	return slices.ContainsFunc(q.Status.Reservations, func(r v1alpha1.QuotaReservation) bool {
		return r.Resource == Moves
	})
}
