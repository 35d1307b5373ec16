// Package gc predicts what else is lost when an object is deleted, by the garbage collector or with a namespace or
// a CRD.
package gc

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/kube"
)

// Graph follows ownerReferences, as the garbage collector will after a prune.
type Graph struct {
	*plan.Env
	candidates map[types.UID]*plan.Item
	// deletedAbove holds, for an owner that was looked up, the candidates whose deletion deletes it too.
	deletedAbove map[types.UID][]*plan.Item
}

// NewGraph returns the graph for deleting the candidates.
func NewGraph(e *plan.Env, candidates []*plan.Item) Graph {
	graph := Graph{Env: e, candidates: map[types.UID]*plan.Item{}, deletedAbove: map[types.UID][]*plan.Item{}}
	for _, it := range candidates {
		graph.candidates[it.Live.GetUID()] = it
	}
	return graph
}

// DeletedOwners returns the candidates whose deletion leaves an object without any of these owners.
func (g Graph) DeletedOwners(
	ctx context.Context, namespace string, owners []metav1.OwnerReference,
) (deleted []*plan.Item, _ error) {
	for _, ref := range owners {
		above, stays, err := g.followOwner(ctx, namespace, ref)
		if err != nil || stays {
			return nil, err
		}
		deleted = append(deleted, above...)
	}
	return deleted, nil
}

func (g Graph) followOwner(
	ctx context.Context, namespace string, ref metav1.OwnerReference,
) (deleted []*plan.Item, stays bool, _ error) {
	if it := g.candidates[ref.UID]; it != nil {
		return []*plan.Item{it}, !it.WillBeDeleted(), nil
	}
	if deleted, known := g.deletedAbove[ref.UID]; known {
		return deleted, len(deleted) == 0, nil
	}
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	resource, err := g.Client.ResolveKind(ctx, kind.WithVersion(""))
	var owner *meta.Object
	if err == nil {
		owner, err = g.Reader.Get(ctx, kube.Ref{Resource: resource, Namespace: namespace, Name: ref.Name})
	}
	if _, unknown := errors.AsType[*kube.UnknownError](err); err != nil && !unknown && !apierrors.IsForbidden(err) {
		return nil, false, err
	}
	if owner == nil || owner.GetUID() != ref.UID {
		return nil, false, nil // an owner that is gone or unreadable does not keep the object
	}
	g.deletedAbove[ref.UID] = nil // owners can form a cycle
	deleted, err = g.DeletedOwners(ctx, owner.GetNamespace(), owner.GetOwnerReferences())
	g.deletedAbove[ref.UID] = deleted
	return deleted, len(deleted) == 0, err
}
