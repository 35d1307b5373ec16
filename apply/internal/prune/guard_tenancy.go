package prune

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	tenancy "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/kube"
)

// keepAncestors keeps the namespaces that are the parent or the template of a namespace that stays.
func (g guard) keepAncestors(ctx context.Context, candidates []*plan.Item) error {
	deleted := map[string][]*plan.Item{}
	for _, it := range candidates {
		if name := plan.NamespaceCreatedBy(it); name != "" && it.WillBeDeleted() &&
			(it.Key.Kind == meta.KindSubNamespace || isInTree(it.Live)) {
			deleted[name] = append(deleted[name], it)
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	namespaces := kube.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}
	for _, label := range []string{tenancy.LabelParent, tenancy.LabelTemplate} {
		opts := kube.ListOptions{LabelSelector: label, MetadataOnly: true}
		err := g.Reader.List(ctx, namespaces, nil, opts, func(child *meta.Object) error {
			above := child.GetLabels()[label]
			if deleted[child.GetName()] == nil && child.GetDeletionTimestamp() == nil {
				for _, it := range deleted[above] {
					it.Keep(fmt.Sprintf("namespace %s inherits from it%s",
						child.GetName(), g.Opts.Advice(plan.ReasonHasChildren, it.Change.Object)))
				}
			}
			return nil
		})
		if err != nil && !apierrors.IsForbidden(err) { // for a tenant, admission checks this
			return fmt.Errorf("list the namespaces below those to prune: %w", err)
		}
	}
	return nil
}

// keepPolicy keeps the policy of namespaces that the input has dropped but that stay. Where the input still has
// objects in a namespace, a policy that it has dropped is pruned.
func (g guard) keepPolicy(candidates []*plan.Item) {
	staying, inUse := map[string]*plan.Item{}, plan.NamespacesIn(g.input.Items)
	for _, it := range candidates {
		if name := plan.NamespaceCreatedBy(it); name != "" && it.Change.Action == plan.Keep {
			labels := jsontree.Map(it.Metadata(), "labels")
			parent, template := jsontree.Text(labels, tenancy.LabelParent), jsontree.Text(labels, tenancy.LabelTemplate)
			for _, governing := range []string{name, it.Key.Namespace, parent, template} {
				if staying[governing] == nil || governing == name {
					staying[governing] = it
				}
			}
		}
	}
	for _, it := range candidates {
		if namespace := staying[it.Key.Namespace]; namespace != nil && it.Key.Namespace != "" &&
			!inUse.Has(it.Key.Namespace) && it.WillBeDeleted() && plan.IsPolicy(it) {
			it.Keep(fmt.Sprintf("it is policy for %s, which is kept", namespace.Change.Object))
		}
	}
}

func isInTree(namespace *meta.Object) bool {
	labels := namespace.GetLabels()
	return labels[tenancy.LabelType] != "" || labels[tenancy.LabelParent] != "" || labels[tenancy.LabelTemplate] != ""
}
