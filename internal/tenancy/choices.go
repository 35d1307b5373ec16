package tenancy

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	corev1 "k8s.io/api/core/v1"
)

// Choice is what a change to Namespace puts before the selectors of the sources in Above.
type Choice struct {
	Namespace, Above string
	keys, names      []string
}

// Choices returns what a change from old to ns chooses: the labels that it changes and, for each namespace that
// is newly above, the labels and trusted names that ns and its descendants bring along.
// namespaces must include the ancestors of ns and, if it is relinked, its descendants and the ancestors of old.
func (r *Rules) Choices(namespaces Hierarchy, old, ns *Namespace) (choices []Choice) {
	add := func(above string, keys, names []string) {
		if len(keys)+len(names) > 0 {
			choices = append(choices, Choice{Namespace: ns.Name, Above: above, keys: keys, names: names})
		}
	}
	changed := slices.DeleteFunc(ChangedLabels(old, ns), r.isReserved)
	if ns.UID == old.UID {
		// Its own sources see only the labels that those below inherit.
		add(ns.Name, slices.DeleteFunc(slices.Clone(changed), func(key string) bool { return !r.Inherited(key) }), nil)
	}
	before := ancestors(namespaces, old)
	for _, above := range ancestors(namespaces, ns) {
		if slices.Contains(before, above) {
			add(above, changed, nil)
			continue
		}
		keys, names := slices.Clone(changed), []string{}
		for _, moved := range append(Descendants(namespaces, ns.Name), ns) {
			keys = append(keys, r.ownLabels(moved)...)
			if moved.HasTrustedName() {
				names = append(names, moved.Name)
			}
		}
		add(above, keys, names)
	}
	return choices
}

// ancestors returns the names above ns, also through a link that is broken now and may be fixed later.
func ancestors(namespaces Hierarchy, ns *Namespace) (names []string) {
	for ns != nil && ns.Upstream() != "" && !slices.Contains(names, ns.Upstream()) {
		names, ns = append(names, ns.Upstream()), namespaces.Namespace(ns.Upstream())
	}
	return names
}

// ownLabels returns the keys of the labels that ns keeps wherever it goes.
func (r *Rules) ownLabels(ns *Namespace) (keys []string) {
	for key := range r.applied(ns, Metadata{}).Labels {
		if !r.isReserved(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// SelectorUses returns a label by which the selector in a source's annotations depends on a choice.
func (r *Rules) SelectorUses(kind schema.GroupKind, annotations map[string]string, choice Choice) (string, bool) {
	s := r.selectorOf(annotations)
	if s == nil {
		return "", false
	}
	for _, term := range s.Requirements {
		if slices.Contains(choice.keys, term.Key()) {
			return term.Key(), true
		}
	}
	chosen := func(name string) bool { return slices.Contains(choice.names, name) }
	return corev1.LabelMetadataName, slices.ContainsFunc(r.namesIn(kind, s), chosen)
}
