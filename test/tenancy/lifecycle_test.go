package tenancy_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// TestOperator runs what needs the operator to itself, one after the other.
func TestOperator(t *testing.T) {
	t.Parallel()
	inTurn(t, newCluster(t, "", "--webhook-allow-cascading-deletion"),
		defaults, leastPrivilege, restartWritesNothing, whileDown, earlierCopies, trueStatus, noFights,
		cascadeAndOrphans, podSecurityException, liveConfig, emptiedConfig, likeHNC, hangingTree)
}

func inTurn(t *testing.T, c *cluster, scenarios ...scenario) {
	for _, run := range scenarios {
		t.Run(run.name(), func(t *testing.T) { run(t, c) })
	}
}

func defaults(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "def", "pod-security.kubernetes.io/enforce=restricted", "team=x")
	kinds := []string{"Secret", "ConfigMap", "ServiceAccount", "ResourceQuota", "LimitRange", "NetworkPolicy", "Role"}
	for _, kind := range kinds {
		admin.create(object(kind, "def", "x", update, ""))
	}
	tenant.spawn("def", "def-a", "def-b")
	for _, kind := range kinds {
		admin.has(ref(kind, "def-b", "x"), fromField, "def-a")
	}
	admin.has(namespace("def-b"),
		`{.metadata.labels.pod-security\.kubernetes\.io/enforce}{.metadata.labels.team}`, "restricted")
	equal(t, c.operator.Metric(t, `pando_tenants_copy_writes_total{action="create",kind="Secret"}`), 2)
	awaitIdle(t, c.operator)
	equal(t, len(c.writes("/def-b")), 10+2) // the copies, the namespace, and one status
	sandboxtest.Eventually(t, "the gauge", func() error {
		if ready := c.operator.Metric(t, `pando_tenants_subnamespaces{state="Ready"}`); ready != 2 {
			return fmt.Errorf("it is %v", ready)
		}
		return nil
	})
}

func leastPrivilege(t *testing.T, c *cluster) {
	operator := c.as(t, "system:serviceaccount:"+names.Namespace+":"+names.Operator)
	refused(t, operator.tryCreate(ref("ClusterRole", "", "more")), "forbidden")
	refused(t, operator.tryCreate(ref("Pod", "default", "more")), "forbidden")
	refused(t, operator.tryCreate(widgetCRD()), "forbidden")
	refused(t, operator.tryDelete(ref("ValidatingWebhookConfiguration", "", names.Webhooks)), "forbidden")
	_, err := operator.tryGet(ref("Deployment", names.Namespace, names.Operator))
	refused(t, err, "forbidden")
}

func restartWritesNothing(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "rest")
	tenant.create(configMap("rest", "kept", update, "v"), configMap("rest", "seeded", create, "v"),
		sub("rest", "default"))
	tenant.spawn("rest", "rest-a", "rest-b")
	tenant.awaitEvent("rest", "Conflict", "default")
	tenant.await(ref("ConfigMap", names.Namespace, names.PublishedRules), "{.metadata.name}", names.PublishedRules)
	c.operator.Stop(t)
	c.proxy.Reset()
	awaitIdle(t, c.operator.Start(t))
	equal(t, c.writes(""), nil)
}

