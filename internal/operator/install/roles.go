package install

import (
	"context"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/operator/quotas"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
	"github.com/pando-k8s/pando/manifest"
)

// countedResources returns what the cluster's SubtreeQuotas count, without what none can, such as Nodes.
func (c *Cluster) countedResources(ctx context.Context) ([]schema.GroupResource, error) {
	var all []v1alpha1.SubtreeQuota
	if err := listInto(ctx, c, v1alpha1.GroupVersion.WithKind("SubtreeQuota"), &all); err != nil {
		return nil, err
	}
	pointers := make([]*v1alpha1.SubtreeQuota, len(all))
	for i := range all {
		pointers[i] = &all[i]
	}
	return slices.DeleteFunc(quota.Resources(pointers...), func(resource schema.GroupResource) bool {
		_, err := quotas.CheckServed(c.Typed.RESTMapper(), resource)
		return err != nil
	}), nil
}

// grant writes the rules of the roles that depend on the config and on the quotas.
func (spec Spec) grant(objects []manifest.Object) error {
	var granted []rbacv1.PolicyRule
	err := edit(objects, "ClusterRole", names.Operator, func(role *rbacv1.ClusterRole) { granted = role.Rules })
	if err != nil {
		return err
	}
	err = edit(objects, "ClusterRole", names.WatchesRole, func(role *rbacv1.ClusterRole) {
		role.Rules = spec.watchRules()
		granted = append(granted, role.Rules...)
	})
	missing := slices.DeleteFunc(slices.Clone(spec.counted), func(resource schema.GroupResource) bool {
		return slices.ContainsFunc(granted, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.APIGroups, resource.Group) &&
				slices.Contains(rule.Resources, resource.Resource) && slices.Contains(rule.Verbs, "list")
		})
	})
	if err != nil || len(missing) == 0 {
		return err
	}
	return edit(objects, "ClusterRole", names.CountsRole, func(role *rbacv1.ClusterRole) {
		role.Rules = rulesFor(missing, "get list watch")
	})
}

func (spec Spec) watchRules() []rbacv1.PolicyRule {
	rules := rulesFor(spec.watched, "get list watch create update patch delete")
	if slices.Contains(spec.watched, rbacv1.Resource("roles")) {
		rules = append(rules, newRule(rbacv1.GroupName, "escalate", "roles"))
	}
	if slices.Contains(spec.watched, rbacv1.Resource("rolebindings")) {
		rules = append(rules, newRule(rbacv1.GroupName, "bind", "roles", "clusterroles"))
	}
	if spec.ReadsOwners {
		rules = append(rules, newRule(rbacv1.APIGroupAll, "get", rbacv1.ResourceAll))
	}
	return rules
}

// rulesFor returns one rule for each group, in order.
func rulesFor(resources []schema.GroupResource, verbs string) (rules []rbacv1.PolicyRule) {
	byGroup := map[string][]string{}
	for _, resource := range resources {
		byGroup[resource.Group] = append(byGroup[resource.Group], resource.Resource)
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		rules = append(rules, newRule(group, verbs, slices.Compact(slices.Sorted(slices.Values(byGroup[group])))...))
	}
	return rules
}

func newRule(group, verbs string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: strings.Fields(verbs)}
}
