package charts_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	web        = " -f ./web --applyset web --prune"
	drawn      = " --chart ./drawn --release drawn"
	savePlan   = "diff --save-plan ./plan.json"
	followPlan = "apply --plan ./plan.json"
)

func (f *fixture) savedPlan(without ...string) string {
	f.Helper()
	data, err := os.ReadFile(f.path("plan.json"))
	f.must(err)
	for _, text := range without {
		if strings.Contains(string(data), text) {
			f.Errorf("the plan contains %q:\n%s", text, data)
		}
	}
	return string(data)
}

func (f *fixture) edit(name, from, to string) {
	f.Helper()
	data, err := os.ReadFile(f.path(name))
	f.must(err)
	f.write(name, strings.Replace(string(data), from, to, 1))
}

// withPlannedUpdate has saved a plan that updates a ConfigMap and a Secret, and prunes a ConfigMap.
func withPlannedUpdate(t *testing.T) *fixture {
	f := newFixture(t, "plans")
	f.pando(0, "apply"+web)
	f.edit("web/config.yaml", "red", "blue")
	f.edit("web/login.yaml", "hunter2", "hunter3")
	f.must(os.Remove(f.path("web/old.yaml")))
	f.withoutWrites(1, savePlan+web)
	return f
}

func isWriteOf(suffix string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && strings.HasSuffix(r.URL.Path, suffix)
	}
}

func refuseWriteOf(suffix string) apiproxy.Interceptor {
	return apiproxy.When(isWriteOf(suffix), apiproxy.Refuse(http.StatusForbidden, "interrupted"))
}

// interrupt runs a command that cannot write one object.
func (f *fixture) interrupt(line, suffix string) {
	f.Helper()
	f.proxy.Intercept(refuseWriteOf(suffix))
	f.pando(1, line, "interrupted")
	f.proxy.Intercept(nil)
}

func TestAPlanOutlastsChurnAndAnInterruption(t *testing.T) {
	t.Parallel()
	f := withPlannedUpdate(t)
	f.savedPlan("hunter", base64.StdEncoding.EncodeToString([]byte("hunter3")),
		f.kubectl("get namespace kube-system -o jsonpath={.metadata.uid}"))
	info, err := os.Stat(f.path("plan.json"))
	f.must(err)
	f.wantEqual("the plan's mode", info.Mode(), os.FileMode(0o600))

	f.kubectl("annotate configmap/config configmap/old secret/login seen=yes")
	f.interrupt(followPlan+web, "/secrets/login")
	f.pando(0, followPlan+web+" --wait", "1 updated, 1 deleted")
	f.wantField("configmap/config", ".data.colour", "blue")
	f.withoutWrites(0, followPlan+web, "2 differs") // The annotations stay.

	f.withoutWrites(0, savePlan+web)
	if plan := f.savedPlan(); !strings.Contains(plan, `"changes": []`) {
		t.Errorf("the plan is not empty:\n%s", plan)
	}
	f.withoutWrites(0, followPlan+web)
}

func TestAPlanNamesEachDifference(t *testing.T) {
	t.Parallel()
	f := withPlannedUpdate(t)
	f.withoutWrites(1, followPlan+web+" --force-conflicts", `--force-conflicts is "true", and was "false"`)
	f.withoutWrites(1, followPlan+web+" --history=1", `--history is "1", and was "0"`)

	f.edit("web/login.yaml", "hunter3", "hunter4")
	f.write("web/new.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}")
	f.withoutWrites(1, followPlan+web, "Secret login: its input differs", "ConfigMap new: it is new in the input")
	f.edit("web/login.yaml", "hunter4", "hunter3")
	f.must(os.Remove(f.path("web/new.yaml")))

	set := f.kubectl(`get configmap/old -o jsonpath={.metadata.labels.applyset\.kubernetes\.io/part-of}`)
	f.kubectl("delete configmap/old")
	for _, name := range []string{"old", "extra"} {
		f.write("member.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+
			", labels: {applyset.kubernetes.io/part-of: "+set+"}}}")
		f.kubectl("apply --server-side --field-manager pando -f ./member.yaml")
	}
	f.kubectl(`patch configmap/config -p {"data":{"colour":"green"}}`)
	f.kubectl(`patch secret/login -p {"stringData":{"password":"rotated"}}`)
	f.edit("plan.json", `"data.password"`, `"data.password" `) // Formatting is no edit.
	output := f.withoutWrites(1, followPlan+web, "nothing was changed",
		"/config: its update differs from the plan's in data.colour",
		"/login: its update differs from the plan's in data.password",
		"/old: it has been replaced", "/extra: delete is not in the plan")
	if strings.Contains(output, "edited") || strings.Contains(output, "rotated") {
		t.Errorf("the refusal says too much:\n%s", output)
	}
	f.edit("plan.json", `"delete"`, `"update"`)
	f.withoutWrites(1, followPlan+web, "the plan has been edited")
	f.withoutWrites(1, "apply --plan="+web, "name a file")
}

