package apply_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Each test here stands for a way in which an object's past has shown through.

const podSpec = ".spec.template.spec"

// loadOwn is load for files whose cluster-wide names have to become the bench's own.
func (b *bench) loadOwn(names ...string) []manifest.Object {
	b.t.Helper()
	own := strings.NewReplacer("example.com", "$NS.example.com", "name: disk", "name: $NS", "Name: plain", "Name: $NS")
	var documents []string
	for _, name := range names {
		document, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
		b.check(err)
		documents = append(documents, own.Replace(string(document)))
	}
	return b.parse(documents...)
}

func (b *bench) awaitValue(name, path, want string) {
	b.t.Helper()
	sandboxtest.Eventually(b.t, name+" "+path, func() error {
		if got := b.kubectl("", "get", b.expand(name), "-o", "jsonpath={"+path+"}"); got != want {
			return fmt.Errorf("it is %q", got)
		}
		return nil
	})
}

func (b *bench) wantLeftovers(change apply.Change, want ...string) {
	b.t.Helper()
	var got []string
	for _, leftover := range change.Leftovers {
		got = append(got, leftover.Path)
	}
	b.wantEqual("leftovers of "+change.Object.String(), want, got)
}

func TestFieldsOfAnEarlierToolStayUntilTakenOver(t *testing.T) {
	t.Parallel()
	const chart = "testdata/helm-leftover/chart"
	debug := func(b *bench) string { return b.server.Helm(b.t, "template", chart, "--set", "debug=true") }
	tools := map[string]func(*bench){
		"helm": func(b *bench) {
			b.server.Helm(b.t, "install", "app", chart, "--set", "debug=true", "-n", b.ns)
		},
		"kubectl-create": func(b *bench) { b.kubectl(debug(b), "create", "-f", "-") },
	}
	for manager, command := range map[string]string{
		"OpenAPI-Generator": "create", "unheard-of": "create", "argocd-controller": "apply",
		"kustomize-controller": "apply --server-side",
	} {
		tools[manager] = func(b *bench) {
			b.kubectl(debug(b), append(strings.Fields(command), "--field-manager", manager, "-f", "-")...)
		}
	}
	for manager, install := range tools {
		t.Run(manager, func(t *testing.T) {
			b := newBench(t)
			install(b)
			objects := b.parse(b.server.Helm(t, "template", chart))
			b.opts.ForceConflicts = true
			for _, action := range []string{"claim", "differs"} {
				change := b.converge(objects, action+" Deployment app").Changes[0]
				b.wantText(fmt.Sprint(change.Leftovers), "containers[name=c].env set by \""+
					manager+"\"; add --take-over", "containers[name=c].securityContext")
			}
			b.wantValue("deployment/app", podSpec+".containers[0].securityContext.privileged", "true")

			b.edit("some-controller", "deployment/app",
				`{"metadata":{"annotations":{"theirs":"x"},"finalizers":["example.com/theirs"]}}`)
			b.opts.ForceConflicts, b.opts.TakeOver = false, true
			b.wantLeftovers(b.converge(objects, "update Deployment app").Changes[0])
			b.wantValue("deployment/app", podSpec+".containers[0]['env','securityContext']", "")
			b.wantValue("deployment/app", ".metadata.labels", `{"pando.dev/managed":"true"}`)
			b.wantValue("deployment/app", ".metadata.annotations.theirs", "x")
			b.wantValue("deployment/app", ".metadata.finalizers[0]", "example.com/theirs")
			b.opts.TakeOver = false
			b.converge(objects)
		})
	}
}

func TestClashWithAnEarlierToolNamesTakeOver(t *testing.T) {
	b := newBench(t)
	b.kubectl("# YAML\n"+deployment("d", "", "livenessProbe: {httpGet: {port: 80}},"), "apply",
		"--server-side", "--field-manager", "helm", "-f", "-")
	objects := b.parse(deployment("d", "", "livenessProbe: {exec: {command: [t]}},"))
	b.opts.ForceConflicts, b.opts.Recreate = true, true
	b.fails(objects, "more than 1 handler", `"helm"`, "--take-over")
	b.opts.TakeOver = true
	b.converge(objects, "update Deployment d")
}

