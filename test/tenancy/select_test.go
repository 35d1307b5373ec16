package tenancy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const nameLabel = "kubernetes.io/metadata.name"

func annotated(o *obj, keyValues ...string) *obj {
	annotations := pairs(keyValues...)
	for key, value := range o.GetAnnotations() {
		annotations[key] = value
	}
	o.SetAnnotations(annotations)
	return o
}

func selecting(selector string, source *obj) *obj {
	return annotated(source, v2.AnnotationSelect+"="+selector)
}

func annotationPatch(key, value string) string {
	return strings.Replace(labelPatch(key, value), "labels", "annotations", 1)
}

func secret(namespace, name, mode string) *obj {
	return object("Secret", namespace, name, mode, "data: {k: "+secretValue+"}")
}

// manifestFile writes objects to a new file, and returns its path.
func manifestFile(t *testing.T, objects ...*obj) string {
	var text []byte
	for _, o := range objects {
		doc, err := yaml.Marshal(o.Object)
		must(t, err)
		text = append(append(text, "---\n"...), doc...)
	}
	path := filepath.Join(t.TempDir(), "objects.yaml")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func selectorSkipsALevel(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "skip")
	tenant.spawn("skip", "skip-a", "skip-b", "skip-c")
	admin.patch(namespace("skip-b"), labelPatch("zone", "pci"))
	// The level that is passed over has an object of the same name, which stops nothing.
	tenant.create(object("Secret", "skip-a", "key", "", "data: {mine: ''}"))
	tenant.create(selecting("zone=pci", secret("skip", "key", update)),
		selecting("zone=pci", secret("skip", "seed", create)))

	tenant.await(ref("Secret", "skip-b", "key"), "{.data.k}", secretValue)
	tenant.await(ref("Secret", "skip-b", "seed"), "{.data.k}", secretValue)
	tenant.sync("skip", "skip-c")
	tenant.has(ref("Secret", "skip-a", "key"), "{.data}", `{"mine":""}`)
	tenant.lacks(ref("Secret", "skip-c", "key"))
	tenant.lacks(ref("Secret", "skip-c", "seed"))
	tenant.awaitReady("skip", "skip-a")
	contains(t, tenant.pando("ns", "describe", "skip-b"), "Secret key update skip copy (zone=pci)")

	// Somebody who sees nothing above the skipped level is not told that the copy will go.
	admin.grant("skip-dev", "skip-a", update)
	developer := c.as(t, "skip-dev")
	developer.await(ref("Secret", "skip-b", "key"), "{.data.k}", secretValue)
	developer.spawn("skip-a")
	contains(t, developer.pando("ns", "describe", "skip-b"), "Secret key update skip-a copy")

	contains(t, tenant.pando("ns", "cut", "skip-b", "--dry-run"), "- loses Secret key")
	admin.patch(namespace("skip-b"), labelPatch("zone", ""))
	tenant.awaitGone(ref("Secret", "skip-b", "key"))
	tenant.awaitEvent("skip-b", "Deleted", "no source above selects skip-b")
}

func quotaException(t *testing.T, c *cluster) {
	admin := c.admin(t)
	admin.create(namespace("big-base", typeLabel+"=template"),
		selecting("!big", object("ResourceQuota", "big-base", "small", update, "spec: {hard: {pods: '1'}}")),
		selecting("big", object("ResourceQuota", "big-base", "large", update, "spec: {hard: {pods: '9'}}")))
	tenant := c.newTree(t, "big", templateLabel+"=big-base")
	tenant.spawn("big", "big-prod")
	admin.patch(namespace("big-prod"), labelPatch("big", "true"))
	tenant.await(ref("ResourceQuota", "big-prod", "large"), "{.spec.hard.pods}", "9")
	tenant.awaitGone(ref("ResourceQuota", "big-prod", "small"))

	// The tenant gets it neither below that namespace, nor by a spec, nor by a label.
	tenant.create(object("SubNamespace", "big-prod", "big-more", "", "spec: {labels: {big: 'true'}}"))
	tenant.awaitReady("big-prod", "big-more")
	tenant.spawn("big-more")
	tenant.get(ref("ResourceQuota", "big-more", "small"))
	tenant.lacks(ref("ResourceQuota", "big-more", "large"))
	const chosen = "may not choose the label big"
	refused(t, tenant.tryPatch(namespace("big-more"), labelPatch("big", "true")), chosen)
	refused(t, tenant.tryPatch(namespace("big-prod"), labelPatch("big", "")), chosen)
	tenant.patch(namespace("big-more"), labelPatch("colour", "red"))

	// Nor by bringing in a labelled namespace from a tree of their own, directly or below another.
	admin.create(namespace("big-side", typeLabel+"=root"))
	admin.grant(tenant.name, "big-side", update)
	tenant.spawn("big-side", "big-x", "big-y")
	tenant.patch(namespace("big-y"), labelPatch("big", "true"))
	refused(t, tenant.tryPatch(namespace("big-y"), labelPatch(parentLabel, "big")), chosen)
	refused(t, tenant.tryPatch(namespace("big-x"), labelPatch(parentLabel, "big")), chosen)
	admin.create(binding("big-base", "users", "", "ClusterRole", "pando-template-user", tenant.name))
	tenant.await(namespace("big-base"), "{.metadata.name}", "big-base")
	refused(t, tenant.tryPatch(namespace("big-side"), labelPatch(templateLabel, "big-base")), chosen)
	tenant.patch(namespace("big-y"), labelPatch("big", ""))
	tenant.pando("ns", "move", "big-x", "big")
	tenant.get(ref("ResourceQuota", "big-y", "small"))
}

