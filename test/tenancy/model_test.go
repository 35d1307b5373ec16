package tenancy_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

const levelLabel = "pod-security.kubernetes.io/warn"

// model is a set of trees as its users declared it. It shares no code with the operator.
type model struct {
	parents map[string]string // "" for a root
	levels  map[string]string // a root's inherited label
	own     map[slot]content  // what users created
	// seeds are the objects in create mode, each with the namespace that it came from.
	// They stay when their namespace moves.
	seeds map[slot]string
}

type slot struct{ namespace, kind, name string }

type content struct{ value, mode string }

// expected returns what a slot must contain in the end, and whether that is a copy.
func (m *model) expected(s slot) (c content, copied, exists bool) {
	own, hasOwn := m.own[s]
	if parent := m.parents[s.namespace]; parent != "" {
		above, _, _ := m.expected(slot{parent, s.kind, s.name})
		if above.mode == update && (!hasOwn || s.kind == "Role") {
			return above, true, true
		}
	}
	return own, false, hasOwn
}

func (m *model) conflicted(s slot) bool {
	above, _, _ := m.expected(slot{m.parents[s.namespace], s.kind, s.name})
	_, copied, _ := m.expected(s)
	return above.mode == update && !copied
}

// spread propagates each seed to every namespace below it, and reports whether any was missing.
func (m *model) spread() bool {
	before := len(m.seeds)
	for ns, parent := range m.parents {
		for s := range m.seeds {
			below := slot{ns, s.kind, s.name}
			if _, has := m.seeds[below]; s.namespace == parent && !has {
				m.seeds[below] = parent
			}
		}
	}
	grew := len(m.seeds) > before
	if grew {
		m.spread()
	}
	return grew
}

func (m *model) root(ns string) string {
	for m.parents[ns] != "" {
		ns = m.parents[ns]
	}
	return ns
}

func (m *model) isBelow(ns, top string) bool {
	return ns != "" && (ns == top || m.isBelow(m.parents[ns], top))
}

func slotsOf(ns string) (slots []slot) {
	for _, kind := range []string{"ConfigMap", "Role"} {
		for _, name := range []string{"x", "y", "z"} {
			slots = append(slots, slot{ns, kind, name})
		}
	}
	return slots
}

// predict describes the cluster in the same words as observe.
func (m *model) predict() map[string]string {
	state := map[string]string{}
	for s, from := range m.seeds {
		state[s.namespace+"/"+s.kind+"/"+s.name] = s.name + " " + create + " " + from
	}
	for ns, parent := range m.parents {
		state[ns] = parent + " " + m.levels[m.root(ns)]
		if parent != "" {
			state[parent+"/SubNamespace/"+ns] = "Ready"
		}
		for _, s := range slotsOf(ns) {
			if c, copied, exists := m.expected(s); exists {
				state[ns+"/"+s.kind+"/"+s.name] = c.value + " " + c.mode + " " + map[bool]string{true: parent}[copied]
			}
			if m.conflicted(s) {
				state[parent+"/SubNamespace/"+ns] = "Stalled"
			}
		}
	}
	return state
}

func observe(admin *user, prefix string) (map[string]string, error) {
	state := map[string]string{}
	live := map[string]bool{}
	for _, kind := range []string{"Namespace", "SubNamespace", "ConfigMap", "Role"} {
		objects, err := admin.tryList(kind, "")
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			key, annotations := o.GetNamespace()+"/"+kind+"/"+o.GetName(), o.GetAnnotations()
			switch {
			case kind == "Namespace" && strings.HasPrefix(o.GetName(), prefix) && o.GetDeletionTimestamp() == nil:
				live[o.GetName()] = true
				state[o.GetName()] = o.GetLabels()[parentLabel] + " " + o.GetLabels()[levelLabel]
			case !live[o.GetNamespace()], o.GetName() == "kube-root-ca.crt":
			case kind == "SubNamespace":
				state[key] = field(&o, "{.status.state}")
			default:
				state[key] = field(&o, "{.data.*}{.rules[*].resources[*]}") + " " +
					annotations[v2.AnnotationPropagate] + " " + annotations[v2.AnnotationFrom]
			}
		}
	}
	return state, nil
}

// followsTheModel makes random trees, edits, moves and kills, and compares the cluster with the model.
// PANDO_SEEDS=N runs N seeds.
func followsTheModel(t *testing.T, c *cluster) {
	seeds, _ := strconv.Atoi(os.Getenv("PANDO_SEEDS"))
	for seed := range max(seeds, 2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &walk{
				model: model{parents: map[string]string{}, levels: map[string]string{}, own: map[slot]content{},
					seeds: map[slot]string{}},
				cluster: c, admin: c.admin(t), t: t, prefix: fmt.Sprintf("model%d-",
					seed), random: rand.New(rand.NewPCG(uint64(seed), 0)),
			}
			for range 2 {
				root := w.fresh()
				w.admin.create(namespace(root, typeLabel+"=root"))
				w.parents[root] = ""
			}
			for range 60 {
				w.step()
			}
			w.settle()
		})
	}
}
