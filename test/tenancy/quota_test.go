package tenancy_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	quotaLabel      = v1alpha1.LabelSubtreeQuota
	quotaLabelField = `{.metadata.labels.pando\.dev/subtree-quota}`
)

// TestQuotasAndRecovery runs what needs only trees of its own side by side, and then what stops the operator.
func TestQuotasAndRecovery(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	// With t.Parallel these would queue behind all of TestTrees, and the long turn below would start only then.
	var running sync.WaitGroup
	for _, run := range []scenario{
		quotaBoundsATree, quotaResistsTenants, quotasNest, quotaRefusesBadLimits, quotaMoves,
		quotaCountsAsResourceQuota, quotaChargesGrowth, quotaCountsCustomResources, quotaKeepsNoPolicyOut,
	} {
		running.Go(func() { inTurn(t, c, run) })
	}
	running.Wait()
	inTurn(t, c, followsTheModel, quotaOnTwoReplicas, quotaOnALaggingReplica, quotaAcrossARestart,
		quotaWithoutOperator, quotaNeedsAGrant, quotaWithoutCRD, expiredWatch, failover, certificatesRotate)
}

func inAPI(version string, o *obj) *obj {
	o.SetAPIVersion(version)
	return o
}

// budget is the SubtreeQuota of a namespace.
func budget(namespace, hard string) *obj {
	return inAPI(v1alpha1.GroupVersion.String(),
		object("SubtreeQuota", namespace, "budget", "", "spec: {hard: {"+hard+"}}"))
}

func podWith(namespace, name, resources string) *obj {
	return object("Pod", namespace, name, "",
		"spec: {containers: [{name: app, image: app, resources: {"+resources+"}}]}")
}

// limit creates a quota, and waits for it as Flux does.
func (u *user) limit(namespace, hard string) {
	u.t.Helper()
	u.create(budget(namespace, hard))
	u.awaitEnforced(namespace)
}

func (u *user) awaitEnforced(namespace string) {
	u.t.Helper()
	u.until(budget(namespace, ""), func(got *obj) error { return hasStatus(got, status.CurrentStatus) })
}

// awaitUse waits for a summary of the use, with no reservation left.
func (u *user) awaitUse(namespace, summary string) {
	u.t.Helper()
	u.await(budget(namespace, ""), "{.status.summary}{.status.reservations}", summary)
}

// awaitAccounts waits until pods can be created in the namespaces.
func (u *user) awaitAccounts(namespaces ...string) {
	u.t.Helper()
	for _, name := range namespaces {
		u.await(ref("ServiceAccount", name, "default"), "{.metadata.name}", "default")
	}
}

// newPodTree is newTree with a chain of sub-namespaces, in all of which pods can be created.
func (c *cluster) newPodTree(t *testing.T, root string, chain ...string) *user {
	t.Helper()
	tenant := c.newTree(t, root)
	tenant.spawn(root, chain...)
	tenant.awaitAccounts(append(chain, root)...)
	return tenant
}

// race sends 64 creates at once, and returns how many were admitted. The rest must be refused by a quota.
func (u *user) race(pod func(i int) *obj) (admitted int) {
	u.t.Helper()
	errs := make([]error, 64)
	var racing sync.WaitGroup
	for i := range errs {
		racing.Go(func() { errs[i] = u.tryCreate(pod(i)) })
	}
	racing.Wait()
	for _, err := range errs {
		if err == nil {
			admitted++
		} else {
			refused(u.t, err, "exceeded quota")
		}
	}
	return admitted
}

