package tenancy_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func exactCopies(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "exact")
	people := binding("exact", "people", update, "ClusterRole", "view", "ann", "bob")
	role := object("Role", "exact", "role", update,
		`rules: [{apiGroups: [x.test], resources: [as], verbs: [get]}, `+
			`{apiGroups: [x.test], resources: [bs], verbs: [get]}]`)
	secret := object("Secret", "exact", "keys", update,
		"metadata: {labels: {a: x, b: x}, annotations: {note: x}}\ndata: {a: "+secretValue+", b: "+secretValue+"}")
	admin.create(people, role, secret)
	tenant.spawn("exact", "exact-a", "exact-b")
	tenant.has(ref("RoleBinding", "exact-b", "people"), "{.subjects[*].name}", "ann bob")

	admin.patch(people, `{"subjects":[{"kind":"User","name":"ann"}]}`)
	admin.patch(role, `{"rules":[{"apiGroups":["x.test"],"resources":["as"],"verbs":["get"]}]}`)
	admin.patch(secret, `{"metadata":{"labels":{"b":null},"annotations":{"note":null}},"data":{"b":null}}`)
	for _, ns := range []string{"exact-a", "exact-b"} {
		tenant.await(ref("RoleBinding", ns, "people"), "{.subjects[*].name}", "ann")
		tenant.await(ref("Role", ns, "role"), "{.rules[*].resources[*]}", "as")
		tenant.await(ref("Secret", ns, "keys"),
			"{.metadata.labels.a}{.metadata.labels.b}{.metadata.annotations.note} {.data}", `x {"a":"`+secretValue+`"}`)
	}
}

func tamperedCopies(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "tamper")
	source := object("ConfigMap", "tamper", "cm", update, "metadata: {labels: {l: x}}\ndata: {k: v}")
	tenant.create(source)
	tenant.spawn("tamper", "tamper-a", "tamper-b")
	copied, below := ref("ConfigMap", "tamper-a", "cm"), tenant.get(ref("ConfigMap", "tamper-b", "cm"))
	for _, patch := range []string{
		`{"data":{"extra":"x","k":"changed"}}`,
		`{"metadata":{"annotations":null,"labels":null},"data":{"extra":"x"}}`,
		`{"metadata":{"annotations":null,"labels":null,"managedFields":[{}]},"data":{"extra":"x"}}`,
		`{"metadata":{"annotations":{"accurate.cybozu.com/propagate":"create",` +
			`"accurate.cybozu.com/from":"elsewhere"}},` +
			`"data":{"extra":"x"}}`,
		`{"immutable":true,"data":{"extra":"x"}}`,
	} {
		tenant.patch(copied, patch)
		tenant.await(copied, "{.data}{.immutable} {.metadata.labels.l} "+fromField, `{"k":"v"} x tamper`)
	}
	tenant.delete(copied)
	tenant.await(copied, "{.data.k}", "v")
	tenant.has(below, "{.metadata.resourceVersion}", below.GetResourceVersion())
}

func marksAreNotCopied(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "marks")
	tenant.create(object("ConfigMap", "marks", "cm", update, `
metadata:
  labels:
    app: shop
    private.example/a: x
    pando.dev/managed: "true"
    app.kubernetes.io/instance: shop
    app.kubernetes.io/managed-by: Helm
    argocd.argoproj.io/instance: shop
    kustomize.toolkit.fluxcd.io/name: shop
    helm.toolkit.fluxcd.io/name: shop
    applyset.kubernetes.io/part-of: applyset-x-v1
  annotations:
    note: x
    private.example/a: x
    argocd.argoproj.io/tracking-id: "shop:/ConfigMap:marks/cm"
    meta.helm.sh/release-name: shop
    kubectl.kubernetes.io/last-applied-configuration: "{}"`))
	tenant.spawn("marks", "marks-a")
	tenant.has(ref("ConfigMap", "marks-a", "cm"), "{.metadata.labels} {.metadata.annotations}",
		`{"app":"shop","app.kubernetes.io/created-by":"accurate"} `+
			`{"accurate.cybozu.com/from":"marks","accurate.cybozu.com/propagate":"update","note":"x"}`)
}

