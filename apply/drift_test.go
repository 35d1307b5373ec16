package apply_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

func TestHandEditsArePutRight(t *testing.T) {
	b := newBench(t)
	objects := b.parse(deployment("d", "replicas: 2,", "env: [{name: A, value: a}],"),
		"{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{name: http, port: 80}]}}")
	b.converge(objects, anything)

	b.kubectl("", "scale", "deployment/d", "--replicas=7")
	b.kubectl("", "set", "image", "deployment/d", "c=example.invalid/hotfix:1")
	b.kubectl("", "label", "deployment/d", "mine=kept")
	b.wantFields(b.converge(objects, "update Deployment d").Changes[0],
		"spec.replicas: 7 -> 2",
		"spec.template.spec.containers[name=c].image: example.invalid/hotfix:1 -> example.invalid/i:1")
	b.wantValue("deployment/d", ".metadata.labels.mine", "kept")

	b.edit("kubectl-patch", "deployment/d", `{"metadata":{"managedFields":[{}]}}`)
	b.edit("kubectl-patch", "deployment/d", `{"spec":{"replicas":3}}`)
	b.converge(objects, "update Deployment d")

	// These two would be invalid beside the manifest's fields, so they have to go.
	b.edit("kubectl-edit", "service/s", `[{"op":"replace","path":"/spec/ports/0/port","value":81}]`)
	b.edit("kubectl-edit", "deployment/d",
		`[{"op":"replace","path":"/spec/template/spec/containers/0/env/0","value":{"name":"A","valueFrom":
  {"fieldRef":{"fieldPath":"metadata.name"}}}}]`)
	b.converge(objects, "update Deployment d", "update Service s")
	b.wantValue("service/s", ".spec.ports[*].port", "80")
	b.wantValue("deployment/d", ".spec.template.spec.containers[0].env", `[{"name":"A","value":"a"}]`)
}

func TestFieldSharedWithAHandEditStillGoes(t *testing.T) {
	b := newBench(t)
	b.kubectl("", "create", "configmap", "c", "--from-literal=a=x", "--from-literal=b=x", "--from-literal=theirs=x")
	b.converge(b.parse(configMap("c", "a: x, b: x")), "claim ConfigMap c")
	b.converge(b.parse(configMap("c", "a: x")), "update ConfigMap c")
	b.wantValue("configmap/c", ".data", `{"a":"x","theirs":"x"}`)
}

func TestAnotherOwnerIsAConflict(t *testing.T) {
	b := newBench(t)
	objects := b.parse(configMap("c", "a: x, b: x"))
	b.converge(objects, anything)
	b.edit("some-controller", "configmap/c", `{"data":{"a":"theirs"}}`)
	b.edit("kubectl-edit", "configmap/c", `{"data":{"b":"by hand"}}`)
	result := b.fails(objects, `conflict: "some-controller" owns data.a;`, "--force-conflicts")
	b.wantEqual("a conflict, to apierrors", true, apierrors.IsConflict(result.Changes[0].Err))
	b.wantValue("configmap/c", ".data.a", "theirs")

	b.opts.ForceConflicts = true
	b.converge(objects, "update ConfigMap c")
	b.wantValue("configmap/c", ".data", `{"a":"x","b":"x"}`)
}

func TestForceAgainstAHandEditSparesAnOwnerWhoArrivesMeanwhile(t *testing.T) {
	b := newBench(t)
	objects := b.parse(configMap("c", "a: x, b: x"))
	b.converge(objects, anything)
	b.edit("kubectl-edit", "configmap/c", `{"data":{"b":"by hand"}}`)
	arrive := sync.OnceFunc(func() { b.edit("some-controller", "configmap/c", `{"data":{"a":"theirs"}}`) })
	b.proxy.Intercept(apiproxy.When(isWrite, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		arrive()
		next.ServeHTTP(w, r)
	}))
	_, err := b.applier().Apply(t.Context(), objects)
	b.wantError(err, `"some-controller" owns data.a`)
}

