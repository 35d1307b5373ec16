package fleet_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/testing/operatortest"
)

// laptop is a folder with a kubeconfig whose contexts c1, c2... are the members. It has no current context.
type laptop struct {
	t   *testing.T
	dir string
}

func (f *addonFleet) laptop(t *testing.T) laptop {
	l, config := laptop{t, t.TempDir()}, clientcmdapi.NewConfig()
	for i, m := range f.members {
		own, err := clientcmd.LoadFromFile(m.proxy.Kubeconfig)
		must(t, err)
		name := fmt.Sprint("c", i)
		config.Clusters[name], config.AuthInfos[name] = own.Clusters["proxy"], own.AuthInfos["proxy"]
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	must(t, clientcmd.WriteToFile(*config, filepath.Join(l.dir, "kubeconfig")))
	return l
}

func (l laptop) declare(namespace, spec string) {
	writeFiles(l.t, l.dir, map[string]string{"addon.yaml": "apiVersion: pando.dev/v1alpha1\nkind: Addon\n" +
		"metadata: {name: app, namespace: " + namespace + "}\nspec: {" + spec + "}"})
}

// run calls pando addon with the words of line, in which DIR is the folder.
func (l laptop) run(line string) (string, error) {
	args := strings.Fields(strings.ReplaceAll("addon "+line+" -f DIR/addon.yaml", "DIR", l.dir))
	return operatortest.Pando(l.t, filepath.Join(l.dir, "kubeconfig"), args...)
}

func (l laptop) succeeds(line string) string {
	l.t.Helper()
	out, err := l.run(line)
	must(l.t, err)
	return out
}

func (l laptop) fails(line, reason string) string {
	l.t.Helper()
	out, err := l.run(line)
	refusedFor(l.t, err, reason)
	return out
}

func (f *addonFleet) command(t *testing.T) {
	l, prod, staging := f.laptop(t), f.member(t, 1), f.member(t, 2)
	const targets = " --target c1 --target c2 --label c2:env=staging"
	const rest = "rollout: {waveSize: 100%, stages: [matchLabels: {env: staging}], rollbackOnFailure: " +
		"true}, vars: {A: b}"
	const web = `chart: {path: shop, namespace: laptop, values: {cluster: "${CLUSTER_NAME}"}}`
	has := func(m member, name string) bool { return m.isWithout(resource("ConfigMap", "laptop", name)) != nil }
	writeFiles(t, l.dir, chartFiles("shop", "k: one"))
	writeFiles(t, l.dir, chartFiles("db", "k: one"))
	l.declare("laptop", "sources: ["+web+"], "+rest)

	var diff struct {
		Changed bool
		Targets []struct {
			Name   string
			Result struct{ Summary map[string]int }
		}
	}
	must(t, json.Unmarshal([]byte(l.fails("diff -o json"+targets, "exit code 1")), &diff))
	if got := fmt.Sprint(diff); got != "{true [{c2 {map[create:2]}} {c1 {map[create:2]}}]}" {
		t.Errorf("the diff is %s", got)
	}
	prod.lacks(resource("Namespace", "", "laptop"))
	l.succeeds("apply" + targets)
	prod.has(resource("ConfigMap", "laptop", "shop"), settingValue, "one  c1")
	writes := len(writesThrough(prod.proxy, "laptop"))
	l.succeeds("diff" + targets)
	l.succeeds("apply" + targets)
	if again := writesThrough(prod.proxy, "laptop")[writes:]; len(again) > 0 {
		t.Errorf("the second run wrote %q", again)
	}

	// A chart that is added is installed, and the other runs no hook.
	l.declare("laptop", "sources: ["+web+", chart: {path: db, namespace: laptop}], "+rest)
	l.succeeds("apply" + targets)
	if !has(prod, "db-pre-install") || has(prod, "db-post-upgrade") || has(prod, "shop-post-upgrade") {
		t.Errorf("the hooks are %s", prod.Kubectl(t, "get", "configmaps", "-n", "laptop"))
	}

	// An object that the server refuses fails staging, which is rolled back. Production is left alone.
	writeFiles(t, l.dir, map[string]string{"plain.yaml": setting("laptop-new", "1") +
		"---\n{apiVersion: v1, kind: Service, metadata: {name: laptop}, spec: {ports: [port: 0]}}"})
	l.declare("laptop", "sources: ["+web+", chart: {path: db, namespace: laptop}, path: plain.yaml], "+rest)
	if out := l.fails("apply"+targets, "stopped before c1"); !strings.Contains(out, "app on c2: rolled back") {
		t.Errorf("it printed %s", out)
	}
	staging.lacks(delivered("laptop-new"))
	prod.lacks(delivered("laptop-new"))

	for spec, reason := range map[string]string{
		"sources: [path: shop], rolout: {}":             "rolout",
		"sources: [path: shop], rollout: {waveSize: 0}": "addon.yaml:4: spec.rollout.waveSize",
		"sources: [path: missing]":                      "missing",
		"sources: [secret: {name: s}]":                  "there is no Secret laptop/s in the input; give it in a file",
		"sources: [path: shop], dependsOn: [app]":       "cycle",
	} {
		l.declare("laptop", spec)
		l.fails("diff"+targets, "exit code 2")
		l.fails("apply"+targets, reason)
	}
	l.declare("laptop", "sources: [path: shop]")
	l.fails("diff --target c9", `no context "c9"`)
	l.fails("diff --target c1 --label c2:a=b", "c2 is no --target")
}

// handOver passes one set from the command to the operator and back.
func (f *addonFleet) handOver(t *testing.T) {
	l, hub, m := f.laptop(t), f.hub(t), f.member(t, 4)
	const spec, flags = "clusterSelector: {}, sources: [secret: {name: manifests}]", " --target c4 --secrets DIR/s.yaml"
	data := func(value string) string { return fmt.Sprintf("stringData: {k: %q}", setting("hand-over", value)) }
	give := func(value string) {
		writeFiles(t, l.dir, map[string]string{
			"s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: manifests}, " + data(value) + "}",
		})
	}
	l.declare("hand-over", spec)
	give("1")
	l.succeeds("apply" + flags)
	writes := len(writesThrough(m.proxy, "hand-over"))

	addon := resource("Addon", "hand-over", "app", "spec: {"+spec+"}")
	source := resource("Secret", "hand-over", "manifests", data("1"))
	hub.create(resource("Namespace", "", "hand-over"), source, addon)
	f.join(t, "hand-over", 4)
	hub.awaitAddon(addon, status.CurrentStatus, "1/1")
	if more := writesThrough(m.proxy, "hand-over")[writes:]; len(more) > 0 {
		t.Errorf("the operator wrote %q", more)
	}

	hub.patch(source, data("2"))
	m.await(delivered("hand-over"), settingValue, "2")
	hub.awaitAddon(addon, status.CurrentStatus, "1/1")
	l.fails("apply"+flags, "would undo this change")
	give("2")
	l.succeeds("diff" + flags)
	l.succeeds("apply" + flags)
	hub.delete(addon)
	give("3")
	l.succeeds("apply --take-over" + flags)
	m.has(delivered("hand-over"), settingValue, "3")
}
