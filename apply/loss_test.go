package apply_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/manifest"
)

// Each test here stands for a slip that has destroyed something, or for a preview that has misled.

func TestMarkedObjectsAreKept(t *testing.T) {
	b := newPruningBench(t)
	b.opts.PruneData = true
	marked := func(name, marks string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}}", name, marks)
	}
	b.converge(append(b.load("keep/a"), b.parse(
		marked("argo", `annotations: {argocd.argoproj.io/sync-options: "Validate=false, Prune=false"}`),
		marked("flux", "labels: {kustomize.toolkit.fluxcd.io/prune: disabled}"),
		marked("ours", `annotations: {pando.dev/prune: "false"}`),
		marked("unmarked", `annotations: {pando.dev/prune: "true"}`))...), anything)
	plan := b.converge(b.load("keep/b"), "keep ConfigMap argo", "keep ConfigMap flux", "keep ConfigMap ours",
		"delete ConfigMap unmarked", "keep Secret master-key")
	b.wantText(plan.Changes[5].Note, "helm.sh/resource-policy: keep")
	_, err := b.applier().Delete(t.Context(), nil)
	b.check(err)
	b.wantExists(true, "secret/master-key", "secret/set")

	b.edit("kubectl-annotate", "secret/master-key", `{"metadata":{"annotations":null}}`)
	b.converge(nil, "keep ConfigMap argo", "keep ConfigMap flux", "keep ConfigMap ours", "delete Secret master-key")
}

func TestOwnerOfWhatStaysIsKept(t *testing.T) {
	b := newPruningBench(t)
	own := func(dependent, owner string) {
		b.edit("controller", dependent,
			fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":%q,"uid":%q}]}}`,
				owner, b.get("configmap/"+owner).GetUID()))
	}
	b.converge(append(b.load("owned-claim/base", "owned-claim/claim", "owned-claim/owner"),
		b.parse(configMap("grand", ""), configMap("free", ""))...), anything)
	b.plant(configMap("between", ""), configMap("witness", ""))
	own("pvc/data", "db")
	own("configmap/base", "between")
	own("configmap/between", "grand")
	own("configmap/witness", "free")
	plan := b.converge(b.load("owned-claim/base"), "keep ConfigMap db", "delete ConfigMap free", "keep ConfigMap grand",
		"keep PersistentVolumeClaim data")
	b.wantText(plan.Changes[1].Note, "PersistentVolumeClaim $NS/data")
	sandboxtest.Eventually(t, "the garbage collector", func() error {
		if b.get("configmap/witness") != nil {
			return errors.New("it has not run")
		}
		return nil
	})
	b.wantExists(true, "pvc/data", "configmap/base")
}

func TestClaimIsNotCollectedWithItsOwner(t *testing.T) {
	b := newPruningBench(t)
	b.opts.Recreate = true
	own := func(dependent, kind, owner string) {
		const patch = `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":%q,"name":%q,"uid":%q}]}}`
		b.edit("controller", dependent, fmt.Sprintf(patch, kind, owner, b.get(kind+"/"+owner).GetUID()))
	}
	const db = "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, immutable: true, data: {a: %s}}"
	b.converge(b.parse(fmt.Sprintf(db, "old"), configMap("app", ""), configMap("base", "")), anything)
	b.plant(claim, strings.Replace(claim, "name: data", "name: scratch", 1), configMap("between", ""),
		"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: example.invalid/i}]}}")
	own("pvc/data", "ConfigMap", "between")
	own("configmap/between", "ConfigMap", "db")
	own("pvc/scratch", "Pod", "p")
	own("pod/p", "ConfigMap", "app")

	b.fails(b.parse(fmt.Sprintf(db, "new")), "would destroy the data of PersistentVolumeClaim $NS/data")
	plan := b.converge(b.parse(configMap("base", "")), "delete ConfigMap app", "keep ConfigMap db")
	b.wantText(plan.Changes[2].Note, "PersistentVolumeClaim $NS/data", "--prune-data")
	b.wantValue("configmap/db", ".data.a", "old")

	b.opts.PruneData = true
	b.converge(b.parse(configMap("base", "")), "delete ConfigMap db")
}

