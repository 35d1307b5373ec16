package apply_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/manifest"
)

func TestEveryInputFaultIsReportedBeforeAnyWrite(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.opts.EnforceNamespace = true
		result := b.fails(b.parse(
			configMap("fine", ""),
			"apiVersion: v1\nkind: Service\nmetadata:\n  name: s\n  lables: {a: b}\nspec:\n  ports:\n  - port: "+
				"'80'\n  - port: 1\n  - port: 1",
			"{apiVersion: v1, kind: ConfigMpa, metadata: {name: typo}}",
			in("elsewhere", configMap("astray", "")),
			thing("t", "colour: red, size: big"),
			crd("color: {type: string}, size: {type: integer}"),
		),
			`in.yaml:7: Service $NS/s: unknown field metadata.lables; did you mean "labels"?`,
			"in.yaml:10: Service $NS/s: spec.ports[0].port must be a whole number, not a string",
			"in.yaml:12: Service $NS/s: spec.ports[2] repeats entry 1 (port=1,protocol=TCP)",
			"in.yaml:14: the server has no kind",
			`in.yaml:16: ConfigMap elsewhere/astray: its namespace is "elsewhere"`,
			`in.yaml:18: Thing $NS/t: unknown field spec.colour; did you mean "color"?`,
			"in.yaml:18: Thing $NS/t: spec.size must be a whole number",
		)
		if result != nil {
			b.t.Errorf("a refused input has a result: %v", actions(result))
		}
		b.wantNoWrites("a refused input")
	})
}

func TestInputIsNotModified(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.opts.ApplySet = "set"
		names := []string{"duplicate-env/a", "stringdata/a", "subresources/a"}
		objects := b.load(names...)
		b.converge(objects, anything)
		for i, original := range b.load(names...) {
			b.wantEqual(names[i], original.Object, objects[i].Object)
		}
	})
}