func whileDown(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "down")
	tenant.create(configMap("down", "stripped", update, "v"), configMap("down", "removed", update, "v"),
		object("Secret", "down", "typed", update, "type: example.test/old"), object("NetworkPolicy", "down", "deny",
			update, "spec: {}"))
	tenant.spawn("down", "down-a")
	c.operator.Kill()

	admin.create(namespace("down-outside", "a=b"))
	admin.patch(namespace("down-outside"), labelPatch("a", "c"))
	admin.delete(namespace("down-outside"))
	refused(t, tenant.tryPatch(namespace("down-a"), labelPatch(parentLabel, "def")), "failed calling webhook")

	tenant.patch(ref("ConfigMap", "down-a", "stripped"),
		`{"metadata":{"labels":null,"annotations":null},"data":{"k":"mine"}}`)
	tenant.delete(ref("ConfigMap", "down", "removed"))
	tenant.delete(ref("Secret", "down", "typed"))
	tenant.delete(ref("NetworkPolicy", "down-a", "deny"))
	tenant.create(object("Secret", "down", "typed", update, "type: example.test/new"),
		object("NetworkPolicy", "down-a", "deny", "", "spec: {ingress: [{}]}"))

	admin.awaitGone(namespace("down-outside"))
	c.operator.Start(t)
	tenant.await(ref("ConfigMap", "down-a", "stripped"), "{.data.k} "+fromField, "v down")
	tenant.awaitGone(ref("ConfigMap", "down-a", "removed"))
	tenant.await(ref("Secret", "down-a", "typed"), "{.type}", "example.test/new")
	tenant.await(ref("NetworkPolicy", "down-a", "deny"), "{.spec.ingress}"+fromField, "down")
}

func writesTo(part string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method != http.MethodGet && strings.Contains(r.URL.Path, part) }
}

func trueStatus(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "slow")
	tenant.create(configMap("slow", "cm", update, "v"))
	c.proxy.Intercept(apiproxy.When(writesTo("/slow-a/configmaps"),
		apiproxy.Refuse(http.StatusInternalServerError, "etcd is away")))
	defer c.proxy.Intercept(nil)
	tenant.create(sub("slow", "slow-a"))
	tenant.until(sub("slow", "slow-a"), func(got *obj) error {
		must(t, hasStatus(got, status.InProgressStatus))
		if text := field(got, "{.status.conditions[*].message}"); !strings.Contains(text, "ConfigMap cm") {
			return errors.New("the message is: " + text)
		}
		return nil
	})
	c.proxy.Intercept(nil)
	tenant.awaitReady("slow", "slow-a")
	tenant.has(ref("ConfigMap", "slow-a", "cm"), "{.data.k}", "v")
}

func noFights(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "calm")
	// The proxy changes each copy on its way in, as a mutating webhook would.
	c.proxy.Intercept(apiproxy.When(writesTo("/calm-a/configmaps"),
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			body, _ := io.ReadAll(r.Body)
			body = bytes.Replace(body, []byte(`"k":"mutate"`), []byte(`"k":"mutate","injected":"x"`), 1)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			next.ServeHTTP(w, r)
		}))
	defer c.proxy.Intercept(nil)
	tenant.create(configMap("calm", "mutated", update, "mutate"), object("Secret", "calm", "contested", update, ""))
	tenant.spawn("calm", "calm-a")
	awaitIdle(t, c.operator)
	tenant.has(ref("ConfigMap", "calm-a", "mutated"), "{.data.injected}", "x")
	equal(t, len(c.writes("/calm-a/configmaps")), 1)

	// A controller that undoes each repair is reported, and outlasted.
	tenant.until(sub("calm", "calm-a"), func(got *obj) error {
		tenant.patch(ref("Secret", "calm-a", "contested"), `{"data":{"extra":""}}`)
		if !strings.Contains(field(got, "{.status.conditions[*].message}"),
			"Secret contested: something else keeps changing") {
			return errors.New("the operator still answers each change")
		}
		return nil
	})
	tenant.await(ref("Secret", "calm-a", "contested"), "{.data}", "")
	tenant.awaitReady("calm", "calm-a")
	tenant.delete(ref("ConfigMap", "calm", "mutated"))
	tenant.awaitGone(ref("ConfigMap", "calm-a", "mutated"))
}

// hangingTree has more namespaces hang in one tree than the operator has workers.
func hangingTree(t *testing.T, c *cluster) {
	stuck, other := c.newTree(t, "stuck"), c.newTree(t, "brisk")
	release := make(chan struct{})
	c.proxy.Intercept(apiproxy.When(writesTo("/namespaces/stuck-"),
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			<-release
			next.ServeHTTP(w, r)
		}))
	defer c.proxy.Intercept(nil)
	defer close(release)
	for i := range 34 {
		stuck.create(sub("stuck", fmt.Sprint("stuck-", i)))
	}
	other.spawn("brisk", "brisk-a")
}

