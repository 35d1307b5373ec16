package hnc

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

func idOf(kind schema.GroupKind, namespace, name string) string {
	return fmt.Sprintf("%s %s/%s", kind.Kind, namespace, name)
}

func isCopy(u *unstructured.Unstructured) bool {
	_, labelled := u.GetLabels()[labelInheritedFrom]
	return labelled
}

// modeOf is empty for a kind that HNC does not copy.
func (c *conversion) modeOf(kind schema.GroupKind) Mode {
	for _, r := range c.Resources {
		if r.Kind.GroupKind() == kind {
			return r.Mode
		}
	}
	return ""
}

// reachOf returns HNC's selector for u, and the namespaces that it picks by name.
// It fails if HNC or the operator rejects the selector.
func (c *conversion) reachOf(u *unstructured.Unstructured) (selector labels.Selector, names []string, err error) {
	kind := u.GroupVersionKind().GroupKind()
	if n := c.nodes[u.GetNamespace()]; n == nil || len(n.children) == 0 || isCopy(u) {
		return nil, nil, nil
	}
	if selector, err = c.Flags.reach(u, c.modeOf(kind)); err != nil {
		return nil, nil, fmt.Errorf("HNC copies it nowhere, because of its %w; fix or remove the annotation", err)
	}
	if selector == nil {
		return nil, nil, nil
	}
	if names, err = c.rules.CheckSelector(kind, u.GetAnnotations()); err != nil {
		return nil, nil, fmt.Errorf("Pando refuses its selector: %w", err)
	}
	return selector, names, nil
}

// checkSelectors returns the namespaces that a source above them picks by name.
// The admin who takes over vouches for those names.
func (c *conversion) checkSelectors() (trusted map[string]bool) {
	trusted = map[string]bool{}
	for _, kind := range c.rules.Kinds() {
		for _, u := range c.Objects[kind.GroupKind()] {
			id := idOf(kind.GroupKind(), u.GetNamespace(), u.GetName())
			_, names, err := c.reachOf(&u)
			if err != nil {
				c.refuse(id, "%v", err)
			}
			for _, name := range names {
				if n := c.nodes[name]; n == nil {
					c.warn("%s: its selector names %s, which does not exist; a sub-namespace of that name will need "+
						"the label %s=true", id, name, v2.LabelTrustedName)
				} else if n.parent != nil && slices.Contains(n.parent.lineage(), c.nodes[u.GetNamespace()]) {
					trusted[name] = true
				}
			}
		}
	}
	return trusted
}

// inventory is the objects of one kind in HNC's trees, as HNC and as the operator see them.
type inventory struct {
	kind      schema.GroupKind
	live      map[string]map[string]*unstructured.Unstructured // by namespace and name
	summaries map[string]map[string]*tenancy.Object
	selectors map[string]map[string]labels.Selector // of HNC's sources
	// refused has the names of the sources whose selectors have been reported, by the root of their tree.
	refused map[*node][]string
}

func (in *inventory) Object(namespace, name string) *tenancy.Object {
	return in.summaries[namespace][name]
}

func (in *inventory) Propagating(namespace string) []*tenancy.Object {
	return slices.DeleteFunc(slices.Collect(maps.Values(in.summaries[namespace])),
		func(o *tenancy.Object) bool { return !o.Propagates() })
}

func put[V any](index map[string]map[string]V, u *unstructured.Unstructured, value V) {
	if index[u.GetNamespace()] == nil {
		index[u.GetNamespace()] = map[string]V{}
	}
	index[u.GetNamespace()][u.GetName()] = value
}

func (c *conversion) inventoryOf(kind schema.GroupKind) *inventory {
	in := &inventory{
		kind: kind, live: map[string]map[string]*unstructured.Unstructured{}, refused: map[*node][]string{},
		summaries: map[string]map[string]*tenancy.Object{}, selectors: map[string]map[string]labels.Selector{},
	}
	for i := range c.Objects[kind] {
		u := &c.Objects[kind][i]
		n := c.nodes[u.GetNamespace()]
		if n == nil || !n.inTree() {
			continue
		}
		summary, err := c.rules.NewObject(u, nil)
		if err != nil {
			c.blockers = append(c.blockers, err)
			continue
		}
		put(in.live, u, u)
		put(in.summaries, u, summary)
		if selector, _, err := c.reachOf(u); err != nil {
			root := n.lineage()[0]
			in.refused[root] = append(in.refused[root], u.GetName())
		} else if selector != nil {
			put(in.selectors, u, selector)
		}
	}
	return in
}