func refusedSelectors(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "ref")
	for selector, reason := range map[string]string{
		"stage!=dev":               "tenants can set the label stage",
		parentLabel + "=ref":       "by where they create a namespace",
		v2.TreeLabel("ref") + "=1": "by where they create a namespace",
		"zone in":                  "is not a label selector",
		"":                         "is empty",
	} {
		refused(t,
			tenant.tryCreate(selecting(selector, object("NetworkPolicy", "ref", "deny", update, "spec: {}"))), reason)
		refused(t, tenant.tryCreate(selecting(selector, secret("ref", "key", update))), reason)
	}
	tenant.create(selecting("stage=dev", configMap("ref", "settings", update, "v")))

	// Admission does not look at sources in sub-namespaces, so there the operator alone refuses.
	tenant.spawn("ref", "ref-a", "ref-old")
	tenant.create(object("NetworkPolicy", "ref-a", "deny", update, "spec: {}"),
		selecting("stage=dev", secret("ref-a", "key", update)))
	tenant.await(ref("NetworkPolicy", "ref-old", "deny"), fromField, "ref-a")
	tenant.patch(ref("NetworkPolicy", "ref-a", "deny"), annotationPatch(v2.AnnotationSelect, "stage!=dev"))
	tenant.awaitEvent("ref-a", "SelectorRefused", "Secret key")
	tenant.awaitEvent("ref-a", "SelectorRefused", "NetworkPolicy deny")
	contains(t, tenant.pando("ns", "describe", "ref-a"), "Secret key update - selector refused (stage=dev)")

	tenant.patch(sub("ref-a", "ref-old"), `{"spec":{"labels":{"stage":"dev"}}}`)
	tenant.await(ref("ConfigMap", "ref-old", "settings"), "{.data.k}", "v")
	tenant.awaitStalled("ref-a", "ref-old", "SelectorRefused", "tenants can set the label stage")
	tenant.get(ref("NetworkPolicy", "ref-old", "deny"))
	tenant.lacks(ref("Secret", "ref-old", "key"))

	// A namespace that lacks the policy is open to nobody.
	tenant.create(object("SubNamespace", "ref-a", "ref-new", "", "spec: {labels: {stage: dev}}"))
	tenant.awaitStalled("ref-a", "ref-new", "SelectorRefused", "NetworkPolicy deny")
	admin.lacks(ref("RoleBinding", "ref-new", tenant.name))
	tenant.patch(ref("NetworkPolicy", "ref-a", "deny"), annotationPatch(v2.AnnotationSelect, ""))
	tenant.awaitReady("ref-a", "ref-new")
	admin.get(ref("NetworkPolicy", "ref-new", "deny"))
	admin.lacks(ref("Secret", "ref-new", "key"))
}

func chosenNames(t *testing.T, c *cluster) {
	admin, owner := c.admin(t), c.newTree(t, "nm")
	owner.spawn("nm", "nm-guest")
	admin.grant("nm-guest", "nm-guest", update)
	guest := c.as(t, "nm-guest")
	owner.create(selecting(nameLabel+"=nm-pay", secret("nm", "by-name", update)),
		selecting(v2.TreeLabel("nm-pay"), secret("nm", "by-tree", update)),
		selecting("!"+v2.TreeLabel("nm-open"), object("NetworkPolicy", "nm", "deny", update, "spec: {}")))
	owner.awaitEvent("nm", "SelectorRefused", "any tenant could choose the name nm-pay")
	guest.await(ref("NetworkPolicy", "nm-guest", "deny"), fromField, "nm")

	guest.spawn("nm-guest", "nm-pay", "nm-below")
	for _, name := range []string{"nm-pay", "nm-below"} {
		guest.lacks(ref("Secret", name, "by-name"))
		guest.lacks(ref("Secret", name, "by-tree"))
	}
	refused(t, guest.tryPatch(namespace("nm-pay"), labelPatch(v2.LabelTrustedName, "true")), "the verb exempt")
	guest.create(object("SubNamespace", "nm-guest", "nm-open", "", "spec: {labels: {"+v2.LabelTrustedName+": 'true'}}"))
	guest.awaitStalled("nm-guest", "nm-open", "SelectorRefused", "any tenant could choose the name nm-open")
	admin.lacks(ref("RoleBinding", "nm-open", guest.name))

	admin.patch(namespace("nm-open"), labelPatch(v2.LabelTrustedName, "true"))
	guest.awaitReady("nm-guest", "nm-open")
	admin.lacks(ref("NetworkPolicy", "nm-open", "deny"))
	admin.patch(namespace("nm-pay"), labelPatch(v2.LabelTrustedName, "true"))
	guest.await(ref("Secret", "nm-pay", "by-name"), "{.data.k}", secretValue)
	guest.await(ref("Secret", "nm-below", "by-tree"), "{.data.k}", secretValue)
	guest.lacks(ref("Secret", "nm-below", "by-name"))
	equal(t, admin.get(namespace("nm-below")).GetLabels()[v2.LabelTrustedName], "")
	refused(t, owner.tryPatch(namespace("nm-pay"), labelPatch(parentLabel, "nm")), "may not move nm-pay")
}

