package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"

	tenancy "github.com/pando-k8s/pando/api/tenancy/v2"
)

// This file keeps the prune candidates that are marked to stay, and those that something which stays depends on.

// keepMark returns the annotation or label by which an object asks not to be pruned, or "".
func keepMark(obj *object) string {
	for _, mark := range []struct {
		key    string
		values []string
	}{
		{"pando.dev/prune", []string{"false"}},
		{"helm.sh/resource-policy", []string{"keep"}},
		{"argocd.argoproj.io/sync-options", []string{"prune=false", "prune=confirm", "delete=false", "delete=confirm"}},
		{"kustomize.toolkit.fluxcd.io/prune", []string{"disabled"}},
	} {
		for _, place := range []string{"annotations", "labels"} {
			for value := range strings.SplitSeq(text(obj.Object, "metadata", place, mark.key), ",") {
				if value = strings.TrimSpace(value); slices.Contains(mark.values, strings.ToLower(value)) {
					return mark.key + ": " + value
				}
			}
		}
	}
	return ""
}

// ownerGraph follows ownerReferences, as the garbage collector will after a prune.
type ownerGraph struct {
	*run
	candidates map[types.UID]*item
	// doomedAbove holds, for an owner that was looked up, the candidates whose deletion takes it away.
	doomedAbove map[types.UID][]*item
}

func (r *run) newOwnerGraph(candidates []*item) ownerGraph {
	graph := ownerGraph{run: r, candidates: map[types.UID]*item{}, doomedAbove: map[types.UID][]*item{}}
	for _, it := range candidates {
		graph.candidates[it.live.GetUID()] = it
	}
	return graph
}

// spareOwners keeps the candidates whose deletion would have an object collected that is to stay.
func (r *run) spareOwners(ctx context.Context, candidates []*item) error {
	if r.opts.Cascade == metav1.DeletePropagationOrphan || !slices.ContainsFunc(candidates, (*item).isDoomed) {
		return nil
	}
	graph := r.newOwnerGraph(candidates)
	for _, it := range slices.Concat(r.items, candidates) {
		if it.desired == nil && it.change.Action != Keep {
			continue
		}
		doomed, err := graph.doomedOwners(ctx, it.key.namespace, it.owners)
		if err != nil {
			return fmt.Errorf("read the owners of %s: %w", it.change.Object, err)
		}
		for _, owner := range doomed {
			owner.keep(fmt.Sprintf("deleting it would delete %s, which it owns and which stays; remove that ownerReference to prune it",
				it.change.Object))
		}
	}
	return nil
}

// spareOwnersOfClaims keeps the candidates that would take a volume claim with them, as a database's resource does.
func (r *run) spareOwnersOfClaims(ctx context.Context, candidates []*item) error {
	if r.opts.PruneData {
		return nil
	}
	claims, err := r.claimsCollectedWith(ctx, candidates)
	for owner, claim := range claims {
		owner.keep(fmt.Sprintf("deleting it would destroy the data of %s, which it owns%s",
			claim, r.opts.advice(ReasonDataLoss, owner.change.Object)))
	}
	return err
}

// claimsCollectedWith returns, for each candidate whose deletion would have volume claims collected, one of those.
func (r *run) claimsCollectedWith(ctx context.Context, candidates []*item) (map[*item]ObjectID, error) {
	doomed := slices.DeleteFunc(slices.Clone(candidates), func(it *item) bool {
		return !it.isDoomed() || (it.key.namespace == "" && !it.key.kind.isCustom())
	})
	if len(doomed) == 0 || r.opts.Cascade == metav1.DeletePropagationOrphan {
		return nil, nil
	}
	graph, found := r.newOwnerGraph(candidates), map[*item]ObjectID{}
	claims := kube.Resource{Version: "v1", Kind: string(kindClaim), Plural: "persistentvolumeclaims", Namespaced: true}
	visit := func(claim *object) error {
		refs := claim.GetOwnerReferences()
		isEphemeral := slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return ref.Kind == "Pod" })
		if isEphemeral || claim.GetDeletionTimestamp() != nil {
			return nil
		}
		owners, err := graph.doomedOwners(ctx, claim.GetNamespace(), refs)
		for _, owner := range owners {
			found[owner] = ObjectID{Kind: claims.Kind, Namespace: claim.GetNamespace(), Name: claim.GetName()}
		}
		return err
	}
	err := r.list(ctx, claims, namespacesOf(doomed), kube.ListOptions{MetadataOnly: true}, visit)
	if err != nil && !apierrors.IsForbidden(err) { // pruning has never needed the right to list claims
		return nil, fmt.Errorf("look for volume claims that the garbage collector would delete: %w", err)
	}
	return found, nil
}