func allocatedFields(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "alloc")
	service := object("Service", "alloc", "web", update,
		"spec: {type: NodePort, selector: {app: a}, ports: [{port: 80}]}")
	tenant.create(service,
		object("Service", "alloc", "headless", update, "spec: {clusterIP: None}"),
		object("ServiceAccount", "alloc", "robot", update, "secrets: [{name: token}]"),
		object("Job", "alloc", "setup", update,
			"spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: none}]}}}"))
	tenant.spawn("alloc", "alloc-a")
	tenant.has(ref("Service", "alloc-a", "headless"), "{.spec.clusterIP}", "None")
	tenant.has(ref("ServiceAccount", "alloc-a", "robot"), "{.secrets}", "")

	const allocated = "{.metadata.uid} {.spec.clusterIP} {.spec.ports[0].nodePort}"
	copied := tenant.get(ref("Service", "alloc-a", "web"))
	before := field(copied, allocated)
	tenant.patch(copied, `{"metadata":{"annotations":{"lb.example/pool":"blue"}}}`)
	tenant.patch(ref("ServiceAccount", "alloc-a", "robot"), `{"secrets":[{"name":"local"}]}`)
	tenant.sync("alloc", "alloc-a")
	for _, write := range c.writes("/namespaces/alloc-a/") {
		if strings.HasPrefix(write, "PUT") {
			t.Errorf("the operator fights: %s", write)
		}
	}
	tenant.patch(service, `{"spec":{"selector":{"app":"b"}}}`)
	tenant.await(copied, `{.spec.selector.app} {.metadata.annotations.lb\.example/pool} `+allocated, "b blue "+before)
}

func immutableChanges(t *testing.T, c *cluster) {
	tenant := c.newTree(t, "imm")
	tenant.spawn("imm", "imm-a")

	// The child's binding names another role, which no update can change. Its finalizer does not save it.
	own := binding("imm-a", "people", "", "ClusterRole", "edit", "ann")
	own.SetFinalizers([]string{"example.test/hold"})
	tenant.create(own, binding("imm", "people", update, "ClusterRole", "view", "ann"))
	tenant.await(own, "{.roleRef.name}", "view")
	tenant.awaitEvent("imm-a", "Recreated", "cannot change")
	tenant.awaitEvent("imm-a", "Deleted", "deleted RoleBinding people, to recreate it")

	tenant.create(object("Secret", "imm-a", "typed", "", "type: example.test/old"),
		object("Secret", "imm", "typed", update,
			"metadata: {annotations: {pando.dev/on-conflict: overwrite}}\ntype: example.test/new"))
	tenant.await(ref("Secret", "imm-a", "typed"), "{.type}", "example.test/new")

	const claim = "spec: {resources: {requests: {storage: 1Gi}}, accessModes: "
	own = object("PersistentVolumeClaim", "imm-a", "logs", "", claim+"[ReadWriteMany]}")
	tenant.create(own, object("PersistentVolumeClaim", "imm", "logs", update,
		"metadata: {annotations: {pando.dev/on-conflict: overwrite}}\n"+claim+"[ReadWriteOnce]}"))
	tenant.awaitStalled("imm", "imm-a", "CopyFailed", "PersistentVolumeClaim logs", "would lose its data")
	tenant.has(own, "{.metadata.uid}{.metadata.deletionTimestamp}", string(own.GetUID()))
}