func quotaBoundsATree(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "sum", "sum-a", "sum-b")
	const size = "requests: {memory: 4Gi}"
	tenant.create(podWith("sum-b", "earlier", size))
	admin.limit("sum", "requests.memory: 10Gi")
	contains(t, c.Kubectl(t, "get", "subtreequotas", "-n", "sum", "--as", tenant.name),
		"budget Enforced requests.memory: 4Gi/10Gi")
	tenant.has(budget("sum", ""), "{.status.hard}{.status.used}", `{"requests.memory":"10Gi"}{"requests.memory":"4Gi"}`)

	must(t, tenant.server.Create(t.Context(), podWith("sum", "dry", size), client.DryRunAll))
	tenant.has(budget("sum", ""), "{.status.summary}{.status.reservations}", "requests.memory: 4Gi/10Gi")
	tenant.create(podWith("sum", "second", size))
	const full = "exceeded quota: SubtreeQuota sum/budget, " +
		"requested: requests.memory=4Gi, used: requests.memory=8Gi, limited: requests.memory=10Gi"
	refused(t, tenant.tryCreate(podWith("sum-a", "third", size)), full)
	refused(t, tenant.server.Create(t.Context(), podWith("sum-a", "third", size), client.DryRunAll), full)
	refused(t, tenant.tryCreate(podWith("sum-a", "unbounded", "")), "must specify requests.memory for: app")

	// A new namespace brings no more quota, and is labelled by the request that creates it.
	direct := namespace("sum-direct", parentLabel+"=sum-a")
	admin.create(direct)
	equal(t, field(direct, quotaLabelField), "true")
	tenant.spawn("sum", "sum-new")
	tenant.awaitAccounts("sum-new")
	refused(t, tenant.tryCreate(podWith("sum-new", "third", size)), full)

	tenant.delete(podWith("sum-b", "earlier", ""))
	tenant.awaitUse("sum", "requests.memory: 4Gi/10Gi")
	tenant.create(podWith("sum-new", "third", size))
	admin.patch(budget("sum", ""), `{"spec":{"hard":{"requests.memory":"12Gi"}}}`)
	tenant.create(podWith("sum-a", "fourth", size))

	admin.delete(budget("sum", ""))
	tenant.create(podWith("sum-a", "fifth", size))
	for _, name := range []string{"sum", "sum-b", "sum-direct"} {
		admin.await(namespace(name), quotaLabelField, "")
	}
}

// quotaResistsTenants has a tenant who may also label their namespaces, which the admin role does not allow.
func quotaResistsTenants(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "held", "held-a")
	admin.limit("held", "pods: 0")
	raise := `{"spec":{"hard":{"pods":"9"}},"status":{"used":{"pods":"-9"}}}`
	refused(t, tenant.tryPatch(budget("held", ""), raise), "forbidden")
	refused(t, tenant.server.Status().Patch(t.Context(), budget("held", ""),
		client.RawPatch(types.MergePatchType, []byte(raise))), "forbidden")
	refused(t, tenant.tryDelete(budget("held", "")), "forbidden")
	refused(t, tenant.tryCreate(budget("held-a", "pods: 9")), "forbidden")

	unlabelled := namespace("held-a")
	tenant.patch(unlabelled, labelPatch(quotaLabel, ""))
	equal(t, field(unlabelled, quotaLabelField), "true")
	refused(t, admin.server.Status().Patch(t.Context(), namespace("held-a"),
		client.RawPatch(types.MergePatchType, []byte(labelPatch(quotaLabel, "")))), "is under a SubtreeQuota")
	_, err := tenant.tryPando("ns", "cut", "held-a")
	refused(t, err, "held-a would leave SubtreeQuota held/budget; that requires permission to update the quota")
	refused(t, tenant.tryCreate(podWith("held-a", "a", "")), "exceeded quota")
}

func quotasNest(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "nest", "nest-a", "nest-b")
	admin.limit("nest", "pods: 12")
	admin.limit("nest-a", "pods: 5")
	equal(t, tenant.race(func(i int) *obj {
		return podWith([]string{"nest-a", "nest-b"}[i%2], fmt.Sprint("inner-", i), "")
	}), 5)
	refused(t, tenant.tryCreate(podWith("nest-b", "more", "")), "SubtreeQuota nest-a/budget")

	// An inner quota may be larger than the outer one, which still applies.
	admin.patch(budget("nest-a", ""), `{"spec":{"hard":{"pods":"100"}}}`)
	equal(t, tenant.race(func(i int) *obj { return podWith("nest-b", fmt.Sprint("outer-", i), "") }), 7)
	refused(t, tenant.tryCreate(podWith("nest", "more", "")), "SubtreeQuota nest/budget")
	tenant.awaitUse("nest", "pods: 12/12")
	tenant.awaitUse("nest-a", "pods: 12/100")
}

