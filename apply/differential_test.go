package apply_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/cli/remedy"
	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

var (
	pairCount = flag.Int("pairs", 72, "how many pairs of manifests TestThePastDoesNotMatter tries")
	pairSeed  = flag.Uint64("seed", 1, "the seed of TestThePastDoesNotMatter")
)

// installer puts A into the cluster.
type installer struct {
	name string
	// plain installers refuse nulls and repeated keys. Pando succeeds a foreign one only with --take-over.
	plain, foreign bool
	install        func(b *bench, objects []manifest.Object)
}

func installers() []installer {
	pando := func(clientSide bool) func(*bench, []manifest.Object) {
		return func(b *bench, objects []manifest.Object) {
			_, err := apply.New(b.direct, apply.Options{Namespace: b.ns, ClientSide: clientSide}).Apply(b.t.Context(),
				objects)
			b.check(err)
		}
	}
	kubectl := func(args ...string) func(*bench, []manifest.Object) {
		return func(b *bench, objects []manifest.Object) { b.kubectl(b.asYAML(objects), append(args, "-f", "-")...) }
	}
	helm := func(serverSide string) func(*bench, []manifest.Object) {
		return func(b *bench, objects []manifest.Object) {
			chart := b.t.TempDir()
			b.check(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
			b.check(os.WriteFile(filepath.Join(chart, "Chart.yaml"),
				[]byte("{apiVersion: v2, name: a, version: 1.0.0}"), 0o600))
			b.check(os.WriteFile(filepath.Join(chart, "templates", "a.yaml"), []byte(b.asYAML(objects)), 0o600))
			b.server.Helm(b.t, "install", "a", chart, "-n", b.ns, "--server-side="+serverSide)
		}
	}
	return []installer{
		{name: "pando", install: pando(false)},
		{name: "pando-client-side", install: pando(true)},
		{name: "kubectl", install: kubectl("apply")},
		{name: "kubectl-server-side", plain: true, install: kubectl("apply", "--server-side")},
		{name: "helm", plain: true, foreign: true, install: helm("true")},
		{name: "helm-client-side", foreign: true, install: helm("false")},
		{name: "kubectl-create", foreign: true, install: kubectl("create")},
		{name: "create", foreign: true, install: func(b *bench, objects []manifest.Object) {
			for _, obj := range objects {
				_, err := b.direct.Create(b.t.Context(), b.refOf(obj), obj.Unstructured,
					kube.WriteOptions{FieldManager: "some-script"})
				b.check(err)
			}
		}},
		{name: "nothing", install: func(*bench, []manifest.Object) {}},
	}
}

func (b *bench) asYAML(objects []manifest.Object) (documents string) {
	for _, obj := range objects {
		document, err := yaml.Marshal(obj.Object)
		b.check(err)
		documents += "---\n" + string(document)
	}
	return documents
}

// pair is two versions of one object.
type pair struct {
	a, b string
	// mayRecreate is set if they differ in something immutable.
	mayRecreate bool
	fresh       map[string]any
}

func (p pair) String() string { return fmt.Sprintf("A: %s\nB: %s", p.a, p.b) }

// TestThePastDoesNotMatter installs A by some means, applies B, and compares the result with what the server makes
// of a plain create of B. For a long run: go test ./apply -run ThePast -pairs 2000 -timeout 1h
func TestThePastDoesNotMatter(t *testing.T) {
	t.Parallel()
	// No controller runs, so every difference is Pando's.
	server := sandboxtest.StartWith(t, func(o *sandbox.Options) { o.ControllerManager = "" })
	open := func(t *testing.T, ns string) *bench {
		b := &bench{t: t, server: server, proxy: apiproxy.Start(t, server.Config), ns: ns,
			opts: apply.Options{Namespace: ns, Remedy: remedy.Flags}}
		b.direct, b.proxied = b.client(server.Config), b.client(b.proxy.Config)
		b.plant(namespace(ns))
		return b
	}
	setUp := open(t, "set-up")
	setUp.converge(setUp.parse(gadgetDefinition()), anything)
	sandboxtest.Eventually(t, "the schema of Gadget", func() error {
		_, err := server.TryKubectl(t, "", "explain", "gadget.spec.mode")
		return err
	})

	all := installers()
	size := min(40, max(1, *pairCount/(2*len(all))))
	for batch := range (*pairCount + size - 1) / size {
		from, clientSide := all[batch%len(all)], batch/len(all)%2 == 1
		t.Run(fmt.Sprintf("%d-%s-then-client-side=%t", batch, from.name, clientSide), func(t *testing.T) {
			b := open(t, fmt.Sprint("batch-", batch))
			b.opts.ClientSide, b.opts.Recreate = clientSide, true
			random := rand.New(rand.NewPCG(*pairSeed, uint64(batch)))
			pairs := make([]pair, size)
			for i := range pairs {
				pairs[i] = b.drawPair(random, fmt.Sprintf("p%d-%d", batch, i), from.plain)
			}
			b.tryPairs(from, pairs, random.IntN(3) > 0)
		})
	}
}

func (b *bench) drawPair(random *rand.Rand, name string, plain bool) pair {
	generate := generators()[random.IntN(len(generators()))]
	first := &draw{random: random, plain: plain}
	a := generate(first)
	second := &draw{random: random, earlier: first.choices}
	p := pair{a: strings.Replace(a, "NAME", name, 1), b: strings.Replace(generate(second), "NAME", name, 1)}
	p.mayRecreate = first.fixed != second.fixed
	obj := b.parse(p.b)[0]
	fresh, err := b.direct.Create(b.t.Context(), b.refOf(obj), obj.Unstructured,
		kube.WriteOptions{DryRun: true, Strict: true})
	if err != nil {
		b.t.Fatalf("the generator made an invalid manifest: %v\n%s", err, p.b)
	}
	p.fresh = withoutAllocated(fresh)
	return p
}

// withoutAllocated leaves out what the server allocates, and what an applier records for itself.
func withoutAllocated(obj *unstructured.Unstructured) map[string]any {
	fields := obj.DeepCopy().Object
	metadata := map[string]any{}
	for name, marks := range map[string]map[string]string{
		"labels": obj.GetLabels(), "annotations": obj.GetAnnotations(),
	} {
		for key, value := range marks {
			if !strings.HasPrefix(key, "pando.dev/") && key != "kubectl.kubernetes.io/last-applied-configuration" &&
				key != "deprecated.daemonset.template.generation" {
				metadata[name+"/"+key] = value
			}
		}
	}
	fields["metadata"] = metadata
	delete(fields, "status")
	if obj.GetKind() == "Job" {
		unstructured.RemoveNestedField(fields, "spec", "selector")
		for _, label := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
			unstructured.RemoveNestedField(fields, "spec", "template", "metadata", "labels", label)
		}
	}
	if spec, _ := fields["spec"].(map[string]any); obj.GetKind() == "Service" {
		allocated := func(in map[string]any, name string) {
			if in[name] != nil && spec["clusterIP"] != "None" {
				in[name] = "allocated"
			}
		}
		for _, name := range []string{"clusterIPs", "healthCheckNodePort", "clusterIP"} {
			allocated(spec, name)
		}
		for _, port := range spec["ports"].([]any) {
			allocated(port.(map[string]any), "nodePort")
		}
	}
	return fields
}

