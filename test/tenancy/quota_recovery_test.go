package tenancy_test

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// withWebhook sends the pods that have the label `via: NAME` to a copy of the operator's webhook at another address.
func (u *user) withWebhook(name, url string, caBundle []byte) {
	config := &registrationv1.ValidatingWebhookConfiguration{}
	must(u.t, u.server.Get(u.t.Context(), client.ObjectKey{Name: names.Webhooks}, config))
	config.ObjectMeta = metav1.ObjectMeta{Name: name}
	config.Webhooks = slices.DeleteFunc(config.Webhooks, func(w registrationv1.ValidatingWebhook) bool {
		return w.Name != "usage.quota.pando.dev"
	})
	hook := &config.Webhooks[0]
	hook.ClientConfig.URL, hook.TimeoutSeconds = &url, new(int32(30))
	hook.ClientConfig.CABundle = append(hook.ClientConfig.CABundle, caBundle...)
	hook.ObjectSelector = &metav1.LabelSelector{MatchLabels: pairs("via=" + name)}
	must(u.t, u.server.Create(u.t.Context(), config))
}

func podVia(webhook, namespace, name string) *obj {
	pod := podWith(namespace, name, "")
	pod.SetLabels(pairs("via=" + webhook))
	return pod
}

// startStandby runs a second replica, which alone admits the pods with the label `via: standby`. namespace is one
// under a quota.
func (c *cluster) startStandby(t *testing.T, proxy *apiproxy.Proxy, namespace string) (stop func()) {
	admin := c.admin(t)
	standby := operatortest.New(t, proxy.Kubeconfig).Start(t)
	// Outside a pod only the leader is called, so the pods are split between the two as a Service would.
	admin.withWebhook("standby", "https://"+standby.Webhooks+"/validate-usage", nil)
	c.Kubectl(t, "patch", "validatingwebhookconfiguration", names.Webhooks, "-p", `{"webhooks":[{
		"name":"usage.quota.pando.dev",
		"objectSelector":{"matchExpressions":[{"key":"via","operator":"NotIn","values":["standby"]}]}}]}`)
	const calls = `controller_runtime_webhook_requests_total{code="200",webhook="/validate-usage"}`
	sandboxtest.Eventually(t, "the API server to split the pods", func() error {
		leader, other := c.operator.Metric(t, calls), standby.Metric(t, calls)
		err := admin.server.Create(t.Context(), podVia("standby", namespace, "probe"), client.DryRunAll)
		if c.operator.Metric(t, calls) != leader || standby.Metric(t, calls) == other {
			return errors.Join(errors.New("it has not"), err)
		}
		return err
	})
	return func() {
		c.Kubectl(t, "delete", "validatingwebhookconfiguration", "standby")
		standby.Stop(t)
	}
}

func quotaOnTwoReplicas(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "two", "two-a", "two-b")
	admin.limit("two", "pods: 20")
	defer c.startStandby(t, c.proxy, "two")()

	namespaces := []string{"two", "two-a", "two-b"}
	for round, admitted := range []int{20, 15} {
		equal(t, tenant.race(func(i int) *obj {
			return podVia([]string{"leader", "standby"}[i%2], namespaces[i%3], fmt.Sprint("pod-", round, "-", i))
		}), admitted)
		admin.patch(budget("two", ""), `{"spec":{"hard":{"pods":"35"}}}`)
	}
	stored := c.Kubectl(t, "get", "pods", "-A", "-l", "via", "-o", "name")
	equal(t, strings.Count(stored, "\n"), 35)
	tenant.awaitUse("two", "pods: 35/35")
}

// quotaOnALaggingReplica has a replica whose watches bring no change to a namespace or a quota.
func quotaOnALaggingReplica(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "lag", "lag-a", "lag-a1")
	tenant.spawn("lag", "lag-full")
	admin.limit("lag", "pods: 9")
	admin.limit("lag-full", "pods: 0")
	proxy := apiproxy.Start(t, c.proxy.Config)
	proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		watched := path.Base(r.URL.Path)
		return r.URL.Query().Has("watch") && (watched == "namespaces" || watched == "subtreequotas")
	}, apiproxy.Hang))
	defer c.startStandby(t, proxy, "lag")()

	pod := func() *obj { return podVia("standby", "lag-a1", "pod") }
	sandboxtest.Eventually(t, "a request that reads only its own namespace", func() error {
		proxy.Reset()
		must(t, tenant.server.Create(t.Context(), pod(), client.DryRunAll))
		if reads := slices.DeleteFunc(proxy.Requests(), func(r apiproxy.Request) bool {
			return path.Dir(r.Path) != "/api/v1/namespaces" || !strings.HasPrefix(path.Base(r.Path), "lag")
		}); len(reads) != 1 {
			return fmt.Errorf("it read %v", reads)
		}
		return nil
	})
	admin.patch(namespace("lag-a"), labelPatch(parentLabel, "lag-full"))
	refused(t, tenant.tryCreate(pod()), "SubtreeQuota lag-full/budget")
	tenant.awaitUse("lag", "pods: 0/9")
	refused(t, tenant.tryCreate(pod()), "SubtreeQuota lag-full/budget")
}

