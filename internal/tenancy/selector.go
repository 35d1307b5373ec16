package tenancy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// selector picks the namespaces that get a source. It is immutable.
//
// Tenants choose their sub-namespaces' names, their places, and some of their labels. If a selector went by those,
// they could leave a policy or reach a Secret. So it may do that only on a ConfigMap: any other kind may be either.
type selector struct {
	labels.Requirements
	// err is set when the source's annotations cannot be read.
	err error
}

// Selector returns the terms that a namespace must match to get o, or "" if there are none that can be read.
func (o *Object) Selector() string {
	if o.selector == nil || o.selector.err != nil {
		return ""
	}
	return o.selector.String()
}

// Guarded reports whether the selectors on a kind must be independent of what tenants choose.
func Guarded(kind schema.GroupKind) bool { return kind != kindConfigMap }

// selectorOf returns nil for a source that goes to every namespace below it.
func (r *Rules) selectorOf(annotations map[string]string) *selector {
	s := &selector{}
	if text, ok := annotations[v2.AnnotationSelect]; ok {
		s.add(v2.AnnotationSelect, text)
	}
	if r.HNC.Enabled {
		s.addHNC(annotations)
	}
	if s.err == nil && len(s.Requirements) == 0 {
		return nil
	}
	return s
}

// add does not take empty text for "everywhere", since that is also what a template's missing value looks like.
func (s *selector) add(annotation, text string) {
	switch terms, err := labels.ParseToRequirements(text); {
	case err != nil:
		s.err = fmt.Errorf("%s is not a label selector: %s", annotation, shorten.Message(err.Error()))
	case len(terms) == 0:
		s.err = fmt.Errorf("%s is empty; remove it to select every namespace", annotation)
	default:
		s.Requirements = append(s.Requirements, terms...)
	}
}

func (s *selector) matches(set labels.Set) bool {
	return !slices.ContainsFunc(s.Requirements, func(term labels.Requirement) bool { return !term.Matches(set) })
}

// refusal says why a selector can decide nothing, in any namespace.
func (r *Rules) refusal(kind schema.GroupKind, s *selector) error {
	if s.err != nil || !Guarded(kind) {
		return s.err
	}
	for _, term := range s.Requirements {
		switch key := term.Key(); {
		case r.allowsSpecLabel(key):
			return fmt.Errorf("tenants can set the label %s in a SubNamespace; "+
				"select by another, or add it to lockedLabelKeys in the operator's config", key)
		case followsPosition(key), r.IsTreeLabel(key) && comparesDepth(term):
			return fmt.Errorf("tenants choose %s by where they create a namespace; "+
				"select a whole subtree with %s, or select by a label that an admin sets",
				strings.TrimPrefix(term.String(), "!"), v2.TreeLabel("NAME"))
		}
	}
	return nil
}

// comparesDepth reports whether a term on a tree label tells apart the levels below the namespace that it names.
func comparesDepth(term labels.Requirement) bool {
	return term.Operator() == selection.LessThan ||
		slices.ContainsFunc(term.ValuesUnsorted(), func(depth string) bool { return depth != "0" })
}

// namesIn returns, in order, the namespaces that a guarded selector picks by name.
func (r *Rules) namesIn(kind schema.GroupKind, s *selector) (names []string) {
	if !Guarded(kind) {
		return nil
	}
	for _, term := range s.Requirements {
		if name, ok := r.subtreeOf(term.Key()); ok {
			names = append(names, name)
		} else if term.Key() == corev1.LabelMetadataName {
			names = append(names, term.ValuesUnsorted()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckSelector says why the selector in a source's annotations is refused everywhere. Otherwise it returns
// the namespaces that the selector picks by name, which counts only for those that pass CheckNames.
func (r *Rules) CheckSelector(kind schema.GroupKind, annotations map[string]string) (names []string, err error) {
	s := r.selectorOf(annotations)
	if s == nil {
		return nil, nil
	}
	if err := r.refusal(kind, s); err != nil {
		return nil, err
	}
	return r.namesIn(kind, s), nil
}

// HasTrustedName reports whether n's name was given by somebody who may create namespaces, or confirmed by an admin.
func (n *Namespace) HasTrustedName() bool {
	return n.Parent() == "" || n.Labels[v2.LabelTrustedName] == "true"
}

// CheckNames says which of the names in a selector, on a source in the namespace home, a tenant could have chosen.
// namespaces must include those that are named, and home with its ancestors.
func CheckNames(namespaces Hierarchy, home string, names []string) error {
	var above []*Namespace
	if ns := namespaces.Namespace(home); ns != nil && len(names) > 0 {
		above, _ = Lineage(namespaces, ns) // nothing propagates through a broken link
	}
	for _, name := range names {
		ns := namespaces.Namespace(name)
		isAbove := slices.ContainsFunc(above, func(each *Namespace) bool { return each.Name == name })
		if !isAbove && (ns == nil || !ns.HasTrustedName()) {
			return untrustedName(name)
		}
	}
	return nil
}

func untrustedName(name string) error {
	return fmt.Errorf(
		"any tenant could choose the name %s; it counts once an admin has labelled that namespace %s=true",
		name, v2.LabelTrustedName)
}

// selects reports whether the last namespace of lineage gets a source whose selector, which may be nil, was written
// at the given level. It refuses where the answer would be another if a tenant had chosen other names.
func (r *Rules) selects(kind schema.GroupKind, s *selector, lineage []*Namespace, level int) (bool, error) {
	if s == nil {
		return true, nil
	}
	if err := r.refusal(kind, s); err != nil {
		return false, err
	}
	ns := lineage[len(lineage)-1]
	set := labels.Set(Overlay(ns.Labels, r.StaleTreeLabels(ns, nil), r.TreeLabels(lineage)))
	set[corev1.LabelMetadataName] = ns.Name
	selected, names, chosen := s.matches(set), r.namesIn(kind, s), ""
	for _, below := range lineage[level+1:] {
		if below.HasTrustedName() || !slices.Contains(names, below.Name) {
			continue
		}
		chosen = below.Name
		maps.DeleteFunc(set, func(key, _ string) bool {
			name, ok := r.subtreeOf(key)
			return ok && name == chosen
		})
		if below == ns {
			set[corev1.LabelMetadataName] = "-" // no namespace has this name
		}
	}
	if s.matches(set) != selected {
		return false, untrustedName(chosen)
	}
	return selected, nil
}