// doomedOwners returns the candidates whose deletion leaves an object without any of these owners.
func (g ownerGraph) doomedOwners(
	ctx context.Context, namespace string, owners []metav1.OwnerReference,
) (doomed []*item, _ error) {
	for _, ref := range owners {
		above, stays, err := g.fateOf(ctx, namespace, ref)
		if err != nil || stays {
			return nil, err
		}
		doomed = append(doomed, above...)
	}
	return doomed, nil
}

func (g ownerGraph) fateOf(
	ctx context.Context, namespace string, ref metav1.OwnerReference,
) (doomed []*item, stays bool, _ error) {
	if it := g.candidates[ref.UID]; it != nil {
		return []*item{it}, !it.isDoomed(), nil
	}
	if doomed, known := g.doomedAbove[ref.UID]; known {
		return doomed, len(doomed) == 0, nil
	}
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	resource, err := g.client.ResolveKind(ctx, kind.WithVersion(""))
	var owner *object
	if err == nil {
		owner, err = g.get(ctx, kube.Ref{Resource: resource, Namespace: namespace, Name: ref.Name})
	}
	if _, unknown := errors.AsType[*kube.UnknownError](err); err != nil && !unknown && !apierrors.IsForbidden(err) {
		return nil, false, err
	}
	if owner == nil || owner.GetUID() != ref.UID {
		return nil, false, nil // it cannot be counted on
	}
	g.doomedAbove[ref.UID] = nil // owners can form a circle
	doomed, err = g.doomedOwners(ctx, owner.GetNamespace(), owner.GetOwnerReferences())
	g.doomedAbove[ref.UID] = doomed
	return doomed, len(doomed) == 0, err
}

// spareAncestors keeps the namespaces that others, which stay, are below or have as their template.
func (r *run) spareAncestors(ctx context.Context, candidates []*item) error {
	doomed := map[string][]*item{}
	for _, it := range candidates {
		if name := namespaceMadeBy(it); name != "" && it.isDoomed() &&
			(it.key.kind == kindSubNamespace || isInTree(it.live)) {
			doomed[name] = append(doomed[name], it)
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	namespaces := kube.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}
	for _, label := range []string{tenancy.LabelParent, tenancy.LabelTemplate} {
		opts := kube.ListOptions{LabelSelector: label, MetadataOnly: true}
		err := r.list(ctx, namespaces, nil, opts, func(child *object) error {
			if above := child.GetLabels()[label]; doomed[child.GetName()] == nil && child.GetDeletionTimestamp() == nil {
				for _, it := range doomed[above] {
					it.keep(fmt.Sprintf("namespace %s inherits from it%s",
						child.GetName(), r.opts.advice(ReasonHasChildren, it.change.Object)))
				}
			}
			return nil
		})
		if err != nil && !apierrors.IsForbidden(err) { // for a tenant, admission has the last word
			return fmt.Errorf("list the namespaces below those to prune: %w", err)
		}
	}
	return nil
}

func isInTree(namespace *object) bool {
	labels := namespace.GetLabels()
	return labels[tenancy.LabelType] != "" || labels[tenancy.LabelParent] != "" || labels[tenancy.LabelTemplate] != ""
}

// namespaceMadeBy returns the name of the namespace that exists for as long as the item's object does, or "".
func namespaceMadeBy(it *item) string {
	if it.key.kind == kindNamespace || it.key.kind == kindSubNamespace {
		return it.key.name
	}
	return ""
}

// isPolicy reports whether an object limits its namespace, or is handed down to those below.
func isPolicy(it *item) bool {
	switch it.key.kind {
	case kindQuota, kindLimitRange, kindNetworkPolicy, "SubtreeQuota.pando.dev":
		return true
	}
	return it.key.kind != kindSubNamespace && text(it.metadata(), "annotations", tenancy.AnnotationPropagate) != ""
}

// sparePolicy keeps the policy of namespaces that the input has dropped but that stay. Where the
// input still has objects in a namespace, a policy that it has dropped is meant to go.
func (r *run) sparePolicy(candidates []*item) {
	staying, inUse := map[string]*item{}, namespacesIn(r.items)
	for _, it := range candidates {
		if name := namespaceMadeBy(it); name != "" && it.change.Action == Keep {
			labels := mapAt(it.metadata(), "labels")
			for _, governing := range []string{name, it.key.namespace, text(labels, tenancy.LabelParent), text(labels, tenancy.LabelTemplate)} {
				if staying[governing] == nil || governing == name {
					staying[governing] = it
				}
			}
		}
	}
	for _, it := range candidates {
		if namespace := staying[it.key.namespace]; namespace != nil && it.key.namespace != "" &&
			!inUse.Has(it.key.namespace) && it.isDoomed() && isPolicy(it) {
			it.keep(fmt.Sprintf("it is policy for %s, which is kept", namespace.change.Object))
		}
	}
}
