package tenancy_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// The field managers under which the first release of Pando, and Accurate, create a copy in update mode.
const (
	firstReleaseManager = "pando-update-copy"
	accurateManager     = "accurate-controller"
)

// markedCopy returns a ConfigMap with the label and the annotations that both of them give a copy.
func markedCopy(namespace, name, from, value string) *obj {
	o := configMap(namespace, name, "", value)
	o.SetLabels(pairs("app.kubernetes.io/created-by=accurate"))
	o.SetAnnotations(pairs(v2.AnnotationFrom+"="+from, v2.AnnotationPropagate+"="+update))
	return o
}

func (u *user) createAs(manager string, o *obj) *obj {
	u.t.Helper()
	must(u.t, u.server.Create(u.t.Context(), o, client.FieldOwner(manager)))
	return o
}

// restore creates o and then gives it managedFields, as backup tools do.
func (u *user) restore(o *obj, entries []metav1.ManagedFieldsEntry) {
	u.t.Helper()
	u.create(o)
	text, err := json.Marshal(entries)
	must(u.t, err)
	u.patch(o, fmt.Sprintf(`{"metadata":{"managedFields":%s}}`, text))
	contains(u.t, field(o, "{.metadata.managedFields[*].manager}"), entries[0].Manager)
}

// sweep returns once the operator has deleted what it takes for stale copies of ConfigMaps in a namespace.
func (u *user) sweep(namespace string) {
	u.t.Helper()
	for range 2 { // the reconcile that deletes the first may not be over until the second goes
		u.awaitGone(u.createAs(firstReleaseManager, markedCopy(namespace, "stale", "nowhere", "")))
	}
}

func exportedCopies(t *testing.T, c *cluster) {
	admin := c.admin(t)
	c.newTree(t, "exp").spawn("exp", "exp-a")
	admin.create(namespace("exp-plain"), configMap("exp", "real", update, "v"))
	admin.await(ref("ConfigMap", "exp-a", "real"), fromField, "exp")
	recorded := admin.get(ref("ConfigMap", "exp-a", "real")).GetManagedFields()
	backedUp := []metav1.ManagedFieldsEntry{*recorded[0].DeepCopy()}
	backedUp[0].Time = &metav1.Time{Time: time.Now().Add(-time.Hour)}

	for _, ns := range []string{"exp-plain", "exp", "exp-a"} {
		admin.pando("apply", "-f", "testdata/exported-copy.yaml", "-n", ns)
		names := []string{"settings", ns + "-labelled"}
		admin.create(markedCopy(ns, ns+"-labelled", "exp", "v"))
		for _, manager := range []string{firstReleaseManager, accurateManager, recorded[0].Manager} {
			backedUp[0].Manager = manager
			names = append(names, fmt.Sprint(ns, "-restored-", len(names)))
			admin.restore(markedCopy(ns, names[len(names)-1], "exp", "v"), backedUp)
		}
		if ns != "exp-a" {
			names = append(names, ns+"-transplanted")
			admin.restore(markedCopy(ns, ns+"-transplanted", "exp", "v"), recorded)
		}
		admin.sweep(ns)
		for _, name := range names {
			admin.get(ref("ConfigMap", ns, name))
		}
		admin.delete(ref("ConfigMap", ns, "settings")) // in the root it is a source
		admin.awaitGone(ref("ConfigMap", "exp-a", "settings"))
	}
	contains(t, admin.pando("ns", "describe", "exp-plain"), "ConfigMap exp-plain-labelled update - source")

	// A restored copy follows again once its source is back.
	admin.create(configMap("exp", "exp-a-labelled", update, "new"))
	admin.await(ref("ConfigMap", "exp-a", "exp-a-labelled"), "{.data.k}", "new")
	admin.awaitEvent("exp-a", "Overwritten", "exp")
	admin.delete(ref("ConfigMap", "exp", "exp-a-labelled"))
	admin.awaitGone(ref("ConfigMap", "exp-a", "exp-a-labelled"))
}

