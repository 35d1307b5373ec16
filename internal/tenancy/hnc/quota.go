package hnc

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// convertQuotas plans a SubtreeQuota for each HierarchicalResourceQuota, and returns the namespaces that they cover.
func (c *conversion) convertQuotas() (covered map[string]bool) {
	existing, limited := map[string]v1alpha1.SubtreeQuotaSpec{}, map[*node]bool{}
	for _, q := range c.SubtreeQuotas {
		existing[q.Namespace+"/"+q.Name] = q.Spec
	}
	for _, q := range c.Quotas {
		if c.nodes[q.Namespace] == nil || q.DeletionTimestamp != nil {
			continue
		}
		limited[c.nodes[q.Namespace]] = true
		key := q.Namespace + "/" + q.Name
		want := &v1alpha1.SubtreeQuota{Spec: v1alpha1.SubtreeQuotaSpec{Hard: q.Spec.Hard}}
		want.Namespace, want.Name = q.Namespace, q.Name
		live, exists := existing[key]
		id := "HierarchicalResourceQuota " + key
		c.count(id, want)
		switch invalid := quota.Validate(want); {
		case q.Spec.ScopeSelector != nil:
			c.refuse(id, "a SubtreeQuota has no scopes; remove spec.scopeSelector, or use a ResourceQuota")
		case invalid != nil:
			c.refuse(id, "%v", invalid)
		case exists && !equality.Semantic.DeepEqual(live, want.Spec):
			c.refuse(id, "the SubtreeQuota of that name has other limits; delete one of the two")
		case !exists:
			hard := map[string]any{}
			for name, amount := range q.Spec.Hard {
				hard[string(name)] = amount.String()
			}
			u := newObject(v1alpha1.GroupVersion.WithKind("SubtreeQuota"), q.Namespace, q.Name)
			u.Object["spec"] = map[string]any{"hard": hard}
			c.plan.Changes = append(c.plan.Changes,
				Change{Object: u, Create: true, Note: "from its HierarchicalResourceQuota"})
		}
	}
	covered = map[string]bool{}
	for _, n := range c.nodes {
		for _, above := range n.lineage() {
			covered[n.Name] = covered[n.Name] || limited[above]
		}
	}
	return covered
}

// count checks what a converted quota counts, as Pando's webhook would. That is not installed yet.
func (c *conversion) count(id string, q *v1alpha1.SubtreeQuota) {
	resources := quota.Resources(q)
	add(&c.plan.Counted, resources...)
	if c.CheckCounted == nil {
		return
	}
	for _, resource := range resources {
		if warning, err := c.CheckCounted(resource); err != nil {
			c.refuse(id, "%v", err)
		} else if warning != "" {
			c.warn("%s: %s", id, warning)
		}
	}
}
