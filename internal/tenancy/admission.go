package tenancy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shorten"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// Relinked reports whether a change gives a namespace another parent or template, or takes one away.
func Relinked(old, ns *Namespace) bool {
	return old.Parent() != ns.Parent() || old.Template() != ns.Template()
}

// CheckNamespace says why a namespace may not change from old, which has no labels on creation, to ns.
// namespaces must include the ancestors and children of ns and, if maxDepth is set, all its descendants.
// Only what changes is validated, so that a namespace in a broken tree can be fixed.
func (r *Rules) CheckNamespace(namespaces Hierarchy, old, ns *Namespace) error {
	if Relinked(old, ns) || old.Type() != ns.Type() {
		if err := checkLinkLabels(namespaces, old, ns); err != nil {
			return err
		}
	}
	if Relinked(old, ns) {
		if _, err := Lineage(namespaces, ns); err != nil {
			return err
		}
		if ns.Parent() != "" {
			if err := r.checkPlacement(namespaces, ns.Name, ns.Parent()); err != nil {
				return err
			}
			if err := r.checkSubtree(namespaces, ns); err != nil {
				return err
			}
		}
	}
	if err := r.checkTreeLabels(namespaces, old, ns); err != nil {
		return err
	}
	if err := r.checkLabelExceptions(old, ns); err != nil {
		return err
	}
	return r.checkLocks(namespaces, old, ns)
}

func checkLinkLabels(namespaces Hierarchy, old, ns *Namespace) error {
	switch {
	case ns.Type() != "" && ns.Type() != v2.TypeRoot && ns.Type() != v2.TypeTemplate:
		return fmt.Errorf("label %s is %q; it must be %s or %s", v2.LabelType, ns.Type(), v2.TypeRoot, v2.TypeTemplate)
	case ns.Parent() != "" && ns.Template() != "":
		return fmt.Errorf("a sub-namespace cannot have a template; set it on the root of %s instead", ns.Name)
	case ns.Parent() != "" && ns.Type() != "":
		return fmt.Errorf("a sub-namespace cannot be a %s; to make %s a root: pando ns cut %[2]s", ns.Type(), ns.Name)
	}
	if orphans := childrenOnlyOf(namespaces, old, ns); len(orphans) > 0 {
		return fmt.Errorf("namespace %s cannot change its type or its parent while others inherit from it (%s); "+
			"move or delete them first", ns.Name, shorten.List(orphans))
	}
	return nil
}

// Adopted returns the namespaces that already name ns as their parent or template,
// and start to inherit from it when it changes from old.
func Adopted(namespaces Hierarchy, old, ns *Namespace) []string {
	return childrenOnlyOf(namespaces, ns, old)
}

// childrenOnlyOf returns the children that are valid below a but not below b, which are two versions of one namespace.
func childrenOnlyOf(namespaces Hierarchy, a, b *Namespace) []string {
	return slices.DeleteFunc(Children(namespaces, a.Name), func(name string) bool {
		child := namespaces.Namespace(name)
		return !a.canBeAbove(child) || b.canBeAbove(child)
	})
}

// CheckDeletion says why ns may not be deleted. With cascade, only a template must wait for its children.
func CheckDeletion(namespaces Hierarchy, ns *Namespace, cascade bool) error {
	children := Children(namespaces, ns.Name)
	switch {
	case len(children) == 0, ns.Terminating, ns.InTree() && cascade:
		return nil
	case ns.InTree():
		return fmt.Errorf("namespace %s has child namespaces (%s); move or delete them first",
			ns.Name, shorten.List(children))
	default:
		return fmt.Errorf("namespace %s is the template of others (%s); unset their template first",
			ns.Name, shorten.List(children))
	}
}

// CheckSubNamespace says why a SubNamespace may not be created in parent.
// namespaces must include parent and its ancestors.
func (r *Rules) CheckSubNamespace(namespaces Hierarchy, name, parent string) error {
	if _, err := Lineage(namespaces, SubNamespaceOf(name, parent)); err != nil {
		return err
	}
	return r.checkPlacement(namespaces, name, parent)
}

// SubNamespaceOf returns a namespace that has nothing but a name and a parent.
func SubNamespaceOf(name, parent string) *Namespace {
	return &Namespace{Name: name, Metadata: Metadata{Labels: map[string]string{v2.LabelParent: parent}}}
}

