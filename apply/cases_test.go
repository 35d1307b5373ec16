package apply_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/manifest"
)

// Each test here stands for a kind of fault that users of other appliers have reported.

func TestFirstInstall(t *testing.T) {
	b := newBench(t)
	plan := b.converge(b.load("first-install/a"),
		"create Namespace fresh", "create ConfigMap c",
		"create CustomResourceDefinition widgets.a.example.com", "create Widget w")
	var unverified []bool
	for _, change := range plan.Changes {
		unverified = append(unverified, change.Unverified)
	}
	b.wantEqual("unverified", []bool{false, true, false, true}, unverified)
	b.wantExists(true, "configmap/c@fresh", "widgets.a.example.com/w")
}

func TestKeyDroppedFromStringDataGoes(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.load("stringdata/a"), "create Secret s2")
		plan := b.converge(b.load("stringdata/b"), "update Secret s2")
		b.wantFields(plan.Changes[0], "data.old: (hidden) -> <nil>")
		b.wantValue("secret/s2", ".data", `{"keep":"MQ=="}`)
	})
}

func TestSecretValuesNeverShow(t *testing.T) {
	inBothModes(t, func(b *bench) {
		wantNoValue := func(result *apply.Result, err error) {
			b.t.Helper()
			// "ZHVtbXkt" begins the base64 of every value here.
			if shown := fmt.Sprintf("%+v %v", result, err); strings.Contains(shown, "dummy") ||
				strings.Contains(shown, "ZHVtbXkt") {
				b.t.Errorf("a value shows in: %s", shown)
			}
		}
		ctx := b.t.Context()
		wantNoValue(b.applier().Plan(ctx, b.load("secret-leak/a")))
		b.kubectl("", "apply", "-f", "testdata/secret-leak/a.yaml")
		wantNoValue(b.applier().Estimate(ctx, b.load("secret-leak/b")))

		b.proxy.Intercept(apiproxy.When(func(r *http.Request) bool { return r.Method == http.MethodPatch },
			apiproxy.Refuse(http.StatusForbidden,
				`webhook says: "dummy-after" (ZHVtbXktYWZ0ZXI=) is as weak as dummy-before`)))
		result, err := b.applier().Apply(ctx, b.load("secret-leak/b"))
		b.wantError(err, "is as weak as (hidden)")
		wantNoValue(result, err)
		b.proxy.Intercept(nil)

		plan := b.converge(b.load("secret-leak/b"), "update Secret s3")
		b.wantFields(plan.Changes[0], "data.pw: (hidden) -> (hidden)")
		wantNoValue(plan, nil)

		_, err = manifest.Read(ctx, manifest.Input{Paths: []string{"testdata/secret-leak/c.yaml"}})
		b.wantError(err, "c.yaml:7")
		wantNoValue(nil, err)
	})
}

func TestSamePortOnTwoProtocols(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.load("same-port/a"), "create Service dns")
		b.converge(b.load("same-port/b"), "update Service dns")
		b.wantValue("service/dns", ".spec.ports[*].protocol", "UDP TCP")
		b.converge(b.load("same-port/a"), "update Service dns")
		b.wantValue("service/dns", ".spec.ports[*].protocol", "UDP")
	})
}

func TestDuplicateEnv(t *testing.T) {
	const names = ".spec.template.spec.containers[0].env[*].name"
	inBothModes(t, func(b *bench) {
		plan := b.converge(b.load("duplicate-env/a"), "create Deployment d5")
		if len(plan.Warnings) != 1 {
			b.t.Fatalf("warnings: %v", plan.Warnings)
		}
		b.wantText(fmt.Sprint(plan.Warnings[0]), "a.yaml:22", "env E")
		b.converge(b.load("duplicate-env/b"))
		b.wantValue("deployment/d5", names, "E F")

		b.converge(b.parse(deployment("last", "",
			"env: [{name: E, value: a}, {name: F, value: f}, {name: E, value: $(F)}],")), anything)
		b.wantValue("deployment/last", ".spec.template.spec.containers[0].env[*].value", "f $(F)")
		b.converge(b.parse(deployment("chain", "", `env: [{name: P, value: a}, {name: P, value: "$(P):b"}],`)),
			"create Deployment chain")
		b.wantValue("deployment/chain", ".spec.template.spec.containers[0].env[*].value", "a $(P):b")

		b.remove("deployment/d5")
		b.kubectl("", "apply", "-f", "testdata/duplicate-env/a.yaml")
		b.converge(b.load("duplicate-env/b"), "update Deployment d5")
		b.wantValue("deployment/d5", names, "E F")
	})
}

