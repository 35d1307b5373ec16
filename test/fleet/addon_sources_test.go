package fleet_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
)

func (f *addonFleet) sources(t *testing.T) {
	hub, text := f.hub(t), setting("from-url", "1")
	var forbidden atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { forbidden.Add(1) }))
	defer elsewhere.Close()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, text)
	}))
	defer web.Close()
	f.setConfig(t, fmt.Sprintf("downloadHosts: [%q]", web.Listener.Addr()))
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	spec := func(url, sum string) string {
		return fmt.Sprintf("spec: {%s, sources: [secret: {name: manifests, key: k}, {url: %q, sha256: %q}]}",
			everyCluster, url+"?token="+operatortest.SecretValue, sum)
	}
	refusal := fmt.Sprint("downloadHosts in the operator's config does not allow ", elsewhere.Listener.Addr())

	addon := resource("Addon", "sources", "app", spec(elsewhere.URL, sum(text)))
	hub.create(resource("Namespace", "", "sources"), addon)
	f.join(t, "sources", 1)
	hub.awaitAddon(addon, status.FailedStatus, "InvalidInput", refusal, "there is no Secret manifests")
	secret := resource("Secret", "sources", "manifests", `stringData: {k: "kind: [", other: "not read"}`)
	hub.create(secret)
	hub.patch(addon, spec(web.URL+"/moved", sum(text)))
	hub.awaitAddon(addon, status.FailedStatus, "/moved", refusal, "Secret manifests/k:1")
	hub.patch(secret, fmt.Sprintf("stringData: {k: %q}", setting("from-secret", "1")))
	hub.patch(addon, spec(web.URL, sum("another text")))
	hub.awaitAddon(addon, status.FailedStatus, "its SHA-256 is "+sum(text))
	if got := fmt.Sprint(addon.Object["status"]); strings.Contains(got, operatortest.SecretValue) ||
		forbidden.Load() > 0 {
		t.Errorf("%d requests went to a host that is not allowed, and the status is %s", forbidden.Load(), got)
	}
	f.member(t, 1).lacks(delivered("from-secret"))

	hub.patch(addon, spec(web.URL, sum(text)))
	hub.awaitAddon(addon, status.CurrentStatus, "1/1")
	f.member(t, 1).has(delivered("from-url"), settingValue, "1")

	// What a URL has served is kept.
	web.Close()
	hub.patch(secret, fmt.Sprintf("stringData: {k: %q}", setting("from-secret", "2")))
	f.member(t, 1).await(delivered("from-secret"), settingValue, "2")

	// The downloader's advice is for bundles.
	hub.patch(addon, spec(web.URL, sum("not kept")))
	hub.awaitAddon(addon, status.FailedStatus, "connection refused")
	if got := fmt.Sprint(addon.Object["status"]); strings.Contains(got, " --") {
		t.Errorf("the status names a flag: %s", got)
	}
	hub.delete(addon)
}

func (f *addonFleet) admission(t *testing.T) {
	hub := f.hub(t)
	addon, _ := f.declare(t, "admission", setting("x", "1"),
		"clusterSelector: {matchExpressions: [{key: env, operator: Near}]}")
	hub.create(addon)
	hub.awaitAddon(addon, status.FailedStatus, "clusterSelector: ", "Near")
	for patch, reason := range map[string]string{
		`spec: {sources: [url: "https://127.0.0.1:1"]}`: "url and sha256 go together",
		`spec: {sources: [{}]}`:                         "exactly one of",
		`spec: {sources: [secret: {name: other/name}]}`: "spec.sources[0].secret.name",
		`spec: {interval: often}`:                       "spec.interval",
		`spec: {rollout: {waveSize: half}}`:             "spec.rollout.waveSize",
		`spec: {rollout: {waveSize: 0}}`:                "spec.rollout.waveSize",
	} {
		refusedFor(t, hub.tryPatch(addon, patch), reason)
	}
	hub.delete(addon)

	// A namespace's admin may write Secrets, and no Addon.
	hub.Kubectl(t, "create", "rolebinding", "owner", "-n", "admission", "--clusterrole=admin", "--user=owner")
	for kind, want := range map[string]string{"secrets": "yes\n", "addons.pando.dev": "no\n"} {
		if got, _ := hub.TryKubectl(t, "", "auth", "can-i", "create", kind, "-n", "admission",
			"--as=owner"); got != want {
			t.Errorf("may an admin create %s? Got %q, want %q", kind, got, want)
		}
	}
}