func quotaRefusesBadLimits(t *testing.T, c *cluster) {
	admin := c.admin(t)
	for hard, reason := range map[string]string{
		"request.cpu: 1":    `spec.hard: "request.cpu" is nothing that a quota counts`,
		"nvidia.com/gpu: 1": "requests.example.com/gpu",
		"pods: -1":          "pods is -1, and may not be negative",
		`pods: "1e1.5"`:     "read the request",

		"count/deployments: 1":     "did you mean count/deployments.apps?",
		"count/deployment.apps: 1": "did you mean count/deployments.apps?",
		"count/secret: 1":          "did you mean count/secrets?",
		"count/deploy.apps: 1":     "kubectl api-resources",
		"count/namespaces: 1":      "namespaces are in no namespace",
	} {
		refused(t, admin.tryCreate(budget("default", hard)), reason)
	}
	refused(t, admin.tryCreate(budget(names.Namespace, "pods: 1")), "its pods must start while the operator is down")

	admin.create(namespace("warned"), budget("warned", ""),
		namespace("warned-template", typeLabel+"=template"), budget("warned-template", ""))
	warningsOf := func(namespace, limit string) string {
		return admin.warningsOf(c, budget(namespace, ""), fmt.Sprintf(`{"spec":{"hard":{%q:9}}}`, limit))
	}
	equal(t, warningsOf("warned", "count/jobs.batch"), "")
	contains(t, warningsOf("warned", "count/daemonsets.apps"), "may not list daemonsets.apps", "'pando install'")
	contains(t, warningsOf("warned", "count/ingress.networking.k8s.io"), "did you mean count/ingresses.networking")
	contains(t, warningsOf("warned", "count/gadgets.later.test"), "does not serve gadgets.later.test")
	equal(t, warningsOf("warned", "count/networkpolicies.networking.k8s.io"), "")
	equal(t, warningsOf("warned", "pods"), "") // only what is new is warned of
	contains(t, warningsOf("warned-template", "pods"), "put one in each root")
	admin.delete(budget("warned", ""))
	admin.delete(budget("warned-template", ""))
}

func quotaMoves(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "from", "from-a", "from-b")
	stranger := c.newPodTree(t, "stranger", "stranger-a")
	c.newPodTree(t, "into")
	admin.grant(tenant.name, "into", update)
	tenant.spawn("into")
	admin.limit("into", "pods: 2")
	tenant.create(podWith("into", "a", ""), podWith("from-a", "a", ""), podWith("from-b", "a", ""))
	move := labelPatch(parentLabel, "into")

	const over = "moving from-a exceeds a quota: exceeded quota: SubtreeQuota into/budget, " +
		"requested: pods=2, used: pods=1, limited: pods=2"
	_, err := tenant.tryPando("ns", "move", "from-a", "into", "--dry-run")
	refused(t, err, over)
	refused(t, tenant.tryPatch(namespace("from-a"), move), over)
	refused(t, stranger.tryPatch(namespace("stranger-a"), move), "may not put stranger-a below into")
	contains(t, admin.pando("ns", "move", "from-a", "into", "--dry-run"), over)
	tenant.awaitUse("into", "pods: 1/2")
	admin.has(namespace("from-b"), quotaLabelField, "")

	// What fits is charged by the move itself, and not by a later count.
	tenant.delete(podWith("from-a", "a", ""))
	tenant.patch(namespace("from-a"), move)
	refused(t, tenant.tryCreate(podWith("from-b", "b", "")), "used: pods=2")
	refused(t, tenant.tryCreate(podWith("into", "b", "")), "used: pods=2")
	tenant.awaitUse("into", "pods: 2/2")

	// Whoever may raise the quota may also pass it, and take a namespace out.
	stranger.create(podWith("stranger-a", "a", ""))
	admin.patch(namespace("stranger-a"), move)
	tenant.awaitUse("into", "pods: 3/2")
	admin.patch(namespace("from-a"), labelPatch(parentLabel, "from"))
	admin.create(podWith("from-b", "b", ""))
	tenant.awaitUse("into", "pods: 2/2")
	admin.await(namespace("from-b"), quotaLabelField, "")
}

// quotaUnstoredRequests has requests that fail after they were admitted.
func quotaUnstoredRequests(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "lost", "lost-a")
	admin.limit("lost", "pods: 9")
	admin.create(object("ResourceQuota", "lost-a", "none", "", "spec: {hard: {pods: 0}}"))
	admin.await(ref("ResourceQuota", "lost-a", "none"), "{.status.used.pods}", "0")
	tenant.create(podWith("lost", "twice", ""))
	for i := range 3 {
		refused(t, tenant.tryCreate(podWith("lost", "twice", "")), "already exists")
		refused(t, tenant.tryCreate(podWith("lost-a", fmt.Sprint("denied-", i), "")), "limited: pods=0")
	}
	// Only the first that the ResourceQuota refused holds a place, and only until it has timed out.
	tenant.await(budget("lost", ""), "{.status.summary}", "pods: 2/9")
	tenant.awaitUse("lost", "pods: 1/9")
}

