package tenancy_test

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy/nsclient"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const pandoTree, hncTree = ".tree.pando.dev/depth", ".tree.hnc.x-k8s.io/depth"

// depths returns the tree labels of a namespace, by the name that each starts with.
func depths(ns *obj, suffix string) map[string]string {
	found := map[string]string{}
	for key, depth := range ns.GetLabels() {
		if name, ok := strings.CutSuffix(key, suffix); ok {
			found[name] = depth
		}
	}
	return found
}

func (u *user) awaitDepths(name, suffix string, want ...string) {
	u.t.Helper()
	u.until(namespace(name), func(got *obj) error {
		if !maps.Equal(depths(got, suffix), pairs(want...)) {
			return errors.New("its labels are " + field(got, "{.metadata.labels}"))
		}
		return nil
	})
}

// warningsOf patches o as the user, and returns the server's warnings.
func (u *user) warningsOf(c *cluster, o *obj, patch string) string {
	u.t.Helper()
	var warnings strings.Builder
	cfg := rest.CopyConfig(c.Config)
	cfg.Impersonate.UserName = u.name
	cfg.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	server, err := client.New(cfg, client.Options{Mapper: u.server.RESTMapper()})
	must(u.t, err)
	must(u.t, server.Patch(u.t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch))))
	return warnings.String()
}

func treeLabels(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "lab")
	root := namespace("lab-other", typeLabel+"=root")
	admin.create(root)
	equal(t, depths(root, pandoTree), pairs("lab-other=0")) // in the response to the create

	forged := v2.TreeLabel("lab-other")
	tenant.create(object("SubNamespace", "lab", "lab-a", "", "spec: {labels: {"+forged+": '1'}}"))
	tenant.awaitReady("lab", "lab-a")
	tenant.spawn("lab-a", "lab-b", "lab-c")
	equal(t, depths(tenant.get(namespace("lab-c")), pandoTree), pairs("lab=3", "lab-a=2", "lab-b=1", "lab-c=0"))

	const reason = "only the operator changes it"
	refused(t, tenant.tryPatch(namespace("lab-b"), labelPatch(forged, "1")), reason)
	refused(t, tenant.tryPatch(namespace("lab-b"), labelPatch(v2.TreeLabel("lab"), "0")), reason)
	refused(t, admin.tryCreate(namespace("lab-outside", forged+"=1")), reason)
	// A label that is dropped, as by kubectl replace, is put back in the same request.
	dropped, drop := namespace("lab-b"), labelPatch(v2.TreeLabel("lab"), "")
	tenant.patch(dropped, drop)
	equal(t, depths(dropped, pandoTree), pairs("lab=2", "lab-a=1", "lab-b=0"))
	asOperator := func(name, patch string) error {
		return tenant.server.Patch(t.Context(), namespace(name), client.RawPatch(types.MergePatchType, []byte(patch)),
			client.FieldOwner("accurate-controller"))
	}
	refused(t, asOperator("lab-b", drop), reason)

	moved := namespace("lab-b")
	tenant.patch(moved, labelPatch(parentLabel, "lab"))
	equal(t, depths(moved, pandoTree), pairs("lab=1", "lab-b=0"))
	tenant.awaitDepths("lab-c", pandoTree, "lab=2", "lab-b=1", "lab-c=0")

	// The labels of a grafted root belong to no field manager, and go all the same when its new root moves on.
	admin.create(namespace("lab-leaf", parentLabel+"=lab-other"))
	admin.pando("ns", "graft", "lab-other", "lab-a")
	equal(t, depths(admin.get(namespace("lab-leaf")), pandoTree),
		pairs("lab=3", "lab-a=2", "lab-other=1", "lab-leaf=0"))
	admin.create(namespace("lab-late", parentLabel+"=lab-other"))
	admin.pando("ns", "cut", "lab-other")
	equal(t, depths(admin.get(namespace("lab-late")), pandoTree), pairs("lab-other=1", "lab-late=0"))
}

