package tenancy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// takeOver runs `pando install --take-over` through a proxy that lets only so many writes through.
type takeOver struct {
	t     *testing.T
	proxy *apiproxy.Proxy
}

const cutOff = "the test has cut the command off"

// run returns the output, and the number of writes that the command tried.
func (o takeOver) run(allowed int64, flags ...string) (string, int64, error) {
	var writes atomic.Int64
	o.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && writes.Add(1) > allowed
	}, apiproxy.Refuse(http.StatusForbidden, cutOff)))
	out, err := operatortest.Pando(o.t, o.proxy.Kubeconfig,
		append([]string{"install", "--take-over", "--image=example.test/pando:1"}, flags...)...)
	return out, writes.Load(), err
}

// changesIn returns the changes in a report in JSON, without those to objects that stay as they are.
func changesIn(t *testing.T, report string) (changes []string) {
	var parsed struct {
		Changes []struct{ Action, Kind, Namespace, Name string }
	}
	if report != "" {
		must(t, json.Unmarshal([]byte(report), &parsed))
	}
	for _, c := range parsed.Changes {
		if slices.Contains([]string{"create", "update", "delete"}, c.Action) {
			changes = append(changes, fmt.Sprint(c))
		}
	}
	slices.Sort(changes)
	return changes
}

// TestTakeOverFromHNC follows one cluster from HNC to Pando, and on until nothing of HNC's is left.
func TestTakeOverFromHNC(t *testing.T) {
	t.Parallel()
	c := newHNCCluster(t)
	admin, command := c.admin(t), takeOver{t, apiproxy.Start(t, c.Config)}
	var access []string
	sandboxtest.Eventually(t, "the tenants' permissions", func() error {
		// alice has 3 in 4 namespaces, bob 2 in 3, carol 3 in 1 and 1 in 2, dave 3 in 2.
		if access = admin.access(); len(access) != 12+6+5+6 {
			return fmt.Errorf("they are %q", access)
		}
		return nil
	})
	holdings := admin.holdings()
	refusesFirst(t, admin, command)

	_, err := c.TryKubectl(t, hncInstallation, "create", "-f", "-")
	must(t, err)
	manager := ref("Deployment", "hnc-system", "hnc-controller-manager")
	admin.await(manager, "{.status.replicas}", "1")
	_, err = admin.tryPando("install")
	refused(t, err, "pando install --take-over")

	out, writes, err := command.run(0, "--dry-run")
	must(t, err)
	equal(t, writes, 0)
	contains(t, out, "create SubNamespace acme/web", "create SubtreeQuota acme/budget",
		"Namespace billing (parent=acme, subtree-quota=true, trusted-name=true)", "delete ResourceQuota web/"+hncQuota,
		"copies Role, RoleBinding, Secret, NetworkPolicy by default; copies ConfigMap if annotated")
	out, _, err = command.run(0, "--dry-run", "-o", "json")
	must(t, err)
	preview := changesIn(t, out)

	// As long as HNC's pod runs, its webhooks stay and nothing is converted.
	out, _, err = command.run(100, "--timeout=1s", "-o", "json")
	refused(t, err, "has not stopped")
	done := changesIn(t, out)
	admin.get(ref("ValidatingWebhookConfiguration", "", "hnc-validating-webhook-configuration"))
	_, err = admin.tryPando("install")
	refused(t, err, "was interrupted")
	clients, err := install.Connect(c.Config)
	must(t, err)
	refused(t, clients.Prepare(t.Context(), install.Controllers{install.Tenants}), "was interrupted")
	pods, err := admin.tryList("Pod", "hnc-system")
	must(t, err)
	admin.patch(&pods[0], `{"metadata":{"finalizers":null}}`)

	// Each run is cut off after one write.
	for run := 0; ; run++ {
		out, _, err := command.run(1, "-o", "json")
		done = append(done, changesIn(t, out)...)
		equal(t, admin.holdings(), holdings)
		if _, err := admin.tryGet(ref("ValidatingWebhookConfiguration", "", names.Webhooks)); err != nil {
			admin.get(ref("ResourceQuota", "acme", hncQuota)) // the first to go
		}
		if err == nil {
			break
		}
		if !strings.Contains(err.Error()+out, cutOff) || run > 2*len(preview) {
			t.Fatalf("run %d: %v\n%s", run, err, out)
		}
	}
	slices.Sort(done)
	equal(t, done, preview)
	_, writes, err = command.run(0)
	must(t, err)
	equal(t, writes, 0)
	equal(t, admin.access(), access)
	admin.has(ref("ValidatingWebhookConfiguration", "", names.Webhooks),
		`{.webhooks[?(@.name=="counts.quota.pando.dev")].rules[*].resources[*]}`, "deployments jobs")
	admin.has(ref("ClusterRole", "", names.CountsRole), "{.rules[*].resources[*]}", "deployments")

	c.configFile = filepath.Join(t.TempDir(), "config.yaml")
	c.setConfig(t, field(admin.get(ref("ConfigMap", names.Namespace, names.Config)), `{.data.config\.yaml}`))
	c.runOperator(t, "--config-file", c.configFile)
	admin.awaitReady("acme", "web")
	admin.awaitReady("web", "preview")
	admin.awaitReady("other", "lab")
	admin.await(ref("SubtreeQuota", "solo", "jobs"), "{.status.summary}",
		"count/deployments.apps: 0/0, count/jobs.batch: 0/1")
	admin.await(ref("Secret", "billing", "pull"), `{.metadata.labels.hnc\.x-k8s\.io/inherited-from}`, "")
	awaitIdle(t, c.operator)
	equal(t, admin.holdings(), holdings)
	equal(t, admin.access(), access)
	worksAsHNCDid(t, c)

	// HNC's objects no longer count, so a later run brings back no namespace. It stops an HNC that has come back.
	admin.delete(sub("other", "lab"))
	admin.awaitGone(sub("other", "lab"))
	c.operator.Kill()
	admin.patch(manager, `{"spec":{"replicas":1}}`)
	_, _, err = command.run(100)
	must(t, err)
	admin.lacks(sub("other", "lab"))
	admin.has(manager, "{.spec.replicas}", "0")
	for record, reason := range map[string]string{`"v2/started"`: "a newer Pando", "null": "pando uninstall"} {
		admin.patch(ref("CustomResourceDefinition", "", "hierarchyconfigurations.hnc.x-k8s.io"),
			`{"metadata":{"annotations":{"pando.dev/take-over":`+record+`}}}`)
		_, _, err = command.run(0)
		refused(t, err, reason)
	}

	// With neither HNC nor the operator running, the rest of HNC goes, and takes nothing along.
	admin.awaitGone(namespace("lab"))
	holdings = admin.holdings()
	c.Kubectl(t, "delete", "--timeout=90s", "-f", hncCRDs(t))
	admin.delete(namespace("hnc-system"))
	equal(t, admin.holdings(), holdings)
}

