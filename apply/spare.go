package apply

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// spare settles as kept the candidates whose deletion would destroy more than the set put there.
// blind says that some kind of the set could not be listed.
func (r *run) spare(ctx context.Context, candidates []*item, blind bool) error {
	input := indexContents(r.items)
	for _, it := range candidates {
		if it.isDoomed() {
			r.spareForItself(it, input)
		}
	}
	if err := r.spareVersionsInUse(ctx, candidates); err != nil {
		return err
	}
	link(candidates, indexByKey(candidates))
	// What one rule keeps may need what another has let go, so they run until none keeps more.
	for doomed := -1; doomed != countUnsettled(candidates); {
		doomed = countUnsettled(candidates)
		if err := r.spareForOthers(ctx, candidates, blind); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) spareForItself(it *item, input contentIndex) {
	if mark := keepMark(it.live); mark != "" {
		it.keep(fmt.Sprintf("it is marked %q; remove that mark to prune it", mark))
		return
	}
	if it.maker = makerOf(it.live, r.opts.FieldManager); it.maker != "" {
		it.keep(fmt.Sprintf("%q made it", it.maker))
		return
	}
	// A Namespace or a CRD is judged by what it holds.
	if loss := lossOnDelete(it.live); loss != "" && !r.opts.PruneData &&
		it.key.kind != kindCRD && it.key.kind != kindNamespace {
		it.keep("deleting it would destroy " + loss + r.opts.advice(ReasonDataLoss, it.change.Object))
	}
	if user := input.inside(it); user != nil {
		it.keep(fmt.Sprintf("the input still has %s", user.change.Object))
	}
}

func (r *run) spareForOthers(ctx context.Context, candidates []*item, blind bool) error {
	doomedOfKind := func(kind kindName) []*item {
		return slices.DeleteFunc(slices.Clone(candidates), func(it *item) bool {
			return it.key.kind != kind || !it.isDoomed()
		})
	}
	if err := r.spareOwners(ctx, candidates); err != nil {
		return err
	}
	if err := r.spareOwnersOfClaims(ctx, candidates); err != nil {
		return err
	}
	if err := r.spareAncestors(ctx, candidates); err != nil {
		return err
	}
	if err := r.spareDefinitions(ctx, doomedOfKind(kindCRD), r.doomedOf(candidates)); err != nil {
		return err
	}
	if err := r.spareNamespaces(ctx, doomedOfKind(kindNamespace), r.doomedOf(candidates), blind); err != nil {
		return err
	}
	for _, it := range candidates {
		it.keepProviders()
	}
	r.sparePolicy(candidates)
	return nil
}

// keepProviders keeps what a kept object stands on, such as the template of a tenant's namespace.
func (it *item) keepProviders() {
	for _, need := range it.needs {
		if it.change.Action == Keep && !need.settled() {
			need.keep(fmt.Sprintf("%s is kept, and depends on it", it.change.Object))
			need.keepProviders()
		}
	}
}

func (it *item) keep(why string) { it.change.Action, it.change.Note = Keep, why }

// contentIndex holds one item of each namespace, and one of each CRD.
type contentIndex struct {
	byNamespace, byDefinition map[string]*item
}

func indexContents(items []*item) contentIndex {
	index := contentIndex{map[string]*item{}, map[string]*item{}}
	for _, it := range slices.Backward(items) {
		index.byNamespace[it.key.namespace], index.byDefinition[it.resource.Plural+"."+it.resource.Group] = it, it
	}
	return index
}

// inside returns an item that deleting container would delete with it, or nil.
func (c contentIndex) inside(container *item) *item {
	if container.key.kind == kindCRD {
		return c.byDefinition[container.key.name]
	}
	if name := namespaceMadeBy(container); name != "" {
		return c.byNamespace[name]
	}
	return nil
}

// hashSuffix is how --append-hash and kustomize end the name of one version of a ConfigMap or Secret.
var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// spareVersionsInUse keeps an old ConfigMap or Secret until the last pod that uses it has been replaced.
func (r *run) spareVersionsInUse(ctx context.Context, candidates []*item) error {
	versions := slices.DeleteFunc(slices.Clone(candidates), func(it *item) bool {
		return (it.key.kind != kindConfigMap && it.key.kind != kindSecret) || !hashSuffix.MatchString(it.key.name)
	})
	if len(versions) == 0 || len(r.items) == 0 { // when the whole set goes, its pods do too
		return nil
	}
	byKey := indexByKey(versions)
	running := kube.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	err := r.list(ctx, podResource(), namespacesOf(versions), running, func(pod *object) error {
		for _, ref := range manifest.References(pod) {
			if it := byKey[key{kindName(ref.Kind), pod.GetNamespace(), ref.Name}]; it != nil {
				it.keep(fmt.Sprintf("pod %s still uses it", pod.GetName()))
			}
		}
		return nil
	})
	return keepOnError(ctx, err, "pods", versions...)
}

func podResource() kube.Resource {
	return kube.Resource{Version: "v1", Kind: "Pod", Plural: "pods", Namespaced: true, Verbs: []string{"list"}}
}

// keepOnError keeps the objects whose safety could not be shown.
func keepOnError(ctx context.Context, err error, what string, items ...*item) error {
	if err == nil || endsRun(ctx, err) {
		return err
	}
	for _, it := range items {
		it.keep(fmt.Sprintf("its %s could not be checked: %v", what, err))
	}
	return nil
}

func (r *run) spareDefinitions(ctx context.Context, crds []*item, doomed doomed) error {
	return each(ctx, crds, func(ctx context.Context, it *item) error {
		crd, err := r.get(ctx, it.ref())
		if err != nil || crd == nil {
			return keepOnError(ctx, err, "objects", it)
		}
		served := definitions(crd)
		if len(served) == 0 {
			it.keep("it serves no version, so its objects could not be checked")
			return nil
		}
		contents, err := r.contents(ctx, []kube.Resource{served[0].resource}, "")
		it.keepFor(doomed.survivors(contents, nil))
		return keepOnError(ctx, err, "objects", it)
	})
}

func (r *run) spareNamespaces(ctx context.Context, namespaces []*item, doomed doomed, blind bool) error {
	if len(namespaces) == 0 {
		return nil
	}
	discovery, err := r.client.Discover(ctx)
	switch {
	case err != nil:
	case len(discovery.Unavailable) > 0:
		err = fmt.Errorf("the API %s is unavailable", discovery.Unavailable[0])
	case blind:
		err = fmt.Errorf("a kind of set %q could not be listed", r.set.ref.Name)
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
		contents, err := r.contents(ctx, resources, it.key.name)
		it.keepFor(doomed.survivors(contents, resources))
		if err := keepOnError(ctx, err, "contents", it); err != nil {
			return err
		}
	}
	return nil
}

// contents returns the metadata of all objects of the resources, in one namespace or in all.
func (r *run) contents(ctx context.Context, resources []kube.Resource, namespace string) (found []*object, err error) {
	// That some of these kinds are deprecated is nothing the user asked about.
	opts := kube.ListOptions{MetadataOnly: true, OnWarning: func(string) {}}
	err = each(ctx, resources, func(ctx context.Context, resource kube.Resource) error {
		return r.list(ctx, resource, []string{namespace}, opts, func(live *object) error {
			live.SetAPIVersion(apiVersionOf(resource))
			live.SetKind(resource.Kind)
			if copiedFrom(live) == "" {
				live.SetManagedFields(nil) // most of its size
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			found = append(found, live)
			return nil
		})
	})
	return found, err
}

func (it *item) keepFor(survivors []*object) {
	if len(survivors) == 0 {
		return
	}
	names := make([]string, len(survivors))
	for i, obj := range survivors {
		names[i] = idOf(obj).String()
	}
	it.keep("it still holds " + firstFew(names) + "; it is pruned once they are gone")
}

// doomed is what a prune is about to delete.
type doomed struct {
	uids      map[types.UID]bool
	parent    key
	setID     string
	cascades  bool
	pruneData bool
}

func (r *run) doomedOf(candidates []*item) doomed {
	d := doomed{uids: map[types.UID]bool{}, setID: r.set.id, pruneData: r.opts.PruneData,
		cascades: r.opts.Cascade != metav1.DeletePropagationOrphan}
	for _, it := range candidates {
		d.uids[it.live.GetUID()] = !it.settled()
	}
	// The parent may go with its namespace only when nothing else of the set stays.
	if len(r.items) == 0 && !slices.ContainsFunc(candidates, (*item).settled) {
		d.parent = r.set.key()
	}
	return d
}

// survivors returns the contents that would outlive the prune: those that are not members, their
// dependents, or what Kubernetes puts in every namespace. An owner whose resource is among listed
// and that is not among contents is gone already, and its dependents are about to follow.
func (d doomed) survivors(contents []*object, listed []kube.Resource) []*object {
	byUID := map[types.UID]*object{}
	for _, obj := range contents {
		byUID[obj.GetUID()] = obj
	}
	var goes func(obj *object) bool
	collected := map[types.UID]bool{}
	ownerStays := func(owner metav1.OwnerReference) bool {
		if obj := byUID[owner.UID]; obj != nil {
			return !goes(obj)
		}
		gone := slices.ContainsFunc(listed, func(r kube.Resource) bool {
			return r.Kind == owner.Kind && apiVersionOf(r) == owner.APIVersion
		})
		return !gone && !d.uids[owner.UID]
	}
	goes = func(obj *object) bool {
		if member, isCandidate := d.uids[obj.GetUID()]; isCandidate {
			return member
		}
		if obj.GetDeletionTimestamp() != nil || d.isFixture(obj) {
			return true
		}
		owners := obj.GetOwnerReferences()
		if !d.cascades || len(owners) == 0 || (lossOnDelete(obj) != "" && !d.pruneData) {
			return false
		}
		if _, known := collected[obj.GetUID()]; !known {
			collected[obj.GetUID()] = false // owners can form a circle
			collected[obj.GetUID()] = !slices.ContainsFunc(owners, ownerStays)
		}
		return collected[obj.GetUID()]
	}
	return slices.DeleteFunc(slices.Clone(contents), goes)
}

// isFixture reports whether an object is there only because its namespace, or a member, is.
func (d doomed) isFixture(obj *object) bool {
	if copiedFrom(obj) != "" {
		return lossOnDelete(obj) == "" // an exact copy of what a namespace above holds
	}
	switch k := keyOf(obj); k.kind {
	case "ServiceAccount":
		return k.name == "default"
	case kindConfigMap:
		return k.name == "kube-root-ca.crt" || k == d.parent
	case "Endpoints": // they have their Service's labels, but no owner
		return setOf(obj) == d.setID
	default:
		return k == d.parent
	}
}