func TestSwitchToRecreateStrategy(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.load("recreate-strategy/a"), "create Deployment d6")
		b.converge(b.load("recreate-strategy/b"), "update Deployment d6")
		b.wantValue("deployment/d6", ".spec.strategy", `{"type":"Recreate"}`)
		b.converge(b.load("recreate-strategy/a"), "update Deployment d6")
		b.wantValue("deployment/d6", ".spec.strategy.type", "RollingUpdate")
	})
}

func TestTakeOverFromKubectl(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*bench){
		"client-side": func(b *bench) { b.kubectl("", "apply", "-f", "testdata/from-kubectl/a.yaml") },
		"server-side": func(b *bench) { b.kubectl("", "apply", "--server-side", "-f", "testdata/from-kubectl/a.yaml") },
		"with managedFields lost": func(b *bench) {
			b.kubectl("", "apply", "-f", "testdata/from-kubectl/a.yaml")
			b.edit("kubectl-patch", "configmap/c7", `{"metadata":{"managedFields":[{}]}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			prepare(b)
			plan := b.converge(b.load("from-kubectl/b"), "update ConfigMap c7")
			b.wantFields(plan.Changes[0], "data.old: 2 -> <nil>")
			b.wantValue("configmap/c7", ".metadata.annotations", "")
			b.converge(b.load("from-kubectl/c"), "update ConfigMap c7")
			b.wantValue("configmap/c7", ".data", `{"keep":"9"}`)
		})
	}
}

func TestDifferingCopiesAreRefused(t *testing.T) {
	b := newBench(t)
	b.fails(b.parse(configMap("other", ""), configMap("c", "a: x"), in("$NS", configMap("c", "b: x"))), "in.yaml:5",
		"also declared at in.yaml:3")
	b.wantNoWrites("a refused input")
	b.converge(b.parse(configMap("c", "on: x, 010: z"), in("$NS", configMap("c", "010: z, on: x"))),
		"create ConfigMap c")
	b.wantValue("configmap/c", ".data", `{"010":"z","on":"x"}`)
}

func TestDiscoveryDecidesWhatIsAList(t *testing.T) {
	b := newBench(t)
	b.converge(b.load("list-kinds/crd", "list-kinds/a"), "create CustomResourceDefinition allowlists.b.example.com",
		"create AllowList plain")
	b.converge(b.load("list-kinds/b", "list-kinds/c"), "create AllowList withitems", "create AllowList emptyitems",
		"create ConfigMap c10")
	changed := b.parse(
		"{apiVersion: b.example.com/v1, kind: AllowList, metadata: {name: withitems}, items: [{cidr: z}]}")
	b.wantFields(b.converge(changed, "update AllowList withitems").Changes[0], "items[0].cidr: x -> z")
	b.wantValue("allowlists.b.example.com/withitems", ".items[0].cidr", "z")
	b.converge(b.parse(crd(""), "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: listed}}]}",
		"{apiVersion: $NS.example.com/v1, kind: ThingList, items: [{metadata: {name: t}}]}"),
		"create CustomResourceDefinition things.$NS.example.com", "create ConfigMap listed", "create Thing t")
}

func TestDroppingReplicasKeepsTheCount(t *testing.T) {
	inBothModes(t, func(b *bench) {
		for _, first := range []func(){
			func() { b.converge(b.load("replicas/a"), "create Deployment d13") },
			func() { b.kubectl("", "apply", "-f", "testdata/replicas/a.yaml") },
		} {
			first()
			b.converge(b.load("replicas/b"), "claim Deployment d13")
			b.wantValue("deployment/d13", ".spec.replicas", "5")
			b.wantLeftovers(b.converge(b.load("replicas/b"), "differs Deployment d13").Changes[0], "spec.replicas")
			b.remove("deployment/d13")
		}
	})
}

func TestStatusAndSubresourceBodies(t *testing.T) {
	b := newBench(t)
	plan := b.converge(b.load("subresources/a"), "create Deployment d14")
	b.wantText(fmt.Sprint(plan.Warnings), "a.yaml:17", "status is ignored")
	b.fails(b.load("subresources/scale"), "--subresource scale")
	b.fails(b.load("subresources/eviction"), "--subresource eviction")

	plan = b.converge(b.parse("{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 1}]}, "+
		"status: {loadBalancer: {}}}"), anything)
	b.wantEqual("warnings about an empty status", []manifest.Warning{}, plan.Warnings)
}

func TestImmutableChange(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.converge(b.load("immutable/a"), anything)
		before := b.get("job/j17").GetUID()
		plan, err := b.applier().Plan(b.t.Context(), b.load("immutable/b"))
		b.wantError(err, "b.yaml:1: Job $NS/j17: spec.template: field is immutable", "--recreate")
		b.wantActions(plan, "fail Job j17", "update ConfigMap c17")
		b.wantFields(plan.Changes[0],
			"spec.template.spec.containers[name=c].image: example.invalid/i:1 -> example.invalid/i:2")

		b.opts.Recreate = true
		b.converge(b.load("immutable/b"), "recreate Job j17", "update ConfigMap c17")
		b.wantValue("job/j17", ".spec.template.spec.containers[0].image", "example.invalid/i:2")
		if b.get("job/j17").GetUID() == before {
			b.t.Error("the Job was not replaced")
		}
	})
}

// The corpus and a dead APIService each leave a server unfit for other tests, so they share one of their own.
func TestOnAServerOfItsOwn(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Start(t)
	t.Run("dead APIService", func(t *testing.T) { deadAPIService(newBenchOn(t, server)) })
	for _, set := range []string{"microservices-demo", "calico", "ingress-nginx", "metallb", "kube-prometheus"} {
		t.Run(set, func(t *testing.T) { installCorpus(newBenchOn(t, server), set) })
	}
}

func deadAPIService(b *bench) {
	b.opts.ApplySet, b.opts.Prune = "set", true
	b.converge(b.parse(namespace("spare"), configMap("stays", ""), configMap("goes", "")), anything)
	b.edit("test", "secret/set",
		`{"metadata":{"annotations":
  {"applyset.kubernetes.io/contains-group-kinds":"ConfigMap,Namespace,Thing.dead.example.com"}}}`)

	plain := *b
	plain.opts = apply.Options{Namespace: b.ns}
	plain.converge(b.load("dead-apiservice/a"), "create APIService v1.dead.example.com")
	sandboxtest.Eventually(b.t, "discovery to show the dead API", func() error {
		discovery, err := b.direct.Discover(b.t.Context())
		if err == nil && len(discovery.Unavailable) == 0 {
			err = errors.New("all is available")
		}
		return err
	})
	result := plain.fails(b.load("dead-apiservice/b", "dead-apiservice/c"), "dead.example.com/v1 is unavailable")
	b.wantActions(result, "create ConfigMap c15", "fail Thing t")

	plan := b.converge(b.parse(configMap("stays", "")), "delete ConfigMap goes", "keep Namespace spare",
		"keep Thing.dead.example.com")
	b.wantText(plan.Changes[2].Note, "dead.example.com/v1 is unavailable")
	b.wantValue("secret/set", `.metadata.annotations.applyset\.kubernetes\.io/contains-group-kinds`,
		"ConfigMap,Namespace,Thing.dead.example.com")
	b.remove("apiservice/v1.dead.example.com")
}

func installCorpus(b *bench, set string) {
	root := os.Getenv("PANDO_TESTDATA")
	if root == "" {
		b.t.Skip("PANDO_TESTDATA is not set")
	}
	objects, err := manifest.Read(b.t.Context(),
		manifest.Input{Paths: []string{filepath.Join(root, "corpus", set)}, Recursive: true})
	b.check(err)
	plan := b.converge(objects, anything)
	for _, change := range plan.Changes {
		if change.Action != apply.Create {
			b.t.Errorf("%s: %s on a first install", change.Object, change.Action)
		}
	}
	// What the shortcut calls unchanged, the server does too. Dead webhooks would fail MetalLB's dry runs.
	b.opts.FullCheck = set != "metallb"
	clean, err := b.applier().Plan(b.t.Context(), objects)
	b.check(err)
	b.wantActions(clean)
}
