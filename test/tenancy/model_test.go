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
	seeds    map[slot]string
	zones    map[string]bool // the namespaces with the label zone, which is not inherited
	quotas   map[string]int  // how many Services a subtree may have
	services map[string][]string
}

type slot struct{ namespace, kind, name string }

type content struct {
	value, mode string
	selector    selector
}

// selector picks the namespaces with a zone or, if it names one, a subtree. The zero value picks all.
type selector struct {
	zone, negated bool
	subtree       string
}

func (s selector) String() string {
	key := "zone"
	if !s.zone {
		key = v2.TreeLabel(s.subtree)
	}
	return map[bool]string{true: "!"}[s.negated] + key
}

func (m *model) selects(s selector, ns string) bool {
	if s.zone {
		return m.zones[ns] != s.negated
	}
	return s.subtree == "" || m.isBelow(ns, s.subtree) != s.negated
}

func (s slot) in(namespace string) slot { return slot{namespace, s.kind, s.name} }

// origin returns the highest namespace whose source reaches a slot, or "".
func (m *model) origin(s slot) (found string) {
	for above := m.parents[s.namespace]; above != ""; above = m.parents[above] {
		source, copied, _ := m.expected(s.in(above))
		reaches := !copied && source.mode == update && m.selects(source.selector, s.namespace)
		// On the way down it ends at an object that conflicts with it, or with one from higher up.
		for between := m.parents[s.namespace]; reaches && between != above; between = m.parents[between] {
			reaches = !m.conflicted(s.in(between)) || !m.isBelow(above, m.origin(s.in(between)))
		}
		if reaches {
			found = above
		}
	}
	return found
}

// expected returns what a slot must contain in the end, and whether that is a copy.
func (m *model) expected(s slot) (c content, copied, exists bool) {
	own, hasOwn := m.own[s]
	if hasOwn && s.kind != "Role" {
		return own, false, true
	}
	if origin := m.origin(s); origin != "" {
		return m.own[s.in(origin)], true, true
	}
	return own, false, hasOwn
}

func (m *model) conflicted(s slot) bool {
	_, hasOwn := m.own[s]
	return hasOwn && s.kind != "Role" && m.origin(s) != ""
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
		tree := map[string]string{}
		for above := ns; above != ""; above = m.parents[above] {
			depth := strconv.Itoa(len(tree))
			tree[above] = depth
		}
		state[ns] = fmt.Sprint(parent, " ", m.levels[m.root(ns)], " ", tree)
		if limit, has := m.quotas[ns]; has {
			state[ns+"/SubtreeQuota/budget"] = fmt.Sprintf("%d/%d True", m.used(ns), limit)
		}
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
	for _, kind := range []string{"Namespace", "SubNamespace", "SubtreeQuota", "ConfigMap", "Role"} {
		objects, err := admin.tryList(kind, "")
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			key, annotations := o.GetNamespace()+"/"+kind+"/"+o.GetName(), o.GetAnnotations()
			switch {
			case kind == "Namespace" && strings.HasPrefix(o.GetName(), prefix) && o.GetDeletionTimestamp() == nil:
				live[o.GetName()] = true
				state[o.GetName()] = fmt.Sprint(
					o.GetLabels()[parentLabel], " ", o.GetLabels()[levelLabel], " ", depths(&o, pandoTree))
			case !live[o.GetNamespace()], o.GetName() == "kube-root-ca.crt":
			case kind == "SubNamespace":
				state[key] = field(&o, "{.status.state}")
			case kind == "SubtreeQuota":
				state[key] = field(&o,
					`{.status.used.services}/{.status.hard.services} {.status.conditions[?(@.type=="Ready")].status}`)
			default:
				state[key] = field(&o, "{.data.*}{.rules[*].resources[*]}") + " " +
					annotations[v2.AnnotationPropagate] + " " + annotations[v2.AnnotationFrom]
			}
		}
	}
	return state, nil
}

// followsTheModel makes random trees, edits, selectors, quotas, moves and kills,
// and compares the cluster with the model. PANDO_SEEDS=N runs N seeds.
func followsTheModel(t *testing.T, c *cluster) {
	seeds, _ := strconv.Atoi(os.Getenv("PANDO_SEEDS"))
	for seed := range max(seeds, 2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &walk{
				model: model{parents: map[string]string{}, levels: map[string]string{}, own: map[slot]content{},
					seeds: map[slot]string{}, zones: map[string]bool{}, quotas: map[string]int{},
					services: map[string][]string{}},
				cluster: c, admin: c.admin(t), t: t, prefix: fmt.Sprintf("model%d-",
					seed), random: rand.New(rand.NewPCG(uint64(seed), 0)),
			}
			for range 2 {
				root := w.fresh()
				w.admin.create(namespace(root, typeLabel+"=root"))
				w.parents[root] = ""
			}
			for range 80 {
				w.step()
			}
			w.settle()
			t.Log(w.refusals, "Services were refused")
		})
	}
}