// webhook intercepts only ConfigMaps that no test makes.
const webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
  metadata: {name: $NS}, webhooks: [{
  name: x.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: $NS,
  name: hook}},
  objectSelector: {matchLabels: {never: "true"}}, rules: [{apiGroups: [""], apiVersions: [v1],
  operations: [CREATE], resources: [configmaps]}]}]}`

func TestOrderOfWrites(t *testing.T) {
	b := newBench(t)
	b.opts.ApplySet = "set"
	objects := b.parse(webhook, thing("t", ""), in("$NS-new", configMap("c", "")), crd(""), namespace("$NS-new"))
	_, err := b.applier().Apply(b.t.Context(), objects)
	b.check(err)
	b.wantOrder([]string{"/secrets"}, []string{"/namespaces/$NS-new", "/things.$NS.example.com"},
		[]string{"/configmaps/c"},
		[]string{"/things/t"}, []string{"/validatingwebhookconfigurations/$NS"})

	b.proxy.Reset()
	b.opts.ApplySet = ""
	_, err = b.applier().Delete(b.t.Context(), objects)
	b.check(err)
	b.wantOrder([]string{"/validatingwebhookconfigurations/$NS"}, []string{"/things/t"}, []string{"/configmaps/c"},
		[]string{"/namespaces/$NS-new", "/things.$NS.example.com"})
}

// wantOrder checks that the writes so far went to paths with these endings, group after group.
func (b *bench) wantOrder(groups ...[]string) {
	b.t.Helper()
	writes := b.writes()
	var order []int
	for _, write := range writes {
		order = append(order, slices.IndexFunc(groups, func(endings []string) bool {
			return slices.ContainsFunc(endings, func(ending string) bool {
				return strings.HasSuffix(write, b.expand(ending))
			})
		}))
	}
	if !slices.IsSorted(order) || slices.Contains(order, -1) || len(slices.Compact(order)) != len(groups) {
		b.t.Errorf("writes out of order:\n%s", strings.Join(writes, "\n"))
	}
}

func TestFailureStopsOnlyItsDependents(t *testing.T) {
	b := newBench(t)
	result := b.fails(b.parse(
		namespace("Bad_Name"), in("Bad_Name", configMap("inside", "")),
		configMap("broken", `"no spaces": x`), deployment("user", "", "envFrom: [{configMapRef: {name: broken}}],"),
		deployment("hook", "replicas: -1,", ""), "{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: "+
			"{selector: {app: hook}, ports: [{port: 443}]}}", webhook,
		in("nowhere", configMap("lost", "")), deployment("fine", "", ""),
	), "in.yaml:1: Namespace Bad_Name: metadata.name", `namespace "nowhere" does not exist`)
	b.wantActions(result, "fail Namespace Bad_Name", "skip ConfigMap inside", "fail ConfigMap broken",
		"skip Deployment user",
		"fail Deployment hook", "create Service hook", "skip ValidatingWebhookConfiguration $NS", "fail ConfigMap lost",
		"create Deployment fine")
}

func TestPlanKnowsWhatTheSameInputProvides(t *testing.T) {
	b := newBench(t)
	pod := "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s containers: [{name: c, image: " +
		"example.invalid/i}]}}"
	plan := b.converge(b.parse(
		fmt.Sprintf(pod, "p",
			"serviceAccountName: runner,"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}",
		in("$NS-new", fmt.Sprintf(pod, "early", "")), namespace("$NS-new"),
		crd("a: {type: string}"), thing("t", "a: x")), anything)
	b.wantText(plan.Changes[0].Note, "ServiceAccount $NS/runner does not exist yet")

	plan = b.converge(b.parse(crd("a: {type: string}, b: {type: string}"), thing("t", "a: x, b: z")),
		"update CustomResourceDefinition things.$NS.example.com", "update Thing t")
	b.wantFields(plan.Changes[1], "spec.b: <nil> -> z")
	b.wantEqual("unverified", true, plan.Changes[1].Unverified)
	b.wantValue("things.$NS.example.com/t", ".spec.b", "z")
}

func TestServerIsGivenTimeToCatchUp(t *testing.T) {
	b := newBench(t)
	b.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		return isWrite(r) && strings.Contains(r.URL.Path, "/services/")
	},
		apiproxy.First(2,
			apiproxy.Refuse(http.StatusForbidden, `services "web" is forbidden: status unknown for quota: q`))))
	_, err := b.applier().Apply(t.Context(), b.parse(service,
		"{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, "+
			"annotations: {kubernetes.io/service-account.name: robot}}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}",
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {services: 1}}}"))
	b.check(err)
	b.wantOrder([]string{"/robot", "/q"}, []string{"/token"}, []string{"/web"})
}

func TestTakingOverFromKubectlRestartsNothing(t *testing.T) {
	b := newBench(t)
	pinned := deployment("d", "replicas: 0,", "")
	// The first image makes the pull policy default to Always, which the second would not.
	b.kubectl("# YAML\n"+strings.Replace(pinned, "i:1", "i:latest", 1), "apply", "-f", "-")
	b.kubectl("# YAML\n"+pinned, "apply", "-f", "-")
	b.converge(b.parse(pinned), "claim Deployment d")
	b.wantValue("deployment/d", ".spec.template.spec.containers[0].imagePullPolicy", "Always")
	b.wantLeftovers(b.converge(b.parse(pinned), "differs Deployment d").Changes[0],
		"spec.template.spec.containers[name=c].imagePullPolicy")
	b.opts.TakeOver = true
	b.converge(b.parse(pinned), "update Deployment d")
	b.wantValue("deployment/d", ".spec.template.spec.containers[0].imagePullPolicy", "IfNotPresent")
}

func TestDiffShowsNoServerDefaults(t *testing.T) {
	inBothModes(t, func(b *bench) {
		plain := deployment("d", "", "")
		withSidecar := strings.Replace(plain, "containers: [",
			"containers: [{name: side, image: 'example.invalid/s:1', ports: [{containerPort: 1}]}, ", 1)
		const sidecar = "map[image:example.invalid/s:1 name:side ports:[map[containerPort:1]]]"
		b.converge(b.parse(plain), anything)
		b.wantFields(b.converge(b.parse(withSidecar), anything).Changes[0],
			"spec.template.spec.containers[name=side]: <nil> -> "+sidecar)
		b.wantFields(b.converge(b.parse(plain), anything).Changes[0],
			"spec.template.spec.containers[name=side]: "+sidecar+" -> <nil>")
	})
}

func TestEstimateOnlyReads(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.opts.ApplySet, b.opts.Prune = "set", true
		b.converge(b.parse(deployment("d", "replicas: 1, minReadySeconds: 5,", "resources: {limits: {cpu: 0.5}},"),
			configMap("old", "")), anything)
		b.proxy.Reset()
		result, err := b.applier().Estimate(b.t.Context(),
			b.parse(deployment("d", "replicas: 2,", "resources: {limits: {cpu: 0.5}},"), configMap("new", "")))
		b.check(err)
		b.wantActions(result, "update Deployment d", "create ConfigMap new", "delete ConfigMap old")
		b.wantFields(result.Changes[0], "spec.minReadySeconds: 5 -> <nil>", "spec.replicas: 1 -> 2")
		for _, request := range b.proxy.Requests() {
			b.wantEqual(request.Path, http.MethodGet, request.Method)
		}
	})
}

func TestRecreateSparesDataAndChecksTheReplacement(t *testing.T) {
	b := newBench(t)
	b.opts.Recreate = true
	claim := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [%s], " +
		"resources: {requests: {storage: 1Gi}}}}"
	service := "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {%s ports: [{port: %d}]}}"
	b.converge(b.parse(fmt.Sprintf(claim, "ReadWriteOnce"), fmt.Sprintf(service, "", 80), crd("")), anything)

	b.proxy.Reset()
	b.fails(b.parse(fmt.Sprintf(claim, "ReadWriteMany")), "would destroy the volume's data")
	b.fails(b.parse(strings.Replace(crd(""), "Namespaced", "Cluster", 1)), "would destroy every object of its kind")
	b.fails(b.parse(fmt.Sprintf(service, "clusterIP: None,", 99999)), "left as it is", "spec.ports[0].port")
	b.wantNoWrites("a refused recreation")
	b.converge(b.parse(fmt.Sprintf(service, "clusterIP: None,", 80)), "recreate Service s")
}

func TestObjectBeingDeletedIsCreatedOnceGone(t *testing.T) {
	b := newBench(t)
	objects := b.parse(configMap("c", "a: x"))
	b.converge(objects, anything)
	b.edit("operator", "configmap/c", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	b.remove("configmap/c")
	release := sync.OnceFunc(func() { b.edit("operator", "configmap/c", `{"metadata":{"finalizers":null}}`) })
	b.opts.OnProgress = func(p apply.Progress) {
		if strings.Contains(p.Reason, "example.com/hold") {
			release()
		}
	}
	b.converge(objects, "create ConfigMap c")
}

func manyConfigMaps(namespaces []string, each int, value string) (documents []string) {
	for _, ns := range namespaces {
		for i := range each {
			documents = append(documents, in(ns, configMap(fmt.Sprint("c", i), "v: "+value)))
		}
	}
	return documents
}

func TestPassingFaultsAreRiddenOut(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.opts.ApplySet, b.opts.Prune = "set", true
		faults := []apiproxy.Interceptor{
			apiproxy.Refuse(http.StatusTooManyRequests, "slow down"),
			apiproxy.Refuse(http.StatusServiceUnavailable, "busy"),
			apiproxy.Refuse(http.StatusInternalServerError, "etcd leader changed"), apiproxy.Drop, apiproxy.LoseAnswer,
		}
		var seen sync.Map
		var turn atomic.Int64
		b.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if _, again := seen.LoadOrStore(r.Method+r.URL.String(), true); again {
				next.ServeHTTP(w, r)
			} else {
				faults[turn.Add(1)%int64(len(faults))](w, r, next)
			}
		})
		for _, documents := range [][]string{manyConfigMaps([]string{b.ns}, 20, "a"),
			manyConfigMaps([]string{b.ns}, 10, "b")} {
			seen.Clear()
			_, err := b.applier().Apply(b.t.Context(), b.parse(documents...))
			b.check(err)
		}
		b.proxy.Intercept(nil)
		b.converge(b.parse(manyConfigMaps([]string{b.ns}, 10, "b")...))
		b.wantExists(false, "configmap/c10", "configmap/c19")
	})
}

func TestInterruptedAnywhereTheNextRunFinishes(t *testing.T) {
	b := newBench(t)
	b.opts.ApplySet, b.opts.Prune, b.opts.Recreate = "set", true, true
	for cutAt := int64(1); ; cutAt++ {
		b.ns = b.server.Namespace(t)
		b.opts.Namespace = b.ns
		_, err := b.applier().Apply(t.Context(),
			b.load("immutable/a", "recreate-strategy/a", "replicas/a", "stringdata/a"))
		b.check(err)
		next := b.load("immutable/b", "recreate-strategy/b", "replicas/b", "same-port/a")

		ctx, interrupt := context.WithCancel(t.Context())
		var count, accepted atomic.Int64
		// A write that is on its way can outlive its run. The run's own proxy keeps it apart from the next one's.
		var forwarding sync.RWMutex
		cutter := apiproxy.Start(t, b.server.Config)
		cutter.Intercept(apiproxy.When(isWrite, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			forwarding.RLock()
			defer forwarding.RUnlock()
			n := count.Add(1)
			if n <= cutAt {
				next.ServeHTTP(acceptedCounter{w, &accepted}, r.WithContext(t.Context()))
			}
			if n >= cutAt {
				interrupt()
				apiproxy.Drop(w, r, next)
			}
		}))
		_, err = apply.New(b.client(cutter.Config), b.opts).Apply(ctx, next)
		interrupt()
		if err != nil && !errors.Is(err, context.Canceled) {
			t.Fatalf("cut at write %d: %v", cutAt, err)
		}
		forwarding.Lock()
		writes := count.Load()
		forwarding.Unlock()

		b.converge(next, anything)
		b.wantExists(false, "secret/s2")
		b.wantExists(true, "service/dns")
		b.wantValue("job/j17", ".spec.template.spec.containers[0].image", "example.invalid/i:2")
		b.wantValue("deployment/d6", ".spec.strategy", `{"type":"Recreate"}`)
		b.wantValue("deployment/d13", ".spec.replicas", "5")
		if writes < cutAt {
			b.wantEqual("accepted writes of a whole run", int64(10), accepted.Load())
			return
		}
	}
}

// acceptedCounter leaves out the conflicts, whose number depends on when the controllers write a status.
type acceptedCounter struct {
	http.ResponseWriter
	accepted *atomic.Int64
}

func (c acceptedCounter) WriteHeader(code int) {
	if code < http.StatusMultipleChoices {
		c.accepted.Add(1)
	}
	c.ResponseWriter.WriteHeader(code)
}

func TestUnchangedObjectsCostOneListAKind(t *testing.T) {
	b := newBench(t)
	namespaces := []string{b.ns, b.server.Namespace(t), b.server.Namespace(t)}
	documents := manyConfigMaps(namespaces, 10, "a")
	for i := range 5 {
		// Spellings that the server stores differently.
		documents = append(documents,
			deployment(fmt.Sprint("d", i), "replicas: 0, paused: false, strategy: {},",
				`ports: [{containerPort: 80}], args: [], securityContext: {},
  resources: {limits: {cpu: 0.5, memory: 1024Mi}}, env: [{name: A, value: ""}, {name: B,
  valueFrom: {fieldRef: {fieldPath: metadata.name}}}],`),
			fmt.Sprintf(
				`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r%d,
  creationTimestamp: null, annotations: {}},
  roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: u}, {kind: ServiceAccount, name: s}]}`, i),
			fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: n%d}, spec: "+
				"{podSelector: {}, ingress: [{ports: [{port: 1}]}]}}", i),
			fmt.Sprintf(
				`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: s%d}, spec: {replicas: 0,
  selector: {matchLabels: {a: s}},
  template: {metadata: {labels: {a: s}, creationTimestamp: null}, spec: {containers: [{name: c,
  image: example.invalid/i}]}},
  volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce],
  resources: {requests: {storage: 1Gi}}}}]}}`, i),
		)
	}
	for _, set := range []string{"", "set"} {
		b.opts.ApplySet, b.opts.Prune = set, set != ""
		b.converge(b.parse(documents...), anything)
		var asked []string
		for _, request := range b.proxy.Requests() {
			if !strings.HasSuffix(request.Path, "/secrets/set") {
				asked = append(asked, request.Method+" "+request.Path[strings.LastIndex(request.Path, "/")+1:])
				b.wantEqual("a selector on "+request.Path, true, request.Query.Has("labelSelector"))
			}
		}
		slices.Sort(asked)
		b.wantEqual("requests", []string{"GET configmaps", "GET deployments", "GET networkpolicies", "GET rolebindings",
			"GET statefulsets"}, asked)
	}
}

func TestUserWithRightsInSomeNamespacesOnly(t *testing.T) {
	b := newBench(t)
	namespaces := []string{b.ns, b.server.Namespace(t), b.server.Namespace(t)}
	cfg := rest.CopyConfig(b.server.Config)
	cfg.Impersonate.UserName = b.ns
	for _, ns := range namespaces {
		b.plant(in(ns, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r},
  roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: $NS}]}`))
	}
	b.proxy = apiproxy.Start(t, cfg)
	b.proxied = b.client(b.proxy.Config)
	sandboxtest.Eventually(t, "the bindings to hold", func() error {
		_, err := b.proxied.Get(t.Context(), b.ref("serviceaccount/default@"+namespaces[2]))
		return err
	})
	b.opts.ApplySet, b.opts.Prune = "set", true
	b.converge(b.parse(manyConfigMaps(namespaces, 6, "a")...), anything)
	if n := len(b.proxy.Requests()); n > 5 {
		t.Errorf("an unchanged run took %d requests, want the parent, a refused list and a list for each namespace", n)
	}
	b.converge(b.parse(manyConfigMaps(namespaces, 5, "a")...), "delete ConfigMap c5", "delete ConfigMap c5",
		"delete ConfigMap c5")
}