func TestDroppedAccountGoes(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.opts.ApplySet, b.opts.Prune = "s", true
		b.converge(b.load("dropped-account/a"), anything)
		b.converge(b.load("dropped-account/b"), "update Deployment web", "delete ServiceAccount strong")
		b.wantValue("deployment/web", podSpec+"['serviceAccount','serviceAccountName']", "")
	})
}

func TestAccountThatAnEarlierApplyLeftBehindGoes(t *testing.T) {
	b := newBench(t)
	for _, obj := range b.load("dropped-account/a", "dropped-account/b") {
		_, err := b.direct.Apply(t.Context(), b.refOf(obj), asApplied(obj), kube.WriteOptions{FieldManager: "pando"})
		b.check(err)
	}
	b.wantValue("deployment/web", podSpec+".serviceAccountName", "strong")
	b.converge(b.load("dropped-account/b"), "update Deployment web")
	b.wantValue("deployment/web", podSpec+".serviceAccountName", "")
}

func TestEmptiedMapAndNull(t *testing.T) {
	inBothModes(t, func(b *bench) {
		const gadget = "gadgets.$NS.example.com/g"
		b.converge(b.loadOwn("emptied-map/a"), anything)
		b.awaitSchema("gadgets.$NS.example.com.spec.tags")
		b.converge(b.loadOwn("emptied-map/b"), "update Gadget g")
		b.wantValue(gadget, ".spec", `{"size":1,"tags":{}}`)
		b.converge(b.loadOwn("emptied-map/c"), "update Gadget g")
		b.wantValue(gadget, ".spec", `{"size":1}`)

		b.converge(b.parse(configMap("c", "a: null")), "create ConfigMap c")
		b.wantValue("configmap/c", ".data", `{"a":""}`)
	})
}

// awaitSchema waits until the server publishes a field, given as PLURAL.GROUP.spec.FIELD, in version v1.
func (b *bench) awaitSchema(field string) {
	b.t.Helper()
	resource, name, _ := strings.Cut(b.expand(field), ".spec.")
	plural, group, _ := strings.Cut(resource, ".")
	sandboxtest.Eventually(b.t, field, func() error {
		_, err := b.server.TryKubectl(b.t, "", "explain", plural+".spec."+name, "--api-version", group+"/v1",
			"--cache-dir", b.t.TempDir())
		return err
	})
}

func TestNullInTheKeyOfAPort(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.load("null-protocol/a"), "create Deployment web")
		b.wantValue("deployment/web", podSpec+".containers[0].ports", `[{"containerPort":80,"protocol":"TCP"}]`)
	})
}

func TestDefaultMakesWayForAnotherChoice(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.load("defaulted-volume/a"), anything)
		b.converge(b.load("defaulted-volume/b"), "update Deployment web")
		b.wantValue("deployment/web", podSpec+".volumes", `[{"name":"v","persistentVolumeClaim":{"claimName":"c"}}]`)
	})
}

func TestInjectedCAIsKeptAndGoesWithItsWebhook(t *testing.T) {
	inBothModes(t, func(b *bench) {
		const name = "customresourcedefinition/things.$NS.example.com"
		with := func(conversion string) []manifest.Object {
			return b.parse(strings.Replace(crd(""), "scope:", conversion+" scope:", 1))
		}
		hook := func(ca string) string {
			return "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {" +
				ca + " service: {namespace: $NS, name: hook}}}},"
		}
		ca := strings.TrimSpace(b.kubectl("", "config", "view",
			"--flatten", "-o", "jsonpath={.clusters[0].cluster.certificate-authority-data}"))
		for _, dropped := range []string{"", "conversion: {strategy: None},"} {
			b.converge(with(hook(`caBundle: "",`)), anything)
			b.edit("cainjector", name, `{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"`+ca+`"}}}}}`)
			for _, placeholder := range []string{`caBundle: "",`, "caBundle: Cg==,", ""} {
				b.wantEqual("changed", false, b.converge(with(hook(placeholder)), anything).Changed())
				b.wantValue(name, ".spec.conversion.webhook.clientConfig.caBundle", ca)
			}
			b.converge(with(dropped), "update CustomResourceDefinition things.$NS.example.com")
			b.wantValue(name, ".spec.conversion", `{"strategy":"None"}`)
		}
	})
}

