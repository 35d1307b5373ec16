package tenancy_test

import (
	"testing"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

const fromField = `{.metadata.annotations.accurate\.cybozu\.com/from}`

// sync returns once the operator has been over a namespace again, so that a test can check what it has left alone.
func (u *user) sync(above, below string) {
	u.t.Helper()
	marker := configMap(above, "sync", update, "")
	u.create(marker)
	u.await(ref("ConfigMap", below, "sync"), "{.metadata.name}", "sync")
	u.delete(marker)
	u.awaitGone(ref("ConfigMap", below, "sync"))
}

func modes(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "mode")
	kept, seeded := configMap("mode", "kept", update, "1"), configMap("mode", "seeded", create, "1")
	tenant.create(kept, seeded, configMap("mode", "private", "", "1"), configMap("mode", "unmarked", update, "1"))
	tenant.spawn("mode", "mode-a", "mode-b")
	tenant.has(ref("ConfigMap", "mode-b", "kept"),
		"{.data.k} "+fromField+` {.metadata.labels.app\.kubernetes\.io/created-by}`, "1 mode-a accurate")
	tenant.has(ref("ConfigMap", "mode-b", "seeded"), "{.data.k} "+fromField, "1 mode-a")
	tenant.lacks(ref("ConfigMap", "mode-a", "private"))

	tenant.patch(seeded, `{"data":{"k":"2"}}`)
	tenant.patch(kept, `{"data":{"k":"2"}}`)
	tenant.await(ref("ConfigMap", "mode-b", "kept"), "{.data.k}", "2")
	tenant.has(ref("ConfigMap", "mode-a", "seeded"), "{.data.k}", "1")

	tenant.delete(ref("ConfigMap", "mode-a", "seeded"))
	tenant.await(ref("ConfigMap", "mode-a", "seeded"), "{.data.k}", "2")

	tenant.patch(ref("ConfigMap", "mode", "unmarked"), modePatch(""))
	tenant.awaitGone(ref("ConfigMap", "mode-b", "unmarked"))

	// A source that changes its mode takes its copies along.
	tenant.patch(seeded, modePatch(update))
	tenant.await(ref("ConfigMap", "mode-b", "seeded"), "{.data.k}", "2")
	tenant.patch(kept, modePatch(create))
	tenant.await(ref("ConfigMap", "mode-b", "kept"), `{.metadata.annotations.accurate\.cybozu\.com/propagate}`, create)
	tenant.sync("mode", "mode-b")
	tenant.delete(kept)
	tenant.delete(seeded)
	tenant.awaitGone(ref("ConfigMap", "mode-b", "seeded"))
	tenant.has(ref("ConfigMap", "mode-b", "kept"), "{.data.k}", "2")
}

func templates(t *testing.T, c *cluster) {
	admin := c.admin(t)
	admin.create(namespace("tpl-base", typeLabel+"=template", "team=platform"),
		namespace("tpl-prod", typeLabel+"=template", templateLabel+"=tpl-base"),
		configMap("tpl-base", "base", update, "1"), configMap("tpl-prod", "seed", create, "1"))
	tenant := c.newTree(t, "tpl", templateLabel+"=tpl-prod")
	tenant.spawn("tpl", "tpl-a")
	tenant.has(ref("ConfigMap", "tpl-a", "base"), fromField, "tpl")
	tenant.await(namespace("tpl-a"), "{.metadata.labels.team}", "platform")
	refused(t, admin.tryDelete(namespace("tpl-prod")), "is the template of others (tpl)")

	admin.patch(namespace("tpl"), labelPatch(templateLabel, ""))
	tenant.awaitGone(ref("ConfigMap", "tpl-a", "base"))
	tenant.await(namespace("tpl-a"), "{.metadata.labels.team}", "")
	tenant.has(ref("ConfigMap", "tpl", "seed"), "{.data.k}", "1")
}

