package apply_test

import (
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	recordedKinds      = `.metadata.annotations.applyset\.kubernetes\.io/contains-group-kinds`
	recordedNamespaces = `.metadata.annotations.applyset\.kubernetes\.io/additional-namespaces`
	claim              = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: " +
		"[ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, " +
		"ports: [{port: 80}]}}"
)

func newPruningBench(t *testing.T) *bench {
	t.Helper()
	b := newBench(t)
	b.opts.ApplySet, b.opts.Prune, b.opts.AllowEmpty = "set", true, true
	return b
}

func (b *bench) awaitExists(name string) {
	b.t.Helper()
	sandboxtest.Eventually(b.t, name, func() error {
		if b.get(name) == nil {
			return errors.New("not there")
		}
		return nil
	})
}

func TestSetFollowsTheKEP(t *testing.T) {
	b := newBench(t)
	b.opts.Namespace, b.opts.ApplySet = "default", "set1"
	b.converge(b.parse(in("$NS", configMap("c", "")), in("$NS", deployment("d", "", ""))), anything)
	const id = "applyset-TJSViJwF6UhFlL4bnPXMWRnXnH4yPVy5hhP1Y3SCHVU-v1"
	b.wantValue("secret/set1@default", `.metadata.labels.applyset\.kubernetes\.io/id`, id)
	b.wantValue("secret/set1@default", `.metadata.annotations.applyset\.kubernetes\.io/tooling`, "pando/v1")
	b.wantValue("secret/set1@default", recordedKinds, "ConfigMap,Deployment.apps")
	b.wantValue("secret/set1@default", recordedNamespaces, "$NS")

	b.opts.ApplySet = ""
	b.converge(b.parse(in("$NS", configMap("c", "a: x"))), "update ConfigMap c")
	b.wantValue("configmap/c", `.metadata.labels.applyset\.kubernetes\.io/part-of`, id)
}

func TestOnlyMembersArePruned(t *testing.T) {
	b := newBench(t)
	b.converge(b.load("prune-scope/ns"), anything)
	b.plant("{apiVersion: v1, kind: ConfigMap, metadata: {name: foreign, namespace: p2, labels: {p: '1'}}}")
	b.opts.ApplySet, b.opts.Prune = "set", true
	for _, b.opts.ClientSide = range []bool{true, false} {
		b.converge(b.load("prune-scope/a"), anything)
		b.converge(b.load("prune-scope/b"), "delete ConfigMap two")
		b.wantExists(false, "configmap/two@p2")
		b.wantExists(true, "configmap/one@p1", "configmap/foreign@p2")
		b.wantValue("secret/set", recordedNamespaces, "p1")
	}
}

func TestCopiesOfAMemberAreNoMembers(t *testing.T) {
	b := newPruningBench(t)
	objects := b.parse(configMap("c", ""), service, "{apiVersion: v1, kind: Endpoints, metadata: {name: manual}}")
	b.converge(objects, anything)
	b.awaitExists("endpoints/web")
	b.plant("{apiVersion: v1, kind: ConfigMap, metadata: {name: copy, labels: {applyset.kubernetes.io/part-of: " +
		b.get("configmap/c").GetLabels()["applyset.kubernetes.io/part-of"] + "}}}")
	b.converge(objects)
}

func TestSetSurvivesItsKindAndGuardsItsMembers(t *testing.T) {
	b := newBench(t)
	b.converge(b.load("applyset/crd"), anything)
	b.opts.ApplySet, b.opts.Prune = "set", true
	b.converge(b.load("applyset/a"), anything)
	b.converge(b.load("applyset/b"), "delete Gadget g")
	b.converge(b.load("applyset/a"), "create Gadget g")

	gone, err := newBenchOn(t, b.server).applier().Delete(t.Context(), b.load("applyset/crd"))
	b.check(err)
	b.check(b.applier().Wait(t.Context(), gone))
	b.converge(b.load("applyset/b"))
	b.wantValue("secret/set", recordedKinds, "ConfigMap")

	b.opts.ApplySet = "other"
	b.fails(b.load("applyset/b"), "member of another set")

	b.opts.ApplySet = "set"
	b.fails(b.load("applyset/empty"), "--allow-empty")
	b.opts.AllowEmpty = true
	b.converge(b.load("applyset/empty"), "delete ConfigMap c12")
}

