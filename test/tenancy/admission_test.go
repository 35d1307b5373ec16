package tenancy_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func refusedShapes(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "shape")
	tenant.spawn("shape", "shape-a", "shape-b")
	admin.create(namespace("shape-plain"), namespace("shape-t1", typeLabel+"=template"),
		namespace("shape-t2", typeLabel+"=template", templateLabel+"=shape-t1"))
	for _, tt := range []struct{ namespace, label, value, reason string }{
		{"shape-a", parentLabel, "shape-b", "circular"},
		{"shape-a", parentLabel, "shape-a", "circular"},
		{"shape-t1", templateLabel, "shape-t2", "circular"},
		{"shape-b", parentLabel, "nowhere", "does not exist"},
		{"shape-b", parentLabel, "shape-plain", "neither a root nor a sub-namespace"},
		{"shape-b", parentLabel, "shape-t1", "neither a root nor a sub-namespace"},
		{"shape", templateLabel, "nowhere", "does not exist"},
		{"shape-plain", templateLabel, "shape", "is not a template"},
		{"shape-b", typeLabel, "root", "a sub-namespace cannot be a root"},
		{"shape-b", templateLabel, "shape-t1", "a sub-namespace cannot have a template"},
		{"shape-plain", typeLabel, "Root", "must be root or template"},
		{"shape", typeLabel, "", "others inherit from it (shape-a)"},
		{"shape", typeLabel, "template", "others inherit from it (shape-a)"},
		{"shape-a", parentLabel, "", "others inherit from it (shape-b)"},
		{"shape-t1", typeLabel, "", "others inherit from it (shape-t2)"},
	} {
		refused(t, admin.tryPatch(namespace(tt.namespace), labelPatch(tt.label, tt.value)), tt.reason)
	}
	throughStatus := client.RawPatch(types.MergePatchType, []byte(labelPatch(parentLabel, "nowhere")))
	refused(t, admin.server.Status().Patch(t.Context(), namespace("shape-b"), throughStatus), "does not exist")
	refused(t, admin.tryCreate(namespace("shape-c", parentLabel+"=nowhere")), "does not exist")
	refused(t, admin.tryCreate(sub("shape-plain", "shape-c")), "neither a root nor a sub-namespace")
	refused(t, admin.tryCreate(sub("shape-t1", "shape-c")), "neither a root nor a sub-namespace")
}

func refusedNames(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "app-red")
	tenant.spawn("app-red", "app-red-a")
	for name, reason := range map[string]string{
		"app-red-a.b":                        "cannot be the name of a namespace",
		"app-red-" + strings.Repeat("x", 60): "no more than 63",
		"kube-red":                           "reserved for Kubernetes",
		"app-blue-a":                         "does not match the naming policy for the root app-red: ^app-red-.*",
	} {
		refused(t, tenant.tryCreate(sub("app-red-a", name)), reason)
	}
	refused(t, tenant.tryCreate(object("SubNamespace", "app-red", "app-red-b", "",
		`spec: {labels: {stage: "not valid"}}`)), "spec.labels")
	refused(t, c.admin(t).tryPatch(namespace("kube-public"), labelPatch(parentLabel, "app-red")),
		"reserved for Kubernetes")
}

func limits(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "lim")
	tenant.spawn("lim", "lim-1", "lim-2", "lim-3")
	refused(t, tenant.tryCreate(sub("lim-3", "lim-4")), "depth 4 below the root lim, and maxDepth is 3")
	tenant.spawn("lim", "lim-side")
	refused(t, tenant.tryPatch(namespace("lim-1"), labelPatch(parentLabel, "lim-side")), "lim-3 would be at depth 4")

	var admitted atomic.Int32
	var requests sync.WaitGroup
	for i := range 8 {
		requests.Go(func() {
			if tenant.tryCreate(sub("lim", fmt.Sprint("lim-burst-", i))) == nil {
				admitted.Add(1)
			}
		})
	}
	requests.Wait()
	if admitted.Load() != 2 {
		t.Fatalf("%d requests got the last 2 places", admitted.Load())
	}
	refused(t, tenant.tryCreate(sub("lim", "lim-more")), "would have 7 sub-namespaces, and maxTreeSize is 6")
	refused(t, c.admin(t).tryCreate(namespace("lim-more", parentLabel+"=lim")), "maxTreeSize is 6")
	tenant.patch(namespace("lim-3"), labelPatch(parentLabel, "lim-1")) // a full tree can still be rearranged
	tenant.delete(sub("lim", "lim-side"))
	tenant.awaitGone(sub("lim", "lim-side"))
	tenant.create(sub("lim", "lim-more"))
}