// refusesFirst breaks the trees in several ways at once, and repairs them.
func refusesFirst(t *testing.T, admin *user, command takeOver) {
	broken := []*obj{
		hncObject("SubnamespaceAnchor", "acme", "billing", "status: {status: Conflict}"),
		hncObject("HierarchicalResourceQuota", "other", "typo", "spec: {hard: {cpus: 1}}"),
		hncObject("HierarchicalResourceQuota", "other", "no-group", "spec: {hard: {count/deployments: 1}}"),
		hncObject("HierarchyConfiguration", "default", "hierarchy",
			"spec: {parent: gone, labels: [{key: kubernetes.io/metadata.name, value: x}]}"),
		annotatedForHNC(object("Secret", "acme", "by-label", "", ""), "select", "example.test/env=prod"),
		annotatedForHNC(binding("acme", "typo", "", "ClusterRole", "admin", "dave"), "none", "yes"),
		binding("other", "uncopied", "", "ClusterRole", "admin", "carol"),
	}
	admin.create(broken...)
	_, writes, err := command.run(0)
	equal(t, writes, 0)
	for _, part := range []string{
		"nothing was changed", "SubnamespaceAnchor acme/billing: ", "HierarchicalResourceQuota other/typo: ",
		"Namespace default: its parent gone", "Secret acme/by-label: ", "RoleBinding acme/typo: ",
		"RoleBinding lab/uncopied: ", "HierarchyConfiguration default/hierarchy: ",
		"HierarchicalResourceQuota other/no-group: ", "did you mean count/deployments.apps?",
	} {
		refused(t, err, part)
	}
	for _, o := range broken {
		admin.delete(o)
	}

	// A config file must have HNC's settings, and the error gives one that does.
	file := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(file, []byte("maxDepth: 5\n"), 0o600))
	_, _, err = command.run(0, "--config-file", file)
	refused(t, err, "lacks settings")
	_, complete, _ := strings.Cut(err.Error(), "it reads:\n")
	contains(t, complete, "maxDepth: 5")
	must(t, os.WriteFile(file, []byte(complete), 0o600))
	_, _, err = command.run(0, "--config-file", file, "--dry-run")
	must(t, err)
}

// worksAsHNCDid uses the converted tree as its tenant did before.
func worksAsHNCDid(t *testing.T, c *cluster) {
	admin, alice := c.admin(t), c.as(t, "alice")
	const labels = `{.metadata.labels.acme\.tree\.hnc\.x-k8s\.io/depth} {.metadata.labels.example\.test/org} ` +
		`{.metadata.labels.example\.test/env}`
	admin.has(namespace("web"), labels, "1 acme dev")
	alice.spawn("web", "fresh")
	admin.has(namespace("fresh"), labels, "2 acme dev")
	admin.get(ref("RoleBinding", "fresh", "devs"))
	for _, name := range []string{"skips-a-level", "release", "held", "rancher"} {
		admin.lacks(ref("Secret", "fresh", name))
	}

	// New objects propagate as their kinds did, and HNC's copies follow their sources.
	alice.create(configMap("acme", "later", "", "a"), object("Secret", "acme", "later", "", ""))
	admin.await(ref("Secret", "billing", "later"), "{.metadata.name}", "later")
	admin.lacks(ref("ConfigMap", "billing", "later"))
	admin.create(object("LimitRange", "acme", "marked", update, "spec: {limits: []}")) // a default kind, not HNC's
	admin.await(ref("LimitRange", "billing", "marked"), fromField, "acme")
	alice.delete(ref("RoleBinding", "acme", "devs"))
	admin.awaitGone(ref("RoleBinding", "preview", "devs"))
	admin.patch(namespace("acme"), labelPatch("example.test/org", ""))
	admin.await(namespace("billing"), labels, "1  ")
	admin.await(namespace("preview"), labels, "2 own dev")

	service := func(namespace string) *obj {
		return object("Service", namespace, "s", "", "spec: {ports: [{port: 80}]}")
	}
	for _, namespace := range []string{"billing", "preview"} {
		sandboxtest.Eventually(t, "a Service within the quota", func() error {
			return alice.tryCreate(service(namespace))
		})
	}
	refused(t, alice.tryCreate(service("fresh")), "budget")
}
