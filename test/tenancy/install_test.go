package tenancy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/manifest"
)

func subNamespaceCRD() *obj { return ref("CustomResourceDefinition", "", names.SubNamespaceCRD) }

// TestInstall follows one cluster from Accurate to Pando, and on to no operator at all.
func TestInstall(t *testing.T) {
	t.Parallel()
	c := &cluster{Server: sandboxtest.Start(t)}
	admin := c.admin(t)
	c.Kubectl(t, "apply", "-f", "testdata/accurate-crd.yaml")
	c.Kubectl(t, "wait", "--for=condition=Established", "crd/"+names.SubNamespaceCRD)
	c.Kubectl(t, "apply", "--server-side", "--field-manager=accurate-controller", "-f", "testdata/accurate-tree.yaml")
	c.Kubectl(t, "create", "-f", "testdata/accurate.yaml")
	copied := admin.get(ref("ConfigMap", "shop-dev", "settings"))

	// Accurate is in the way until it is taken over.
	_, err := admin.tryPando("install")
	refused(t, err, "pando install --take-over")
	contains(t, admin.pando("install", "--take-over", "--dry-run"),
		"delete ValidatingWebhookConfiguration accurate-validating", "scaled to zero")
	admin.lacks(namespace(names.Namespace))
	admin.pando("install", "--take-over", "--image", "example.test/pando:1")
	admin.lacks(ref("ValidatingWebhookConfiguration", "", "accurate-validating"))
	admin.lacks(ref("MutatingWebhookConfiguration", "", "accurate-mutating"))
	admin.has(ref("Deployment", "accurate", "accurate-controller-manager"), "{.spec.replicas}", "0")
	admin.has(subNamespaceCRD(),
		`{.metadata.annotations.cert-manager\.io/inject-ca-from}{.spec.conversion.webhook.clientConfig.service.name}`,
		names.Webhooks)
	admin.has(ref("Deployment", names.Namespace, names.Operator),
		"{.spec.replicas} {..containers[0].image} {..runAsNonRoot}", "2 example.test/pando:1 true")
	if out := admin.pando("install", "--image", "example.test/pando:1"); !strings.HasSuffix(out, " unchanged\n") ||
		strings.ContainsAny(out, ",+~") {
		t.Errorf("the second install did something:\n%s", out)
	}
	// Pod Security admits the operator's pods in a restricted namespace.
	admin.await(ref("Deployment", names.Namespace, names.Operator), "{.status.replicas}", "2")
	// The API server cannot reach pods that do not run.
	clients, err := install.Connect(c.Config)
	must(t, err)
	refused(t, clients.Wait(t.Context(), &apply.Result{}, install.Options{
		Spec:  install.Spec{Controllers: install.Controllers{install.Tenants}},
		Apply: apply.Options{Timeout: time.Second},
	}), "--webhook-port")
	// An install that names no image or port keeps those that work.
	admin.pando("install", "--webhook-port=10250")
	contains(t, admin.pando("install"), " unchanged")
	admin.has(ref("Deployment", names.Namespace, names.Operator),
		"{..containers[0].image} {..containers[0].ports[0].containerPort} {..args[3]}",
		"example.test/pando:1 10250 --webhook-addr=:10250")

	// The operator runs on Accurate's config, migrates what was stored as v1, and leaves the copies as they are.
	c.configFile = t.TempDir() + "/config.yaml"
	c.setConfig(t, field(admin.get(ref("ConfigMap", names.Namespace, names.Config)), `{.data.config\.yaml}`))
	c.runOperator(t, "--config-file", c.configFile)
	admin.await(subNamespaceCRD(), "{.status.storedVersions}", `["v2"]`)
	admin.awaitReady("shop", "shop-dev")
	admin.awaitStalled("shop", "default", "Conflict")
	awaitIdle(t, c.operator)
	admin.has(copied, "{.metadata.uid} {.metadata.resourceVersion}",
		fmt.Sprint(copied.GetUID(), " ", copied.GetResourceVersion()))
	admin.has(namespace("shop-dev"), "{.metadata.labels.team}", "shop")
	admin.patch(ref("ConfigMap", "shop", "settings"), labelPatch("app", ""))
	admin.await(copied, "{.metadata.labels.app}", "")
	admin.patch(namespace("shop"), labelPatch("team", ""))
	admin.await(namespace("shop-dev"), "{.metadata.labels.team}", "")
	admin.spawn("shop", "shop-prod")

	// An uninstall leaves everything of the users', and nothing that waits.
	c.operator.Kill()
	admin.pando("uninstall")
	admin.lacks(ref("Deployment", names.Namespace, names.Operator))
	admin.lacks(ref("ClusterRole", "", names.Operator))
	admin.lacks(ref("Secret", names.Namespace, names.WebhookSecret))
	admin.has(sub("shop", "shop-dev"), "{.status.state}{.metadata.finalizers}", "Ready")
	admin.has(copied, "{.metadata.uid}", string(copied.GetUID()))
	admin.delete(sub("shop", "shop-prod"))
	admin.lacks(sub("shop", "shop-prod"))
	admin.has(namespace("shop-prod"), "{.status.phase}", "Active")
	contains(t, admin.pando("uninstall"), "nothing to do")

	// Outside a pod, the operator installs what it needs by itself, and only once.
	c.proxy = apiproxy.Start(t, c.Config)
	c.operator = operatortest.New(t, c.proxy.Kubeconfig).Start(t)
	admin.await(sub("shop", "shop-dev"), "{.metadata.finalizers[*]}", "accurate.cybozu.com/finalizer")
	admin.pando("apply", "-f", "../../examples/tenants", "--wait")
	admin.has(ref("NetworkPolicy", "team-shop-preview", "same-namespace-only"), fromField, "team-shop-dev")
	awaitIdle(t, c.operator)
	c.operator.Stop(t)
	c.proxy.Reset()
	awaitIdle(t, c.operator.Start(t))
	equal(t, c.writes(""), nil)

	// Deleting the CRD deletes every SubNamespace, and no namespace, even if the operator hears of it late.
	c.operator.Kill()
	admin.delete(subNamespaceCRD())
	c.operator.Start(t)
	admin.awaitGone(subNamespaceCRD())
	for _, name := range []string{"shop-dev", "team-shop-dev", "team-shop-preview"} {
		admin.has(namespace(name), "{.status.phase}", "Active")
	}
	admin.sync("shop", "shop-dev")

	c.operator.Kill()
	inTurn(t, c, openShiftAssignsTheIDs, imageMustPull)
}