// earlierCopies starts the operator on what the first release and Accurate left behind.
func earlierCopies(t *testing.T, c *cluster) {
	admin := c.admin(t)
	c.newTree(t, "prev").spawn("prev", "prev-a")
	admin.create(namespace("prev-cut", typeLabel+"=root"), configMap("prev", "wiped", update, "v"))
	// A copy whose proof is wiped gets it back, since the next operator will not have seen it.
	wiped := ref("ConfigMap", "prev-a", "wiped")
	admin.await(wiped, fromField, "prev")
	admin.patch(wiped, `{"metadata":{"managedFields":[{}]}}`)
	admin.await(wiped, "{.metadata.managedFields[*].manager}", "pando-update-copy/prev-a")
	c.operator.Stop(t)

	admin.delete(ref("ConfigMap", "prev", "wiped"))
	stale, current := []*obj{wiped}, []*obj{}
	for _, manager := range []string{firstReleaseManager, accurateManager} {
		admin.create(configMap("prev", manager, update, "v"))
		current = append(current, admin.createAs(manager, markedCopy("prev-a", manager, "prev", "v")))
		stale = append(stale, admin.createAs(manager, markedCopy("prev-a", manager+"-stale", "prev", "v")),
			admin.createAs(manager, markedCopy("prev-cut", manager, "prev", "v")))
	}
	c.operator.Start(t)
	for _, o := range stale {
		admin.awaitGone(o)
		admin.awaitEvent(o.GetNamespace(), "Deleted", "deleted ConfigMap "+o.GetName()+", a copy")
	}
	awaitIdle(t, c.operator)
	for _, o := range current {
		admin.has(o, "{.metadata.resourceVersion}", o.GetResourceVersion())
		admin.patch(ref("ConfigMap", "prev", o.GetName()), `{"data":{"k":"new"}}`)
		admin.await(o, "{.data.k}", "new")
		admin.delete(ref("ConfigMap", "prev", o.GetName()))
		admin.awaitGone(o)
	}
}

func invalidMode(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "typo")
	source := configMap("typo", "cm", update, "1")
	quota := object("ResourceQuota", "typo", "q", update, "spec: {hard: {pods: 1}}")
	admin.create(source, quota, configMap("typo", "never", "none", "1"), object("LimitRange", "typo", "off", "", `
metadata: {annotations: {accurate.cybozu.com/propagate: ""}}`))
	tenant.spawn("typo", "typo-a", "typo-b")
	admin.awaitEvent("typo", "InvalidPropagate", `ConfigMap never in typo has accurate.cybozu.com/propagate: "none"`)
	copied := admin.get(ref("ConfigMap", "typo-b", "cm"))

	for _, mode := range []string{"Update", ""} {
		const patch = `{"metadata":{"annotations":{%q:%q}},"data":{"k":"2"}}`
		admin.patch(source, fmt.Sprintf(patch, v2.AnnotationPropagate, mode))
		tenant.awaitStalled("typo-a", "typo-b", "InvalidPropagate", "ConfigMap cm in typo", fmt.Sprintf("%q", mode))
		admin.has(copied, "{.metadata.resourceVersion}", copied.GetResourceVersion())
	}
	contains(t, tenant.pando("ns", "describe", "typo-b"), "ConfigMap cm typo invalid mode")
	admin.patch(source, modePatch(update))
	tenant.awaitReady("typo-a", "typo-b")
	admin.has(copied, "{.metadata.uid} {.data.k}", string(copied.GetUID())+" 2")

	// Nobody is let into a new namespace that lacks its quota.
	admin.patch(quota, modePatch("updat"))
	tenant.awaitStalled("typo", "typo-a", "InvalidPropagate", "ResourceQuota q")
	tenant.create(sub("typo", "typo-new"))
	tenant.awaitStalled("typo", "typo-new", "InvalidPropagate", "ResourceQuota q")
	admin.lacks(ref("RoleBinding", "typo-new", tenant.name))
	admin.patch(quota, modePatch(""))
	tenant.awaitReady("typo", "typo-new")
	admin.awaitGone(ref("ResourceQuota", "typo-b", "q"))
	admin.awaitEvent("typo-b", "Deleted", "deleted ResourceQuota q, a copy, since typo-a no longer propagates it")
}
