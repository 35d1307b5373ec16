package applyset

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply/internal/meta"
)

// Scope is the kinds and the namespaces in which a set may have members.
type Scope struct {
	Kinds      sets.Set[meta.Kind]
	Namespaces sets.Set[string]
}

func (e Scope) add(k meta.Key) {
	e.Kinds.Insert(k.Kind)
	if k.Namespace != "" {
		e.Namespaces.Insert(k.Namespace)
	}
}

func (e Scope) union(other Scope) Scope {
	return Scope{Kinds: e.Kinds.Union(other.Kinds), Namespaces: e.Namespaces.Union(other.Namespaces)}
}

// emptyScope returns a scope with only the parent's own namespace, which always counts.
func (s *Set) emptyScope() Scope {
	return Scope{Kinds: sets.New[meta.Kind](), Namespaces: sets.New(s.ParentRef.Namespace)}
}

func (s *Set) inputScope() Scope {
	e := s.emptyScope()
	for _, it := range s.input.Items {
		e.add(it.Key)
	}
	return e
}

// Recorded returns the scope that the parent records.
func (s *Set) Recorded() Scope {
	e := s.emptyScope()
	if s.parent == nil {
		return e
	}
	isComma := func(r rune) bool { return r == ',' }
	for _, kind := range strings.FieldsFunc(s.parent.GetAnnotations()[kindsAnnotation], isComma) {
		e.Kinds.Insert(meta.Kind(kind))
	}
	e.Namespaces.Insert(strings.FieldsFunc(s.parent.GetAnnotations()[namespacesAnnotation], isComma)...)
	return e
}

// Records reports whether the parent records a kind.
func (s *Set) Records(kind meta.Kind) bool { return s.Recorded().Kinds.Has(kind) }

func (s *Set) annotations(e Scope) map[string]string {
	var kinds []string
	for _, kind := range sets.List(e.Kinds) {
		kinds = append(kinds, string(kind))
	}
	return map[string]string{
		toolingAnnotation:    tooling,
		kindsAnnotation:      strings.Join(kinds, ","),
		namespacesAnnotation: strings.Join(sets.List(e.Namespaces.Clone().Delete(s.ParentRef.Namespace)), ","),
	}
}

func (s *Set) sameRecord(a, b Scope) bool {
	return maps.Equal(s.annotations(a), s.annotations(b))
}
