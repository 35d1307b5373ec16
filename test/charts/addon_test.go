package charts_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
)

const addonFlags = " -f ./addon.yaml --target proxy"

// declareAddon writes an Addon with a source for each chart, which is a folder and any further fields.
func (f *fixture) declareAddon(charts ...string) {
	sources := []string{"path: base.yaml"}
	for _, chart := range charts {
		sources = append(sources, "chart: {namespace: $NS, path: "+chart+"}")
	}
	f.write("base.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: base, namespace: $NS}}")
	f.write("addon.yaml", "{apiVersion: pando.dev/v1alpha1, kind: Addon, metadata: {name: site}, spec: {"+
		"rollout: {rollbackOnFailure: true}, sources: ["+strings.Join(sources, ", ")+"]}}")
}

// addonSet is how history and rollback name the set of declareAddon.
func (f *fixture) addonSet() string { return "pando-fleet-" + f.ns + ".site -n kube-system" }

// writeChart writes one with a ConfigMap, and with a ConfigMap named CHART-EVENT as the hook of each event.
func (f *fixture) writeChart(name string, events ...string) {
	f.write(name+"/Chart.yaml", "{apiVersion: v2, name: "+name+", version: 1.0.0}")
	text := `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name +
		`}, data: {v: "{{ .Values.v }} {{ .Release.Revision }}"}}`
	for _, event := range events {
		text += fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: "+
			"{name: %s-%s, annotations: {helm.sh/hook: %[2]s}}}", name, event)
	}
	f.write(name+"/templates/all.yaml", text)
}

// writesToConfigMaps returns the writes of ConfigMaps in the fixture's namespace since the proxy was reset.
func (f *fixture) writesToConfigMaps() (writes []string) {
	for _, r := range f.proxy.Requests() {
		if _, name, found := strings.Cut(r.Path, f.ns+"/configmaps/"); found && r.Method != http.MethodGet &&
			!r.Query.Has("dryRun") {
			writes = append(writes, r.Method+" "+name)
		}
	}
	return writes
}

func TestAChartThatLeavesAnAddonRunsItsDeleteHooks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeChart("web", "pre-delete", "post-delete")
	f.writeChart("db", "pre-delete", "post-delete")
	f.declareAddon("web", "db")
	f.pando(0, "addon apply"+addonFlags)
	f.withoutWrites(1, "history site", "did you mean '"+f.addonSet()+"'?")

	f.declareAddon("web")
	f.withoutWrites(1, "addon diff"+addonFlags, "db-pre-delete (pre-delete hook)", "db-post-delete (post-delete hook)")
	f.withoutWrites(1, "addon diff -o markdown"+addonFlags, "### Pando addon diff: 1 of 1 targets to change\n",
		"| site on proxy | delete | ConfigMap "+f.ns+"/db |", "| pre-delete hook |")
	f.proxy.Reset()
	f.pando(0, "addon apply"+addonFlags)
	f.wantEqual("the writes", f.writesToConfigMaps(),
		[]string{"PATCH db-pre-delete", "DELETE db", "PATCH db-post-delete"})
	f.withoutWrites(0, "addon apply"+addonFlags)

	t.Log("a rollback keeps track of the charts")
	f.pando(0, "rollback "+f.addonSet(), "created   ConfigMap "+f.ns+"/db")
	f.pando(0, "rollback "+f.addonSet(), "db-pre-delete (pre-delete hook)")
	f.withoutWrites(0, "addon diff"+addonFlags)

	t.Log("the last chart goes, and a run that stops is finished by another, whatever else has changed")
	f.declareAddon()
	f.edit("addon.yaml", "rollbackOnFailure: true", "")
	f.interrupt("addon apply"+addonFlags, "/web-post-delete")
	f.declareAddon("db")
	f.proxy.Reset()
	f.pando(0, "addon apply"+addonFlags)
	f.wantEqual("the writes", f.writesToConfigMaps(), []string{"PATCH db", "PATCH web-post-delete"})
	f.pando(0, "delete --applyset "+f.addonSet(), "db-pre-delete (pre-delete hook)")
}

func TestAnAddonTakesOverFromHelm(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeChart("web", "pre-install", "pre-upgrade")
	f.helm("install web ./web --no-hooks")
	f.helm("upgrade web ./web --no-hooks --set v=own")
	f.declareAddon()
	f.pando(0, "addon apply"+addonFlags)

	f.declareAddon("web")
	f.withoutWrites(2, "addon diff -o markdown"+addonFlags, "1 with errors", "| site on proxy | error |",
		`Helm manages the release "web"`, "takeOver: true")
	f.declareAddon("web, takeOver: true")
	f.withoutWrites(1, "addon apply"+addonFlags, "has values that would be lost: v;")

	f.declareAddon("web, takeOver: true, values: {v: own}")
	f.withoutWrites(1, "addon diff"+addonFlags, "retire    Helm's record")
	t.Log("a take-over that fails is not rolled back, which would delete Helm's objects")
	f.proxy.Intercept(refuseWriteOf(".web.v2"))
	if output := f.pando(1, "addon apply"+addonFlags, "which was taken over from Helm"); strings.Contains(output,
		"retired") {
		t.Error(output)
	}
	f.proxy.Intercept(nil)
	f.pando(0, "addon apply"+addonFlags, "retired   Helm's record")
	f.withoutWrites(0, "addon apply"+addonFlags)

	f.helm("uninstall web --ignore-not-found")
	f.wantField("configmap web", ".data.v", "own 2")
	f.wantField("configmap web", ".metadata.managedFields[*].manager", "pando-addon")
	f.wantField("configmaps", ".items[*].metadata.name", "base kube-root-ca.crt web")
	f.declareAddon("web, values: {v: next}")
	f.pando(0, "addon apply"+addonFlags, "web-pre-upgrade")
	f.wantField("configmap web", ".data.v", "next 3")
	f.withoutWrites(1, "rollback --to 1 "+f.addonSet(), "which was taken over from Helm")
}

func TestAnAddonNeedsNoHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeChart("web")
	f.write("empty.yaml", "")
	f.declareAddon("web, valuesFrom: [path: empty.yaml]")
	f.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		return strings.Contains(r.URL.Query().Get("labelSelector"), "pando.dev/history")
	}, apiproxy.Refuse(http.StatusForbidden, "not for you")))
	f.pando(0, "addon apply"+addonFlags, "2 created", "warning: history:", "empty.yaml: it is empty")
	f.withoutWrites(0, "addon apply"+addonFlags, "2 unchanged")
}