func TestObjectThatAnotherMadeIsReleased(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.opts.ApplySet, b.opts.Prune = "s", true
		b.plant("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: dummy}}",
			configMap("shared", "theirs: x"), configMap("whole", "a: x"))
		b.converge(append(b.load("label-only/keep", "label-only/label"),
			b.parse(configMap("shared", "ours: x"), configMap("whole", "a: x"), configMap("filled", ""))...), anything)
		b.edit("controller", "configmap/filled", `{"data":{"a":"x"}}`)
		plan := b.converge(b.load("label-only/keep"), "delete ConfigMap filled", "update ConfigMap shared",
			"delete ConfigMap whole", "update Secret db")
		b.wantText(plan.Changes[4].Note, `"someone" made it`)
		b.wantValue("secret/db", ".data.password", "ZHVtbXk=")
		b.wantValue("secret/db", ".metadata['labels','annotations']", "")
		b.wantValue("configmap/shared", ".data", `{"theirs":"x"}`)
		b.wantValue("secret/s", recordedKinds, "ConfigMap")
	})
}

func TestRefusedRecreationLosesNothing(t *testing.T) {
	b := newBench(t)
	b.opts.Recreate = true
	b.converge(b.load("recreate-refused/a"), anything)
	b.plant("{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {clusterIP: 10.96.7.78, " +
		"ports: [{port: 80}]}}")
	uid := b.get("service/db").GetUID()
	b.fails(b.load("recreate-refused/b"), "left as it is", "exceeded quota")
	taken := b.parse(
		"{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: 10.96.7.78, ports: [{port: 80}]}}")
	b.fails(taken, "left as it is", "already allocated to Service $NS/other")
	b.wantEqual("uid", uid, b.get("service/db").GetUID())

	// Who may not read addresses learns it from the create.
	b.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		return strings.Contains(r.URL.Path, "ipaddresses")
	}, apiproxy.Refuse(http.StatusForbidden, "no")))
	_, err := b.applier().Apply(t.Context(), taken)
	b.wantError(err, "the old one was put back", "already allocated")
	b.converge(b.load("recreate-refused/a"))
}

func TestRecreationUsesTheRoomOfTheOldObject(t *testing.T) {
	b := newBench(t)
	b.opts.Recreate = true
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {services: 1}}}"
	b.converge(b.parse(quota, service), anything)
	b.converge(b.parse(quota, strings.Replace(service, "selector", "clusterIP: None, selector", 1)),
		"recreate Service web")
}

func TestRenamedObjectDisplacesItsOldSelf(t *testing.T) {
	b := newPruningBench(t)
	b.converge(b.load("rename/a"), anything)
	plan := b.converge(b.load("rename/b"), "create Service new", "delete Service old")
	b.wantText(plan.Changes[0].Note, "Service $NS/old goes first")
	b.wantText(plan.Changes[1].Note, "10.96.0.77")

	const nodePort = "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, %s ports: " +
		"[{port: 80, nodePort: 30007}]}}"
	b.converge(b.parse(fmt.Sprintf(nodePort, "a", "")), anything)
	b.converge(b.parse(fmt.Sprintf(nodePort, "b", "")), "create Service b", "delete Service a")
	_, err := b.applier().Apply(t.Context(), b.parse(fmt.Sprintf(nodePort, "c", "sessionAffinity: Wrong,")))
	b.wantError(err, "sessionAffinity", "Service $NS/b was deleted to make room, and is put back")
	b.converge(b.parse(fmt.Sprintf(nodePort, "b", "")))

	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {services: 1}}}"
	b.converge(b.parse(quota, fmt.Sprintf(nodePort, "b", "")), anything)
	b.awaitValue("quota/q", ".status.used.services", "1")
	b.converge(b.parse(quota, service), "create Service web", "delete Service b")
}