func previewsExpire(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "ttl")
	for _, invalid := range []string{"soon", "0s", "-1h", "7"} {
		refused(t, tenant.tryCreate(annotated(sub("ttl", "ttl-x"), v2.AnnotationTTL+"="+invalid)), "positive duration")
	}
	tenant.pando("ns", "create", "ttl-long", "ttl", "--ttl", "30d12h")
	tenant.spawn("ttl", "ttl-parent", "ttl-child")
	contains(t, tenant.pando("ns", "tree", "ttl"), "ttl-long Ready expires in 30d")
	tenant.pando("ns", "move", "ttl-long", "ttl-child")
	tenant.spawn("ttl-long")
	contains(t, tenant.pando("ns", "describe", "ttl-long"), "TTL: expires in 30d")
	var trees []nsclient.Node
	must(t, json.Unmarshal([]byte(tenant.pando("ns", "tree", "ttl-long", "-o", "json")), &trees))
	equal(t, time.Until(trees[0].Expires).Round(time.Hour), (30*24+12)*time.Hour)
	tenant.pando("ns", "move", "ttl-long", "ttl")

	tenant.create(annotated(sub("ttl", "ttl-short"), v2.AnnotationTTL+"=3s"))
	tenant.awaitEvent("ttl", "Deleted", "deleted SubNamespace ttl-short, since it has expired")
	tenant.awaitGone(sub("ttl", "ttl-short"))
	admin.awaitDeleted("ttl-short")

	// A TTL is a deletion, and somebody who may only edit SubNamespaces cannot set one.
	expire := annotationPatch(v2.AnnotationTTL, "1s")
	admin.create(object("Role", "ttl", "editor", "",
		"rules: [{apiGroups: [accurate.cybozu.com], resources: [subnamespaces], verbs: [get, patch]}]"),
		binding("ttl", "editor", "", "Role", "editor", "ttl-editor"))
	editor := c.as(t, "ttl-editor")
	editor.awaitReady("ttl", "ttl-parent")
	refused(t, editor.tryPatch(sub("ttl", "ttl-parent"), expire), "permission to delete SubNamespaces")

	// Whoever takes a TTL to count from now must not lose the namespace by adding or changing one.
	for _, name := range []string{"ttl-parent", "ttl-long"} {
		refused(t, tenant.tryPatch(sub("ttl", name), expire), "counts from the creation of "+name)
	}
	created := tenant.get(sub("ttl", "ttl-parent")).GetCreationTimestamp()
	sandboxtest.Eventually(t, "a TTL that is about to end", func() error {
		soon := time.Since(created.Time) + 2*time.Second
		return tenant.tryPatch(sub("ttl", "ttl-parent"), annotationPatch(v2.AnnotationTTL, soon.String()))
	})
	tenant.awaitEvent("ttl", "ExpiryBlocked", "has children: ttl-child")
	contains(t, tenant.pando("ns", "tree", "ttl"), "ttl-parent Ready expired")
	tenant.delete(sub("ttl-parent", "ttl-child"))
	admin.awaitDeleted("ttl-parent")
	admin.has(namespace("ttl-long"), "{.status.phase}", "Active")
}

func subtreeQuota(namespace, services string) *obj {
	return object("SubtreeQuota", namespace, "budget", "", "spec: {hard: {services: '"+services+"'}}")
}

func headlessService(namespace, name string) *obj {
	return object("Service", namespace, name, "", "spec: {clusterIP: None}")
}

