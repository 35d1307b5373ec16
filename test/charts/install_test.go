package charts_test

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"
)

const shopKinds = "configmaps,secrets,deployments"

// vendorDependencies does for Helm what Pando does by itself.
func (f *fixture) vendorDependencies() {
	f.must(os.CopyFS(f.path("shop/charts/common"), os.DirFS(f.path("common"))))
}

func TestObjectsAreThoseOfHelm(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	oracle := f.inAnotherNamespace()
	f.write("a.yaml", "nested: {drop: null, more: 1}\nreplicas: 0\n---\nglobal: {region: south}\n")
	f.write("b.yaml", "\ufeffimage:\r\n  tag: 1.10\r\npassword: long-enough-password\r\n")
	steps := []string{
		"--values ./a.yaml --values ./b.yaml",
		"--values ./b.yaml --set extra=false,big=2000000,tags.extras=true --set-string nested.keep=1 --set replicas=0",
		"--values ./b.yaml --set cache.enabled=false --set replicas=0 --set nested.list[0].a=x",
	}
	kinds := shopKinds + ",widgets." + f.ns + ".example.com"
	for i, values := range steps {
		f.converge("--chart ./shop --release shop " + values)
		if i == 0 {
			f.vendorDependencies()
		}
		oracle.helm("upgrade --install shop ./shop " + values)
		got := f.objects(kinds)
		f.wantEqual("the objects for "+values, got, oracle.objects(kinds))
		if got["Widget shop"] == nil || (got["ConfigMap shop-extra"] == nil) != (i == 1) {
			t.Errorf("%s: the objects are %v", values, got)
		}
	}
	if pods := f.kubectl("get pods -o name"); pods != "" {
		t.Errorf("the chart's test has run: %s", pods)
	}
}

func TestAPasswordFoundByLookupStays(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	output := f.converge("--chart ./shop --release shop", "Log in with (hidden).")
	encoded := f.kubectl("get secret shop -o jsonpath={.data.password}")
	password, err := base64.StdEncoding.DecodeString(encoded)
	f.must(err)
	output += f.converge("--chart ./shop --release shop --set image.tag=2")
	f.wantField("secret shop", ".data.password", encoded)
	if len(password) != 20 || strings.Contains(output, string(password)) || strings.Contains(output, "random") {
		t.Errorf("the password is %q, and the output:\n%s", password, output)
	}
}

func TestARandomValueIsReported(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("c/templates/s.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: s},
  stringData: {fixed: a, token: {{ .Values.token | default (randAlpha 9) }} }}`)
	f.pando(0, "apply --chart ./c --release c",
		"c/templates/s.yaml: Secret s: the chart draws stringData.token at random", "to pin it")
	if output := f.converge("--chart ./c --release c --set token=pinned"); strings.Contains(output, "random") {
		t.Error(output)
	}

	t.Log("a chart that draws only on install keeps what it drew")
	f.write("c/templates/s.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: once}, data: {token:
  {{ if .Release.IsInstall }}{{ randAlpha 8 }}{{ else }}{{ (lookup "v1" "Secret" .Release.Namespace "once").data.token }}{{ end }} }}`)
	f.converge("--chart ./c --release once")
}

func TestCRDsAreUpgradedSharedAndNeverDeleted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	crd := "crd widgets." + f.ns + ".example.com"
	f.converge("--chart ./shop --release shop")
	definition, err := os.ReadFile(f.path("shop/crds/widget.yaml"))
	f.must(err)
	f.write("shop/crds/widget.yaml",
		strings.Replace(string(definition), "plural: widgets", "plural: widgets, shortNames: [$NS]", 1))
	f.inAnotherNamespace().converge("--chart ./shop --release second", "someone else installed them")
	f.wantField(crd, ".spec.names.shortNames", "")
	f.converge("--chart ./shop --release shop")
	f.wantField(crd, ".spec.names.shortNames[0]", f.ns)

	f.pando(0, "delete --applyset shop --wait", "deleted   Deployment", "kept      CustomResourceDefinition")
	f.wantEqual("what is left", f.objects(shopKinds), map[string]map[string]any{})
	f.kubectl("get " + crd)
	f.converge("--chart ./shop --release shop")
	f.wantField("configmap shop", ".data.release", "Helm 1 true false")
}

func TestCreateNamespace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	f.ns += "-new"
	f.withoutWrites(1, "apply --chart ./shop --release shop", "does not exist; add --create-namespace")
	f.converge("--chart ./shop --release shop --create-namespace")
	f.pando(0, "delete --applyset shop")
	f.wantField("namespace "+f.ns, ".status.phase", "Active")
}

