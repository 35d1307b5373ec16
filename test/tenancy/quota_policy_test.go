package tenancy_test

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// quotaKeepsNoPolicyOut has a tenant whose limits are used up before the policy comes.
func quotaKeepsNoPolicyOut(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "full", "full-a")
	const policies = "count/networkpolicies.networking.k8s.io"
	own := func(name string) *obj { return object("NetworkPolicy", "full-a", name, "", "spec: {}") }
	admin.limit("full-a", policies+": 1, count/limitranges: 0, count/rolebindings.rbac.authorization.k8s.io: 0, "+
		"secrets: 0")
	tenant.create(own("own"))
	admin.create(object("NetworkPolicy", "full", "deny", update, "spec: {}"),
		object("LimitRange", "full", "sizes", update, "spec: {limits: []}"))
	tenant.await(ref("NetworkPolicy", "full-a", "deny"), fromField, "full")
	tenant.await(ref("LimitRange", "full-a", "sizes"), fromField, "full")
	tenant.spawn("full-a", "full-b")
	tenant.get(ref("NetworkPolicy", "full-b", "deny"))

	// The copies count, and the room that a deleted one leaves is not the tenant's.
	tenant.delete(ref("NetworkPolicy", "full-b", "deny"))
	tenant.await(ref("NetworkPolicy", "full-b", "deny"), fromField, "full-a")
	tenant.await(budget("full-a", ""), `{.status.used.count/networkpolicies\.networking\.k8s\.io}`, "3")
	refused(t, tenant.tryCreate(own("more")), "limited: "+policies+"=1")
	refused(t, tenant.server.Create(t.Context(), own("more"), client.FieldOwner("pando-update-copy/full-a")),
		"limited: "+policies+"=1")

	// Marking data for propagation is no way to have more of it.
	tenant.create(object("Secret", "full", "data", update, ""))
	tenant.awaitStalled("full", "full-a", "CopyFailed", "limited: secrets=0")
	tenant.delete(ref("Secret", "full", "data"))
	admin.delete(budget("full-a", ""))
}

// quotaNeedsAGrant counts a kind that the operator may read only while a quota counts it.
func quotaNeedsAGrant(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "apps")
	deployment := func(name string) *obj {
		return object("Deployment", "apps", name, "", `spec: {replicas: 0, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}`)
	}
	admin.create(budget("apps", "count/deployments.apps: 1, secrets: 9"))
	admin.await(budget("apps", ""), `{.status.conditions[?(@.type=="Stalled")].reason}`, "Forbidden")
	refused(t, tenant.tryCreate(deployment("a")), "may not list deployments.apps; an admin must run 'pando install'")

	// An install points the webhooks at pods that do not run here, until the operator restarts.
	c.operator.Stop(t)
	admin.pando("install")
	role := ref("ClusterRole", "", names.CountsRole)
	const rules = `{range .rules[?(@.apiGroups[0]!="example.test")]}{.resources}{.verbs}{end}`
	admin.has(role, rules, `["deployments"]["get","list","watch"]`)
	c.operator.Start(t)
	admin.awaitEnforced("apps")
	sandboxtest.Eventually(t, "the first Deployment", func() error { return tenant.tryCreate(deployment("a")) })
	refused(t, tenant.tryCreate(deployment("b")), "limited: count/deployments.apps=1")
}