func TestParentThatIsNotOurs(t *testing.T) {
	b := newPruningBench(t)
	b.plant("{apiVersion: v1, kind: Secret, metadata: {name: taken}}")
	objects := b.parse(configMap("c", ""))
	b.converge(objects, anything)
	setTooling := func(tool string) {
		b.edit("test", "secret/set", `{"metadata":{"annotations":{"applyset.kubernetes.io/tooling":"`+tool+`"}}}`)
	}
	setTooling("pando/v2")
	b.fails(objects, "needs a newer Pando")
	setTooling("kubectl/v1.34.3")
	b.fails(objects, `belongs to "kubectl/v1.34.3"`, "--force-conflicts")
	b.opts.ForceConflicts = true
	b.converge(objects)
	b.wantValue("secret/set", `.metadata.annotations.applyset\.kubernetes\.io/tooling`, "pando/v1")

	b.opts.ApplySet = "taken"
	b.fails(objects, "is not the parent of this set")
	b.opts.ApplySet = "configmap/c"
	b.fails(objects, "both a member and the parent")
}

func TestNothingIsPrunedAfterAFailure(t *testing.T) {
	b := newPruningBench(t)
	b.converge(b.parse(configMap("old", "")), anything)
	b.wantActions(b.fails(b.parse(deployment("d", "replicas: -1,", "")), "spec.replicas"), "fail Deployment d",
		"skip ConfigMap old")
	b.wantExists(true, "configmap/old")
	b.converge(b.parse(deployment("d", "", "")), "create Deployment d", "delete ConfigMap old")
}

func TestPruneDeletesOnlyWhatItSaw(t *testing.T) {
	b := newPruningBench(t)
	b.converge(b.parse(configMap("replaced", ""), configMap("left", ""), configMap("touched", "")), anything)
	meanwhile := sync.OnceFunc(func() {
		b.remove("configmap/replaced")
		b.plant(configMap("replaced", ""))
		b.edit("kubectl-label", "configmap/left", `{"metadata":{"labels":{"applyset.kubernetes.io/part-of":null}}}`)
		b.edit("controller", "configmap/touched", `{"data":{"a":"x"}}`)
	})
	b.proxy.Intercept(apiproxy.When(isWrite, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		meanwhile()
		next.ServeHTTP(w, r)
	}))
	result, err := b.applier().Apply(t.Context(), nil)
	b.check(err)
	b.wantActions(result, "keep ConfigMap left", "keep ConfigMap replaced", "delete ConfigMap touched")
	b.wantExists(true, "configmap/left", "configmap/replaced")
}

func TestNamespaceIsKeptWhileItHoldsMoreThanTheSet(t *testing.T) {
	b := newPruningBench(t)
	b.converge(b.parse(
		namespace("$NS-a"), in("$NS-a", deployment("web", "", "")), in("$NS-a", service),
		namespace("$NS-b"), namespace("$NS-c"), in("$NS-c", claim), namespace("$NS-d"), in("$NS-d",
			configMap("wanted", ""))), anything)
	b.plant(in("$NS-b", configMap("foreign", "")))
	b.kubectl(inheritedCopy, "create", "-n", b.ns+"-a", "--field-manager", "pando-update-copy/"+b.ns+"-a", "-f", "-")
	sandboxtest.Eventually(t, "the Deployment's pod", func() error {
		if b.kubectl("", "get", "pods", "-n", b.ns+"-a", "-o", "name") == "" {
			return errors.New("none yet")
		}
		return nil
	})
	b.awaitExists("endpoints/web@$NS-a")

	rest := b.parse(in("$NS-d", configMap("wanted", "")))
	plan := b.converge(rest, "delete Deployment web", "delete Namespace $NS-a", "keep Namespace $NS-b",
		"keep Namespace $NS-c",
		"keep Namespace $NS-d", "keep PersistentVolumeClaim data", "delete Service web")
	b.wantText(plan.Changes[3].Note, "ConfigMap $NS-b/foreign")
	b.wantText(plan.Changes[6].Note, "--prune-data")

	b.remove("configmap/foreign@$NS-b")
	b.opts.PruneData = true
	b.converge(rest, "delete Namespace $NS-b", "delete Namespace $NS-c", "keep Namespace $NS-d",
		"delete PersistentVolumeClaim data")
}

