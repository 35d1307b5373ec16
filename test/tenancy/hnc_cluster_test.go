package tenancy_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	hncQuota     = "hrq.hnc.x-k8s.io"
	hncDepth     = ".tree.hnc.x-k8s.io/depth"
	hncPropagate = "propagate.hnc.x-k8s.io/"
)

// hncInstallation is HNC's manager and webhooks. Their Service does not exist, so they fail closed, as HNC's do.
const hncInstallation = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: hnc-controller-manager, namespace: hnc-system}
spec:
  selector: {matchLabels: {control-plane: controller-manager}}
  template:
    metadata: {labels: {control-plane: controller-manager}, finalizers: [example.test/still-running]}
    spec:
      containers:
      - name: manager
        image: example.test/hnc-manager:v1.1.0
        command: [/manager]
        args: [--excluded-namespace=kube-system, --excluded-namespace=hnc-system, --enable-hrq,
          --nopropagation-label=cattle.io/creator=norman, --managed-namespace-label, 'example\.test/.*']
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1alpha2.resources.hnc.x-k8s.io}
spec:
  {group: resources.hnc.x-k8s.io, version: v1alpha2, groupPriorityMinimum: 10, versionPriority: 10,
    service: {namespace: hnc-system, name: hnc-resourcelist, port: 7443}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hnc-mutating-webhook-configuration}
