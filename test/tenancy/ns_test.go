package tenancy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/tenancy/nsclient"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func nsTree(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "tree")
	tenant.spawn("tree", "tree-a", "tree-b")
	tenant.create(sub("tree", "default"))
	tenant.awaitStalled("tree", "default", "Conflict")
	const want = `tree            root
├── default     Stalled (Conflict): namespace default already exists and is not a child of this namespace; ` +
		`choose another name
└── tree-a      Ready
    └── tree-b  Ready
`
	equal(t, admin.pando("ns", "tree", "tree"), want)
	equal(t, tenant.pando("ns", "tree", "tree"), want)
	equal(t, tenant.pando("ns", "tree", "-n", "tree-b"), want)
	contains(t, admin.pando("ns", "tree"), "tree root ├── default Stalled")

	admin.grant("tree-dev", "tree-a", update)
	developer := c.as(t, "tree-dev")
	developer.await(namespace("tree-b"), "{.metadata.name}", "tree-b")
	sandboxtest.Eventually(t, "the developer's permissions", func() error {
		_, err := developer.tryList("SubNamespace", "tree-a")
		return err
	})
	equal(t, developer.pando("ns", "tree", "-n", "tree-b"), "tree-a\n└── tree-b  Ready\n")
	_, err := developer.tryPando("ns", "tree")
	refused(t, err, "name one of yours")
}

func nsDescribe(t *testing.T, c *cluster) {
	admin := c.admin(t)
	admin.create(namespace("desc-base", typeLabel+"=template", "tier=gold"),
		object("Secret", "desc-base", "pull", update, "data: {k: "+secretValue+"}"))
	tenant := c.newTree(t, "desc", templateLabel+"=desc-base")
	tenant.await(namespace("desc"), "{.metadata.labels.tier}", "gold")
	tenant.create(configMap("desc", "seed", create, "v"))
	tenant.pando("ns", "create", "desc-a", "desc", "--labels", "stage=dev")
	tenant.spawn("desc-a")
	tenant.create(configMap("desc-a", "local", update, "v"))

	contains(t, admin.pando("ns", "describe", "desc-a"), "State: Ready", "Inherits from: desc-base > desc",
		"stage dev SubNamespace", "tier gold desc-base (locked)",
		"Secret pull update desc-base copy", "ConfigMap seed create desc copy", "ConfigMap local update - source")
	// The tenant cannot look into the template, but the root's copies name it.
	contains(t, tenant.pando("ns", "describe", "desc-a"), "Inherits from: desc-base > desc",
		"Secret pull update desc-base copy")
}

func nsCreateAndDelete(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "cd")
	contains(t, tenant.pando("ns", "create", "cd-a", "cd"), "done: create cd-a below cd")
	admin.get(ref("RoleBinding", "cd-a", tenant.name))
	contains(t, tenant.pando("ns", "create", "cd-a", "cd"), "nothing to do")
	tenant.spawn("cd-a", "cd-b")
	tenant.create(object("Service", "cd-b", "web", "", "spec: {clusterIP: None}"))

	_, err := tenant.tryPando("ns", "delete", "cd-a")
	refused(t, err, "--recursive")
	_, err = admin.tryPando("ns", "delete", "cd")
	refused(t, err, "not a sub-namespace")
	contains(t, tenant.pando("ns", "delete", "cd-a", "-R", "--dry-run"),
		"- loses Namespace cd-b", "- loses Service web", "dry run")
	admin.has(namespace("cd-b"), "{.status.phase}", "Active")

	tenant.pando("ns", "delete", "cd-a", "-R")
	admin.awaitDeleted("cd-a")
	admin.awaitDeleted("cd-b")
	contains(t, admin.pando("ns", "delete", "cd-a"), "nothing to do")

	admin.create(namespace("cd-labelled", parentLabel+"=cd"))
	admin.pando("ns", "delete", "cd-labelled")
	admin.awaitDeleted("cd-labelled")
}