func TestObjectFollowsItsKindToANewVersion(t *testing.T) {
	t.Parallel()
	for _, removed := range []bool{false, true} {
		t.Run(fmt.Sprint("old version removed: ", removed), func(t *testing.T) {
			inBothModes(t, func(b *bench) {
				const definition = "customresourcedefinition/gadgets.$NS.example.com"
				b.converge(b.loadOwn("new-version/a"), anything)
				b.edit("its-controller", "gadgets.$NS.example.com/g", `{"metadata":{"finalizers":["example.com/x"]}}`)
				b.converge(b.loadOwn("new-version/b"), anything)
				b.awaitSchema("gadgets.$NS.example.com.spec.mode")
				if removed {
					b.edit("migrator", "gadgets.v1.$NS.example.com/g", `{}`)
					b.edit("migrator", definition+"/status", `{"status":{"storedVersions":["v1"]}}`)
					b.edit("kubectl-edit", definition, `[{"op":"remove","path":"/spec/versions/0"}]`)
				}
				b.converge(b.loadOwn("new-version/c"), "update Gadget g")
				b.wantValue("gadgets.v1.$NS.example.com/g", ".spec", `{"mode":"allow","size":1}`)
				b.converge(b.parse("{apiVersion: $NS.example.com/v1, kind: Gadget, metadata: {name: g}, spec: "+
					"{mode: allow}}"), "update Gadget g")
				b.wantValue("gadgets.v1.$NS.example.com/g", ".spec", `{"mode":"allow"}`)
				b.wantValue("gadgets.v1.$NS.example.com/g", ".metadata.finalizers[0]", "example.com/x")
			})
		})
	}
}

func TestAutoscalerMovesToV2InOneRun(t *testing.T) {
	inBothModes(t, func(b *bench) {
		const autoscaler = "{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: " +
			"{%s, maxReplicas: 2, scaleTargetRef: {kind: Deployment, apiVersion: apps/v1, name: d}}}"
		b.converge(b.parse(fmt.Sprintf(autoscaler, "v1", "targetCPUUtilizationPercentage: 50")), anything)
		b.converge(b.parse(fmt.Sprintf(autoscaler, "v2",
			"metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]")),
			"update HorizontalPodAutoscaler h")
		b.wantValue("hpa/h", ".spec.metrics[*].resource.target.averageUtilization", "60")
	})
}

func TestOnePortUnderTwoNames(t *testing.T) {
	inBothModes(t, func(b *bench) {
		const names = podSpec + ".containers[0].ports[*].name"
		b.converge(b.load("one-port-two-names/a"), "create Deployment web")
		b.wantValue("deployment/web", names, "http metrics")
		b.converge(b.load("null-protocol/a"), "update Deployment web")
		b.wantValue("deployment/web", names, "")
		b.converge(b.load("one-port-two-names/a"), "update Deployment web")
		b.wantValue("deployment/web", names, "http metrics")
	})
}

func TestRewriteCutShortIsFinishedByTheNextRun(t *testing.T) {
	b := newBench(t)
	b.converge(b.load("null-protocol/a"), anything)
	writes := 0
	b.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		if isWrite(r) {
			writes++
		}
		return isWrite(r) && writes > 1
	}, apiproxy.Refuse(http.StatusForbidden, "cut short")))
	_, err := b.applier().Apply(t.Context(), b.load("one-port-two-names/a"))
	b.wantError(err, "cut short")
	b.proxy.Intercept(nil)
	b.converge(b.load("dropped-account/b"), "update Deployment web")
	b.wantValue("deployment/web", podSpec+".containers[0].ports", "")
	b.wantValue("deployment/web", `.metadata.managedFields[?(@.manager=="pando-rewrite")].manager`, "")
}

