package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/kube"
)

// prune deletes the set's members that the input no longer has, and then narrows the record.
func (r *run) prune(ctx context.Context) ([]Change, error) {
	if slices.ContainsFunc(r.items, (*item).failed) {
		candidates, unseen, err := r.findCandidates(ctx)
		for _, it := range candidates {
			it.skip("nothing is pruned after a failed apply")
		}
		return changesOf(slices.Concat(candidates, unseen)), err
	}
	candidates, unseen, err := r.planPrune(ctx)
	if err == nil {
		err = r.checkMaxPrune(candidates)
	}
	if err == nil {
		err = each(ctx, candidates, func(ctx context.Context, it *item) error {
			if it.maker == "" {
				return nil
			}
			return it.absorb(ctx, r.release(ctx, it))
		})
	}
	if err == nil {
		err = r.remove(ctx, candidates)
	}
	if err == nil {
		err = r.narrowSet(ctx, slices.Concat(r.set.displaced, candidates), unseen)
	}
	return changesOf(slices.Concat(candidates, unseen)), err
}

// planPrune returns the prune candidates, of which those that are to stay are settled. It writes nothing.
func (r *run) planPrune(ctx context.Context) (candidates, unseen []*item, err error) {
	if candidates, unseen, err = r.findCandidates(ctx); err == nil {
		err = r.spare(ctx, candidates, len(unseen) > 0)
	}
	return candidates, unseen, err
}

// findCandidates returns the members that are not in the input, and an entry for each kind that could not be looked at.
func (r *run) findCandidates(ctx context.Context) (candidates, unseen []*item, err error) {
	wanted := indexByKey(slices.Concat(r.items, r.set.displaced))
	err = each(ctx, sets.List(r.set.recorded().kinds), func(ctx context.Context, kind kindName) error {
		resource, members, err := r.membersOf(ctx, kind)
		r.mu.Lock()
		defer r.mu.Unlock()
		var unknown *kube.UnknownError
		var unavailable *kube.UnavailableError
		whole := &item{key: key{kind: kind}, change: Change{Object: ObjectID{Kind: string(kind)}}}
		switch {
		case errors.As(err, &unknown): // its CRD is gone, and the members with it
		case errors.As(err, &unavailable):
			whole.keep(fmt.Sprintf("none of this kind is pruned: %v", err))
			unseen = append(unseen, whole)
		case err != nil:
			unseen = append(unseen, whole)
			return whole.absorb(ctx, fmt.Errorf("list the set's members: %w", err))
		}
		for _, live := range members {
			if wanted[keyOf(live)] == nil && r.isMember(live) {
				candidates = append(candidates, &item{key: keyOf(live), resource: resource, live: live,
					change: Change{Object: idOf(live)},
					owners: live.GetOwnerReferences()})
			}
		}
		return nil
	})
	slices.SortFunc(candidates, byKindAndName)
	slices.SortFunc(unseen, byKindAndName)
	return candidates, unseen, err
}

func (r *run) membersOf(ctx context.Context, kind kindName) (kube.Resource, []*object, error) {
	resource, err := r.client.ResolveKind(ctx, kind.groupKind().WithVersion(""))
	if err != nil || resource.Kind != kind.groupKind().Kind {
		return resource, nil, err
	}
	members, listed := r.set.listed[kind]
	if !listed {
		err = r.listMembers(ctx, resource, r.set.recorded().namespaces, kind != kindStatefulSet, func(live *object) {
			members = append(members, outline(live))
		})
	}
	if err != nil {
		return resource, nil, err
	}
	return resource, members, nil
}

// listMembers visits the objects with the set's label in the given namespaces.
func (r *run) listMembers(ctx context.Context, resource kube.Resource,
	namespaces sets.Set[string], metadataOnly bool, visit func(*object)) error {
	opts := kube.ListOptions{LabelSelector: r.set.selector(), MetadataOnly: metadataOnly, PageSize: -1}
	return r.list(ctx, resource, sets.List(namespaces), opts, func(live *object) error {
		if live.GetNamespace() == "" || namespaces.Has(live.GetNamespace()) {
			live.SetAPIVersion(apiVersionOf(resource))
			live.SetKind(resource.Kind)
			visit(live)
		}
		return nil
	})
}

func apiVersionOf(resource kube.Resource) string {
	return metav1.GroupVersion{Group: resource.Group, Version: resource.Version}.String()
}

// outline keeps of an object what pruning needs to know.
func outline(live *object) *object {
	kept := &object{Object: map[string]any{"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "metadata": live.Object["metadata"]}}
	if kindOf(live) == kindStatefulSet {
		kept.Object["spec"] = live.Object["spec"]
	}
	return kept
}

// isMember tells an object that was applied into the set from one that merely has its label,
// as the Endpoints of a member Service do, and copies that controllers or people make of members.
func (r *run) isMember(live *object) bool {
	if setOf(live) != r.set.id {
		return false
	}
	copied := false
	for _, entry := range managedFieldsOf(live) {
		if valueAt(entry, "fieldsV1", "f:metadata", "f:labels", "f:"+partOfLabel) == nil {
			continue
		}
		manager := text(entry, "manager")
		applied := text(entry, "operation") == operationApply && metav1.GetControllerOfNoCopy(live) == nil
		appliedClientSide := valueAt(entry, "fieldsV1", "f:metadata", "f:annotations", "f:"+lastAppliedAnnotation) != nil && manager == "kubectl-client-side-apply"
		if applied || appliedClientSide || manager == r.opts.FieldManager ||
			manager == rewriteManager || manager == unknownManager {
			return true
		}
		copied = true
	}
	return !copied
}

func changesOf(items []*item) []Change {
	changes := make([]Change, len(items))
	for i, it := range items {
		if !it.settled() {
			it.skip("the run ended first")
		}
		changes[i] = it.change
	}
	return changes
}
