package tenancy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Specs returns the spec of a namespace's SubNamespace, or nil if it has none.
type Specs func(*Namespace) *v2.SubNamespaceSpec

// Resolve returns lineage as it will be once the operator has labelled each namespace in it, and all the labels and
// annotations that the operator applies to the last one. specs may be nil.
// If the first of lineage is not the top of its tree, it is taken as it is.
func (r *Rules) Resolve(lineage []*Namespace, specs Specs) (resolved []*Namespace, want Metadata) {
	var above *Namespace // as those below see it, which is without its exceptions
	for i, ns := range lineage {
		exceptions, _ := r.LabelExceptions(ns) // admission has checked them, and invalid ones grant nothing
		if i == 0 && ns.Upstream() != "" {
			resolved, above = append(resolved, ns), ns.DeepCopy()
			maps.DeleteFunc(above.Labels, func(key, _ string) bool { return exceptions.Has(key) })
			continue
		}
		var spec *v2.SubNamespaceSpec
		if specs != nil {
			spec = specs(ns)
		}
		want = r.Inherit(ns, above, spec)
		maps.Copy(want.Labels, r.TreeLabels(lineage[:i+1]))
		above = r.applied(ns, want)
		if len(exceptions) == 0 {
			resolved = append(resolved, above)
			continue
		}
		above.Labels = Overlay(above.Labels, slices.Collect(maps.Keys(exceptions)), want.Labels)
		maps.Copy(want.Labels, exceptions)
		resolved = append(resolved, r.applied(ns, want))
	}
	return resolved, want
}

// applied returns ns as it will be once the operator has applied want.
func (r *Rules) applied(ns *Namespace, want Metadata) *Namespace {
	owned := func(applied, shared []string) []string {
		return slices.DeleteFunc(slices.Clone(applied), func(key string) bool { return slices.Contains(shared, key) })
	}
	out := *ns
	removable := append(owned(ns.Applied.Labels, ns.shared.Labels), r.StaleTreeLabels(ns, want.Labels)...)
	out.Labels = Overlay(ns.Labels, removable, want.Labels)
	out.Annotations = Overlay(ns.Annotations, owned(ns.Applied.Annotations, ns.shared.Annotations), want.Annotations)
	return &out
}

// Inherit returns what ns gets from the namespace directly above it and from the spec of its SubNamespace.
// Either may be nil. Resolve adds the tree labels and the exceptions.
func (r *Rules) Inherit(ns, above *Namespace, spec *v2.SubNamespaceSpec) Metadata {
	want := Metadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	fromAbove := func() {
		if above != nil {
			copyKeys(want.Labels, above.Labels, r.Inherited)
			copyKeys(want.Annotations, above.Annotations, func(key string) bool {
				return r.allows(r.AnnotationKeys, key)
			})
		}
	}
	if !r.PreferInherited {
		fromAbove()
	}
	if spec != nil {
		copyKeys(want.Labels, spec.Labels, r.allowsSpecLabel)
		copyKeys(want.Annotations, spec.Annotations, r.allowsSpecAnnotation)
	}
	if r.PreferInherited {
		fromAbove()
	}
	if ns.Parent() != "" {
		want.Labels[v2.LabelParent] = ns.Parent()
	}
	if ns.Parent() != "" || slices.Contains(ns.Applied.Labels, labelCreatedBy) {
		want.Labels[labelCreatedBy] = createdBy
	}
	return want
}

// Inherited reports whether a label is handed down to the namespaces below.
func (r *Rules) Inherited(key string) bool { return r.allows(r.LabelKeys, key) || r.Locked(key) }

// Locked reports whether a label's value can only be inherited.
func (r *Rules) Locked(key string) bool { return r.allows(r.LockedLabelKeys, key) }

func (r *Rules) allowsSpecLabel(key string) bool {
	return r.allows(r.SubNamespaceLabelKeys, key) && !r.Locked(key)
}

func (r *Rules) allowsSpecAnnotation(key string) bool {
	return r.allows(r.SubNamespaceAnnotationKeys, key)
}

// allows reports whether globs let a key be set on a namespace.
// It never allows a reserved key, and allows a tracking key only if globs name it without a wildcard.
func (r *Rules) allows(globs Globs, key string) bool {
	switch {
	case len(globs) == 0, r.isReserved(key):
		return false
	case isTrackingKey(key):
		return slices.Contains(globs, key)
	default:
		return globs.match(key)
	}
}

// isReserved reports whether a key belongs to one namespace alone: it says where that is, or what an admin grants it.
func (r *Rules) isReserved(key string) bool {
	return followsPosition(key) || r.IsTreeLabel(key) || key == corev1.LabelMetadataName ||
		key == v2.LabelTrustedName || key == v2.AnnotationLabelExceptions
}

// followsPosition reports whether a label says where in a tree a namespace is.
func followsPosition(key string) bool {
	return strings.HasPrefix(key, "accurate.cybozu.com/") || key == labelCreatedBy || key == v1alpha1.LabelSubtreeQuota
}

// LabelExceptions returns the labels that an admin has given ns in place of those it inherits.
// A namespace that inherits from none has no exceptions.
func (r *Rules) LabelExceptions(ns *Namespace) (labels.Set, error) {
	text := ns.Annotations[v2.AnnotationLabelExceptions]
	if text == "" || ns.Upstream() == "" {
		return nil, nil
	}
	exceptions, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		return nil, fmt.Errorf("annotation %s must be a list of labels, as in a=b,c=d: %w",
			v2.AnnotationLabelExceptions, err)
	}
	for _, key := range slices.Sorted(maps.Keys(exceptions)) {
		if r.isReserved(key) {
			return nil, fmt.Errorf("annotation %s cannot set the label %s, which is never inherited",
				v2.AnnotationLabelExceptions, key)
		}
	}
	return exceptions, nil
}

func (r *Rules) checkLabelExceptions(old, ns *Namespace) error {
	text := ns.Annotations[v2.AnnotationLabelExceptions]
	switch {
	case text == "", text == old.Annotations[v2.AnnotationLabelExceptions]:
		return nil
	case ns.Upstream() == "":
		return fmt.Errorf("annotation %s has no effect on %s, which inherits from no namespace; set the labels instead",
			v2.AnnotationLabelExceptions, ns.Name)
	}
	_, err := r.LabelExceptions(ns)
	return err
}

// Grants is what only an admin may give a namespace. It is the zero value for nearly all of them.
type Grants struct{ TrustedName, LabelExceptions string }

// Grants returns what an admin has given n.
func (n *Namespace) Grants() Grants {
	return Grants{n.Labels[v2.LabelTrustedName], n.Annotations[v2.AnnotationLabelExceptions]}
}