func TestPlaceholderNeverFightsAController(t *testing.T) {
	inBothModes(t, func(b *bench) {
		objects := append(b.loadOwn("placeholder/a"),
			b.parse(`{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {crt: "", other: eA==}}`)...)
		b.converge(objects, anything)
		b.awaitValue("pvc/data", ".status.phase", "Bound")
		b.edit("issuer", "secret/tls", `{"data":{"crt":"eQ=="}}`)
		b.converge(objects)
		b.opts.ForceConflicts, b.opts.TakeOver = true, true
		b.converge(objects)
		b.wantValue("pvc/data", ".spec.volumeName", "$NS")
		b.wantValue("secret/tls", ".data.crt", "eQ==")
	})
}

func TestWhatIsImmutableDoesNotDependOnTheWording(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(
			b.parse(crd(
				`zone: {type: string, maxLength: 1, x-kubernetes-validations: [{rule: self == oldSelf,
  message: stays put}]}`), thing("t", "zone: a")), anything)
		b.converge(b.loadOwn("cel-immutable/a"), anything)
		changed := append(b.loadOwn("cel-immutable/b"), b.parse(thing("t", "zone: b"))...)
		b.fails(changed, "Gadget $NS/g: spec.zone", "Thing $NS/t: spec.zone", "--recreate")
		b.opts.Recreate = true
		b.converge(changed, "recreate Gadget g", "recreate Thing t")
		b.wantValue("gadgets.$NS.example.com/g", ".spec.zone", "b")
		b.proxy.Reset()
		b.fails(b.parse(thing("t", "zone: long")), "spec.zone")
		b.wantNoWrites("an invalid change")
	})
}

func TestHeadlessServiceSaysThatItStaysSo(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.parse(strings.Replace(service, "selector", "clusterIP: None, selector", 1)), anything)
		b.converge(b.parse(service), "claim Service web")
		b.wantText(fmt.Sprint(b.converge(b.parse(service), "differs Service web").Changes[0].Leftovers),
			"spec.clusterIP", "--recreate")
		b.opts.Recreate = true
		b.converge(b.parse(service), "recreate Service web")
		b.converge(b.parse(service))
	})
}

func TestExportedDeploymentLeavesItsRevisionToTheController(t *testing.T) {
	inBothModes(t, func(b *bench) {
		const revision = `.metadata.annotations.deployment\.kubernetes\.io/revision`
		b.converge(b.parse(deployment("d", "replicas: 0,", "")), anything)
		b.awaitValue("deployment/d", revision, "1")
		exported := b.parse(strings.ReplaceAll(b.kubectl("", "get", "deployment/d", "-o", "yaml"), "i:1", "i:2"))
		b.converge(exported, "update Deployment d")
		b.awaitValue("deployment/d", revision, "2")
		b.converge(exported)
	})
}

func TestFinalizerUnderTheProgramsNameStays(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.parse(configMap("c", "a: x")), anything)
		b.edit("pando", "configmap/c", `{"metadata":{"finalizers":["pando.dev/addon"]}}`)
		b.converge(b.parse(configMap("c", "a: x")))
		b.opts.ClientSide, b.opts.TakeOver = false, true
		b.converge(b.parse(configMap("c", "b: x")), "update ConfigMap c")
		b.wantValue("configmap/c", ".metadata.finalizers[0]", "pando.dev/addon")
	})
}

func TestEstimateShowsNoDefaults(t *testing.T) {
	inBothModes(t, func(b *bench) {
		documents := strings.ReplaceAll(strings.Join(driftSubjects()[1:7], "\n---\n"), "NAME", "o")
		b.kubectl("# YAML\n"+documents, "create", "--save-config=false", "-f", "-")
		b.opts.TakeOver = true
		result, err := b.applier().Estimate(b.t.Context(), b.parse(documents))
		b.check(err)
		b.wantActions(result)
	})
}

func TestLongListOfVariables(t *testing.T) {
	inBothModes(t, func(b *bench) {
		const count = 1500
		version := func(step int) []manifest.Object {
			var env strings.Builder
			for i := 0; i < count; i += step {
				fmt.Fprintf(&env, "{name: V%d},", i)
			}
			return b.parse(deployment("d", "replicas: 0, paused: true,", "env: ["+env.String()+"{name: V0}],"))
		}
		b.converge(version(1), anything)
		b.wantEqual("changes", count/2, len(b.converge(version(2), "update Deployment d").Changes[0].Fields))
	})
}
