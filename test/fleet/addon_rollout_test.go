package fleet_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func (f *addonFleet) rollout(t *testing.T) {
	hub := f.hub(t)
	addon, source := f.declare(t, "waves", setting("a", "1")+setting("b", "1"), everyCluster, "interval: 1s",
		"rollout: {waveSize: 2}")
	proxies := []*apiproxy.Proxy{f.proxy}
	for i, member := range f.members {
		f.join(t, "waves", i)
		proxies = append(proxies, member.proxy)
	}
	hub.create(addon)
	if result, err := status.Compute(addon); err != nil || result.Status != status.InProgressStatus {
		t.Errorf("a new Addon is %v, %v", result, err)
	}
	hub.awaitAddon(addon, status.CurrentStatus, "5/5")
	for i := range f.members {
		f.member(t, i).has(delivered("b"), settingValue, "1")
		hub.awaitEvent("waves", "Ready", fmt.Sprint("cluster c", i))
	}
	if table := strings.Fields(hub.pando("get", "addons", "-n", "waves")); strings.Join(table[:7],
		" ") != "NAME CLUSTERS STATUS AGE app 5/5 Ready" {
		t.Errorf("the table is %q", table)
	}

	// At rest, and across a restart, it checks every cluster and writes nowhere.
	f.operator.Stop(t)
	for _, proxy := range proxies {
		proxy.Reset()
	}
	f.operator.Start(t)
	sandboxtest.Eventually(t, "two checks of each cluster", func() error {
		if n := f.operator.Metric(t, `pando_addons_deliveries_total{result="succeeded"}`); n < 10 {
			return fmt.Errorf("there were %v", n)
		}
		return nil
	})
	for i, proxy := range proxies {
		if writes := writesThrough(proxy, ""); writes != nil || len(proxy.Requests()) == 0 {
			t.Errorf("proxy %d had %d requests, with these writes: %q", i, len(proxy.Requests()), writes)
		}
	}

	f.member(t, 3).patch(delivered("a"), withText("drifted"))
	f.member(t, 4).delete(delivered("a"))
	f.member(t, 3).await(delivered("a"), settingValue, "1")
	f.member(t, 4).await(delivered("a"), settingValue, "1")
	hub.awaitEvent("waves", "DriftCorrected", "cluster c3")

	// No member runs pods, so this never becomes ready.
	hub.patch(addon, "spec: {rollout: {timeout: 1s}}")
	hub.patch(source, withText(setting("a", "2")+`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: broken}, spec: {selector: {matchLabels: {a: b}},
 template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: none}]}}}}`))
	hub.await(addon, addonStates, "Failed Failed Pending Pending Pending")
	hub.awaitAddon(addon, status.FailedStatus, "FailureBudgetSpent", "Deployment kube-system/broken")
	f.member(t, 1).has(delivered("a"), settingValue, "2")
	for i := 2; i < 5; i++ {
		f.member(t, i).has(delivered("a"), settingValue, "1")
	}

	// A fixed source goes everywhere, and what has left it is pruned.
	hub.patch(addon, "spec: {rollout: {timeout: 5m}}")
	hub.patch(source, withText(setting("a", "3")))
	f.member(t, 4).await(delivered("a"), settingValue, "3")
	hub.awaitAddon(addon, status.CurrentStatus, "5/5")
	f.member(t, 4).lacks(delivered("b"))
	f.member(t, 1).lacks(resource("Deployment", "kube-system", "broken"))

	// By default the objects outlive the Addon.
	hub.delete(addon)
	hub.lacks(addon)
	f.member(t, 1).has(delivered("a"), settingValue, "3")
}