func TestKubectlAndClientSideApplyAlternate(t *testing.T) {
	b := newBench(t)
	b.opts.ClientSide = true
	version := func(env, spec string) string {
		return strings.Join([]string{deployment("d", "", "env: ["+env+"],"), thing("t", spec)}, "\n---\n")
	}
	asYAML := func(documents string) string { return "# not JSON\n---\n" + documents }
	b.converge(b.parse(crd("a: {type: string}, b: {type: string}, l: {type: array, items: {type: string}}")), anything)
	const env = ".spec.template.spec.containers[0].env[*].name"

	first := version("{name: A}, {name: B}", "a: x, l: [p, q]")
	b.converge(b.parse(first), "create Deployment d", "create Thing t")
	b.wantEqual("kubectl's verdicts", 2, strings.Count(b.kubectl(asYAML(first), "apply", "-f", "-"), "unchanged"))

	b.kubectl("", "set", "env", "deployment/d", "HAND=1")
	second := version("{name: A}, {name: C}", "b: x, l: [q]")
	b.kubectl(asYAML(second), "apply", "-f", "-")
	b.wantLeftovers(b.converge(b.parse(second), "differs Deployment d").Changes[0],
		"spec.template.spec.containers[name=c].env[name=HAND]")

	third := version("{name: A}", "a: z, l: [r]")
	b.converge(b.parse(third), "update Deployment d", "update Thing t")
	b.wantValue("deployment/d", env, "A HAND")
	b.wantValue("things.$NS.example.com/t", ".spec", `{"a":"z","l":["r"]}`)

	// No field sticks on the way to server-side apply, or back.
	b.opts.ClientSide = false
	b.converge(b.parse(version("{name: D}", "b: z")), "update Deployment d", "update Thing t")
	b.wantValue("things.$NS.example.com/t", ".spec", `{"b":"z"}`)
	b.wantValue("things.$NS.example.com/t", ".metadata.annotations", "")
	b.opts.ClientSide = true
	b.converge(b.parse(version("{name: E}", "a: w")), "update Deployment d", "update Thing t")
	b.wantValue("deployment/d", env, "HAND E")
	b.wantValue("things.$NS.example.com/t", ".spec", `{"a":"w"}`)
}