func namespaceMetadata(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "meta", "team=red", "other=x",
		"pod-security.kubernetes.io/enforce=baseline", "pando.dev/managed=true")
	admin.patch(namespace("meta"), `{"metadata":{"annotations":{"owner":"ann","other":"x"}}}`)
	tenant.create(object("SubNamespace", "meta", "meta-a", "",
		"spec: {labels: {team: blue, stage: dev, unlisted: x}, annotations: {note: hi, unlisted: x}}"))
	tenant.awaitReady("meta", "meta-a")
	tenant.spawn("meta-a", "meta-b")
	admin.has(namespace("meta-a"), "{.metadata.labels} {.metadata.annotations}",
		`{"accurate.cybozu.com/parent":"meta","app.kubernetes.io/created-by":"accurate",`+
			`"kubernetes.io/metadata.name":"meta-a","meta-a.tree.pando.dev/depth":"0","meta.tree.pando.dev/depth":"1",`+
			`"pod-security.kubernetes.io/enforce":"baseline","stage":"dev","team":"blue"} {"note":"hi","owner":"ann"}`)
	admin.has(namespace("meta-a"), "{.metadata.managedFields[*].operation}", "Apply")
	admin.has(namespace("meta-b"), "{.metadata.labels.team} {.metadata.labels.stage}", "blue ")

	tenant.patch(namespace("meta-b"), `{"metadata":{"labels":{"team":"green","own":"x"}}}`)
	admin.await(namespace("meta-b"), "{.metadata.labels.team} {.metadata.labels.own}", "blue x")

	tenant.patch(sub("meta", "meta-a"), `{"spec":{"labels":null}}`)
	admin.await(namespace("meta-b"), "{.metadata.labels.team}", "red")
	admin.patch(namespace("meta"), `{"metadata":{"labels":{"team":null},"annotations":{"owner":null}}}`)
	admin.await(namespace("meta-b"), "{.metadata.labels.team}{.metadata.annotations.owner}{.metadata.labels.own}", "x")
}

func generatedObjects(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "gen")
	tenant.spawn("gen", "gen-a")
	owner := object("ConfigMap", "gen", "owner", "",
		"metadata: {annotations: {accurate.cybozu.com/propagate-generated: update}}")
	tenant.create(owner)
	tenant.create(object("Secret", "gen", "made", "",
		`metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, controller: true, uid: "`+
			string(owner.GetUID())+`"}]}`))
	tenant.await(ref("Secret", "gen-a", "made"), fromField+"{.metadata.ownerReferences}", "gen")
}

func conflicts(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "own")
	tenant.spawn("own", "own-a")
	tenant.spawn("own", "own-b")
	mine, source := configMap("own-a", "settings", "", "mine"), configMap("own", "settings", update, "theirs")
	tenant.create(mine, source)
	tenant.awaitStalled("own", "own-a", "ObjectConflict", "ConfigMap settings", v2.AnnotationOnConflict)
	tenant.awaitEvent("own", "ObjectConflict", "ConfigMap settings")
	tenant.await(ref("ConfigMap", "own-b", "settings"), "{.data.k}", "theirs")

	tenant.delete(source)
	tenant.awaitReady("own", "own-a")
	tenant.has(mine, "{.metadata.resourceVersion}", mine.GetResourceVersion())

	tenant.create(configMap("own", "settings", update, "theirs"))
	tenant.awaitStalled("own", "own-a", "ObjectConflict")
	tenant.delete(mine)
	tenant.await(mine, "{.data.k}", "theirs")

	tenant.create(configMap("own-a", "forced", "", "mine"),
		object("ConfigMap", "own", "forced", update,
			"metadata: {annotations: {pando.dev/on-conflict: overwrite}}\ndata: {k: theirs}"))
	tenant.await(ref("ConfigMap", "own-a", "forced"), "{.data.k}", "theirs")
	tenant.awaitEvent("own-a", "Overwritten", "own")

	// Kubernetes makes the default ServiceAccount, so it is not the child's own.
	tenant.await(ref("ServiceAccount", "own-a", "default"), "{.metadata.name}", "default")
	tenant.await(ref("ServiceAccount", "own", "default"), "{.metadata.name}", "default")
	tenant.patch(ref("ServiceAccount", "own", "default"),
		`{"metadata":{"annotations":{"accurate.cybozu.com/propagate":"update"}},"imagePullSecrets":[{"name":"pull"}]}`)
	tenant.await(ref("ServiceAccount", "own-a", "default"), "{.imagePullSecrets[*].name}", "pull")
	tenant.awaitReady("own", "own-a")
}