webhooks:
- name: namespacelabel.hnc.x-k8s.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig: {service: {namespace: hnc-system, name: hnc-webhook-service}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE, UPDATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hnc-validating-webhook-configuration}
webhooks:
- name: namespaces.hnc.x-k8s.io
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: hnc-system, name: hnc-webhook-service}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: ["*"]}]
- name: subnamespaceanchors.hnc.x-k8s.io
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: hnc-system, name: hnc-webhook-service}}
  rules: [{apiGroups: [hnc.x-k8s.io], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]
`

func hncCRDs(t *testing.T) string {
	if os.Getenv("PANDO_TESTDATA") == "" {
		t.Skip("PANDO_TESTDATA is not set")
	}
	return filepath.Join(os.Getenv("PANDO_TESTDATA"), "hnc")
}

func hncObject(kind, namespace, name, body string) *obj {
	o := object(kind, namespace, name, "", body)
	o.SetAPIVersion("hnc.x-k8s.io/v1alpha2")
	return o
}

func annotatedForHNC(o *obj, key, value string) *obj {
	o.SetAnnotations(map[string]string{hncPropagate + key: value})
	return o
}

// hncWriter writes what HNC's manager would, under its name.
type hncWriter struct{ *user }

// namespace makes the last of path, which starts at a root. anchor is the spec of its anchor, if it has one.
func (h hncWriter) namespace(path, anchor string, labels ...string) {
	lineage := strings.Split(path, "/")
	slices.Reverse(lineage)
	for depth, above := range lineage {
		labels = append(labels, fmt.Sprint(above, hncDepth, "=", depth))
	}
	name, parent := lineage[0], append(lineage, "")[1]
	ns := namespace(name, append(labels, "hnc.x-k8s.io/included-namespace=true")...)
	if anchor != "" {
		ns.SetAnnotations(pairs("hnc.x-k8s.io/subnamespace-of=" + parent))
		h.create(hncObject("SubnamespaceAnchor", parent, name,
			"metadata: {finalizers: [hnc.x-k8s.io]}\nstatus: {status: Ok}\nspec: "+anchor))
		h.patch(hncObject("HierarchyConfiguration", parent, "hierarchy", ""),
			`{"metadata":{"finalizers":["hnc.x-k8s.io/hasSubnamespace"]}}`)
	}
	h.create(ns, hncObject("HierarchyConfiguration", name, "hierarchy", fmt.Sprintf("spec: {parent: %q}", parent)))
}

// source creates o, and its copies in the given namespaces.
func (h hncWriter) source(o *obj, copiedTo ...string) {
	for _, namespace := range copiedTo {
		copied := o.DeepCopy()
		copied.SetNamespace(namespace)
		copied.SetAnnotations(nil)
		copied.SetLabels(pairs("hnc.x-k8s.io/inherited-from="+o.GetNamespace(),
			"app.kubernetes.io/managed-by=hnc.x-k8s.io"))
		h.create(copied)
	}
	h.create(o)
}

// newHNCCluster has HNC's objects for these trees, where * marks a subnamespace, and not yet its manager.
//
//	acme ─┬─ web* ── preview*      other ── lab*      solo
//	      └─ billing
func newHNCCluster(t *testing.T) *cluster {
	crds := hncCRDs(t)
	c := &cluster{Server: sandboxtest.Start(t)}
	c.Kubectl(t, "create", "-f", crds)
	c.Kubectl(t, "wait", "--for=condition=Established", "-f", crds)
	h := hncWriter{c.admin(t)}
	h.server = client.WithFieldOwner(h.server, "manager")
	h.create(namespace("hnc-system"), hncObject("HNCConfiguration", "", "config", `
spec:
  resources:
  - {resource: secrets, mode: Propagate}
  - {resource: configmaps, mode: AllowPropagate}
  - {group: networking.k8s.io, resource: networkpolicies}
  - {resource: limitranges, mode: Ignore}`))

	const org, env = "example.test/org=acme", "example.test/env=dev"
	h.namespace("acme", "", org)
	h.patch(hncObject("HierarchyConfiguration", "acme", "hierarchy", ""),
		`{"spec":{"allowCascadingDeletion":true,"labels":[{"key":"example.test/org","value":"acme"}]}}`)
	h.namespace("acme/web", "{labels: [{key: example.test/env, value: dev}, {key: example.test/org, value: own}]}",
		org, env)
	h.namespace("acme/web/preview", "{}", org, env)
	h.namespace("acme/billing", "", org)
	h.namespace("other", "")
	h.namespace("other/lab", "{}")
	h.namespace("solo", "")

	secret := func(name, body string) *obj {
		return object("Secret", "acme", name, "", "data: {k: "+secretValue+"}\n"+body)
	}
	all := []string{"web", "preview", "billing"}
	h.source(binding("acme", "owners", "", "ClusterRole", "admin", "alice"), all...)
	h.source(annotatedForHNC(binding("acme", "devs", "", "ClusterRole", "edit", "bob"), "treeSelect", "!billing"),
		"web", "preview")
	h.source(annotatedForHNC(binding("acme", "top", "", "ClusterRole", "admin", "carol"), "none", "true"))
	h.source(binding("web", "testers", "", "ClusterRole", "view", "carol"), "preview")
	h.source(binding("other", "owners", "", "ClusterRole", "admin", "dave"), "lab")
	h.source(secret("pull", "immutable: true"), all...)
	h.source(annotatedForHNC(secret("skips-a-level", ""), "select", "preview"+hncDepth), "preview")
	h.source(secret("release", "type: helm.sh/release.v1"))
	h.source(secret("held", "metadata: {finalizers: [example.test/held]}"))
	h.source(secret("rancher", "metadata: {labels: {cattle.io/creator: norman}}"))
	h.source(annotatedForHNC(configMap("acme", "shared", "", "a"), "all", "true"), all...)
	h.source(annotatedForHNC(configMap("acme", "dev", "", "a"), "select", env), "web", "preview")
	h.source(configMap("acme", "private", "", "a"))
	h.source(object("NetworkPolicy", "acme", "team", "", `
spec:
  podSelector: {}
  ingress: [{from: [{namespaceSelector: {matchExpressions: [{key: acme`+hncDepth+`, operator: Exists}]}}]}]`), all...)
	h.source(object("LimitRange", "acme", "old", "", "spec: {limits: []}"), "web")

	h.create(hncObject("HierarchicalResourceQuota", "acme", "budget", "spec: {hard: {services: 2}}"),
		hncObject("HierarchicalResourceQuota", "solo", "jobs",
			"spec: {hard: {count/jobs.batch: 1, count/deployments.apps: 0}}"))
	for _, namespace := range append(all, "acme") {
		h.create(annotatedForHNC(object("ResourceQuota", namespace, hncQuota, "",
			`{metadata: {labels: {hnc.x-k8s.io/hrq: "true"}}, spec: {hard: {services: 2}}}`), "none", "true"))
	}
	return c
}

func hncNamespaces() []string { return strings.Fields("acme web preview billing other lab solo") }

// holdings lists the tenants' namespaces and objects, each with its UID and content.
func (u *user) holdings() (all []string) {
	for _, kind := range strings.Fields("Namespace RoleBinding Secret ConfigMap NetworkPolicy LimitRange") {
		objects, err := u.tryList(kind, "")
		must(u.t, err)
		for _, o := range objects {
			ours := slices.Contains(hncNamespaces(), o.GetNamespace()) ||
				kind == "Namespace" && slices.Contains(hncNamespaces(), o.GetName())
			if ours && o.GetName() != "kube-root-ca.crt" {
				content := maps.Clone(o.Object)
				delete(content, "metadata")
				all = append(all, fmt.Sprint(o.GetNamespace(), "/", o.GetName(), " ", o.GetUID(), content))
			}
		}
	}
	return all
}

// access asks the API server where each tenant may read Secrets, list pods and grant roles.
func (u *user) access() (allowed []string) {
	for _, name := range []string{"alice", "bob", "carol", "dave"} {
		for _, namespace := range hncNamespaces() {
			for _, asked := range []authorizationv1.ResourceAttributes{
				{Verb: "get", Resource: "secrets"}, {Verb: "list", Resource: "pods"},
				{Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "rolebindings"},
			} {
				asked.Namespace = namespace
				review := &authorizationv1.SubjectAccessReview{}
				review.Spec.User, review.Spec.ResourceAttributes = name, &asked
				if must(u.t, u.server.Create(u.t.Context(), review)); review.Status.Allowed {
					allowed = append(allowed, name+" "+asked.Resource+" "+namespace)
				}
			}
		}
	}
	return allowed
}