func TestTakeOverFromHelm(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	f.vendorDependencies()
	f.helm("install shop ./shop --set replicas=2")
	f.helm("upgrade shop ./shop --set replicas=2 --set-string image.tag=7")
	before := f.objects(shopKinds)
	template := f.kubectl("get deployment shop -o jsonpath={.spec}")

	const flags = "--chart ./shop --release shop"
	f.withoutWrites(1, "apply "+flags, `Helm manages the release "shop"`, "--take-over")
	f.withoutWrites(1, "diff --take-over "+flags, "retire    Helm's record")
	f.converge("--take-over "+flags, "come from the Helm release that is taken over: image.tag, replicas")
	f.wantEqual("the objects", f.objects(shopKinds), before)
	f.wantField("deployment shop", ".spec", template)
	if managers := f.kubectl(
		"get deployment shop -o jsonpath={.metadata.managedFields[*].manager}"); strings.Contains(managers, "helm") {
		t.Errorf("the managers are %s", managers)
	}
	if listed := f.helm("list -q"); strings.TrimSpace(listed) != "" {
		t.Errorf("Helm still lists %q", listed)
	}
	f.helm("uninstall shop --ignore-not-found")
	f.wantEqual("the objects after helm uninstall", f.objects(shopKinds), before)

	t.Log("Helm's values stay until the user sets or drops them")
	f.withoutWrites(0, "apply "+flags, "image.tag, replicas")
	f.pando(0, "apply --set replicas=2 "+flags, "taken over: image.tag;")
	f.converge(flags)
	f.wantField("deployment shop", ".spec.replicas", "1")
	f.wantField("deployment shop", "..image", "example.invalid/shop:7")
	f.converge("--reset-values " + flags)
	f.wantField("deployment shop", "..image", "example.invalid/shop:1")
}

func TestTakeOverKeepsHowLargeNumbersArePrinted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("c/templates/c.yaml",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {v: "{{ .Values.set }} {{ .Values.file }}"}}`)
	f.write("values.yaml", "file: 3000000")
	f.helm("install c ./c --set set=2000000 --values ./values.yaml")
	const flags, printed = "--chart ./c --release c", "2000000 3e+06"
	f.wantField("configmap c", ".data.v", printed)
	f.converge("--take-over " + flags)
	f.wantField("configmap c", ".data.v", printed)
	f.converge("--reset-values " + flags)
	f.pando(0, "rollback c")
	f.withoutWrites(0, "apply "+flags)
	f.wantField("configmap c", ".data.v", printed)
}

func TestAChartMayHaveOnlyHooks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("c/templates/c.yaml", `{apiVersion: v1, kind: ConfigMap,
  metadata: {name: {{ .Values.name }}, annotations: { {{ .Values.key }}: "post-install,post-upgrade"}}}`)
	const flags = "--chart ./c --release c --set "
	f.converge(flags+"name=hook,key=helm.sh/hook", "ConfigMap hook (post-install hook)")
	f.pando(0, "sets -o json", `"name": "c"`, `"chart": "c 1.0.0"`)
	f.converge(flags + "name=member,key=other")
	f.withoutWrites(1, "apply "+flags+"name=hook,key=helm.sh/hook", "--allow-empty")
}

func TestTakeOverNamesWhatTheChartNoLongerHas(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	f.vendorDependencies()
	f.helm("install shop ./shop")
	f.converge("--take-over --chart ./shop --release shop --set extra=false", "also has ConfigMap "+f.ns+"/shop-extra")
	f.kubectl("get configmap shop-extra")
}

func TestBadInputNamesItsPlaceAndWritesNothing(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	for name, c := range map[string]struct{ file, content, flags, want string }{
		"syntax": {"shop/templates/x.yaml", "a: 1\n{{ if }}", "", "shop/templates/x.yaml:2"},
		"nil":    {"shop/templates/x.yaml", "\n\n{{ .Values.no.such }}", "", "shop/templates/x.yaml:3"},
		"required": {"shop/templates/x.yaml", `{{ required "set the host" .Values.host }}`, "",
			"x.yaml:1:3): set the host"},
		"range": {"shop/templates/x.yaml", "{{ range .Values.token }}{{ end }}", "--set token=" + secret,
			"neither a list nor a map"},
		"environment": {"shop/templates/x.yaml", `{{ env "HOME" }}`, "", `function "env" not defined`},
		"yaml": {"shop/templates/x.yaml", "---\n\na: b\n c: " + secret, "",
			"shop/templates/x.yaml: line 4 of its output"},
		"anchor": {"shop/templates/x.yaml", "a: *" + secret, "",
			"shop/templates/x.yaml: it is not a valid YAML map"},
		"no kind": {"shop/templates/x.yaml", "apiVersion: v1\nmetadata: {name: x}", "", "shop/templates/x.yaml: "},
		"unknown kind": {"shop/templates/x.yaml", "{apiVersion: v1, kind: Servise, metadata: {name: x}}", "",
			"shop/templates/x.yaml: the server has no kind"},
		"subchart": {"shop/charts/cache/templates/x.yaml", `{{ fail "no" }}`, "",
			"shop/charts/cache/templates/x.yaml:1"},
		"schema": {"", "", "--set replicas=many,password=" + secret,
			"password: it must match the pattern ^$|^.{12,}$; replicas: got string"},
		"values":      {"v.yaml", "a: 1\npassword: " + secret + "\n b: 2", "--values ./v.yaml", "v.yaml:3"},
		"no values":   {"", "", "--values ./v.yaml", "v.yaml: no such file"},
		"set":         {"", "", "--set password=a," + secret, "cannot set password"},
		"set json":    {"", "", "--set-json password=" + secret, "--set-json: cannot set password"},
		"json object": {"", "", `--set-json {"a=` + secret, "not a valid JSON object"},
		"set file":    {"", "", "--set-file password=missing.txt", "--set-file: open missing.txt"},
		"version":     {"", "", "--chart-version 2.x", "its version is 1.0.0, but 2.x was asked for"},
		"kube version": {"shop/Chart.yaml", `{apiVersion: v2, name: shop, version: 1.0.0, kubeVersion: "<1.20"}`, "",
			"needs Kubernetes <1.20"},
		"dependency": {"common/Chart.yaml", "{apiVersion: v2, name: common, version: 2.0.0}", "",
			"common: its version is 2.0.0, but 1.x"},
		"cycle": {"common/Chart.yaml",
			`{apiVersion: v2, name: common, version: 1.0.0, dependencies: [{name: shop, repository: "file://../shop"}]}`, "", "cycle"},
		"library":   {"", "", "--chart ./common", "library chart"},
		"no chart":  {"", "", "--chart ./", "the folder has no Chart.yaml"},
		"missing":   {"", "", "--chart ./nothing", "no such file or directory; name a folder"},
		"archive":   {"x.tgz", "<html>", "--chart ./x.tgz", "not a usable chart archive"},
		"name":      {"", "", "--release Shop", "cannot name a release"},
		"with file": {"", "", "-f ./v.yaml", "--values"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "shop")
			if c.file != "" {
				f.write(c.file, c.content)
			}
			if output := f.withoutWrites(1, "apply --chart ./shop --release shop "+c.flags,
				c.want); strings.Contains(output, secret) {
				t.Errorf("the output shows a secret: %s", output)
			}
		})
	}
}