// tryPairs holds a batch to the promises. forceFirst applies B with --force-conflicts before it does with --take-over.
func (b *bench) tryPairs(from installer, pairs []pair, forceFirst bool) {
	var as, bs []string
	for _, p := range pairs {
		as, bs = append(as, p.a), append(bs, p.b)
	}
	from.install(b, b.parse(as...))
	objects := b.parse(bs...)
	if from.foreign && forceFirst {
		b.opts.ForceConflicts = true
		b.applyPairs(pairs, objects, true)
	}
	b.opts.ForceConflicts, b.opts.TakeOver = false, from.foreign
	b.applyPairs(pairs, objects, false)
}

// applyPairs applies B twice. With mayDiffer, a result that is not a fresh install has only to be reported.
func (b *bench) applyPairs(pairs []pair, objects []manifest.Object, mayDiffer bool) {
	ctx := b.t.Context()
	run := func(do func(*apply.Applier) (*apply.Result, error)) []apply.Change {
		result, err := do(b.applier())
		if result == nil {
			b.t.Fatal(err)
		}
		return result.Changes
	}
	read := func(i int) map[string]any {
		live, err := b.direct.Get(ctx, b.refOf(objects[i]))
		if err != nil {
			return map[string]any{"error": err.Error()}
		}
		return withoutAllocated(live)
	}
	before := make([]map[string]any, len(pairs))
	for i := range pairs {
		before[i] = read(i)
	}
	b.proxy.Reset()
	plan := run(func(a *apply.Applier) (*apply.Result, error) { return a.Plan(ctx, objects) })
	b.wantNoWrites("the plan")
	done := run(func(a *apply.Applier) (*apply.Result, error) { return a.Apply(ctx, objects) })
	b.proxy.Reset()
	again := run(func(a *apply.Applier) (*apply.Result, error) { return a.Apply(ctx, objects) })
	b.wantNoWrites("the second run")
	estimate := run(func(a *apply.Applier) (*apply.Result, error) { return a.Estimate(ctx, objects) })

	for i, p := range pairs {
		outcome := outcome{before: before[i], after: read(i), plan: plan[i], done: done[i], again: again[i],
			estimate: estimate[i]}
		if problem := outcome.judge(p, mayDiffer); problem != "" {
			b.t.Errorf("%s (forced: %t): %s\n%s", done[i].Object, mayDiffer, problem, p)
		}
	}
}