// origins returns, by name, the namespace from which HNC copies an object to n: the highest whose source selects n.
func (in *inventory) origins(n *node) map[string]string {
	origins, target := map[string]string{}, labels.Set(n.labelsForSelectors())
	for above := n.parent; above != nil; above = above.parent {
		for name, selector := range in.selectors[above.Name] {
			if selector.Matches(target) {
				origins[name] = above.Name
			}
		}
	}
	return origins
}

// checkCopies runs the operator's own engine on the converted trees, and compares each of its steps with what HNC
// has done. That is the proof that nobody gains or loses an object.
func (c *conversion) checkCopies(lineages map[*node][]*tenancy.Namespace) {
	var orphans []string
	for _, kind := range c.rules.Kinds() {
		in := c.inventoryOf(kind.GroupKind())
		for _, n := range c.sortedNodes() {
			if lineages[n] == nil {
				continue
			}
			origins, steps := in.origins(n), map[string]tenancy.Step{}
			for _, step := range c.rules.Plan(in.kind, lineages[n], in) {
				steps[step.Name] = step
			}
			names := slices.Concat(slices.Collect(maps.Keys(origins)), slices.Collect(maps.Keys(steps)),
				slices.Collect(maps.Keys(in.live[n.Name])))
			for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
				live, step := in.live[n.Name][name], steps[name]
				switch id := idOf(in.kind, n.Name, name); {
				case slices.Contains(in.refused[n.lineage()[0]], name):
				case origins[name] != "" || step.Source != nil || step.Action == tenancy.Delete:
					c.checkCopy(id, origins[name], step, live)
				case isCopy(live):
					orphans = append(orphans, id)
				}
			}
		}
	}
	if len(orphans) > 0 {
		c.warn("copies of HNC's that no source reaches stay as they are: %s", shorten.List(orphans))
	}
}

// checkCopy compares the operator's step for one name with origin, the namespace from which HNC copies it, if any.
func (c *conversion) checkCopy(id, origin string, step tenancy.Step, live *unstructured.Unstructured) {
	switch source := step.Source; {
	case step.Action == tenancy.Delete:
		c.refuse(id, "it is a copy of Pando's without a source, so the operator would delete it; delete it first")
	case source == nil:
		c.refuse(id, "HNC copies it from %s, and Pando would not; annotate that one %s=%s, or %s=true",
			origin, v2.AnnotationPropagate, v2.PropagateUpdate, annotationNone)
	case source.Namespace != origin || source.Mode != v2.PropagateUpdate || step.Refusal != nil:
		c.refuse(id, "Pando would not copy the one in %s as HNC does; remove Pando's annotations from that one",
			source.Namespace)
	case live == nil:
		c.unsettled(id, "HNC has not copied it from "+origin, "annotate that one "+annotationNone+"=true")
	case !isCopy(live):
		c.refuse(id, "it is no copy, and has the name of a source in %s; rename one of the two", origin)
	case !c.differs(step, live):
	case step.Kind.Group == rbacv1.GroupName || live.Object["immutable"] == true:
		c.unsettled(id, "it differs from its source in "+origin, "make the two agree")
	default:
		c.warn("%s differs from its source in %s; the operator will update it", id, origin)
	}
}

// differs reports whether HNC's copy has other content than its source, by the operator's measure.
func (c *conversion) differs(step tenancy.Step, live *unstructured.Unstructured) bool {
	// The engine looks at the content only of what propagates.
	content := &unstructured.Unstructured{Object: maps.Clone(live.Object)}
	delete(content.Object, "metadata")
	content.SetAnnotations(map[string]string{v2.AnnotationPropagate: v2.PropagateUpdate})
	var err error
	step.Live, err = c.rules.NewObject(content, nil)
	return err != nil || step.ChangesContent()
}