func TestFinalizedObjectsGoBeforeTheirControllerInAnyGroup(t *testing.T) {
	b := newPruningBench(t)
	b.converge(append(b.load("k8s-io-group/crd", "k8s-io-group/app"), b.parse(service)...), anything)
	b.edit("controller", "service/web", `{"metadata":{"finalizers":["example.com/release-address"]}}`)
	held := map[string]string{"example.com/release-load-balancer": "gates.gate.networking.k8s.io/g",
		"example.com/release-address": "service/web"}
	b.opts.OnProgress = func(p apply.Progress) {
		for finalizer, name := range held {
			if strings.Contains(p.Reason, finalizer) {
				b.wantExists(true, "deployment/controller")
				b.edit("controller", name, `{"metadata":{"finalizers":null}}`)
				delete(held, finalizer)
			}
		}
	}
	_, err := b.applier().Delete(t.Context(), nil)
	b.check(err)
	b.wantEqual("finalizers not waited for", 0, len(held))
	b.wantExists(false, "deployment/controller")
}

func TestHooksForOtherOccasionsAreLeftOut(t *testing.T) {
	b := newPruningBench(t)
	hook := func(name, annotation string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}}",
			name, annotation)
	}
	plan := b.converge(b.parse(b.server.Helm(t, "template", "testdata/helm-hooks/chart"),
		hook("test", `helm.sh/hook: "test, post-rollback"`),
		hook("both", `helm.sh/hook: "pre-install,pre-delete"`), hook("argo", "argocd.argoproj.io/hook: PostDelete")),
		"create ConfigMap app", "skip Job drop-database", "skip ConfigMap test", "create ConfigMap both",
		"skip ConfigMap argo")
	b.wantText(fmt.Sprint(plan.Warnings), "Job $NS/drop-database", "pre-delete")
	b.wantExists(false, "job/drop-database")
}

func TestPolicyStaysAsLongAsItsNamespaces(t *testing.T) {
	b := newPruningBench(t)
	team := func(name string) []string {
		return []string{
			fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: "+
				"{accurate.cybozu.com/type: root}}}", name),
			in(name,
				`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: admins,
  annotations: {accurate.cybozu.com/propagate: update}},
  roleRef: {kind: ClusterRole, name: admin}}`),
			in(name,
				"{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.storage: 1Gi}}}"),
			in(name, configMap("app", "")),
		}
	}
	b.converge(b.parse(team("$NS-pay")...), anything)
	b.plant("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-child, labels: " +
		"{accurate.cybozu.com/parent: $NS-pay}}}")
	plan := b.converge(nil, "delete ConfigMap app", "keep Namespace $NS-pay", "keep ResourceQuota team",
		"keep RoleBinding admins")
	b.wantText(plan.Changes[1].Note, "pando ns delete $NS-pay --recursive")

	// In a team that stays, a binding that is dropped is revoked.
	b.converge(b.parse(team("$NS-pay")[2]), "keep Namespace $NS-pay", "delete RoleBinding admins")
	b.remove("namespace/$NS-child")
	b.converge(nil, "delete Namespace $NS-pay", "delete ResourceQuota team")
}

func TestTwoOverlaysUnderOneNameDoNotPruneEachOther(t *testing.T) {
	b := newBench(t)
	b.opts.ApplySet, b.opts.Prune = "shop", true
	overlay := func(ns string) []manifest.Object {
		return b.parse(namespace(ns), in(ns, configMap("a", "")), in(ns, service), configMap("shared", ""))
	}
	b.converge(overlay("$NS-staging"), anything)
	b.fails(overlay("$NS-prod"),
		`set "shop" in namespace "$NS" has its members in namespace $NS-staging`, "--allow-empty")
	b.wantNoWrites("a refused run")
	b.opts.AllowEmpty = true
	b.converge(overlay("$NS-prod"), anything)
	b.wantExists(false, "configmap/a@$NS-staging")
}