func TestKustomizeBaseIsWhatInstallApplies(t *testing.T) {
	t.Parallel()
	byName := func(objects []manifest.Object, err error) map[string]map[string]any {
		must(t, err)
		contents := map[string]map[string]any{}
		for _, o := range objects {
			contents[o.GetKind()+" "+o.GetName()] = o.Object
		}
		return contents
	}
	printed := (&user{t: t, kubeconfig: "none"}).pando("install", "-o", "yaml")
	equal(t, byName(manifest.Parse("printed", []byte(printed))),
		byName(manifest.Read(t.Context(), manifest.Input{Kustomize: "../../deploy"})))
}

func TestTheUnpublishedImageIsAWarning(t *testing.T) {
	t.Parallel()
	for flag, warns := range map[string]bool{"--image=": true, "--image=example.test/pando:1": false} {
		var out, errOut strings.Builder
		argv := []string{"pando", "install", "-o", "yaml", flag}
		equal(t, cli.Run(t.Context(), argv, cli.Streams{Out: &out, ErrOut: &errOut}), 0)
		equal(t, strings.Contains(errOut.String(), "is not published"), warns)
	}
}

// openShiftAssignsTheIDs has only the API by which OpenShift is known, and not its admission.
func openShiftAssignsTheIDs(t *testing.T, c *cluster) {
	admin := c.admin(t)
	ids := func() error {
		admin.pando("install", "--controllers=clusters", "--backup-claim=backups")
		operator := admin.get(ref("Deployment", names.Namespace, names.Operator))
		if got := field(operator, "{..runAsUser}{..runAsGroup}{..fsGroup}"); got != "" {
			return fmt.Errorf("the pod asks for %s", got)
		}
		return nil
	}
	equal(t, fmt.Sprint(ids()), "the pod asks for 65532") // the group of the backups' volume
	admin.create(object("CustomResourceDefinition", "", "securitycontextconstraints.security.openshift.io", "", `
spec:
  group: security.openshift.io
  scope: Cluster
  names: {kind: SecurityContextConstraints, plural: securitycontextconstraints}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`))
	sandboxtest.Eventually(t, "an install without IDs", ids)
}

func TestBadFlags(t *testing.T) {
	t.Parallel()
	for command, reason := range map[string]string{
		"operator --controllers tenants,nope":                    `there is no controller "nope"`,
		"install --controllers=":                                 "--controllers is empty",
		"operator --feature-gates Other=true":                    `there is no gate "Other"`,
		"install --feature-gates DisablePropagateGenerated=some": "must be true or false",
		"install -o yaml --config-file testdata/missing.yaml":    "testdata/missing.yaml",
		"install -o yaml --config-file testdata/accurate.yaml":   "testdata/accurate.yaml:",
		"install -o yaml --webhook-port 443":                     "--webhook-port cannot be 443",
		"ns move one":                                            "expected NAME PARENT",
	} {
		_, err := (&user{t: t, kubeconfig: "none"}).tryPando(strings.Fields(command)...)
		refused(t, err, reason)
	}
}
