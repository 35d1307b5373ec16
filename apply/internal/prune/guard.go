package prune

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/gc"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/remove"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// guard keeps the prune candidates whose deletion would destroy more than the set put there.
type guard struct {
	*plan.Env
	input *plan.Input
	set   *applyset.Set
}

// keepUnsafe gives the outcome Keep to the candidates that must stay. incomplete says that some kind of the set could
// not be listed.
func (g guard) keepUnsafe(ctx context.Context, candidates []*plan.Item, incomplete bool) error {
	wanted := plan.IndexContents(g.input.Items)
	for _, it := range candidates {
		if it.WillBeDeleted() {
			g.keepForItself(it, wanted)
		}
	}
	if err := g.keepVersionsInUse(ctx, candidates); err != nil {
		return err
	}
	plan.Link(candidates, plan.IndexByKey(candidates))
	// Keeping one object can protect those that it depends on, so repeat until nothing changes.
	for open := -1; open != plan.CountUndecided(candidates); {
		open = plan.CountUndecided(candidates)
		if err := g.keepForOthers(ctx, candidates, incomplete); err != nil {
			return err
		}
	}
	return nil
}

func (g guard) keepForItself(it *plan.Item, wanted plan.ContentIndex) {
	if policy := remove.KeepPolicy(it.Live); policy != "" {
		it.Keep(fmt.Sprintf("it is marked %q; remove that annotation or label to prune it", policy))
		return
	}
	if it.Creator = merge.CreatorOf(it.Live, g.Opts.FieldManager); it.Creator != "" {
		it.Keep(fmt.Sprintf("%q made it", it.Creator))
		return
	}
	// A Namespace or a CRD is checked later, by its contents.
	if loss := gc.LossOnDelete(it.Live); loss != "" && !g.Opts.PruneData &&
		it.Key.Kind != meta.KindCRD && it.Key.Kind != meta.KindNamespace {
		it.Keep("deleting it would destroy " + loss + g.Opts.Advice(plan.ReasonDataLoss, it.Change.Object))
	}
	if user := wanted.Inside(it); user != nil {
		it.Keep(fmt.Sprintf("the input still has %s", user.Change.Object))
	}
}

func (g guard) keepForOthers(ctx context.Context, candidates []*plan.Item, incomplete bool) error {
	deletedOfKind := func(kind meta.Kind) []*plan.Item {
		return plan.Filter(candidates, func(it *plan.Item) bool { return it.Key.Kind == kind && it.WillBeDeleted() })
	}
	if err := g.keepOwners(ctx, candidates); err != nil {
		return err
	}
	if err := g.keepOwnersOfClaims(ctx, candidates); err != nil {
		return err
	}
	if err := g.keepAncestors(ctx, candidates); err != nil {
		return err
	}
	if err := g.keepCRDs(ctx, deletedOfKind(meta.KindCRD), g.deletionsOf(candidates)); err != nil {
		return err
	}
	namespaces := deletedOfKind(meta.KindNamespace)
	if err := g.keepNamespaces(ctx, namespaces, g.deletionsOf(candidates), incomplete); err != nil {
		return err
	}
	for _, it := range candidates {
		keepDependencies(it)
	}
	g.keepPolicy(candidates)
	return nil
}

// keepDependencies keeps the dependencies of a kept object, such as the template of a tenant's namespace.
func keepDependencies(it *plan.Item) {
	for _, dependency := range it.Dependencies {
		if it.Change.Action == plan.Keep && !dependency.IsDecided() {
			dependency.Keep(fmt.Sprintf("%s is kept, and depends on it", it.Change.Object))
			keepDependencies(dependency)
		}
	}
}

// keepOwners keeps the candidates whose deletion would make the garbage collector delete an object that stays.
func (g guard) keepOwners(ctx context.Context, candidates []*plan.Item) error {
	orphans := g.Opts.Cascade == metav1.DeletePropagationOrphan
	if orphans || !slices.ContainsFunc(candidates, (*plan.Item).WillBeDeleted) {
		return nil
	}
	graph := gc.NewGraph(g.Env, candidates)
	for _, it := range slices.Concat(g.input.Items, candidates) {
		if it.Desired == nil && it.Change.Action != plan.Keep {
			continue
		}
		deleted, err := graph.DeletedOwners(ctx, it.Key.Namespace, it.Owners)
		if err != nil {
			return fmt.Errorf("read the owners of %s: %w", it.Change.Object, err)
		}
		for _, owner := range deleted {
			owner.Keep(fmt.Sprintf("deleting it would delete %s, which it owns and which stays; "+
				"remove that ownerReference to prune it", it.Change.Object))
		}
	}
	return nil
}

// keepOwnersOfClaims keeps the candidates that own a volume claim, as a database's custom resource does.
func (g guard) keepOwnersOfClaims(ctx context.Context, candidates []*plan.Item) error {
	if g.Opts.PruneData {
		return nil
	}
	claims, err := gc.ClaimsCollectedWith(ctx, g.Env, candidates)
	for owner, claim := range claims {
		owner.Keep(fmt.Sprintf("deleting it would destroy the data of %s, which it owns%s",
			claim, g.Opts.Advice(plan.ReasonDataLoss, owner.Change.Object)))
	}
	return err
}

// hashSuffix is how --append-hash and kustomize end the name of one version of a ConfigMap or Secret.
var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// keepVersionsInUse keeps an old ConfigMap or Secret until the last pod that uses it has been replaced.
func (g guard) keepVersionsInUse(ctx context.Context, candidates []*plan.Item) error {
	versions := plan.Filter(candidates, func(it *plan.Item) bool {
		isConfig := it.Key.Kind == meta.KindConfigMap || it.Key.Kind == meta.KindSecret
		return isConfig && hashSuffix.MatchString(it.Key.Name)
	})
	if len(versions) == 0 || len(g.input.Items) == 0 { // deleting the whole set deletes its pods too
		return nil
	}
	byKey := plan.IndexByKey(versions)
	running := kube.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	err := g.Reader.List(ctx, meta.PodResource(), plan.NamespacesOf(versions), running, func(pod *meta.Object) error {
		for _, ref := range manifest.References(pod) {
			used := meta.Key{Kind: meta.Kind(ref.Kind), Namespace: pod.GetNamespace(), Name: ref.Name}
			if it := byKey[used]; it != nil {
				it.Keep(fmt.Sprintf("pod %s still uses it", pod.GetName()))
			}
		}
		return nil
	})
	return keepOnError(ctx, err, "pods", versions...)
}

// keepOnError keeps the objects that could not be checked.
func keepOnError(ctx context.Context, err error, what string, items ...*plan.Item) error {
	if err == nil || servererr.IsFatal(ctx, err) {
		return err
	}
	for _, it := range items {
		it.Keep(fmt.Sprintf("its %s could not be checked: %v", what, err))
	}
	return nil
}