// outcome is what became of one pair.
type outcome struct {
	before, after               map[string]any
	plan, done, again, estimate apply.Change
}

var allocatedPort = regexp.MustCompile(`(odePort:| -> )3\d{4}`)

func (o outcome) judge(p pair, mayDiffer bool) (problem string) {
	if o.plan.Action != o.done.Action {
		return fmt.Sprintf("the plan said %s (%v), and the apply did %s (%v)",
			o.plan.Action, o.plan.Err, o.done.Action, o.done.Err)
	}
	if o.done.Action == apply.Fail {
		if mayDiffer && strings.Contains(o.done.Err.Error(), "--take-over") {
			return ""
		}
		return o.done.Err.Error()
	}
	changed := !cmp.Equal(o.before, o.after)
	switch action := o.done.Action; {
	case action == apply.Recreate && !p.mayRecreate:
		return "it was recreated without need: " + o.done.Note
	case action != apply.Recreate && changed != (action == apply.Create || action == apply.Update):
		return fmt.Sprintf("the action was %s %v, but the change is:\n%s",
			action, o.done.Fields, cmp.Diff(o.before, o.after))
	case action != apply.Create && !slices.Equal(spellFields(o.plan), spellFields(o.done)):
		return "the plan differs from what was done:\n" + cmp.Diff(spellFields(o.plan), spellFields(o.done))
	case o.again.Action != apply.Unchanged && o.again.Action != apply.Differs:
		return fmt.Sprintf("the second run did %s %v (%v)", o.again.Action, o.again.Fields, o.again.Err)
	case o.estimate.Action != apply.Unchanged && o.estimate.Action != apply.Differs:
		return fmt.Sprintf("an estimate afterwards says %s %v (%v)",
			o.estimate.Action, o.estimate.Fields, o.estimate.Err)
	case !cmp.Equal(o.plan.Leftovers, o.done.Leftovers):
		return "the plan has other leftovers:\n" + cmp.Diff(o.plan.Leftovers, o.done.Leftovers)
	}
	for _, change := range []apply.Change{o.done, o.again} {
		if problem := o.judgeLeftovers(p, change, mayDiffer); problem != "" {
			return problem
		}
	}
	return ""
}

func (o outcome) judgeLeftovers(p pair, change apply.Change, mayDiffer bool) (problem string) {
	difference, reported := cmp.Diff(p.fresh, o.after), change.Leftovers
	switch {
	case (difference != "") != (len(reported) > 0), len(reported) > 0 && change.Action == apply.Unchanged:
		return fmt.Sprintf("it is %s with the leftovers %v, and differs from a fresh install by (-fresh +live):\n%s",
			change.Action, reported, difference)
	case difference == "" || mayDiffer:
		return ""
	}
	// A count that leaves the manifest is left to whoever scales the object.
	scaled := (&unstructured.Unstructured{Object: o.after}).DeepCopy().Object
	if unstructured.SetNestedField(scaled, int64(1), "spec", "replicas") == nil && len(reported) == 1 &&
		reported[0].Path == "spec.replicas" && cmp.Equal(p.fresh, scaled) {
		return ""
	}
	return fmt.Sprintf("it has the leftovers %v (-fresh +live):\n%s", reported, difference)
}

func spellFields(change apply.Change) (lines []string) {
	for _, field := range change.Fields {
		if !strings.HasPrefix(field.Path, "spec.clusterIP") {
			lines = append(lines, allocatedPort.ReplaceAllString(fmt.Sprintf("%s: %v -> %v", field.Path, field.Old,
				field.New), "${1}PORT"))
		}
	}
	return lines
}