func oneOffJob(completions int) string {
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {completions: %d, ttlSecondsAfterFinished: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: none}]}}}}
`, completions)
}

// finishedJob uses the hub, whose controllers finish a Job that has nothing to do, and remove it.
func (f *addonFleet) finishedJob(t *testing.T) {
	hub := f.hub(t)
	addon, source := f.declare(t, "jobs", oneOffJob(0)+setting("j", "1"), everyCluster, "interval: 1s")
	f.join(t, "jobs", 0)
	hub.create(addon)
	hub.awaitAddon(addon, status.CurrentStatus, "1/1", "once@")
	hub.awaitGone(resource("Job", "kube-system", "once"))
	f.operator.Stop(t)
	hub.proxy.Reset()
	f.operator.Start(t)
	hub.delete(delivered("j"))
	hub.await(delivered("j"), settingValue, "1")
	hub.patch(source, withText(oneOffJob(0)+setting("j", "2")))
	hub.await(delivered("j"), settingValue, "2")
	hub.awaitAddon(addon, status.CurrentStatus, "1/1")
	if writes := writesThrough(hub.proxy, "/jobs"); writes != nil {
		t.Errorf("the Job was made again: %q", writes)
	}
	hub.delete(addon)
}

// failedJob shows that neither a Job's start nor its removal after a failure lets the next wave begin.
func (f *addonFleet) failedJob(t *testing.T) {
	hub, first, job := f.hub(t), f.member(t, 1), resource("Job", "kube-system", "once")
	addon, _ := f.declare(t, "failing", oneOffJob(1), everyCluster, "interval: 1s", "rollout: {waveSize: 1}")
	f.join(t, "failing", 1)
	f.join(t, "failing", 2)
	hub.create(addon)
	report := func(fields string) {
		first.await(job, "{.status}", "{}")
		patch := fmt.Sprintf(`{"status":{"startTime":%q,%s}}`, time.Now().UTC().Format(time.RFC3339), fields)
		must(t, first.client.Status().Patch(t.Context(), job, client.RawPatch(types.MergePatchType, []byte(patch))))
	}
	report(`"conditions":[{"type":"FailureTarget","status":"True"},` +
		`{"type":"Failed","status":"True","message":"no luck"}]`)
	hub.awaitAddon(addon, status.FailedStatus, "Job kube-system/once: failed: no luck")
	first.delete(job)
	first.await(job, "{.status}", "{}")
	hub.has(addon, addonStates, "Failed Pending")
	f.member(t, 2).lacks(job)

	report(fmt.Sprintf(
		`"completionTime":%q,"conditions":[{"type":"SuccessCriteriaMet","status":"True"},`+
			`{"type":"Complete","status":"True"}]`,
		time.Now().Add(time.Minute).UTC().Format(time.RFC3339)))
	hub.await(addon, addonStates, "Ready Progressing")
	hub.delete(addon)
}

// example goes as far as clusters without nodes allow. The scenario TestOperatorImage in test/e2e goes all the way.
func (f *addonFleet) example(t *testing.T) {
	hub, member, tenants := f.hub(t), f.member(t, 4), resource("Addon", "fleet", "tenants")
	hub.pando("apply", "-f", "../../examples/fleet")
	hub.create(resource("ConfigMap", "fleet", "pando", withText(hub.pando("install", "-o", "yaml"))))
	hub.Kubectl(t, "create", "configmap", "tenants", "-n", "fleet", "--from-file=../../examples/tenants")
	secret := f.join(t, "fleet", 4, "tenants: shared")
	member.await(resource("Deployment", names.Namespace, names.Operator), "{.spec.replicas}", "2")
	hub.awaitAddon(tenants, status.InProgressStatus, "waiting for the Addon pando")
	member.lacks(resource("Namespace", "", "team-shop"))

	// The operator's pods cannot start there, so the tree goes to the hub, which has an operator.
	hub.delete(secret)
	hub.delete(resource("Addon", "fleet", "pando"))
	hub.awaitAddon(tenants, status.CurrentStatus, "NoClusters")
	hub.patch(tenants, "spec: {dependsOn: null}")
	f.join(t, "fleet", 0, "tenants: shared")
	hub.awaitAddon(tenants, status.CurrentStatus, "1/1")
	hub.await(resource("NetworkPolicy", "team-shop-preview", "same-namespace-only"),
		`{.metadata.annotations.accurate\.cybozu\.com/from}`, "team-shop-dev")
	hub.delete(tenants)
}