func policyWins(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "wins")
	tenant.spawn("wins", "wins-a")
	for _, policy := range []struct{ kind, own, source, template, want string }{
		{"NetworkPolicy", "spec: {ingress: [{}]}", "spec: {policyTypes: [Ingress]}", "{.spec.ingress}", ""},
		{"ResourceQuota", "spec: {hard: {pods: 99}}", "spec: {hard: {pods: 1}}", "{.spec.hard.pods}", "1"},
		{"LimitRange", "spec: {limits: [{type: Pod, max: {cpu: 99}}]}", "spec: {limits: [{type: Pod, max: {cpu: 1}}]}",
			"{.spec.limits[0].max.cpu}", "1"},
		{"Role", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`, "rules: []", "{.rules[*].verbs}", ""},
		{"RoleBinding", "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: User, name: bob}]",
			"roleRef: {kind: ClusterRole, name: view}", "{.subjects}", ""},
	} {
		admin.create(object(policy.kind, "wins-a", "p", "", policy.own),
			object(policy.kind, "wins", "p", update, policy.source))
		tenant.await(ref(policy.kind, "wins-a", "p"), policy.template+" "+fromField, policy.want+" wins")
	}

	// These annotations leave no room for the annotations of a copy.
	padded := fmt.Sprintf(
		`{"metadata":{"annotations":{"accurate.cybozu.com/from":null,"pad":%q}},"spec":{"ingress":[{}]}}`,
		strings.Repeat("x", 256<<10-50))
	tenant.patch(ref("NetworkPolicy", "wins-a", "p"), padded)
	tenant.await(ref("NetworkPolicy", "wins-a", "p"), "{.spec.ingress}"+fromField, "wins")

	tenant.patch(ref("RoleBinding", "wins-a", "p"), `{"metadata":{"finalizers":["example.test/hold"]}}`)
	admin.delete(ref("RoleBinding", "wins", "p"))
	tenant.awaitGone(ref("RoleBinding", "wins-a", "p"))
}

// forbid has the API server refuse an object of that name in one namespace, until the returned binding is deleted.
func (u *user) forbid(resource, namespace, name string, probe *obj) *obj {
	u.t.Helper()
	id := namespace + "-" + name
	rule := object("ValidatingAdmissionPolicyBinding", "", id, "",
		"spec: {policyName: "+id+", validationActions: [Deny]}")
	u.create(object("ValidatingAdmissionPolicy", "", id, "", `
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [`+resource+
		`], resourceNames: [`+name+`]}]
  validations: [{expression: "!request.namespace.startsWith('`+namespace+`')", message: not here}]`), rule)
	sandboxtest.Eventually(u.t, "the admission policy", func() error {
		if err := u.server.Create(u.t.Context(), probe.DeepCopy(), client.DryRunAll); err == nil ||
			!strings.Contains(err.Error(), "not here") {
			return errors.Join(errors.New("it is not in force"), err)
		}
		return nil
	})
	return rule
}

func policyBeforeAccess(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "fence")
	admin.create(object("NetworkPolicy", "fence", "deny", update, "spec: {}"),
		object("ResourceQuota", "fence", "quota", update, "spec: {hard: {pods: 1}}"),
		object("LimitRange", "fence", "limits", update, "spec: {limits: [{type: Pod, max: {cpu: 1}}]}"),
		configMap("fence", "cm", update, "v"), namespace("fence-bad-probe"))
	tenant.spawn("fence", "fence-a")
	writes := strings.Join(c.writes("/namespaces/fence-a/"), "\n")
	for _, restriction := range []string{"networkpolicies", "resourcequotas", "limitranges"} {
		if at := strings.LastIndex(writes, restriction); at < 0 || at > strings.Index(writes, "rolebindings") {
			t.Errorf("%s do not come before the first RoleBinding:\n%s", restriction, writes)
		}
	}

	rule := admin.forbid("networkpolicies", "fence-bad", "deny",
		object("NetworkPolicy", "fence-bad-probe", "deny", "", "spec: {}"))
	tenant.create(sub("fence", "fence-bad"))
	tenant.awaitStalled("fence", "fence-bad", "CopyFailed", "NetworkPolicy deny", "not here")
	admin.has(ref("ConfigMap", "fence-bad", "cm"), "{.data.k}", "v")
	admin.lacks(ref("RoleBinding", "fence-bad", tenant.name))

	admin.delete(rule)
	tenant.awaitReady("fence", "fence-bad")
	admin.get(ref("RoleBinding", "fence-bad", tenant.name))
}

func oneBadObject(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newTree(t, "bad")
	tenant.spawn("bad", "bad-a")
	tenant.spawn("bad", "bad-b")
	admin.forbid("configmaps", "bad-a", "a-first", configMap("bad-a", "a-first", "", ""))
	tenant.create(configMap("bad", "a-first", update, "v"), configMap("bad", "b-second", update, "v"))
	tenant.awaitStalled("bad", "bad-a", "CopyFailed", "ConfigMap a-first", "not here")
	tenant.await(ref("ConfigMap", "bad-a", "b-second"), "{.data.k}", "v")
	tenant.await(ref("ConfigMap", "bad-b", "a-first"), "{.data.k}", "v")
	tenant.awaitReady("bad", "bad-b")

	tenant.create(ref("ServiceAccount", "bad", "robot"), object("Secret", "bad", "token", update,
		"metadata: {annotations: {kubernetes.io/service-account.name: robot}}\ntype: "+
			"kubernetes.io/service-account-token"))
	tenant.awaitStalled("bad", "bad-b", "CopyFailed", "Secret token", "cannot be copied")
}