func TestMaxPrune(t *testing.T) {
	b := newPruningBench(t)
	b.converge(b.parse(append(manyConfigMaps([]string{b.ns}, 9, "a"), claim)...), anything)
	fewer := b.parse(manyConfigMaps([]string{b.ns}, 6, "b")...)
	for _, limit := range []string{"0", "2", "29%"} {
		b.opts.MaxPrune = new(intstr.Parse(limit))
		b.fails(fewer, "would lose 3 of its 10 members", "ConfigMap $NS/c6", "the limit is "+limit, "--max-prune")
	}
	for _, limit := range []string{"-1", "many", "101%"} {
		b.opts.MaxPrune = new(intstr.Parse(limit))
		b.fails(fewer, "the prune limit must be")
	}
	b.wantNoWrites("a refused run")
	b.opts.MaxPrune = new(intstr.Parse("30%"))
	b.converge(fewer, anything)
	b.wantExists(false, "configmap/c6")
}

// The other run happens whole before one request of this one, for each of its requests in turn.
func TestTwoRunsAtOnceOrphanNothing(t *testing.T) {
	t.Parallel()
	few, more := []string{configMap("c", "")}, []string{configMap("c", ""),
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}"}
	type step struct {
		documents []string
		deletes   bool
	}
	for name, runs := range map[string][2]step{
		"narrowed meanwhile":     {{documents: more}, {documents: few}},
		"widened meanwhile":      {{documents: few}, {documents: more}},
		"deleted meanwhile":      {{documents: more}, {deletes: true}},
		"applied while deleting": {{deletes: true}, {documents: more}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newPruningBench(t)
			do := func(applier *apply.Applier, s step) (err error) {
				if s.deletes {
					_, err = applier.Delete(t.Context(), nil)
				} else {
					_, err = applier.Apply(t.Context(), b.parse(s.documents...))
				}
				return err
			}
			other := apply.New(b.direct, b.opts)
			for at, interleaved := 1, true; interleaved; at++ {
				b.check(do(other, step{documents: more}))
				b.remove("serviceaccount/robot")
				var mu sync.Mutex
				requests := 0
				interleaved = false
				b.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					mu.Lock()
					if requests++; requests == at {
						if interleaved = true; do(other, runs[1]) != nil {
							t.Errorf("the run before request %d failed", at)
						}
					}
					mu.Unlock()
					next.ServeHTTP(w, r)
				})
				b.check(do(b.applier(), runs[0]))
				b.check(do(other, step{deletes: true}))
				if b.get("serviceaccount/robot") != nil || b.get("configmap/c") != nil {
					t.Fatalf("a run before request %d orphaned a member", at)
				}
			}
		})
	}
}

func TestMemberOfAnotherSetNamesThatSet(t *testing.T) {
	b := newPruningBench(t)
	b.opts.ApplySet = "configmap/first"
	b.converge(b.parse(service), anything)
	b.opts.ApplySet = "second"
	b.fails(b.parse(service), `member of another set, "configmap/first" in namespace "$NS"`)
	b.remove("configmap/first")
	b.fails(b.parse(service), "whose parent is gone")
}

const inheritedCopy = `# YAML
{apiVersion: v1, kind: ConfigMap, metadata: {name: inherited, annotations: {accurate.cybozu.com/from: above,
  accurate.cybozu.com/propagate: update}}, data: {a: x}}`

func TestInheritedCopyIsNotWritten(t *testing.T) {
	inBothModes(t, func(b *bench) {
		b.kubectl(inheritedCopy, "create", "--field-manager", "pando-update-copy/"+b.ns, "-f", "-")
		b.opts.ForceConflicts, b.opts.TakeOver = true, true
		b.converge(b.parse(configMap("inherited", "a: x")))
		b.fails(b.parse(configMap("inherited", "a: z")), "an inherited copy of ConfigMap above/inherited")
		b.wantNoWrites("a change to a copy")
	})
}