// podSecurityException needs the default config, in which no spec may set the level.
func podSecurityException(t *testing.T, c *cluster) {
	const enforce = "pod-security.kubernetes.io/enforce"
	const level = `{.metadata.labels.pod-security\.kubernetes\.io/enforce}`
	admin, tenant := c.admin(t), c.newTree(t, "psa", enforce+"=baseline")
	tenant.spawn("psa", "psa-agent", "psa-old")
	exception := annotationPatch(v2.AnnotationLabelExceptions, enforce+"=privileged")
	refused(t, tenant.tryPatch(namespace("psa-agent"), exception), "the verb exempt")
	refused(t, admin.tryPatch(namespace("psa-agent"), annotationPatch(v2.AnnotationLabelExceptions, "privileged")),
		"must be a list of labels")
	refused(t, admin.tryPatch(namespace("psa"), exception), "inherits from no namespace")

	admin.patch(namespace("psa-agent"), exception)
	tenant.await(namespace("psa-agent"), level, "privileged")
	tenant.spawn("psa-agent", "psa-new")
	hostPod := func(namespace string) error {
		pod := object("Pod", namespace, "agent", "", "spec: {hostPID: true, containers: [{name: a, image: a}]}")
		return tenant.server.Create(t.Context(), pod, client.DryRunAll)
	}
	sandboxtest.Eventually(t, "the level to count", func() error { return hostPod("psa-agent") })
	tenant.await(ref("ServiceAccount", "psa-new", "default"), "{.metadata.name}", "default")
	refused(t, hostPod("psa-new"), "violates PodSecurity")
	tenant.has(namespace("psa-old"), level, "baseline")
	contains(t, tenant.pando("ns", "describe", "psa-agent"), enforce+" privileged exception")

	admin.patch(namespace("psa"), labelPatch(enforce, "restricted"))
	tenant.await(namespace("psa-new"), level, "restricted")
	tenant.has(namespace("psa-agent"), level, "privileged")
	admin.patch(namespace("psa-agent"), annotationPatch(v2.AnnotationLabelExceptions, ""))
	tenant.await(namespace("psa-agent"), level, "restricted")
}

func diffShowsReach(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "reach")
	tenant.spawn("reach", "reach-a", "reach-b")
	tenant.spawn("reach", "reach-c")
	admin.patch(namespace("reach-b"), labelPatch("zone", "pci"))
	diff := func(u *user, objects ...*obj) string {
		out, err := u.tryPando("diff", "-f", manifestFile(t, objects...))
		refused(t, err, "exit code 1")
		return out
	}
	for _, u := range []*user{admin, tenant} {
		contains(t, diff(u, configMap("reach", "all", update, "v"), configMap("reach-a", "lower", create, "v")),
			"reach/all (reaches 3 namespaces)", "reach-a/lower (reaches 1 namespace)")
	}
	if out := diff(tenant, configMap("reach", "plain", "", "v")); strings.Contains(out, "reaches") {
		t.Fatalf("an object that is no source reaches something:\n%s", out)
	}

	tenant.pando("apply", "-f", manifestFile(t, secret("reach", "key", update)))
	contains(t, diff(tenant, selecting("zone=pci", secret("reach", "key", update))), "reaches 1 namespace instead of 3")
	contains(t, diff(tenant, secret("reach", "key", "")), "reaches 0 namespaces instead of 3")
}

func unwatchedMark(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "unw")
	tenant.spawn("unw", "unw-a")
	marked := func(namespace string) string {
		return manifestFile(t, object("Deployment", namespace, "web", update, `spec: {replicas: 0,
  selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}`))
	}
	const warning = "Deployment web has " + v2.AnnotationPropagate + ", but is copied nowhere"
	for _, name := range []string{"unw", "unw-a"} {
		report := tenant.pando("apply", "-f", marked(name), "-o", "json")
		equal(t, strings.Count(report, warning), 1)
		contains(t, tenant.pando("ns", "describe", name), "Deployment web update - not watched")
	}
	// In a root the warning is the server's, so every client gets it.
	contains(t, tenant.warningsOf(c, ref("Deployment", "unw", "web"), labelPatch("a", "b")), warning)
}