func TestAChangeDuringTheRunIsNotOverwritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	f.startKubelet()
	f.pando(0, "apply "+app)
	upgrade := " " + app + " --set version=two"
	f.withoutWrites(1, savePlan+upgrade)
	f.withoutWrites(1, followPlan+upgrade+",migration=other", "a chart or its values", "hook differs from the plan's")

	setVersion := func(version string) error {
		_, err := f.server.TryKubectl(t, "", "-n", f.ns, "patch", "configmap/app", "-p",
			`{"data":{"version":"`+version+`"}}`)
		return err
	}
	f.proxy.Intercept(apiproxy.When(isWriteOf("/jobs/migrate"),
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if err := setVersion("edited"); err != nil {
				t.Error(err)
			}
			next.ServeHTTP(w, r)
		}))
	f.pando(1, followPlan+upgrade, "the object changed during the run", "data.version")
	f.proxy.Intercept(nil)
	f.wantField("configmap/app", ".data.version", "edited")

	f.must(setVersion("one"))
	f.pando(0, followPlan+upgrade, "ran       Job announce")
	f.withoutWrites(0, followPlan+upgrade)

	f.withoutWrites(0, savePlan+upgrade)
	f.must(setVersion("drifted"))
	f.withoutWrites(1, followPlan+upgrade, "update of data.version is not in the plan",
		"Job migrate: this pre-upgrade hook is not in the plan")
}

func TestAPlanLeavesRandomValuesOpen(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"drawn once": drawn, "drawn each time": drawn + " --set forgets=true", "kustomized": " -k ./",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "plans")
			f.withoutWrites(1, savePlan+input)
			f.interrupt(followPlan+input, "/configmaps/drawn")
			f.pando(0, followPlan+input, "post-install hook")
			password := f.kubectl("get secret/drawn -o jsonpath={.data.password}")
			checksum := fmt.Sprintf("%x", sha256.Sum256([]byte(password)))
			f.wantField("configmap/drawn", ".metadata.annotations.checksum", checksum)
			f.withoutWrites(0, followPlan+input)
			for name := range strings.FieldsSeq(f.kubectl("get secrets -o name")) {
				if hash, isGenerated := strings.CutPrefix(name, "secret/generated-"); isGenerated {
					f.savedPlan(hash)
				}
			}
		})
	}
}

func TestAPlanHasNoChecksumOfAPassword(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "plans")
	f.ns += "-new"
	input := drawn + " --create-namespace --set password=hunter2"
	f.withoutWrites(1, savePlan+input+" --dry-run=client")
	f.pando(0, followPlan+input)
	f.savedPlan("hunter2", f.kubectl("get configmap/drawn -o jsonpath={.metadata.annotations.checksum}"))
	f.withoutWrites(0, followPlan+input)
}

func TestAPlanKnowsItsCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "plans")
	f.kubectl("create role tenant --verb=* --resource=configmaps,secrets")
	f.kubectl("create rolebinding tenant --role=tenant --user=tenant")
	const asTenant = web + " --as tenant"
	caExists := func() error {
		_, err := f.server.TryKubectl(t, "", "get", "configmap/kube-root-ca.crt", "-n", f.ns, "--as", "tenant")
		return err
	}
	sandboxtest.Eventually(t, "the tenant can read the CA", caExists)
	f.withoutWrites(1, savePlan+web)
	f.pando(0, followPlan+asTenant, "3 created")

	f.withoutWrites(0, savePlan+asTenant)
	f.withoutWrites(0, followPlan+web)
	// In another cluster, the same names have other UIDs.
	f.kubectl("delete configmap/kube-root-ca.crt")
	sandboxtest.Eventually(t, "the CA is published again", caExists)
	f.withoutWrites(1, followPlan+asTenant, "made for another cluster")
}

func TestAFailedDiffSavesNoPlan(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "plans")
	f.withoutWrites(1, "diff -o markdown"+web, "### Pando diff: 3 to create\n", "| create | Secret "+f.ns+"/login |",
		"```diff\n+ data.password: (hidden)\n```")
	f.write("web/bad.yaml", "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 99999}]}}")
	f.withoutWrites(2, savePlan+web+" -o markdown", "| fail | Service ")
	if _, err := os.Stat(f.path("plan.json")); !os.IsNotExist(err) {
		t.Errorf("a plan was saved: %v", err)
	}
}

func TestAPlanIsNotSavedIntoItsInput(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "plans")
	const refusal = "would become a part of the input"
	f.withoutWrites(2, "diff --save-plan ./web/plan.json"+web, refusal)
	f.withoutWrites(2, "diff -R --save-plan ./web/out/plan.json"+web, refusal)
	f.withoutWrites(2, "diff --save-plan ./drawn/plan"+drawn, refusal)
	f.withoutWrites(2, "diff --save-plan ./web/old.yaml -f ./web/old.yaml", "exists and is not a plan")
	for _, name := range []string{"plan", ".plan.json"} {
		f.withoutWrites(1, "diff --save-plan ./web/"+name+web)
		f.withoutWrites(0, "apply --dry-run --plan ./web/"+name+web, "3 to create")
	}
}