func liveConfig(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "live", "team=red")
	tenant.spawn("live", "live-a")
	c.setConfig(t, "labelKeys: [team]\nmaxDepth: 1\n")
	tenant.await(namespace("live-a"), "{.metadata.labels.team}", "red")

	c.setConfig(t, "labelKeys: []\nwatches:\n- {version: v1, kind: Node}\nnamingPolicies:\n- root: '('\n")
	admin.awaitEvent(names.Namespace, "ConfigRefused", "config.yaml:3: watches.0 names Node, which is not namespaced")
	contains(t, c.operator.Log(), "config.yaml:5: namingPolicies.0.root")
	equal(t, c.operator.Metric(t, "pando_config_valid"), 0)
	refused(t, tenant.tryCreate(sub("live-a", "live-b")), "maxDepth is 1")

	// The operator has no permissions on a new kind until it is given them.
	admin.create(object("PodTemplate", "live", "web", update, "template: {spec: {containers: [{name: a, image: a}]}}"))
	c.setConfig(t, "labelKeys: [team]\nwatches: [{version: v1, kind: PodTemplate}]\n")
	tenant.awaitStalled("live", "live-a", "WatchFailed", "cannot watch PodTemplate: podtemplates is forbidden")
	admin.create(object("ClusterRole", "", "podtemplates", "",
		`rules: [{apiGroups: [""], resources: [podtemplates], verbs: ["*"]}]`))
	c.Kubectl(t, "create", "clusterrolebinding", "podtemplates",
		"--clusterrole=podtemplates", "--serviceaccount="+names.Namespace+":"+names.Operator)
	admin.await(ref("PodTemplate", "live-a", "web"), fromField, "live")
	tenant.get(ref("RoleBinding", "live-a", tenant.name)) // a kind that is no longer watched keeps its copies

	c.setConfig(t, "labelKeys: []")
	tenant.await(namespace("live-a"), "{.metadata.labels.team}", "")
	tenant.awaitReady("live", "live-a")
	equal(t, c.operator.Metric(t, "pando_config_valid"), 1)
}

func emptiedConfig(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "void")
	tenant.spawn("void", "void-a")
	const config = "watches: [{version: v1, kind: ConfigMap}]\nnamingPolicies: [{root: ^void$, match: ^void-}]\n"
	c.setConfig(t, config)
	admin.until(ref("ConfigMap", names.Namespace, names.LastGoodConfig), func(got *obj) error {
		if !strings.Contains(field(got, "{.data}"), "^void-") {
			return errors.New("it has an earlier config")
		}
		return nil
	})
	tenant.sync("void", "void-a")
	tenant.create(object("Secret", "void", "unwatched", update, ""))
	stillInEffect := func(refusals int) {
		t.Helper()
		sandboxtest.Eventually(t, "the refusal", func() error {
			if got := strings.Count(c.operator.Log(), "is empty or sets nothing"); got < refusals {
				return fmt.Errorf("there were %d", got)
			}
			return nil
		})
		equal(t, c.operator.Metric(t, "pando_config_valid"), 0)
		tenant.sync("void", "void-a")
		tenant.lacks(ref("Secret", "void-a", "unwatched"))
		refused(t, tenant.tryCreate(sub("void", "other")), "naming policy")
	}
	emptyConfigs := []string{"", "# nothing\n---\n", "{}", "watches:\n"}
	for i, emptied := range emptyConfigs {
		c.setConfig(t, emptied)
		stillInEffect(i + 1)
	}
	admin.awaitEvent(names.Namespace, "ConfigRefused", "is empty or sets nothing")
	c.operator.Stop(t)
	c.operator.Start(t)
	stillInEffect(len(emptyConfigs) + 1)

	// An install neither takes the emptied file, nor gives the defaults' permissions in its place.
	_, err := admin.tryPando("install", "--config-file", c.configFile)
	refused(t, err, "is empty or sets nothing")
	contains(t, admin.pando("install", "--dry-run"),
		"ConfigMap pando-system/pando-config", "ClusterRole pando-operator-watches")

	c.setConfig(t, "labelKeys: []")
	tenant.await(ref("Secret", "void-a", "unwatched"), fromField, "void")
	equal(t, c.operator.Metric(t, "pando_config_valid"), 1)
}