// checkPlacement validates the name and the depth of a new child of parent.
func (r *Rules) checkPlacement(namespaces Hierarchy, name, parent string) error {
	if errs := validation.IsDNS1123Label(name); len(errs) > 0 {
		return fmt.Errorf("%q cannot be the name of a namespace: %s", name, strings.Join(errs, "; "))
	}
	if strings.HasPrefix(name, "kube-") {
		return fmt.Errorf("%s cannot be a sub-namespace: names that start with kube- are reserved for Kubernetes", name)
	}
	root, depth := Root(namespaces, parent)
	if err := r.checkDepth(name, root, depth+1); err != nil {
		return err
	}
	return r.checkName(name, root)
}

// checkSubtree validates the depth of the descendants that move along with ns.
func (r *Rules) checkSubtree(namespaces Hierarchy, ns *Namespace) error {
	root, depth := Root(namespaces, ns.Parent())
	depths := map[string]int{ns.Name: depth + 1}
	for _, below := range Descendants(namespaces, ns.Name) {
		depths[below.Name] = depths[below.Upstream()] + 1
		if err := r.checkDepth(below.Name, root, depths[below.Name]); err != nil && !below.Terminating {
			return err
		}
	}
	return nil
}

func (r *Rules) checkDepth(name, root string, depth int) error {
	if r.MaxDepth > 0 && depth > r.MaxDepth {
		return fmt.Errorf("%s would be at depth %d below the root %s, and maxDepth is %d",
			name, depth, root, r.MaxDepth)
	}
	return nil
}

// CheckSize says why the names may not join the tree of root, which has members besides the root.
func (r *Rules) CheckSize(root string, members, joining []string) error {
	present := slices.Compact(slices.Sorted(slices.Values(members)))
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(members, joining))))
	if r.MaxTreeSize > 0 && len(all) > r.MaxTreeSize && len(all) > len(present) {
		return fmt.Errorf("the tree of %s would have %d sub-namespaces, and maxTreeSize is %d; delete some first",
			root, len(all), r.MaxTreeSize)
	}
	return nil
}

// checkLocks denies changing a locked label to anything but the inherited value, or that of an exception.
func (r *Rules) checkLocks(namespaces Hierarchy, old, ns *Namespace) error {
	above := namespaces.Namespace(ns.Upstream())
	if above == nil {
		return nil
	}
	lineage, err := Lineage(namespaces, ns)
	if err != nil {
		lineage = []*Namespace{above, ns}
	}
	_, want := r.Resolve(lineage, nil)
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(ns.Labels)), slices.Sorted(maps.Keys(old.Labels))) {
		value := ns.Labels[key]
		if r.Locked(key) && value != old.Labels[key] && value != want.Labels[key] {
			return fmt.Errorf("label %s is locked: %s inherits it from %s, and it can be changed only at the top",
				key, ns.Name, above.Name)
		}
	}
	return nil
}

// CheckSpec says why a SubNamespace may not change its spec from old, and warns of keys that will have no effect.
func (r *Rules) CheckSpec(old, spec v2.SubNamespaceSpec) (warnings []string, err error) {
	const noEffect = "%s: %s has no effect: %s in the operator's config does not allow it"
	errs := append(
		metavalidation.ValidateLabels(spec.Labels, field.NewPath("spec", "labels")),
		apivalidation.ValidateAnnotations(spec.Annotations, field.NewPath("spec", "annotations"))...)
	if len(errs) > 0 {
		return nil, errors.New(errs.ToAggregate().Error())
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		previous, had := old.Labels[key]
		switch {
		case r.Locked(key) && (!had || previous != spec.Labels[key]):
			return nil, fmt.Errorf("spec.labels: label %s is locked: it is inherited, and a SubNamespace cannot set it",
				key)
		case !r.allowsSpecLabel(key):
			warnings = append(warnings, fmt.Sprintf(noEffect, "spec.labels", key, "subNamespaceLabelKeys"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Annotations)) {
		if !r.allowsSpecAnnotation(key) {
			warnings = append(warnings, fmt.Sprintf(noEffect, "spec.annotations", key, "subNamespaceAnnotationKeys"))
		}
	}
	return warnings, nil
}
