package prune

import (
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/apply/internal/gc"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/kube"
)

func (g guard) keepCRDs(ctx context.Context, crds []*plan.Item, deleted deletions) error {
	return parallel.Each(ctx, crds, func(ctx context.Context, it *plan.Item) error {
		crd, err := g.Reader.Get(ctx, it.Ref())
		if err != nil || crd == nil {
			return keepOnError(ctx, err, "objects", it)
		}
		served := meta.ServedVersions(crd)
		if len(served) == 0 {
			it.Keep("it serves no version, so its objects could not be checked")
			return nil
		}
		contents, err := g.contents(ctx, []kube.Resource{served[0].Resource}, "")
		keepFor(it, deleted.survivors(contents, nil))
		return keepOnError(ctx, err, "objects", it)
	})
}

func (g guard) keepNamespaces(ctx context.Context, namespaces []*plan.Item, deleted deletions, incomplete bool) error {
	if len(namespaces) == 0 {
		return nil
	}
	discovery, err := g.Client.Discover(ctx)
	switch {
	case err != nil:
	case len(discovery.Unavailable) > 0:
		err = fmt.Errorf("the API %s is unavailable", discovery.Unavailable[0])
	case incomplete:
		err = fmt.Errorf("a kind of set %q could not be listed", g.set.ParentRef.Name)
	}
	if err != nil {
		return keepOnError(ctx, err, "contents", namespaces...)
	}
	resources := slices.DeleteFunc(discovery.Resources, func(resource kube.Resource) bool {
		stored := slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete")
		isEvent := resource.Kind == "Event" && (resource.Group == "" || resource.Group == "events.k8s.io")
		return !resource.Namespaced || resource.Subresource != "" || !stored || isEvent
	})
	for _, it := range namespaces {
		contents, err := g.contents(ctx, resources, it.Key.Name)
		keepFor(it, deleted.survivors(contents, resources))
		if err := keepOnError(ctx, err, "contents", it); err != nil {
			return err
		}
	}
	return nil
}

// contents returns the metadata of all objects of the resources, in one namespace or in all.
func (g guard) contents(
	ctx context.Context, resources []kube.Resource, namespace string,
) (found []*meta.Object, err error) {
	// The user did not ask for these kinds, so deprecation warnings are dropped.
	opts := kube.ListOptions{MetadataOnly: true, OnWarning: func(string) {}}
	var mu sync.Mutex
	err = parallel.Each(ctx, resources, func(ctx context.Context, resource kube.Resource) error {
		return g.Reader.List(ctx, resource, []string{namespace}, opts, func(live *meta.Object) error {
			live.SetAPIVersion(meta.APIVersionOf(resource))
			live.SetKind(resource.Kind)
			if merge.CopiedFrom(live) == "" {
				live.SetManagedFields(nil) // most of its size
			}
			mu.Lock()
			defer mu.Unlock()
			found = append(found, live)
			return nil
		})
	})
	return found, err
}

func keepFor(it *plan.Item, survivors []*meta.Object) {
	if len(survivors) == 0 {
		return
	}
	names := make([]string, len(survivors))
	for i, obj := range survivors {
		names[i] = meta.IDOf(obj).String()
	}
	it.Keep("it still holds " + firstFew(names) + "; it is pruned once they are gone")
}

// deletions is what a prune is about to delete.
type deletions struct {
	uids      map[types.UID]bool
	parent    meta.Key
	setID     string
	cascades  bool
	pruneData bool
}

func (g guard) deletionsOf(candidates []*plan.Item) deletions {
	d := deletions{uids: map[types.UID]bool{}, setID: g.set.ID, pruneData: g.Opts.PruneData,
		cascades: g.Opts.Cascade != metav1.DeletePropagationOrphan}
	for _, it := range candidates {
		d.uids[it.Live.GetUID()] = !it.IsDecided()
	}
	// The parent may be deleted with its namespace only when nothing else of the set stays.
	if len(g.input.Items) == 0 && !slices.ContainsFunc(candidates, (*plan.Item).IsDecided) {
		d.parent = g.set.ParentKey()
	}
	return d
}

// survivors returns the contents that would outlive the prune: those that are not members, their
// dependents, or what Kubernetes puts in every namespace. An owner whose resource is among listed
// and that is not among contents is gone already, and its dependents are about to follow.
func (d deletions) survivors(contents []*meta.Object, listed []kube.Resource) []*meta.Object {
	byUID := map[types.UID]*meta.Object{}
	for _, obj := range contents {
		byUID[obj.GetUID()] = obj
	}
	var isDeleted func(obj *meta.Object) bool
	collected := map[types.UID]bool{}
	ownerStays := func(owner metav1.OwnerReference) bool {
		if obj := byUID[owner.UID]; obj != nil {
			return !isDeleted(obj)
		}
		gone := slices.ContainsFunc(listed, func(r kube.Resource) bool {
			return r.Kind == owner.Kind && meta.APIVersionOf(r) == owner.APIVersion
		})
		return !gone && !d.uids[owner.UID]
	}
	isDeleted = func(obj *meta.Object) bool {
		if member, isCandidate := d.uids[obj.GetUID()]; isCandidate {
			return member
		}
		if obj.GetDeletionTimestamp() != nil || d.isImplicit(obj) {
			return true
		}
		owners := obj.GetOwnerReferences()
		if !d.cascades || len(owners) == 0 || (gc.LossOnDelete(obj) != "" && !d.pruneData) {
			return false
		}
		if _, known := collected[obj.GetUID()]; !known {
			collected[obj.GetUID()] = false // owners can form a cycle
			collected[obj.GetUID()] = !slices.ContainsFunc(owners, ownerStays)
		}
		return collected[obj.GetUID()]
	}
	return slices.DeleteFunc(slices.Clone(contents), isDeleted)
}

// isImplicit reports whether an object exists only because its namespace, or a member, does.
func (d deletions) isImplicit(obj *meta.Object) bool {
	if merge.CopiedFrom(obj) != "" {
		return gc.LossOnDelete(obj) == "" // an exact copy of an object in a namespace above
	}
	switch k := meta.KeyOf(obj); k.Kind {
	case "ServiceAccount":
		return k.Name == "default"
	case meta.KindConfigMap:
		return k.Name == "kube-root-ca.crt" || k == d.parent
	case "Secret":
		goesWithParent := k.Namespace == d.parent.Namespace && obj.GetLabels()[meta.RecordOfLabel] == d.setID
		return k == d.parent || goesWithParent
	case "Endpoints": // they have their Service's labels, but no owner
		return meta.SetOf(obj) == d.setID
	default:
		return k == d.parent
	}
}
