package tenants

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// expire deletes each of subs whose TTL is over, unless it has children. Its finalizer then deletes the namespace.
func (r *reconciliation) expire(ctx context.Context, subs []*v2.SubNamespace) error {
	var warnings []tenancy.Problem
	warn := func(sub *v2.SubNamespace, reason, why string) {
		problem := tenancy.Problem{Reason: reason,
			Message: fmt.Sprintf("SubNamespace %s/%s is not deleted: %s", sub.Namespace, sub.Name, why)}
		if warnings = append(warnings, problem); !slices.Contains(r.state.unexpired, problem) {
			r.warn(sub, problem)
		}
	}
	for _, sub := range subs {
		switch expiry, invalid := tenancy.Expiry(sub); {
		case sub.DeletionTimestamp != nil:
		case invalid != nil:
			warn(sub, tenancy.ReasonInvalidTTL, invalid.Error())
		case expiry.IsZero():
		case time.Now().Before(expiry):
			r.queue.AddAfter(r.name, time.Until(expiry))
		default:
			children, err := r.deleteIfChildless(ctx, sub)
			if err != nil {
				return fmt.Errorf("delete the expired SubNamespace %s/%s: %w", sub.Namespace, sub.Name, err)
			}
			if len(children) > 0 {
				warn(sub, tenancy.ReasonNotExpired, "it has expired, but has children: "+shorten.List(children))
			}
		}
	}
	r.state.unexpired = warnings
	return nil
}

// deleteIfChildless returns the children that keep sub from being deleted.
func (r *reconciliation) deleteIfChildless(ctx context.Context, sub *v2.SubNamespace) ([]string, error) {
	// A SubNamespace that has lost its name to another takes no namespace along.
	if ns := r.hierarchy().Namespace(r.name); ns == nil || ns.Parent() == sub.Namespace {
		if children, err := r.children(ctx); len(children) > 0 || err != nil {
			return children, err
		}
	}
	// The precondition keeps one whose TTL has just been extended.
	unchanged := &metav1.Preconditions{UID: &sub.UID, ResourceVersion: &sub.ResourceVersion}
	err := r.subNamespaces.Client(sub.Namespace).Delete(ctx, sub.Name, metav1.DeleteOptions{Preconditions: unchanged})
	if err == nil {
		r.recorder.Deleted(ctx, sub, fmt.Sprintf("deleted SubNamespace %s, since it has expired: its %s is %s",
			sub.Name, v2.AnnotationTTL, sub.Annotations[v2.AnnotationTTL]))
	}
	return nil, client.IgnoreNotFound(err)
}

// children returns the namespaces directly below, or else those that are requested there.
// Only the server can say that there are none, since a deletion cannot be undone.
func (r *reconciliation) children(ctx context.Context) ([]string, error) {
	var names []string
	for _, child := range r.hierarchy().Below(r.name) {
		names = append(names, child.Name)
	}
	if len(names) > 0 {
		return slices.Sorted(slices.Values(names)), nil
	}
	namespaces, subs := &corev1.NamespaceList{}, &v2.SubNamespaceList{}
	if err := r.server.List(ctx, namespaces, client.MatchingLabels{v2.LabelParent: r.name}); err != nil {
		return nil, err
	}
	if len(namespaces.Items) > 0 {
		return nil, errStale
	}
	err := r.server.List(ctx, subs, client.InNamespace(r.name))
	for _, sub := range subs.Items {
		names = append(names, sub.Name)
	}
	return names, err
}