func TestKustomizeHelmCharts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop")
	f.write("base/values.yaml", "replicas: 0\nimage: {tag: file}")
	f.write("base/kustomization.yaml", `
helmGlobals: {chartHome: ..}
helmCharts:
- {name: shop, releaseName: web, includeCRDs: true, valuesFile: values.yaml, valuesInline: {image: {tag: inline}}}
`)
	f.write("prod/kustomization.yaml", "resources: [../base]\ncommonAnnotations: {stage: prod}")
	f.converge("-k ./prod --applyset shop --prune")
	f.wantField("deployment web", ".spec.replicas}{..image}{.metadata.annotations.stage",
		"0example.invalid/shop:inlineprod")
	f.kubectl("get widgets." + f.ns + ".example.com web")

	f.write("base/values.yaml", "replicas: many")
	f.withoutWrites(1, "apply -k ./prod", "kustomization.yaml:4", "replicas: got string")
	f.write("base/kustomization.yaml",
		"helmGlobals: {chartHome: ..}\nhelmCharts: [{name: shop, valuesFile: ../shop/values.yaml}]")
	f.withoutWrites(1, "apply -k ./prod", "must be in or below the kustomization's folder")
}

func TestAssignmentsMeanWhatTheyDoToHelm(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("c/templates/c.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"+
		"data: {v: {{ toJson .Values | quote }} }")
	f.write("key.txt", "a,b\r\nc: é\n")
	f.write("empty.yaml", "")
	flags := ` --set-literal l=a,b\c --set-file l=FILE,f=FILE,s.x=FILE --set-string s.n=1,f=0 --set s.n=2,j.a=3` +
		` --set-json j={"a":1,"b":[2.5,null]},k=3000000 --set-json {"j":{"c":true}} --values ./empty.yaml`
	flags = strings.ReplaceAll(flags, "FILE", f.path("key.txt"))
	oracle := f.inAnotherNamespace()
	oracle.helm("install c ./c" + flags)
	f.converge("--chart ./c --release c"+flags, "empty.yaml: it is empty")
	f.wantEqual("the objects", f.objects("configmaps"), oracle.objects("configmaps"))
}

func TestARunThatFailsClaimsNothingMore(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("c/templates/c.yaml",
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: c}, spec: {hard: {pods: "{{ .Values.pods }}"}}}`)
	const flags = " --chart ./c --release c --set pods="
	f.pando(0, "apply"+flags+"1")
	output := f.withoutWrites(2, "diff"+flags+"many") + f.pando(1, "apply"+flags+"many", "quantities must match")
	if strings.Contains(output, "state of the release") || strings.Contains(output, "managedFields") {
		t.Error(output)
	}
}
