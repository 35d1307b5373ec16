// Package tenancy holds the rules of tenant trees: what a namespace inherits, which objects are copied
// where, and which changes to a tree are refused. It does no I/O.
package tenancy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// Namespace is what the rules need to know of a namespace.
type Namespace struct {
	Metadata
	Name            string
	UID             types.UID
	ResourceVersion string
	Terminating     bool
	// Applied are the keys that the operator put there, and may therefore take away.
	Applied Keys
}

// NewNamespace reads a namespace's metadata.
func NewNamespace(obj metav1.Object) *Namespace {
	ns := &Namespace{
		Metadata:        Metadata{Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()},
		Name:            obj.GetName(),
		UID:             obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(),
		Terminating:     obj.GetDeletionTimestamp() != nil,
	}
	for _, entry := range obj.GetManagedFields() {
		if entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply {
			ns.Applied.add(entry)
		}
	}
	return ns
}

// DeepCopy returns a Namespace that shares nothing with n.
func (n *Namespace) DeepCopy() *Namespace {
	out := *n
	out.Metadata, out.Applied = n.clone(), n.Applied.clone()
	return &out
}

// Parent is empty unless n is a sub-namespace.
func (n *Namespace) Parent() string { return n.Labels[v2.LabelParent] }

// Template is the template that n names, if any.
func (n *Namespace) Template() string { return n.Labels[v2.LabelTemplate] }

// Type is root, template or empty.
func (n *Namespace) Type() string { return n.Labels[v2.LabelType] }

// Upstream is the namespace directly above n: its parent, or else its template.
func (n *Namespace) Upstream() string {
	if parent := n.Parent(); parent != "" {
		return parent
	}
	return n.Template()
}

// InTree reports whether n may have sub-namespaces.
func (n *Namespace) InTree() bool { return n.Type() == v2.TypeRoot || n.Parent() != "" }

// canBeAbove reports whether n is the right sort of namespace to be directly above child.
func (n *Namespace) canBeAbove(child *Namespace) bool {
	if child.Parent() != "" {
		return n.InTree()
	}
	return n.Type() == v2.TypeTemplate && n.Parent() == ""
}

// Hierarchy is a view of namespaces.
type Hierarchy interface {
	// Namespace returns nil when there is none of that name.
	Namespace(name string) *Namespace
	// Below returns the namespaces whose upstream is name.
	Below(name string) []*Namespace
}

// Snapshot is a Forest of namespaces that were read at one time. The zero value is empty.
type Snapshot struct {
	byName map[string]*Namespace
	below  map[string]map[string]*Namespace
}

// Add puts ns into the snapshot, in place of any namespace of its name.
func (s *Snapshot) Add(ns *Namespace) {
	if s.byName == nil {
		s.byName, s.below = map[string]*Namespace{}, map[string]map[string]*Namespace{}
	}
	if old := s.byName[ns.Name]; old != nil {
		delete(s.below[old.Upstream()], ns.Name)
	}
	s.byName[ns.Name] = ns
	if s.below[ns.Upstream()] == nil {
		s.below[ns.Upstream()] = map[string]*Namespace{}
	}
	s.below[ns.Upstream()][ns.Name] = ns
}

// Namespace implements Forest.
func (s *Snapshot) Namespace(name string) *Namespace { return s.byName[name] }

// Below implements Forest, in order of name.
func (s *Snapshot) Below(name string) []*Namespace { return sorted(s.below[name]) }

// All returns every namespace, in order of name.
func (s *Snapshot) All() []*Namespace { return sorted(s.byName) }

func sorted(byName map[string]*Namespace) []*Namespace {
	return slices.SortedFunc(maps.Values(byName), func(a, b *Namespace) int { return cmp.Compare(a.Name, b.Name) })
}

// LinkError says why a namespace cannot inherit from the one above it.
type LinkError struct {
	// Upstream is the namespace at fault.
	Upstream string
	message  string
}

func (e *LinkError) Error() string { return e.message }

// Lineage returns the namespaces from the top of ns's tree, templates included, down to ns itself.
// It fails with a *LinkError where one of them is missing, terminating, wrongly typed or part of a cycle.
func Lineage(namespaces Hierarchy, ns *Namespace) ([]*Namespace, error) {
	lineage := []*Namespace{ns}
	for child := ns; child.Upstream() != ""; child = lineage[len(lineage)-1] {
		name := child.Upstream()
		above := namespaces.Namespace(name)
		role, wrongType := "parent", "is neither a root nor a sub-namespace; make it a root with: pando ns set-type "+name+" root"
		if child.Parent() == "" {
			role, wrongType = "template", "is not a template; make it one with: pando ns set-type "+name+" template"
		}
		var problem string
		switch {
		case slices.ContainsFunc(lineage, func(n *Namespace) bool { return n.Name == name }):
			problem = "would be below itself: a circular reference is not permitted"
		case above == nil:
			problem = "does not exist"
		case above.Terminating:
			problem = "is being deleted"
		case !above.canBeAbove(child):
			problem = wrongType
		default:
			lineage = append(lineage, above)
			continue
		}
		return nil, &LinkError{Upstream: name, message: fmt.Sprintf("namespace %s, the %s of %s, %s", name, role, child.Name, problem)}
	}
	slices.Reverse(lineage)
	return lineage, nil
}

// Descendants returns everything below name, each namespace before those below it. It is safe on a cycle.
func Descendants(namespaces Hierarchy, name string) []*Namespace {
	var all []*Namespace
	seen := map[string]bool{name: true}
	for next := namespaces.Below(name); len(next) > 0; next = next[1:] {
		if ns := next[0]; !seen[ns.Name] {
			seen[ns.Name] = true
			all = append(all, ns)
			next = append(next, namespaces.Below(ns.Name)...)
		}
	}
	return all
}

// Root follows parents up from name, and returns the last name and the number of steps. It is safe on a cycle.
func Root(namespaces Hierarchy, name string) (root string, depth int) {
	var path []string
	for !slices.Contains(path, name) {
		ns := namespaces.Namespace(name)
		if ns == nil || ns.Parent() == "" {
			break
		}
		path, name = append(path, name), ns.Parent()
	}
	return name, len(path)
}

// Children returns the names directly below name that are not on their way out.
func Children(namespaces Hierarchy, name string) []string {
	var names []string
	for _, child := range namespaces.Below(name) {
		if !child.Terminating {
			names = append(names, child.Name)
		}
	}
	slices.Sort(names)
	return names
}