func nsMove(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "mv")
	tenant.pando("ns", "create", "mv-a", "mv", "--labels", "team=a")
	tenant.spawn("mv", "mv-b")
	tenant.create(configMap("mv-a", "old", update, "v"), configMap("mv-a", "both", update, "a"),
		configMap("mv-b", "new", update, "v"), configMap("mv-b", "both", update, "b"), configMap("mv-b",
			"own", update, "b"))
	tenant.pando("ns", "create", "mv-x", "mv-a", "--labels", "stage=dev")
	tenant.spawn("mv-x", "mv-y")
	tenant.create(configMap("mv-y", "own", "", "mine"))

	var preview nsclient.Preview
	must(t, json.Unmarshal([]byte(tenant.pando("ns", "move", "mv-x", "mv-b", "--dry-run", "-o", "json")), &preview))
	var effects []string
	for _, e := range preview.Effects {
		effects = append(effects, fmt.Sprint(e.Namespace, " ", e.Change, " ", e.Kind, " ", e.Name))
	}
	equal(t, effects, []string{
		"mv-x lost label team=a", "mv-x changed ConfigMap both", "mv-x gained ConfigMap new", "mv-x lost ConfigMap old",
		"mv-x gained ConfigMap own",
		"mv-y lost label team=a", "mv-y changed ConfigMap both", "mv-y gained ConfigMap new", "mv-y lost ConfigMap old",
		"mv-y blocked ConfigMap own",
	})
	tenant.lacks(sub("mv-b", "mv-x"))

	tenant.pando("ns", "move", "mv-x", "mv-b")
	tenant.has(namespace("mv-x"), "{.metadata.labels.stage}{.metadata.labels.team}{.metadata.annotations}", "dev")
	tenant.has(ref("ConfigMap", "mv-y", "new"), "{.data.k}", "v")
	tenant.lacks(ref("ConfigMap", "mv-y", "old"))
	tenant.await(ref("ConfigMap", "mv-y", "both"), "{.data.k}", "b")
	tenant.has(ref("ConfigMap", "mv-y", "own"), "{.data.k}", "mine")
	tenant.awaitGone(sub("mv-a", "mv-x"))
	contains(t, tenant.pando("ns", "move", "mv-x", "mv-b"), "nothing to do")

	_, err := tenant.tryPando("ns", "move", "mv-b", "mv-y")
	refused(t, err, "circular")
}

func nsGraftAndCut(t *testing.T, c *cluster) {
	admin := c.admin(t)
	c.newTree(t, "gc")
	c.newTree(t, "gc-other").spawn("gc-other", "gc-leaf")
	admin.create(configMap("gc", "shared", update, "v"))

	contains(t, admin.pando("ns", "graft", "gc-other", "gc"), "gc-leaf + gains Role gc-owner",
		"+ gains ConfigMap shared")
	admin.has(ref("ConfigMap", "gc-leaf", "shared"), fromField, "gc-other")
	admin.has(sub("gc", "gc-other"), "{.status.state}", "Ready")

	contains(t, admin.pando("ns", "cut", "gc-other"), "- loses ConfigMap shared", "done: make gc-other a root")
	admin.lacks(ref("ConfigMap", "gc-leaf", "shared"))
	admin.awaitGone(sub("gc", "gc-other"))
	admin.has(namespace("gc-other"), `{.status.phase} {.metadata.labels.accurate\.cybozu\.com/type}`, "Active root")
	contains(t, admin.pando("ns", "cut", "gc-other"), "nothing to do")
}

func nsTemplates(t *testing.T, c *cluster) {
	admin := c.admin(t)
	admin.create(namespace("st-base"), namespace("st"), configMap("st-base", "shared", update, "v"))
	_, err := admin.tryPando("ns", "set-template", "st", "st-base")
	refused(t, err, "pando ns set-type st-base template")
	admin.pando("ns", "set-type", "st-base", "template")
	contains(t, admin.pando("ns", "set-template", "st", "st-base"), "+ gains ConfigMap shared")
	admin.get(ref("ConfigMap", "st", "shared"))

	// A namespace that has no SubNamespace hears of a conflict through an Event.
	admin.create(configMap("st", "own", "", "mine"), configMap("st-base", "own", update, "v"))
	admin.awaitEvent("st", "ObjectConflict", "ConfigMap own")

	contains(t, admin.pando("ns", "unset-template", "st"), "- loses ConfigMap shared")
	admin.lacks(ref("ConfigMap", "st", "shared"))
	admin.pando("ns", "set-type", "st-base", "none")
	admin.has(namespace("st-base"), "{.metadata.labels}", `{"kubernetes.io/metadata.name":"st-base"}`)
}

// nsInterrupted cuts a move and a cut off after each of their writes in turn, and runs them again.
func nsInterrupted(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "int")
	tenant.spawn("int", "int-a", "int-x")
	tenant.spawn("int", "int-b")
	uid := string(admin.get(namespace("int-x")).GetUID())
	proxy := apiproxy.Start(t, rest.CopyConfig(c.Config))
	flaky := &user{t: t, kubeconfig: proxy.Kubeconfig}
	interrupt := func(after int32, args ...string) {
		var writes atomic.Int32
		proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
			return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && writes.Add(1) > after
		}, apiproxy.Refuse(http.StatusBadRequest, "interrupted")))
		_, err := flaky.tryPando(args...)
		refused(t, err, "interrupted")
		admin.pando(args...)
		admin.has(namespace("int-x"), "{.metadata.uid} {.status.phase}{.metadata.annotations}", uid+" Active")
	}
	from, to := "int-a", "int-b"
	for after := range int32(3) {
		interrupt(after+1, "ns", "move", "int-x", to)
		admin.awaitGone(sub(from, "int-x"))
		admin.has(sub(to, "int-x"), "{.status.state}", "Ready")
		from, to = to, from
	}
	interrupt(1, "ns", "cut", "int-x")
	admin.awaitGone(sub(from, "int-x"))
}
