package gc

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/kube"
)

// LossOnDelete names what deleting an object would destroy that a manifest cannot bring back, or returns "".
func LossOnDelete(live *meta.Object) string {
	switch meta.KindOf(live) {
	case meta.KindNamespace, meta.KindSubNamespace:
		return "everything in the namespace"
	case meta.KindCRD:
		return "every object of its kind"
	case meta.KindPV, meta.KindPVC:
		return "the volume's data"
	case meta.KindStatefulSet:
		if jsontree.Text(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			return "its volume claims"
		}
	}
	return ""
}

// ClaimsCollectedWith returns, for each candidate whose deletion would have volume claims collected, one of those.
func ClaimsCollectedWith(ctx context.Context, e *plan.Env, candidates []*plan.Item) (map[*plan.Item]meta.ID, error) {
	deleted := slices.DeleteFunc(slices.Clone(candidates), func(it *plan.Item) bool {
		return !it.WillBeDeleted() || (it.Key.Namespace == "" && !it.Key.Kind.IsCustom())
	})
	if len(deleted) == 0 || e.Opts.Cascade == metav1.DeletePropagationOrphan {
		return nil, nil
	}
	graph, found := NewGraph(e, candidates), map[*plan.Item]meta.ID{}
	claims := kube.Resource{
		Version: "v1", Kind: string(meta.KindPVC), Plural: "persistentvolumeclaims", Namespaced: true,
	}
	visit := func(claim *meta.Object) error {
		refs := claim.GetOwnerReferences()
		isEphemeral := slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return ref.Kind == "Pod" })
		if isEphemeral || claim.GetDeletionTimestamp() != nil {
			return nil
		}
		owners, err := graph.DeletedOwners(ctx, claim.GetNamespace(), refs)
		for _, owner := range owners {
			found[owner] = meta.ID{Kind: claims.Kind, Namespace: claim.GetNamespace(), Name: claim.GetName()}
		}
		return err
	}
	err := e.Reader.List(ctx, claims, plan.NamespacesOf(deleted), kube.ListOptions{MetadataOnly: true}, visit)
	if err != nil && !apierrors.IsForbidden(err) { // pruning does not require the permission to list claims
		return nil, fmt.Errorf("look for volume claims that the garbage collector would delete: %w", err)
	}
	return found, nil
}