func lockedLabels(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "lock", "tier=gold")
	tenant.spawn("lock", "lock-a")
	refused(t, tenant.tryCreate(object("SubNamespace", "lock", "lock-b", "", "spec: {labels: {tier: free}}")),
		"label tier is locked")
	refused(t, tenant.tryPatch(sub("lock", "lock-a"), `{"spec":{"labels":{"tier":"free"}}}`), "label tier is locked")
	refused(t, tenant.tryPatch(namespace("lock-a"), labelPatch("tier", "free")), "label tier is locked")
	refused(t, tenant.tryPatch(namespace("lock-a"), labelPatch("tier", "")), "label tier is locked")
	// The operator's field manager is no password.
	patch := client.RawPatch(types.MergePatchType, []byte(labelPatch("tier", "free")))
	refused(t, tenant.server.Patch(t.Context(), namespace("lock-a"), patch, client.FieldOwner("accurate-controller")),
		"label tier is locked")

	admin.patch(namespace("lock"), labelPatch("tier", "silver"))
	tenant.await(namespace("lock-a"), "{.metadata.labels.tier}", "silver")
}

func linksTakeRightsOnBothSides(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "mine")
	c.newTree(t, "theirs")
	admin.create(namespace("theirs-template", typeLabel+"=template"))
	tenant.spawn("mine", "mine-a")
	refused(t, tenant.tryPatch(namespace("mine-a"), labelPatch(parentLabel, "theirs")),
		"permission to create SubNamespaces in theirs")
	refused(t, tenant.tryPatch(namespace("mine"), labelPatch(templateLabel, "theirs-template")), "pando-template-user")

	// Permissions in the child alone do not let it leave its parent's policy behind.
	admin.grant("mine-dev", "mine-a", "")
	developer := c.as(t, "mine-dev")
	sandboxtest.Eventually(t, "the developer's permissions", func() error {
		return developer.tryPatch(namespace("mine-a"), "{}")
	})
	refused(t, developer.tryPatch(namespace("mine-a"), labelPatch(parentLabel, "")),
		"permission to delete SubNamespaces in mine")

	admin.create(binding("theirs-template", "users", "", "ClusterRole", "pando-template-user", tenant.name))
	sandboxtest.Eventually(t, "permission to use the template", func() error {
		return tenant.tryPatch(namespace("mine"), labelPatch(templateLabel, "theirs-template"))
	})
}

func marksGiveNoReach(t *testing.T, c *cluster) {
	admin, tenant, other := c.admin(t), c.newTree(t, "near"), c.newTree(t, "far")
	other.create(object("Secret", "far", "keys", update, "data: {k: "+secretValue+"}"))
	other.spawn("far", "far-a")
	admin.create(namespace("far-template", typeLabel+"=template"), configMap("far-template", "theirs", update, "v"))

	// The config lets a spec set "*/*", and still these are not taken from it.
	tenant.create(object("SubNamespace", "near", "near-a", "",
		"spec: {labels: {accurate.cybozu.com/parent: far, accurate.cybozu.com/template: far-template, "+
			"accurate.cybozu.com/type: root}}"))
	tenant.awaitReady("near", "near-a")
	admin.has(namespace("near-a"), "{.metadata.labels}",
		`{"accurate.cybozu.com/parent":"near","app.kubernetes.io/created-by":"accurate",`+
			`"kubernetes.io/metadata.name":"near-a",`+
			`"near-a.tree.pando.dev/depth":"0","near.tree.pando.dev/depth":"1"}`)

	claimed := object("Secret", "near", "keys", create, "metadata: {annotations: {accurate.cybozu.com/from: far}}")
	tenant.create(claimed, sub("near", "far-a"), configMap("near", "planted", update, "v"))
	tenant.awaitStalled("near", "far-a", "Conflict")
	tenant.await(ref("Secret", "near-a", "keys"), "{.data}"+fromField, "near")
	tenant.has(claimed, "{.data}", "")
	tenant.delete(sub("near", "far-a"))
	tenant.awaitGone(sub("near", "far-a"))
	other.has(namespace("far-a"), "{.status.phase}", "Active")
	other.lacks(ref("ConfigMap", "far-a", "planted"))
}