func TestCopyOfACopyNamesTheOriginal(t *testing.T) {
	b := newBench(t)
	b.plant(namespace("$NS-mid"))
	b.kubectl(inheritedCopy, "create", "-n", b.ns+"-mid",
		"--field-manager", "pando-update-copy/"+b.ns+"-mid", "-f", "-")
	b.kubectl(strings.Replace(inheritedCopy, "from: above", "from: $NS-mid", 1),
		"create", "--field-manager", "pando-update-copy/"+b.ns, "-f", "-")
	b.fails(b.parse(configMap("inherited", "a: z")), "an inherited copy of ConfigMap above/inherited")
}

func TestPlanAppliesTheQuotaOfTheSameInput(t *testing.T) {
	b := newBench(t)
	quota := func(hard string) string {
		return "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {" + hard + "}}}"
	}
	pod := func(name, resources string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: c, image: "+
			"example.invalid/i, resources: {%s}}]}}", name, resources)
	}
	b.plant(pod("there", "requests: {cpu: 500m}"))
	plan := func(documents ...string) error {
		_, err := b.applier().Plan(t.Context(), b.parse(documents...))
		return err
	}
	b.wantError(plan(quota("requests.cpu: 1"), pod("p", "")), "Pod $NS/p", "requests.cpu")
	b.wantError(plan(quota("pods: 2"), pod("p", ""), pod("p2", "")), "exceeded quota: q")
	b.wantError(plan(namespace("$NS-new"), in("$NS-new", quota("pods: 0")), in("$NS-new", pod("p", ""))),
		"exceeded quota: q")
	const figures = "exceeded quota: q, requested: requests.cpu=600m, used: requests.cpu=500m, limited: requests.cpu=1"
	b.fails(b.parse(quota("requests.cpu: 1"), pod("p", "limits: {cpu: 600m}")), figures)
	b.converge(b.parse(quota("requests.cpu: 2"), pod("p", "limits: {cpu: 600m}")),
		"update ResourceQuota q", "create Pod p")
}

// The test stands in for the operator: the namespace and its inherited binding come once the SubNamespace is written.
func TestTenantFillsANamespaceThatTheSameInputMakes(t *testing.T) {
	b := newBench(t)
	b.converge(
		b.parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: subnamespaces.accurate.cybozu.com},
  spec: {group: accurate.cybozu.com, scope: Namespaced, names: {kind: SubNamespace, plural: subnamespaces},
  versions: [{name: v2, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`), anything)
	binding := func(ns string) string {
		return in(ns, "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: "+
			"{kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: $NS}]}")
	}
	b.plant(binding("$NS"))
	cfg := rest.CopyConfig(b.server.Config)
	cfg.Impersonate.UserName = b.ns
	b.proxy = apiproxy.Start(t, cfg)
	b.proxied = b.client(b.proxy.Config)
	sandboxtest.Eventually(t, "the binding to hold", func() error {
		_, err := b.proxied.Get(t.Context(), b.ref("serviceaccount/default"))
		return err
	})
	for _, child := range []string{b.ns + "-a", b.ns + "-b"} {
		inherit := sync.OnceFunc(func() {
			b.plant(namespace(child), binding(child))
			b.edit("operator", "subnamespace/"+child, `{"status":{"observedGeneration":2}}`)
		})
		b.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
			return isWrite(r) && strings.Contains(r.URL.Path, "/subnamespaces/")
		},
			func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(w, r)
				inherit()
			}))
		b.converge(b.parse("{apiVersion: accurate.cybozu.com/v2, kind: SubNamespace, metadata: {name: "+
			child+", namespace: $NS}}", in(child, configMap("app", ""))),
			"create SubNamespace "+child, "create ConfigMap app")
		// The second time, the set's parent is in the new namespace too.
		b.opts.Namespace, b.opts.ApplySet, b.opts.Prune = b.ns+"-b", "s", true
	}
}
