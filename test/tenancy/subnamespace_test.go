package tenancy_test

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func takenName(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "taken")
	admin.create(namespace("taken-1"), namespace("taken-2"))
	tenant.create(sub("taken", "taken-1"), sub("taken", "taken-2"))
	tenant.awaitStalled("taken", "taken-1", v2.ReasonConflict, "taken-1")
	tenant.awaitEvent("taken", v2.ReasonConflict, "taken-1")
	contains(t, c.Kubectl(t, "get", "subnamespaces", "-n", "taken"), "NAME STATUS REASON", "taken-1 Stalled Conflict")

	tenant.delete(sub("taken", "taken-2"))
	tenant.awaitGone(sub("taken", "taken-2"))
	admin.has(namespace("taken-2"), "{.status.phase} {.metadata.labels}",
		`Active {"kubernetes.io/metadata.name":"taken-2"}`)

	admin.delete(namespace("taken-1"))
	tenant.awaitReady("taken", "taken-1")
	tenant.has(sub("taken", "taken-1"), "{.status}", `{"observedGeneration":1,"state":"Ready"}`)
}

func deletion(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "del")
	tenant.spawn("del", "del-a", "del-b")
	refused(t, tenant.tryDelete(sub("del", "del-a")), "has child namespaces (del-b)")
	refused(t, admin.tryDelete(namespace("del")), "has child namespaces (del-a)")

	tenant.delete(sub("del-a", "del-b"))
	admin.awaitDeleted("del-b")
	tenant.delete(sub("del", "del-a"))
	admin.awaitDeleted("del-a")
	tenant.awaitGone(sub("del", "del-a"))

	admin.create(binding("del", "viewer", "", "ClusterRole", "view", "del-viewer"))
	viewer := c.as(t, "del-viewer")
	sandboxtest.Eventually(t, "the view role", func() error {
		_, err := viewer.tryList("SubNamespace", "del")
		return err
	})
	refused(t, viewer.tryCreate(sub("del", "del-c")), "forbidden")
}

// prunedTree has the apply engine take a declared tree down, which admission allows only from the leaves up.
func prunedTree(t *testing.T, c *cluster) {
	admin := c.admin(t)
	c.newTree(t, "pruned")
	declare := func(subs ...*obj) {
		var text []byte
		for _, o := range subs {
			document, err := o.MarshalJSON()
			must(t, err)
			text = append(append(text, "---\n"...), document...)
		}
		file := filepath.Join(t.TempDir(), "tree.yaml")
		must(t, os.WriteFile(file, text, 0o600))
		admin.pando("apply", "-f", file, "-n", "pruned", "--applyset", "tree", "--prune", "--prune-data", "--wait")
	}
	declare(sub("pruned", "pruned-a"), sub("pruned-a", "pruned-b"), sub("pruned-b", "pruned-c"),
		sub("pruned", "pruned-kept"))
	admin.has(namespace("pruned-c"), "{.status.phase}", "Active")
	declare(sub("pruned", "pruned-kept"))
	for _, name := range []string{"pruned-a", "pruned-b", "pruned-c"} {
		admin.awaitDeleted(name)
	}
	admin.has(namespace("pruned-kept"), "{.status.phase}", "Active")
}

func inVersion(o *obj, version string) *obj {
	o.SetAPIVersion(v2.GroupVersion.Group + "/" + version)
	return o
}

func oldVersions(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "old")
	for _, version := range []string{"v1", "v2alpha1", "v2"} {
		name := "old-" + version
		created := inVersion(object("SubNamespace", "old", name, "", "spec: {labels: {stage: dev}}"), version)
		if version == "v1" {
			created.Object["status"] = "ok" // as in an exported manifest
		}
		tenant.create(created)
		if version == "v1" && created.Object["status"] != nil {
			t.Errorf("a new v1 object has the status %v", created.Object["status"])
		} else if version != "v1" {
			must(t, hasStatus(created, status.InProgressStatus))
			contains(t, field(created, "{.status.conditions[*].type}"), "Reconciling")
		}
		tenant.awaitReady("old", name)
		if writes := c.writes("/subnamespaces/" + name + "/status"); len(writes) != 1 {
			t.Errorf("the status of %s was written %d times, want once: %v", name, len(writes), writes)
		}
		tenant.has(inVersion(sub("old", name), "v1"),
			`{.status} {.spec.labels.stage} `+
				`{.metadata.annotations.internal\.accurate\.cybozu\.com/observed-generation}`, "ok dev 1")
		tenant.has(inVersion(sub("old", name), "v2alpha1"), "{.status.observedGeneration}{.status.conditions}", "1")
		contains(t, field(tenant.get(sub("old", name)),
			`{.metadata.managedFields[?(@.manager=="accurate-controller")].operation}`), "Apply")
	}
	tenant.patch(inVersion(sub("old", "old-v1"), "v1"), `{"spec":{"labels":{"stage":"prod"}}}`)
	tenant.awaitReady("old", "old-v1")
	c.admin(t).has(namespace("old-v1"), "{.metadata.labels.stage}", "prod")

	tenant.create(sub("old", "default"))
	tenant.await(inVersion(sub("old", "default"), "v1"), "{.status}", "conflict")
}

// accuratePluginMove makes the requests of `kubectl accurate sub move`.
func accuratePluginMove(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "plug")
	tenant.spawn("plug", "plug-a", "plug-x")
	tenant.spawn("plug", "plug-b")
	tenant.create(configMap("plug-a", "of-a", update, "a"), configMap("plug-b", "of-b", update, "b"))
	tenant.await(ref("ConfigMap", "plug-x", "of-a"), "{.data.k}", "a")
	uid := string(admin.get(namespace("plug-x")).GetUID())

	tenant.patch(namespace("plug-x"), labelPatch(parentLabel, "plug-b"))
	tenant.delete(inVersion(sub("plug-a", "plug-x"), "v1"))
	tenant.create(inVersion(sub("plug-b", "plug-x"), "v1"))

	tenant.awaitReady("plug-b", "plug-x")
	tenant.awaitGone(sub("plug-a", "plug-x"))
	admin.has(namespace("plug-x"), "{.metadata.uid} {.status.phase}", uid+" Active")
	tenant.has(ref("ConfigMap", "plug-x", "of-b"), "{.data.k}", "b")
	tenant.lacks(ref("ConfigMap", "plug-x", "of-a"))
}

func widgetCRD() *obj {
	return object("CustomResourceDefinition", "", "widgets.example.test", "", `
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true,
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`)
}

func watchedCRDComesAndGoes(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "late")
	tenant.spawn("late", "late-a")
	for _, size := range []string{"1", "2"} {
		admin.create(widgetCRD())
		sandboxtest.Eventually(t, "the CRD", func() error {
			return admin.tryCreate(object("Widget", "late", "w", update, "spec: {size: "+size+"}"))
		})
		admin.await(ref("Widget", "late-a", "w"), "{.spec.size}", size)
		admin.delete(widgetCRD())
		admin.awaitGone(widgetCRD())
		tenant.spawn("late", "late-"+size)
	}
}