func quotaChargesGrowth(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "grow", "grow-a")
	admin.limit("grow", "requests.cpu: 2, requests.storage: 3Gi, services.nodeports: 1, configmaps: 3")
	admin.create(inAPI("storage.k8s.io/v1",
		object("StorageClass", "", "growing", "", "{provisioner: example.test/none, allowVolumeExpansion: true}")))
	pod, web := podWith("grow-a", "a", "requests: {cpu: 1}"), object("Service", "grow-a", "web", "", twoPorts(""))
	claim := volumeClaim("grow-a", "data", "growing", "1Gi")
	tenant.create(pod, web, claim, podWith("grow", "a", "requests: {cpu: 500m}"))
	admin.patchStatus(claim, `{"status":{"phase":"Bound"}}`)

	refused(t, admin.resize(pod, "2"), "requested: requests.cpu=1, used: requests.cpu=1500m")
	must(t, admin.resize(pod, "1500m"))
	const storage = `{"spec":{"resources":{"requests":{"storage":%q}}}}`
	refused(t, tenant.tryPatch(claim, fmt.Sprintf(storage, "4Gi")), "requested: requests.storage=3Gi")
	tenant.patch(claim, fmt.Sprintf(storage, "3Gi"))
	refused(t, tenant.tryPatch(web, `{"spec":{"type":"NodePort"}}`), "requested: services.nodeports=2")
	tenant.patch(web, `{"spec":{"type":"NodePort","ports":[{"name":"a","port":1}]}}`)
	tenant.await(budget("grow", ""), "{.status.used.configmaps}", "2") // kube-root-ca.crt
	tenant.create(configMap("grow", "third", "", ""))
	refused(t, tenant.tryCreate(configMap("grow-a", "fourth", "", "")), "limited: configmaps=3")
	tenant.awaitUse("grow", "configmaps: 3/3, requests.cpu: 2/2, requests.storage: 3Gi/3Gi, services.nodeports: 1/1")

	// Over a lowered limit, what does not grow is still allowed.
	admin.patch(budget("grow", ""), `{"spec":{"hard":{"requests.cpu":"1"}}}`)
	must(t, admin.resize(pod, "1"))
	tenant.await(budget("grow", ""), `{.status.used.requests\.cpu}`, "1500m")
}

// quotaCountsCustomResources has a kind that is installed after its quota, and that the operator may not list.
func quotaCountsCustomResources(t *testing.T, c *cluster) {
	admin := c.admin(t)
	admin.create(namespace("alone"))
	admin.limit("alone", "count/widgets.example.test: 1")
	const ready = `{.status.conditions[?(@.type=="Ready")].message}`
	admin.has(budget("alone", ""), ready, "the cluster does not serve widgets.example.test")
	admin.create(object("CustomResourceDefinition", "", "widgets.example.test", "", `
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`))
	admin.until(budget("alone", ""), func(got *obj) error {
		if message := field(got, ready); !strings.Contains(message, "may not list widgets.example.test") {
			return fmt.Errorf("the message is %q", message)
		}
		return hasStatus(got, status.FailedStatus)
	})
	sandboxtest.Eventually(t, "the first Widget", func() error { return admin.tryCreate(ref("Widget", "alone", "a")) })
	refused(t, admin.tryCreate(ref("Widget", "alone", "b")), "limited: count/widgets.example.test=1")

	viewer := object("ClusterRole", "", "widget-viewer", "",
		"rules: [{apiGroups: [example.test], resources: [widgets], verbs: [get, list, watch]}]")
	grant := binding("", "widget-viewer", "", "ClusterRole", "widget-viewer",
		"system:serviceaccount:pando-system:pando-operator")
	grant.SetKind("ClusterRoleBinding")
	admin.create(viewer, grant)
	admin.awaitEnforced("alone")
	admin.awaitUse("alone", "count/widgets.example.test: 1/1")
}