func (f *addonFleet) selection(t *testing.T) {
	hub := f.hub(t)
	addon, _ := f.declare(t, "members", setting("m", "1"),
		"clusterSelector: {matchLabels: {env: prod}}", "rollout: {waveSize: 100%, maxFailures: 1}",
		"deletionPolicy: Delete")
	hub.create(addon)
	hub.awaitAddon(addon, status.CurrentStatus, "NoClusters")

	first := f.join(t, "members", 1, "env: prod")
	f.join(t, "members", 3, "env: test")
	f.member(t, 1).await(delivered("m"), settingValue, "1")

	// Cluster API comes late. Its Cluster has the labels, and the Secret follows.
	hub.create(resource("CustomResourceDefinition", "", "clusters.cluster.x-k8s.io", `
metadata: {annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
  - {name: v1beta2, served: true, storage: true,
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`))
	second := resource("Cluster", "members", "c2", "metadata: {labels: {env: prod}}", "spec: {paused: true}")
	sandboxtest.Eventually(t, "the CRD", func() error { return hub.client.Create(t.Context(), second) })
	hub.awaitAddon(addon, status.InProgressStatus, "waiting for the Secret c2-kubeconfig")
	f.join(t, "members", 2)
	hub.awaitAddon(addon, status.InProgressStatus, "the cluster is paused")
	f.member(t, 2).lacks(delivered("m"))
	hub.patch(second, "spec: {paused: false}")
	f.member(t, 2).await(delivered("m"), settingValue, "1")

	bad := kubeconfigSecret("members", "bad",
		"users: [{name: u, user: {exec: {command: "+operatortest.SecretValue+"}}}]", "env: prod")
	hub.create(bad)
	hub.awaitAddon(addon, status.CurrentStatus, "WithinFailureBudget", "may not run a program")
	hub.delete(bad)

	hub.patch(first, "metadata: {labels: {env: test}}")
	f.member(t, 1).awaitGone(delivered("m"))
	hub.await(addon, "{.status.clusters[*].name}", "c2")
	hub.delete(addon)
	hub.awaitGone(addon)
	f.member(t, 2).lacks(delivered("m"))
	f.member(t, 3).lacks(delivered("m"))
}

// stuckCluster shows that a cluster which does not answer blocks no other of its wave, and that its wave waits for it.
func (f *addonFleet) stuckCluster(t *testing.T) {
	hub, stuck, release := f.hub(t), apiproxy.Start(t, f.members[1].Config), make(chan struct{})
	stuck.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-release:
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	addon, _ := f.declare(t, "stuck", setting("s", "1"), everyCluster, "rollout: {waveSize: 2}")
	f.joinBy(t, "stuck", "c1", stuck)
	f.join(t, "stuck", 2)
	f.join(t, "stuck", 3)
	hub.create(addon)
	hub.await(addon, addonStates, "Progressing Ready Pending")
	f.member(t, 3).lacks(delivered("s"))
	close(release)
	hub.awaitAddon(addon, status.CurrentStatus, "3/3")
	hub.delete(addon)
}

func (f *addonFleet) uninstall(t *testing.T) {
	hub := f.hub(t)
	_, err := operatortest.Pando(t, hub.Kubeconfig, "install")
	refusedFor(t, err, "the operator runs with --controllers=tenants,addons")
	addon, _ := f.declare(t, "last", setting("last", "1"), everyCluster, "deletionPolicy: Delete")
	leftover := addon.DeepCopy()
	f.join(t, "last", 1)
	hub.create(addon)
	hub.awaitAddon(addon, status.CurrentStatus, "1/1")

	// Deleting the CRD deletes every Addon, and nothing on any cluster.
	crd := resource("CustomResourceDefinition", "", names.AddonCRD)
	hub.delete(crd)
	hub.awaitGone(crd)
	f.member(t, 1).has(delivered("last"), settingValue, "1")

	// An uninstall leaves nothing that waits for the operator.
	f.operator.Kill()
	hub.pando("install", "--controllers=tenants,addons")
	leftover.SetFinalizers([]string{names.AddonFinalizer})
	sandboxtest.Eventually(t, "the CRD", func() error { return hub.client.Create(t.Context(), leftover) })
	hub.pando("uninstall")
	hub.has(leftover, "{.metadata.finalizers}", "")
}