// quotaAcrossARestart has a pod that is admitted before the operator is killed, and stored after it has counted again.
func quotaAcrossARestart(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "late", "late-a")
	admin.limit("late", "pods: 1")
	release := make(chan struct{})
	slow := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		dryRun := *review.Request.DryRun
		if !dryRun {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: !dryRun}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(slow.Close)
	admin.withWebhook("slow", slow.URL,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: slow.Certificate().Raw}))
	sandboxtest.Eventually(t, "the slow webhook", func() error {
		if tenant.server.Create(t.Context(), podVia("slow", "late", "probe"), client.DryRunAll) == nil {
			return errors.New("it is not called")
		}
		return nil
	})

	const calls = `controller_runtime_webhook_requests_total{code="200",webhook="/validate-usage"}`
	answered, stored := c.operator.Metric(t, calls), make(chan error, 1)
	go func() { stored <- tenant.tryCreate(podVia("slow", "late-a", "in-flight")) }()
	sandboxtest.Eventually(t, "the operator's answer", func() error {
		if c.operator.Metric(t, calls) == answered {
			return errors.New("there is none")
		}
		return nil
	})
	tenant.has(budget("late", ""), "{.status.reservations[*].name}", "in-flight")
	c.operator.Kill()
	c.operator.Start(t)
	admin.patch(budget("late", ""), `{"spec":{"hard":{"services":"1"}}}`)
	admin.awaitEnforced("late")
	refused(t, tenant.tryCreate(podWith("late", "second", "")), "used: pods=1")
	close(release)
	must(t, <-stored)
	tenant.awaitUse("late", "pods: 1/1, services: 0/1")

	// At rest, a restart writes nothing.
	admin.delete(ref("ValidatingWebhookConfiguration", "", "slow"))
	c.operator.Stop(t)
	c.proxy.Reset()
	c.operator.Start(t)
	admin.patch(budget("late", ""), `{"spec":{"hard":{"services":"2"}}}`)
	admin.awaitEnforced("late")
	equal(t, slices.Compact(c.writes("subtreequotas")),
		[]string{"PUT /apis/pando.dev/v1alpha1/namespaces/late/subtreequotas/budget/status"})
}

func quotaWithoutOperator(t *testing.T, c *cluster) {
	admin, tenant := c.admin(t), c.newPodTree(t, "dark")
	other := c.newPodTree(t, "lit", "lit-a", "lit-b")
	admin.limit("dark", "pods: 1, secrets: 1")
	tenant.create(object("Service", "dark", "web", "", twoPorts("")))
	admin.create(namespace("dark-new", parentLabel+"=dark"))
	admin.patch(namespace("lit-a"), labelPatch(parentLabel, "dark"))
	c.operator.Kill()

	admin.awaitAccounts("dark-new")
	for _, name := range []string{"dark", "dark-new", "lit-a", "lit-b"} {
		refused(t, admin.tryCreate(podWith(name, "a", "")), `failed calling webhook "usage.quota.pando.dev"`)
	}
	refused(t, tenant.tryCreate(object("Secret", "dark", "a", "", "")), "counts.quota.pando.dev")
	refused(t, tenant.tryPatch(namespace("dark"), labelPatch(quotaLabel, "")), "failed calling webhook")
	refused(t, admin.tryCreate(budget("lit", "pods: 1")), "failed calling webhook")
	other.create(podWith("lit", "a", ""), object("Secret", "lit", "a", "", ""))
	tenant.create(ref("ServiceAccount", "dark", "uncounted"))
	tenant.patch(ref("Service", "dark", "web"), labelPatch("stage", "dev"))
	tenant.delete(ref("Service", "dark", "web"))

	// An install leaves alone the rules that the operator wrote.
	admin.pando("install")
	contains(t, field(admin.get(ref("ValidatingWebhookConfiguration", "", names.Webhooks)),
		`{.webhooks[?(@.name=="counts.quota.pando.dev")].rules[*].resources}`), "secrets")
	c.operator.Start(t)
	admin.create(podWith("lit-b", "a", ""))
	refused(t, admin.tryCreate(podWith("dark-new", "a", "")), "exceeded quota")
}

// quotaWithoutCRD runs the operator on what an earlier release installed, and then upgrades that.
func quotaWithoutCRD(t *testing.T, c *cluster) {
	admin, crd := c.admin(t), ref("CustomResourceDefinition", "", names.SubtreeQuotaCRD)
	c.operator.Stop(t)
	admin.delete(crd)
	admin.awaitGone(crd)
	var removals []string
	for _, name := range []string{"subtreequotas", "usage", "counts", "growth"} {
		removals = append(removals, fmt.Sprintf(`{"name":"%s.quota.pando.dev","$patch":"delete"}`, name))
	}
	c.Kubectl(t, "patch", "validatingwebhookconfiguration", names.Webhooks,
		"-p", `{"webhooks":[`+strings.Join(removals, ",")+`]}`)
	c.operator.Start(t)
	tenant := c.newPodTree(t, "old", "old-a")
	tenant.create(podWith("old-a", "a", ""))
	admin.await(namespace("dark"), quotaLabelField, "")

	admin.pando("install")
	admin.has(ref("ClusterRole", "", names.CountsRole), "{.rules[*]}", "") // no quota is left to need them
	sandboxtest.Eventually(t, "the running operator to take up quotas", func() error {
		return admin.tryCreate(budget("old", "pods: 1"))
	})
	admin.awaitEnforced("old")
	refused(t, tenant.tryCreate(podWith("old", "b", "")), "used: pods=1")
}