func nsShowsQuotas(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "use")
	tenant.spawn("use", "use-small", "use-a")
	tenant.spawn("use", "use-b")
	tenant.create(headlessService("use-a", "a"), headlessService("use-b", "b"), headlessService("use-b", "c"))
	admin.create(subtreeQuota("use", "9"), subtreeQuota("use-small", "2"),
		object("ResourceQuota", "use-a", "local", "", "spec: {hard: {services: '5'}}"))
	const used = "{.status.used.services}"
	tenant.await(subtreeQuota("use", ""), used, "3")
	tenant.await(subtreeQuota("use-small", ""), used, "1")
	tenant.await(ref("ResourceQuota", "use-a", "local"), used, "1")

	for _, u := range []*user{admin, tenant} {
		contains(t, u.pando("ns", "tree", "use"),
			"use root quota budget (services: 3/9)", "use-small Ready quota budget (services: 1/2)")
		contains(t, u.pando("ns", "describe", "use-a"), "SubtreeQuota budget use services: 3/9 "+
			"SubtreeQuota budget use-small services: 1/2 ResourceQuota local use-a services: 1/5")
	}

	// Somebody who sees nothing above their namespace is not left to think that it has no other quota.
	equal(t, strings.Contains(tenant.pando("ns", "describe", "use-a"), "Not shown"), false)
	admin.create(binding("use-a", "guest", "", "ClusterRole", "admin", "use-guest"))
	guest := c.as(t, "use-guest")
	guest.spawn("use-a")
	contains(t, guest.pando("ns", "describe", "use-a"), "Not shown, since you may not list them: SubtreeQuota")

	const exceeded = "SubtreeQuota use-small/budget, requested: services=2, used: services=1, limited: services=2"
	_, err := tenant.tryPando("ns", "move", "use-b", "use-a", "--dry-run")
	refused(t, err, exceeded)
	contains(t, admin.pando("ns", "move", "use-b", "use-a", "--dry-run"), "warning: moving use-b exceeds", exceeded)
	var preview nsclient.Preview
	must(t, json.Unmarshal([]byte(admin.pando("ns", "move", "use-b", "use-a", "--dry-run", "-o", "json")), &preview))
	contains(t, strings.Join(preview.Warnings, "\n"), exceeded)
	tenant.lacks(sub("use-a", "use-b"))
}

// likeHNC turns HNC's behaviour on in a running operator.
func likeHNC(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "like")
	tenant.spawn("like", "like-a")
	tenant.create(configMap("like", "plain", "", "v"),
		annotated(configMap("like", "private", "", "v"), v2.AnnotationNoPropagate+"=true"),
		annotated(configMap("like", "none", "", "v"), "propagate.hnc.x-k8s.io/none=true"),
		annotated(configMap("like", "deep", "", "v"), "propagate.hnc.x-k8s.io/treeSelect=like-b"),
		secret("like", "kept", ""), annotated(secret("like", "all", ""), "propagate.hnc.x-k8s.io/all=true"))
	other := c.newTree(t, "unlike")
	other.create(configMap("unlike", "plain", "", "v"))
	earlier := configMap("like-a", "plain", "", "old")
	earlier.SetLabels(pairs("hnc.x-k8s.io/inherited-from=like"))
	tenant.create(earlier)

	c.setConfig(t, `
propagateByDefault: {kinds: [{kind: ConfigMap}], exceptRoots: [unlike]}
hnc: {enabled: true, allowPropagate: [{kind: Secret}], excludedNamespaces: [kube-*]}`)
	tenant.await(ref("ConfigMap", "like-a", "plain"), "{.data.k} {.metadata.uid} {.metadata.labels}",
		"v "+string(earlier.GetUID())+` {"app.kubernetes.io/created-by":"accurate"}`)
	tenant.spawn("like-a", "like-b")
	equal(t, depths(tenant.get(namespace("like-b")), hncTree), pairs("like=2", "like-a=1", "like-b=0"))
	tenant.get(ref("ConfigMap", "like-b", "deep"))
	tenant.get(ref("Secret", "like-b", "all"))
	for _, o := range []*obj{
		ref("ConfigMap", "like-a", "deep"), ref("ConfigMap", "like-b", "private"), ref("ConfigMap", "like-b", "none"),
		ref("Secret", "like-b", "kept"),
	} {
		tenant.lacks(o)
	}
	other.spawn("unlike", "unlike-a")
	other.lacks(ref("ConfigMap", "unlike-a", "plain"))
	refused(t, tenant.tryPatch(namespace("like-b"), labelPatch("unlike"+hncTree, "1")), "only the operator changes it")
	admin.awaitDepths("default", hncTree, "default=0")
	admin.awaitDepths("kube-system", hncTree)
	sandboxtest.Eventually(t, "the rules to be published", func() error {
		if out := tenant.pando("ns", "describe", "like-b"); !strings.Contains(out, "like-b"+hncTree) {
			return errors.New(out)
		}
		return nil
	})

	c.setConfig(t, "labelKeys: []")
	tenant.awaitGone(ref("ConfigMap", "like-b", "plain"))
}