func TestDefinitionIsKeptWhileOthersUseIt(t *testing.T) {
	b := newPruningBench(t)
	b.converge(b.parse(crd(""), thing("ours", "")), anything)
	b.kubectl("# YAML\n"+thing("theirs", ""), "create", "-f", "-")
	plan := b.converge(nil, "keep CustomResourceDefinition things.$NS.example.com", "delete Thing ours")
	b.wantText(plan.Changes[0].Note, "Thing $NS/theirs")
	b.remove("things.$NS.example.com/theirs")
	b.converge(nil, "delete CustomResourceDefinition things.$NS.example.com")
}

func TestControllerOutlivesTheResourcesThatItFinalizes(t *testing.T) {
	b := newPruningBench(t)
	b.converge(b.parse(crd(""), thing("t", ""), deployment("operator", "", "")), anything)
	b.edit("operator", "things.$NS.example.com/t", `{"metadata":{"finalizers":["example.com/clean-up"]}}`)
	b.opts.Timeout = 300 * time.Millisecond
	for range 2 {
		_, err := b.applier().Apply(t.Context(), nil)
		b.wantError(err, "example.com/clean-up")
		b.wantExists(true, "deployment/operator")
	}
	b.edit("operator", "things.$NS.example.com/t", `{"metadata":{"finalizers":null}}`)
	b.converge(nil, "delete CustomResourceDefinition things.$NS.example.com", "delete Deployment operator")
}

func TestDeleteASetThatLivesInItsOwnNamespace(t *testing.T) {
	b := newPruningBench(t)
	b.opts.Namespace = b.ns + "-home"
	b.converge(b.parse(configMap("c", ""), claim, namespace("$NS-home")), anything)

	result, err := b.applier().Delete(t.Context(), nil)
	b.check(err)
	b.wantActions(result, "delete ConfigMap c", "keep Namespace $NS-home",
		"keep PersistentVolumeClaim data", "keep Secret set")

	b.opts.PruneData = true
	b.proxy.Reset()
	plan, err := b.applier().PlanDelete(t.Context(), nil)
	b.check(err)
	b.wantNoWrites("the plan")
	result, err = b.applier().Delete(t.Context(), nil)
	b.check(err)
	b.wantActions(result, "delete Namespace $NS-home", "delete PersistentVolumeClaim data", "delete Secret set")
	b.wantActions(plan, actions(result)...)
	b.check(b.applier().Wait(t.Context(), result))

	result, err = b.applier().Delete(t.Context(), nil)
	b.check(err)
	b.wantActions(result, "absent Secret set")
}

func TestDeleteByName(t *testing.T) {
	b := newBench(t)
	b.converge(b.parse(deployment("d", "", "")), anything)
	replicaSets := func() error {
		if b.kubectl("", "get", "replicasets", "-o", "name") == "" {
			return errors.New("no ReplicaSet")
		}
		return nil
	}
	sandboxtest.Eventually(t, "a ReplicaSet", replicaSets)

	b.opts.Cascade = metav1.DeletePropagationOrphan
	result, err := b.applier().Delete(t.Context(),
		b.parse(deployment("d", "", ""), configMap("never", ""), thing("t", "")))
	b.check(err)
	b.wantActions(result, "delete Deployment d", "absent ConfigMap never", "absent Thing t")
	b.check(b.applier().Wait(t.Context(), result))
	b.check(replicaSets())
}
