package tenancy_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// walk makes the same random changes to a cluster and to the model. It waits for the operator only
// where the outcome would otherwise depend on who is faster.
type walk struct {
	model
	cluster  *cluster
	admin    *user
	t        *testing.T
	prefix   string
	random   *rand.Rand
	count    int
	down     bool
	refusals int
	// sowing is set while seeds may still be on their way.
	sowing bool
}

func pick[T any](w *walk, from ...T) T { return from[w.random.IntN(len(from))] }

func (w *walk) fresh() string {
	w.count++
	return fmt.Sprint(w.prefix, w.count)
}

func (w *walk) anyNamespace() string { return pick(w, slices.Sorted(maps.Keys(w.parents))...) }

// anySelector goes by a name only for a ConfigMap, since no name here is trusted.
func (w *walk) anySelector(s slot) selector {
	choices := []selector{{}, {}, {zone: true}, {zone: true, negated: true}}
	if s.kind == "ConfigMap" {
		choices = append(choices, selector{subtree: w.anyNamespace(), negated: pick(w, true, false)})
	}
	return pick(w, choices...)
}

// rezone gives a namespace the label that selectors go by, or takes it away.
func (w *walk) rezone(ns string) {
	w.settle() // a source that has just gone could still win over a Role
	w.zones[ns] = !w.zones[ns]
	w.t.Log("set the zone of", ns, "to", w.zones[ns])
	w.admin.patch(namespace(ns), labelPatch("zone", map[bool]string{true: "pci"}[w.zones[ns]]))
	w.settle() // and so could the next one, if the operator saw it before the label
}

// revive starts the operator if it is dead. Admission needs it for every change to a tree.
func (w *walk) revive() {
	if w.down {
		w.cluster.operator.Start(w.t)
		w.down = false
	}
}

func (w *walk) settle() {
	w.t.Helper()
	w.revive()
	w.sowing = false
	sandboxtest.Eventually(w.t, "the state that the model predicts", func() error {
		state, err := observe(w.admin, w.prefix)
		if diff := cmp.Diff(w.predict(), state); err == nil && diff != "" {
			return errors.New("(-model +cluster):\n" + diff)
		}
		return err
	})
}

func (w *walk) step() {
	ns := w.anyNamespace()
	s := pick(w, slotsOf(pick(w, ns, w.root(ns)))...)
	switch roll := w.random.IntN(130); {
	case roll >= 124:
		w.rezone(ns)
	case roll >= 118:
		w.limit(pick(w, ns, w.root(ns)), w.random.IntN(3))
	case roll >= 103:
		w.consume(ns)
	case roll >= 100:
		w.release(ns)
	case roll < 18:
		w.grow(ns)
	case roll < 21:
		s = slot{ns, "ConfigMap", w.fresh()}
		w.t.Log("sow", s)
		w.admin.create(s.with(content{value: s.name, mode: create}))
		w.seeds[s] = ""
	case roll < 50:
		w.write(s, content{value: w.fresh(), mode: pick(w, update, update, update, ""), selector: w.anySelector(s)})
	case roll < 57:
		w.remove(s)
	case roll < 70:
		w.tamper(pick(w, slotsOf(ns)...))
	case roll < 83:
		w.move(ns, w.anyNamespace())
	case roll < 86:
		w.move(ns, "")
	case roll < 90:
		w.prune(ns)
	case roll < 91:
		w.t.Log("drop the operator's connections")
		w.cluster.proxy.DropConnections()
	case roll < 95:
		w.revive()
		w.levels[w.root(ns)] = pick(w, "baseline", "restricted", "")
		w.admin.patch(namespace(w.root(ns)), labelPatch(levelLabel, w.levels[w.root(ns)]))
	default:
		w.t.Log("kill the operator")
		w.cluster.operator.Kill()
		w.down = true
	}
	w.sowing = w.spread() || w.sowing
	// A Role of a namespace's own is gone for good once a source above has won over it.
	before := len(w.own)
	maps.DeleteFunc(w.own, func(s slot, _ content) bool {
		_, copied, _ := w.expected(s)
		return copied
	})
	if len(w.own) < before {
		w.settle()
	}
}

