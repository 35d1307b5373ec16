package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/operator/names"
)

func (f *addonFleet) emptiedSource(t *testing.T) {
	hub, member := f.hub(t), f.member(t, 2)
	addon, _ := f.declare(t, "emptied", setting("e-base", "1"), everyCluster)
	extra := resource("Secret", "emptied", "extra",
		fmt.Sprintf("stringData: {a: %q, b: %q}", setting("e-a", "1"), setting("e-b", "1")))
	f.join(t, "emptied", 2)
	hub.create(addon)
	hub.patch(addon, "spec: {sources: [configMap: {name: manifests}, secret: {name: extra}]}")
	const read = `{.status.sources[?(@.kind=="Secret")].name} {.status.sources[?(@.kind=="Secret")].resourceVersion}`
	hub.await(addon, read, "extra ")
	hub.create(extra)
	hub.await(addon, read, "extra "+extra.GetResourceVersion())
	hub.awaitAddon(addon, status.CurrentStatus, "1/1")

	for _, mistake := range []struct{ patch, culprit string }{
		{`stringData: {b: ""}`, "Secret extra/b"},
		{`stringData: {a: "# nothing\n---\n"}`, "Secret extra/a"},
		{"data: null", "Secret extra"},
	} {
		hub.patch(extra, mistake.patch)
		hub.await(addon, read, "extra "+extra.GetResourceVersion())
		hub.has(addon, `{.status.conditions[?(@.type=="Stalled")].reason}`, "InvalidInput")
		hub.awaitAddon(addon, status.FailedStatus, mistake.culprit+" holds no objects")
		member.has(delivered("e-a"), settingValue, "1")
		member.has(delivered("e-b"), settingValue, "1")
	}

	hub.patch(addon, "spec: {sources: [configMap: {name: manifests}]}")
	member.awaitGone(delivered("e-b"))
	hub.awaitEvent("emptied", "Deleted", "cluster c2: deleted ConfigMap kube-system/e-")
	hub.awaitEvent("emptied", "Deleted", "kube-system/e-a")
	hub.awaitEvent("emptied", "Deleted", "kube-system/e-b")
	hub.delete(addon)
}

func (f *addonFleet) emptySelection(t *testing.T) {
	hub := f.hub(t)
	addon, _ := f.declare(t, "typo", setting("typo", "1"),
		"clusterSelector: {matchLabels: {env: prod}}", "deletionPolicy: Delete")
	f.join(t, "typo", 2, "env: prod")
	f.join(t, "typo", 3, "env: prod")
	hub.create(addon)
	hub.awaitAddon(addon, status.CurrentStatus, "2/2")
	uid, err := f.member(t, 3).tryField(delivered("typo"), "{.metadata.uid}")
	must(t, err)

	selects := func(env string) { hub.patch(addon, "spec: {clusterSelector: {matchLabels: {env: "+env+"}}}") }
	selects("prdo")
	hub.awaitAddon(addon, status.FailedStatus, "EmptySelection", "the objects stay on c2, c3")
	hub.awaitEvent("typo", "EmptySelection", "c2, c3")
	selects("prod")
	hub.awaitAddon(addon, status.CurrentStatus, "2/2")
	f.member(t, 3).has(delivered("typo"), "{.metadata.uid}", uid)

	// Deleting the Addon is the way to remove its objects from every cluster.
	selects("prdo")
	hub.awaitAddon(addon, status.FailedStatus, "EmptySelection")
	hub.delete(addon)
	hub.awaitGone(addon)
	f.member(t, 2).lacks(delivered("typo"))
	f.member(t, 3).lacks(delivered("typo"))
	hub.awaitEvent("typo", "Deleted", "cluster c3: deleted ConfigMap kube-system/typo")
}

func (f *addonFleet) finalizerOutlivesApply(t *testing.T) {
	hub := f.hub(t)
	addon, _ := f.declare(t, "applied", setting("x", "1"), everyCluster, "deletionPolicy: Delete")
	text, err := addon.MarshalJSON()
	must(t, err)
	file := filepath.Join(t.TempDir(), "addon.json")
	must(t, os.WriteFile(file, text, 0o600))
	// The test binary is the command here, and the server names managers after a program.
	apply := []string{"apply", "-f", file, "--field-manager", filepath.Base(os.Args[0])}
	hub.pando(apply...)
	hub.awaitAddon(addon, status.CurrentStatus, "NoClusters")
	version := addon.GetResourceVersion()
	hub.pando(apply...)
	hub.has(addon, "{.metadata.finalizers[*]} {.metadata.resourceVersion}", names.AddonFinalizer+" "+version)
	hub.delete(addon)
}

func (f *addonFleet) advice(t *testing.T) {
	frozen := func(value string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, " +
			withText(value) + "}\n"
	}
	const claim = `---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: advice},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	hub := f.hub(t)
	addon, source := f.declare(t, "advice", frozen("1")+claim, everyCluster, "rollout: {timeout: 5s}")
	f.join(t, "advice", 3)
	hub.create(addon)
	f.member(t, 3).await(resource("PersistentVolumeClaim", "kube-system", "advice"), "{.metadata.name}", "advice")
	advises := func(want status.Status, advice string) {
		hub.awaitAddon(addon, want, advice)
		if text := fmt.Sprint(addon.Object["status"]); strings.Contains(text, " --") {
			t.Errorf("the status names a flag: %s", text)
		}
	}
	hub.patch(source, withText(frozen("2")))
	advises(status.FailedStatus, "; set spec.recreate: true")
	hub.patch(addon, "spec: {recreate: true}")
	// No status about the new spec repeats the old failure, which whoever waits would take for the answer.
	hub.await(addon, "{.status.observedGeneration}", "2")
	hub.has(addon, `{.status.conditions[?(@.type=="Stalled")].reason}`, "")
	advises(status.CurrentStatus, "; an Addon never prunes data")
	hub.awaitEvent("advice", "Deleted", "ConfigMap kube-system/frozen (to recreate it)")
	hub.delete(addon)
}