func TestTooBigForTheAnnotation(t *testing.T) {
	b := newBench(t)
	objects := b.parse(configMap("big", "v: "+strings.Repeat("x", 300<<10)))
	b.opts.ClientSide = true
	b.fails(objects, "too big for the last-applied annotation", "drop --server-side=false")
	b.opts.ClientSide = false
	b.converge(objects, "create ConfigMap big")
}

func TestChangedValueRollsTheWorkloadAndTheOldVersionOutlivesItsPods(t *testing.T) {
	b := newBench(t)
	b.opts.ApplySet, b.opts.Prune = "set", true
	release := func(value string) (objects []manifest.Object, configName string) {
		objects, _, err := manifest.AppendHashes(b.parse(configMap("config", "v: "+value),
			deployment("d", "replicas: 0,", "envFrom: [{configMapRef: {name: config}}],")), manifest.Kubectl, b.ns)
		b.check(err)
		return objects, objects[0].GetName()
	}
	first, old := release("a")
	second, current := release("b")
	b.converge(first, anything)
	b.plant("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: " +
		"example.invalid/i, envFrom: [{configMapRef: {name: " + old + "}}]}]}}")
	plan := b.converge(second, "create ConfigMap "+current, "update Deployment d", "keep ConfigMap "+old)
	b.wantText(plan.Changes[2].Note, "pod p still uses it")
	b.remove("pod/p")
	b.converge(second, "delete ConfigMap "+old)
}