func (w *walk) grow(parent string) {
	name := w.fresh()
	w.t.Log("create", name, "below", parent)
	w.revive()
	w.admin.create(sub(parent, name))
	w.admin.await(namespace(name), "{.metadata.name}", name)
	w.parents[name] = parent
}

func (s slot) with(c content) *obj {
	body := "data: {" + c.value + ": " + c.value + "}"
	if s.kind == "Role" {
		body = `rules: [{apiGroups: [x.test], verbs: [get], resources: [` + c.value + `]}]`
	}
	o := object(s.kind, s.namespace, s.name, c.mode, body)
	if c.selector != (selector{}) {
		selecting(c.selector.String(), o)
	}
	return o
}

// write creates or replaces a namespace's own object.
func (w *walk) write(s slot, c content) {
	_, copied, exists := w.expected(s)
	if copied {
		return
	}
	w.t.Log("write", s, c)
	if s.kind == "Role" && !exists {
		w.settle() // a source that has just gone could still win over the new Role
	}
	if exists {
		must(w.t, w.admin.server.Update(w.t.Context(), s.with(c)))
	} else if err := w.admin.tryCreate(s.with(c)); apierrors.IsAlreadyExists(err) {
		w.settle() // a copy is on its way out
		w.admin.create(s.with(c))
	} else {
		must(w.t, err)
	}
	w.own[s] = c
}

func (w *walk) remove(s slot) {
	w.t.Log("delete", s)
	must(w.t, client.IgnoreNotFound(w.admin.tryDelete(ref(s.kind, s.namespace, s.name))))
	delete(w.own, s)
}

// tamper changes a copy's content, and may strip its label and annotations too.
func (w *walk) tamper(s slot) {
	if _, copied, _ := w.expected(s); !copied {
		return
	}
	patch := `{"data":{"extra":"extra"}`
	if s.kind == "Role" {
		patch = `{"rules":[]`
	}
	patch += pick(w, "}", `,"metadata":{"annotations":null}}`)
	w.t.Log("tamper with", s, patch)
	must(w.t, client.IgnoreNotFound(w.admin.tryPatch(ref(s.kind, s.namespace, s.name), patch)))
}

// move cuts ns off when parent is "".
func (w *walk) move(ns, parent string) {
	if w.parents[ns] == parent || w.isBelow(parent, ns) {
		return
	}
	if w.sowing {
		w.settle()
	}
	w.t.Log("move", ns, "below", parent)
	w.revive()
	if w.parents[ns] == "" {
		// A root's label is its own, so it would stay on the way down.
		w.admin.patch(namespace(ns), labelPatch(levelLabel, ""))
		delete(w.levels, ns)
	}
	if parent != "" {
		w.admin.awaitGone(sub(parent, ns))
	}
	switch {
	case parent == "":
		w.admin.pando("ns", "cut", ns, "--wait=false")
	case w.parents[ns] == "":
		w.admin.pando("ns", "graft", ns, parent, "--wait=false")
	default:
		w.admin.pando("ns", "move", ns, parent, "--wait=false")
	}
	w.parents[ns] = parent
}

// prune deletes a leaf.
func (w *walk) prune(ns string) {
	if w.parents[ns] == "" || slices.Contains(slices.Collect(maps.Values(w.parents)), ns) {
		return
	}
	w.t.Log("delete", ns)
	w.revive()
	w.release(ns) // they would count until the namespace is gone, which takes seconds
	w.admin.delete(sub(w.parents[ns], ns))
	delete(w.quotas, ns)
	delete(w.parents, ns)
	maps.DeleteFunc(w.seeds, func(s slot, _ string) bool { return s.namespace == ns })
	maps.DeleteFunc(w.own, func(s slot, _ content) bool { return s.namespace == ns })
}