func cascadeAndOrphans(t *testing.T, c *cluster) {
	admin, tenant, stranger := c.admin(t), c.newTree(t, "casc"), c.newTree(t, "stranger")
	tenant.spawn("casc", "casc-a", "casc-b")
	admin.create(namespace("casc-orphan", parentLabel+"=casc-a"))
	admin.await(ref("RoleBinding", "casc-orphan", tenant.name), fromField, "casc-a")
	stranger.create(sub("stranger", "casc-a"))

	tenant.delete(sub("casc", "casc-a"))
	admin.awaitDeleted("casc-b")
	admin.awaitEvent(names.Namespace, "Deleted", "deleted namespace casc-b") // its parent can take no Event
	// What was attached by label alone is left as it is, and does not fall to whoever gets the name next.
	stranger.awaitStalled("stranger", "casc-a", "Conflict", "still name casc-a")
	admin.get(ref("RoleBinding", "casc-orphan", tenant.name))
	contains(t, admin.pando("ns", "tree", "casc-orphan"), "Stalled (BrokenTree)")
	admin.pando("ns", "move", "casc-orphan", "casc")
	stranger.awaitReady("stranger", "casc-a")
}

// expiredWatch leaves the operator nothing but fresh lists to learn from.
func expiredWatch(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "gap")
	tenant.create(object("Secret", "gap", "old", update, ""))
	tenant.spawn("gap", "gap-a")
	c.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		return r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/secrets")
	}, apiproxy.Refuse(http.StatusGone, "too old resource version")))
	defer c.proxy.Intercept(nil)
	c.proxy.DropConnections()

	tenant.delete(ref("Secret", "gap", "old"))
	tenant.create(object("Secret", "gap", "new", update, ""))
	tenant.awaitGone(ref("Secret", "gap-a", "old"))
	// The copy comes and goes between two lists, so no event ever tells of it.
	tenant.await(ref("Secret", "gap-a", "new"), fromField, "gap")
	tenant.delete(ref("Secret", "gap-a", "new"))
	tenant.await(ref("Secret", "gap-a", "new"), fromField, "gap")
}

func failover(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "fail")
	standby := operatortest.New(t, c.proxy.Kubeconfig).Start(t)
	tenant.spawn("fail", "fail-a")
	equal(t, standby.Metric(t, `pando_tenants_copy_writes_total{action="create",kind="RoleBinding"}`), 0)

	c.operator.Stop(t)
	admin.await(ref("ValidatingWebhookConfiguration", "", names.Webhooks), "{.webhooks[0].clientConfig.url}",
		"https://"+standby.Webhooks+"/validate-subnamespace")
	sandboxtest.Eventually(t, "the new leader", standby.Ready)
	tenant.spawn("fail", "fail-b")
	equal(t, standby.Metric(t, `pando_tenants_copy_writes_total{action="create",kind="RoleBinding"}`), 2)
	standby.Stop(t)
}

func certificatesRotate(t *testing.T, c *cluster) {
	admin := c.admin(t)
	admin.delete(ref("Secret", names.Namespace, names.WebhookSecret))
	operator := operatortest.New(t, c.proxy.Kubeconfig, "--webhook-cert-lifetime=10s").Start(t)
	served := func() []byte {
		conn, err := tls.Dial("tcp", operator.Webhooks, &tls.Config{InsecureSkipVerify: true})
		must(t, err)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Raw
	}
	first := served()
	sandboxtest.Eventually(t, "a new certificate", func() error {
		if bytes.Equal(served(), first) {
			return errors.New("the first is still served")
		}
		return nil
	})
	// A restart makes the API server connect anew, and so check the new certificate.
	operator.Kill()
	operator.Start(t)
	sandboxtest.Eventually(t, "the API server to trust it", func() error {
		return admin.tryCreate(namespace("rotated", typeLabel+"=root"))
	})
}