// driftSubjects cover the ways that fields merge: by name, by key, by value and whole.
func driftSubjects() []string {
	return []string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, labels: {l: a}, annotations: {m: a},
  finalizers: [example.com/a, example.com/b]}, data: {a: x, b: ""}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: NAME}, data: {a: eA==, b: eQ==}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {selector: {a: x, b: z}, ports: [{name: a,
  port: 53}, {name: b, port: 53, protocol: UDP}]}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: NAME}, rules: [{apiGroups: [""],
  resources: [pods, secrets], verbs: [get], resourceNames: [a]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: NAME},
  roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: a}, {kind: Group, name: b}]}`,
		`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: NAME}, spec: {podSelector: {},
  ingress: [{ports: [{port: 1}, {port: 2, protocol: UDP}]}]}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME}, spec: {replicas: 0, paused: true,
  strategy: {}, selector: {matchLabels: {app: d}},
  template: {metadata: {labels: {app: d}}, spec: {nodeSelector: {a: x}, hostPID: false,
  automountServiceAccountToken: false, tolerations: [{key: a, operator: Exists}],
  containers: [{name: a, image: a, args: [p, q], resources: {limits: {cpu: 2.0, memory: 1024Mi}},
  securityContext: {runAsUser: 0}, ports: [{containerPort: 1}],
  env: [{name: A, value: ""}, {name: B, value: b}, {name: C, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]},
  {name: b, image: b}]}}}}`,
		`{apiVersion: $NS.example.com/v1, kind: Thing, metadata: {name: NAME}, spec: {free: {a: [1, {b: c}],
  d: {e: false}}, keyed: [{name: a, v: x}, {name: b}], set: [p, q]}}`,
	}
}

// TestShortcutNeverMissesDrift edits objects and manifests at random, and holds each verdict of
// "unchanged" that was reached without asking against the server's own dry run.
func TestShortcutNeverMissesDrift(t *testing.T) {
	const rounds, copies = 12, 5
	b := newBench(t)
	random := rand.New(rand.NewPCG(2026, 1))
	b.converge(b.parse(crd(`free: {type: object, x-kubernetes-preserve-unknown-fields: true},
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
    items: {type: object, required: [name], properties: {name: {type: string}, v: {type: string, default: d}}}}`)),
		anything)

	var shortcuts, drifts int
	for round := range rounds {
		var documents []string
		for i := range copies {
			for _, subject := range driftSubjects() {
				documents = append(documents, strings.ReplaceAll(subject, "NAME", fmt.Sprintf("r%d-%d", round, i)))
			}
		}
		objects := b.parse(documents...)
		_, err := b.applier().Apply(t.Context(), objects)
		b.check(err)
		for _, obj := range objects {
			for range random.IntN(3) {
				b.disturb(random, obj)
			}
		}

		b.proxy.Reset()
		plan := b.planEach(objects)
		asked := map[string]bool{}
		for _, request := range b.proxy.Requests() {
			if _, object, _ := strings.Cut(request.Path, "/namespaces/"+b.ns+"/"); request.Method != http.MethodGet {
				asked[object] = true
			}
		}
		for i, change := range plan {
			drift, valid := b.serverDrift(objects[i])
			switch ref := b.refOf(objects[i]); {
			case !valid:
				if change.Action == apply.Unchanged {
					t.Errorf("%s is unchanged, but the server refuses its manifest", change.Object)
				}
			case drift != "":
				if drifts++; change.Action == apply.Unchanged || change.Action == apply.Claim {
					t.Errorf("%s is %s, but the server would change it:\n%s", change.Object, change.Action, drift)
				}
			case change.Action == apply.Update:
				t.Errorf("%s is to be updated, but the server would not change it: %v", change.Object, change.Fields)
			case change.Action == apply.Unchanged && !asked[ref.Resource.Plural+"/"+ref.Name]:
				shortcuts++
			}
		}
	}
	if least := rounds * copies * len(driftSubjects()) / 5; shortcuts < least || drifts < least {
		t.Errorf("%d shortcuts and %d drifts are too few to prove anything", shortcuts, drifts)
	}
}

// planEach plans the objects together or, where some manifests have become malformed, in halves.
func (b *bench) planEach(objects []manifest.Object) []apply.Change {
	opts := b.opts
	opts.ForceConflicts = true
	if plan, _ := apply.New(b.proxied, opts).Plan(b.t.Context(), objects); plan != nil {
		return plan.Changes
	}
	if len(objects) == 1 {
		return []apply.Change{{Action: apply.Fail}}
	}
	return append(b.planEach(objects[:len(objects)/2]), b.planEach(objects[len(objects)/2:])...)
}

func (b *bench) refOf(obj manifest.Object) kube.Ref {
	resource, err := b.direct.ResolveKind(b.t.Context(), obj.GroupVersionKind())
	b.check(err)
	return kube.Ref{Resource: resource, Namespace: b.ns, Name: obj.GetName()}
}

// asApplied is the manifest as Pando sends it.
func asApplied(obj manifest.Object) *unstructured.Unstructured {
	body := obj.DeepCopy()
	labels := body.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels["pando.dev/managed"] = "true"
	body.SetLabels(labels)
	return body
}

// disturb makes one random change, to the live object or to the manifest. The server refuses some; that is fine.
func (b *bench) disturb(random *rand.Rand, obj manifest.Object) {
	ctx, ref := b.t.Context(), b.refOf(obj)
	switch random.IntN(8) {
	case 0, 1:
		mutate(random, obj.Object)
	case 2, 3: // an apply under our own name, which managedFields alone does not show
		body := asApplied(obj)
		mutate(random, body.Object)
		_, _ = b.direct.Apply(ctx, ref, body,
			kube.WriteOptions{FieldManager: []string{"pando", "pando", "other"}[random.IntN(3)], Force: true})
	case 4:
		_, err := b.direct.Patch(ctx, ref, types.MergePatchType, []byte(`{"metadata":{"managedFields":[{}]}}`),
			kube.WriteOptions{})
		b.check(err)
	default:
		live, err := b.direct.Get(ctx, ref)
		b.check(err)
		live.SetManagedFields(nil)
		live.SetResourceVersion("")
		unstructured.RemoveNestedField(live.Object, "status")
		mutate(random, live.Object)
		_, _ = b.direct.Update(ctx, ref, live,
			kube.WriteOptions{FieldManager: []string{"kubectl-edit", "controller"}[random.IntN(2)]})
	}
}

// mutate changes, adds, removes or reorders something, anywhere but in the object's identity.
func mutate(random *rand.Rand, root map[string]any) {
	var edits []func()
	var walk func(value any, set func(any))
	walk = func(value any, set func(any)) {
		switch v := value.(type) {
		case map[string]any:
			edits = append(edits, func() { v["extra"] = "eA==" }, func() { set(map[string]any{}) })
			for _, name := range sortedNames(v) {
				edits = append(edits, func() { delete(v, name) })
				walk(v[name], func(next any) { v[name] = next })
			}
		case []any:
			if len(v) > 0 {
				edits = append(edits, func() { set(v[1:]) }, func() { v[0], v[len(v)-1] = v[len(v)-1], v[0] }, func() {
					set(append(v, "more"))
				})
			}
			for i := range v {
				walk(v[i], func(next any) { v[i] = next })
			}
		case string:
			edits = append(edits, func() { set("1234") }, func() { set("") })
		case int64:
			edits = append(edits, func() { set(v + 1) }, func() { set(nil) })
		case bool:
			edits = append(edits, func() { set(!v) }, func() { set(nil) })
		}
	}
	metadata := root["metadata"].(map[string]any)
	for _, name := range []string{"labels", "annotations", "finalizers"} {
		walk(metadata[name], func(next any) { metadata[name] = next })
	}
	for _, name := range sortedNames(root) {
		if name != "apiVersion" && name != "kind" && name != "metadata" {
			walk(root[name], func(next any) { root[name] = next })
		}
	}
	if len(edits) > 0 {
		edits[random.IntN(len(edits))]()
	}
}

func sortedNames(fields map[string]any) []string { return slices.Sorted(maps.Keys(fields)) }

// serverDrift returns what a forced apply would change by the server's own account,
// and whether it accepts the manifest.
func (b *bench) serverDrift(obj manifest.Object) (drift string, valid bool) {
	ctx, ref := b.t.Context(), b.refOf(obj)
	for {
		live, err := b.direct.Get(ctx, ref)
		b.check(err)
		after, err := b.direct.Apply(ctx, ref, asApplied(obj),
			kube.WriteOptions{FieldManager: "pando", Force: true, DryRun: true})
		if err != nil {
			return "", false
		}
		if after.GetResourceVersion() != live.GetResourceVersion() {
			continue // a controller wrote in between
		}
		for _, side := range []*unstructured.Unstructured{live, after} {
			side.SetManagedFields(nil)
			side.SetGeneration(0)
			unstructured.RemoveNestedField(side.Object, "metadata", "labels", "pando.dev/managed")
			if len(side.GetLabels()) == 0 {
				side.SetLabels(nil)
			}
		}
		return cmp.Diff(live.Object, after.Object), true
	}
}
