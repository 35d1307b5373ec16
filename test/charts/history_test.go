package charts_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// revisions returns a set's history, and a line that sums it up.
func (f *fixture) revisions(set string) (history.Revisions, string) {
	f.Helper()
	var document struct{ Revisions history.Revisions }
	f.must(json.Unmarshal([]byte(f.withoutWrites(0, "history -o json "+set)), &document))
	var parts []string
	for _, r := range document.Revisions {
		part := fmt.Sprint(r.Number, " ", r.Status)
		if r.RollbackTo != 0 {
			part += fmt.Sprint(" to ", r.RollbackTo)
		}
		parts = append(parts, part)
	}
	return document.Revisions, strings.Join(parts, ", ")
}

func (f *fixture) wantHistory(set, want string) history.Revisions {
	f.Helper()
	revisions, got := f.revisions(set)
	if got != want {
		f.Fatalf("the history of %s is %q, want %q", set, got, want)
	}
	return revisions
}

func (f *fixture) git(line string) string {
	f.Helper()
	args := append([]string{"-C", f.dir, "-c", "user.name=a", "-c", "user.email=a@example.invalid"}, f.words(line)...)
	output, err := exec.CommandContext(f.Context(), "git", args...).CombinedOutput()
	if err != nil {
		f.Fatalf("git %s: %v\n%s", line, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (f *fixture) writeSite(version string) {
	f.write("site/site.yaml", strings.ReplaceAll(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {version: VERSION}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2-VERSION}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: only-VERSION}}`, "VERSION", version))
}

const site = "-f ./site --applyset site --prune"

func TestHistoryAndRollbackOfManifests(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeSite("one")
	f.git("init -q")
	f.git("add site")
	f.git("commit -qm one")
	const flags = site + " --history=3 --field-manager ci"
	f.converge(flags)
	f.withoutWrites(1, "rollback site", "no revision before 1 that succeeded")
	f.writeSite("two")
	f.converge(flags)
	revisions, commit := f.wantHistory("site", "1 succeeded, 2 succeeded"), f.git("rev-parse HEAD")
	f.wantEqual("the first source", revisions[0].Source, history.Source{Commit: commit})
	f.wantEqual("the second source", revisions[1].Source, history.Source{Commit: commit, Uncommitted: true})
	user := f.kubectl("auth whoami -o jsonpath={.status.userInfo.username}")
	output := f.pando(0, "history secret/site", user, "commit "+commit[:12]+", with uncommitted changes")

	output += f.withoutWrites(0, "rollback site --dry-run", "to revision 1", "data.version: two -> one", "1 to delete")
	output += f.withoutWrites(0, "rollback site --dry-run -o json", `"dryRun": true`, `"action": "delete"`,
		`"rollbackTo": 1`)
	output += f.pando(0, "rollback site --wait", "data.version: two -> one", "1 created, 2 updated, 1 deleted")
	if strings.Contains(output, "hunter2") || strings.Contains(output, "aHVudGVy") {
		t.Errorf("the output shows a Secret's value:\n%s", output)
	}
	f.wantField("configmap site", ".metadata.managedFields[*].manager", "ci")
	f.writeSite("one")
	f.withoutWrites(0, "apply "+flags, "3 unchanged")
	f.withoutWrites(0, "rollback site --to 1", "3 unchanged")
	f.wantHistory("site", "1 succeeded, 2 succeeded, 3 succeeded to 1")

	t.Log("a rollback meets conflicts as an apply does, and is finished by asking again")
	f.write("other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {version: other}}")
	f.kubectl("apply --server-side --force-conflicts --field-manager controller -f ./other.yaml")
	f.pando(1, "rollback site", "--force-conflicts")
	f.pando(0, "rollback site --force-conflicts -o json", "to revision 2", `"revision": 5`, `"rollbackTo": 2`)
	f.wantField("configmap site", ".data.version", "two")
	f.wantHistory("site", "3 succeeded to 1, 4 failed to 2, 5 succeeded to 2")
	f.withoutWrites(1, "rollback site --to 1", "no revision 1, only 3, 4")

	f.pando(0, "delete --applyset site")
	f.wantEqual("the Secrets that are left", f.kubectl("get secrets -o name"), "")
	f.withoutWrites(1, "history site", `there is no set "site"`)
}

func TestARunThatIsKilledWhileItWaitsCanBeRolledBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeSite("one")
	f.pando(0, "apply --history "+site)
	f.writeSite("two")
	f.pando(0, "apply --history "+site)
	f.write("site/pod.yaml",
		"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: example.invalid/i}]}}")
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	exited := make(chan int, 1)
	go func() {
		_, code := f.try(ctx, "apply --history --wait "+site)
		exited <- code
	}()
	sandboxtest.Eventually(t, "the revision", func() error {
		if names := f.kubectl("get secrets,pods -o name"); !strings.Contains(names, ".v3") ||
			!strings.Contains(names, "pod/p") {
			return os.ErrNotExist
		}
		return nil
	})
	kill()
	f.wantEqual("the exit code", <-exited, 130)
	f.wantHistory("site", "1 succeeded, 2 succeeded, 3 unfinished")
	f.withoutWrites(0, "rollback site --dry-run", "to revision 2")
	f.pando(1, "apply --history --wait --timeout 1s "+site)
	f.pando(0, "rollback site", "deleted   Pod")
	f.wantHistory("site", "1 succeeded, 2 succeeded, 3 failed, 4 succeeded to 2")
}

func TestAnApplyNeedsNoHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeSite("one")
	f.withoutWrites(1, "apply --history -f ./site", "--history needs --applyset")
	f.withoutWrites(1, "apply --history=-1 "+site, "cannot be negative")
	f.write("site/bad.yaml", "{apiVersion: v1, kind: Servise, metadata: {name: x}}")
	f.withoutWrites(1, "apply --history "+site, "no kind")
	f.must(os.Remove(f.path("site/bad.yaml")))

	f.kubectl("create role maps --verb * --resource configmaps")
	f.kubectl("create rolebinding maps --role maps --user ann")
	f.write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	sandboxtest.Eventually(t, "the role", func() error {
		if output, code := f.try(t.Context(), "sets --as ann"); code != 0 {
			return fmt.Errorf("%s", output)
		}
		return nil
	})
	f.pando(0, "apply -f ./map.yaml --applyset configmap/maps --history --as ann", "1 created", "warning:", "forbidden")
	f.pando(0, "sets --as ann", "configmap/maps", "some sets may be missing")
	f.pando(0, "history configmap/maps", "has no history")
	if output := f.pando(0, "delete --applyset configmap/maps --as ann"); strings.Contains(output, "warning") {
		t.Error(output)
	}

	f.converge("--history " + site)
	f.kubectl("annotate --overwrite secrets -l pando.dev/history pando.dev/revision=damaged")
	f.writeSite("two")
	f.converge("--history " + site)
	f.pando(0, "history site", "unreadable", "is damaged")
	f.withoutWrites(1, "rollback site --to 1", "is damaged")
}

func TestRecordsDoNotKeepTheSetsOwnNamespace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.ns += "-own"
	f.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("c/templates/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}")
	f.converge("--chart ./c --release c")
	f.wantHistory("c", "1 succeeded")
	f.pando(0, "delete --applyset c", "deleted   Namespace")
}

func TestSetsListsEveryType(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	f.pando(0, "sets -o json", `"sets": []`)
	f.writeSite("one")
	f.pando(0, "apply "+site)
	f.pando(0, "apply --no-hooks "+app)
	f.write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	f.pando(0, "apply -f ./map.yaml --applyset pando-fleet-team.dns")
	var got []string
	for line := range strings.Lines(f.withoutWrites(0, "sets", "chart app 1.0.0")) {
		got = append(got, strings.Join(strings.Fields(line)[:4], " "))
	}
	f.wantEqual("the sets", got, []string{
		"NAME TYPE REVISION STATUS", "app chart 1 succeeded", "pando-fleet-team.dns addon - -", "site manifests - -",
	})
	f.inAnotherNamespace().pando(0, "sets -A", "NAMESPACE", f.ns)
	f.pando(0, "sets -o json", `"type": "chart"`, `"lastRevision": {`, `"chart": "app 1.0.0"`)

	t.Log("a run that changes nothing reads only the metadata of the history")
	f.withoutWrites(0, "apply "+app)
	for _, request := range f.proxy.Requests() {
		if request.Method == http.MethodGet && strings.Contains(request.Path, "pando.history.") {
			t.Errorf("it read %s", request.Path)
		}
	}
	f.pando(0, "apply --no-hooks --history=0 --set version=two "+app)
	f.wantHistory("app", "1 succeeded")
}

func TestRollbackHooksRunAsInHelm(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	f.write("app/templates/rollback.yaml", `
{{ include "job" (dict "name" (print "undo-" .Values.version) "events" "pre-rollback" "weight" -1) }}
{{ include "job" (dict "name" "verify" "events" "post-rollback" "weight" 0 "policy" "hook-succeeded") }}`)
	oracle := f.inAnotherNamespace()
	pods, oraclePods := f.startKubelet(), oracle.startKubelet()
	f.pando(0, "apply --no-hooks "+app)
	f.pando(0, "apply --no-hooks --set version=two "+app)
	oracle.helm("install app ./app --no-hooks")
	oracle.helm("upgrade app ./app --no-hooks --set version=two")

	f.withoutWrites(0, "rollback app --dry-run", "Job undo-one (pre-rollback hook)", "Job verify (post-rollback hook)")
	f.pando(0, "rollback app")
	oracle.helm("rollback app")
	want := []string{"undo-one sees two", "unmigrate sees two", "verify sees one"}
	f.wantEqual("Helm's hooks", oraclePods.take(), want)
	f.wantEqual("Pando's hooks", pods.take(), want)
	const left = "get jobs,configmaps -o name"
	f.wantEqual("what the delete policies leave", f.kubectl(left), oracle.kubectl(left))

	f.withoutWrites(0, "apply "+app)
	pods.setPhase("migrate", "Failed")
	f.pando(1, "apply --set version=two "+app, "pre-upgrade hook")
	pods.setPhase("migrate", "")
	f.converge("--set version=two " + app)
	f.wantEqual("the hooks", pods.take(), []string{"migrate sees one", "migrate sees one", "announce sees two"})
	f.wantHistory("app", "1 succeeded, 2 succeeded, 3 succeeded to 1, 4 failed, 5 succeeded")
}

func TestARollbackLeavesCRDsAndRestoresTheRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	const shop = "--chart ./shop --release shop"
	crd := "crd widgets." + f.ns + ".example.com"
	f.converge(shop)
	first := f.objects(shopKinds)
	f.converge(shop + " --set image.tag=2,extra=false")
	if output := f.pando(0, "rollback shop"); strings.Contains(output, "CustomResourceDefinition") {
		t.Error(output)
	}
	f.wantEqual("the objects", f.objects(shopKinds), first)
	f.withoutWrites(0, "diff "+shop)
	f.withoutWrites(0, "apply "+shop)

	definition, err := os.ReadFile(f.path("shop/crds/widget.yaml"))
	f.must(err)
	f.write("shop/crds/widget.yaml",
		strings.Replace(string(definition), "plural: widgets", "plural: widgets, shortNames: [$NS]", 1))
	f.converge(shop)
	f.wantField("configmap shop", ".data.release", "Helm 3 false true")
	f.pando(0, "rollback shop --to 1")
	f.wantEqual("the objects", f.objects(shopKinds), first)
	f.wantField(crd, ".spec.names.shortNames[0]", f.ns)
	if output := f.converge(shop); strings.Contains(output, "someone else") {
		t.Error(output)
	}
}

func TestARollbackLeavesACRDThatHasMovedToCRDs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	definition, err := os.ReadFile(f.path("shop/crds/widget.yaml"))
	f.must(err)
	f.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("c/templates/widget.yaml", string(definition))
	f.pando(0, "apply --chart ./c --release c")
	f.must(os.Remove(f.path("c/templates/widget.yaml")))
	f.write("c/crds/widget.yaml",
		strings.Replace(string(definition), "plural: widgets", "plural: widgets, shortNames: [$NS]", 1))
	f.pando(0, "apply --chart ./c --release c")
	f.pando(0, "rollback c")
	f.wantField("crd widgets."+f.ns+".example.com", ".spec.names.shortNames[0]", f.ns)
}
