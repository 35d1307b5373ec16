package tenancy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Hierarchy is a read-only view of namespaces and the links between them.
type Hierarchy interface {
	// Namespace returns nil when there is none of that name.
	Namespace(name string) *Namespace
	// Below returns the namespaces whose upstream is name.
	Below(name string) []*Namespace
}

// Snapshot is a Hierarchy of namespaces that were read at one time. The zero value is empty.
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

// Namespace implements Hierarchy.
func (s *Snapshot) Namespace(name string) *Namespace { return s.byName[name] }

// Below implements Hierarchy, in order of name.
func (s *Snapshot) Below(name string) []*Namespace { return sorted(s.below[name]) }

// All returns every namespace, in order of name.
func (s *Snapshot) All() []*Namespace { return sorted(s.byName) }

func sorted(byName map[string]*Namespace) []*Namespace {
	return slices.SortedFunc(maps.Values(byName), func(a, b *Namespace) int { return cmp.Compare(a.Name, b.Name) })
}

// LinkError says why a namespace cannot inherit from the one above it.
type LinkError struct {
	// Upstream is the namespace that cannot be inherited from.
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
		setType := "pando ns set-type " + name
		role, wrongType := "parent", "is neither a root nor a sub-namespace; make it a root with: "+setType+" root"
		if child.Parent() == "" {
			role, wrongType = "template", "is not a template; make it one with: "+setType+" template"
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
		message := fmt.Sprintf("namespace %s, the %s of %s, %s", name, role, child.Name, problem)
		return nil, &LinkError{Upstream: name, message: message}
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

// Children returns the names directly below name that are not terminating.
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
