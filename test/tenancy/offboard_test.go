package tenancy_test

import (
	"strings"
	"testing"
)

func offboard(t *testing.T, c *cluster) {
	admin := c.admin(t)
	admin.create(namespace("pay-platform"))
	set := []string{"apply", "-n", "pay-platform", "--applyset", "teams", "--prune", "--wait"}
	admin.pando(append(set, "-f", "testdata/team-pay.yaml")...)
	admin.grant("pay-dev", "pay", update)
	tenant := c.as(t, "pay-dev")
	tenant.spawn("pay", "pay-own", "pay-deep")

	// Pruning the team cannot delete what the tenant made, so the policy stays too.
	rest := declared(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: rest}}")
	for _, flags := range [][]string{{"-f", rest}, {"-f", rest, "--prune-data"}} {
		admin.pando(append(set, flags...)...)
		admin.sync("pay", "pay-deep")
		for _, name := range []string{"pay", "pay-own", "pay-deep"} {
			admin.get(ref("ResourceQuota", name, "team"))
			admin.get(ref("RoleBinding", name, "admins"))
		}
	}

	_, err := tenant.tryPando("ns", "delete", "pay", "--recursive")
	refused(t, err, "you may not delete that namespace")
	_, err = admin.tryPando("ns", "delete", "pay-platform", "--recursive")
	refused(t, err, "not a sub-namespace or a root")
	contains(t, admin.pando("ns", "delete", "pay", "--recursive", "--dry-run"),
		"- loses Namespace pay ", "- loses Namespace pay-deep", "- loses ResourceQuota team", "dry run")
	admin.has(namespace("pay-deep"), "{.status.phase}", "Active")

	contains(t, admin.pando("ns", "delete", "pay", "--recursive"), "done: delete pay")
	for _, name := range []string{"pay", "pay-prod", "pay-own", "pay-deep"} {
		admin.lacks(namespace(name))
	}
	contains(t, admin.pando("ns", "delete", "pay", "--recursive"), "nothing to do")
}

func stuckNamespace(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "held")
	admin.create(object("ResourceQuota", "held", "q", update, "spec: {hard: {pods: 1}}"))
	tenant.spawn("held", "held-a", "held-b")
	pinned := object("ConfigMap", "held-b", "pinned", "", "metadata: {finalizers: [example.test/hold]}")
	tenant.create(pinned)

	contains(t, tenant.pando("ns", "delete", "held-b", "--wait=false"), "in progress: delete held-b")
	admin.awaitEvent("held-a", "Deleted", "deleted namespace held-b")
	admin.await(namespace("held-b"), `{.status.conditions[?(@.type=="NamespaceFinalizersRemaining")].status}`, "True")
	for _, name := range []string{"held-b", "held"} {
		out, err := admin.tryPando("ns", "delete", name, "--recursive", "--timeout=1s")
		refused(t, err, "namespace held-b is still terminating")
		refused(t, err, "example.test/hold")
		if strings.Contains(out, "done") || strings.Contains(out, "nothing to do") {
			t.Errorf("the output is:\n%s", out)
		}
	}
	// What is above it stays, with its policy, so that the next run finds it.
	admin.has(namespace("held-a"), "{.status.phase}", "Active")
	admin.get(ref("ResourceQuota", "held-a", "q"))
	admin.patch(pinned, `{"metadata":{"finalizers":null}}`)
	contains(t, admin.pando("ns", "delete", "held-a", "--recursive"), "done: delete held-a")
	admin.lacks(namespace("held-a"))
}

// stuckNamespaceOfATenant has the tenant lose every right in the namespace long before it goes.
func stuckNamespaceOfATenant(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "blind")
	tenant.spawn("blind", "blind-a")
	tenant.spawn("blind", "blind-b")
	admin.patch(namespace("blind-a"), `{"metadata":{"finalizers":["example.test/hold"]}}`)
	_, err := tenant.tryPando("ns", "delete", "blind-a", "--timeout=20s")
	refused(t, err, "namespace blind-a is still terminating")
	refused(t, err, "example.test/hold")

	contains(t, tenant.pando("ns", "delete", "blind-b"), "done: delete blind-b")
	admin.lacks(namespace("blind-b"))
}
