package nsclient

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// Sources tells how far objects are propagated.
type Sources struct {
	*Client
	rules *tenancy.Rules
	view  *view // nil until it is needed
}

// Sources returns nil on a cluster whose operator has published no rules.
func (c *Client) Sources(ctx context.Context) (*Sources, error) {
	rules, err := c.publishedRules(ctx)
	if rules == nil {
		return nil, err
	}
	return &Sources{Client: c, rules: rules}, nil
}

// Watched reports whether objects of a kind can be propagated.
func (s *Sources) Watched(kind schema.GroupKind) bool { return s.rules.Watched(kind) }

// Reach is where a source goes, among the namespaces that the user can see.
type Reach struct {
	// Namespaces is how many get it, unless one has its own object of that name.
	Namespaces int
	// Problem, if not empty, says why it goes to fewer than it should.
	Problem string
}

// Reach returns nil if u, taken to be in namespace, is no source.
func (s *Sources) Reach(ctx context.Context, namespace string, u *unstructured.Unstructured) (*Reach, error) {
	source, err := s.rules.NewObject(u, nil)
	if err != nil || source.Synced || !source.Propagates() {
		return nil, err
	}
	source.Namespace = namespace
	home, err := s.readSubtree(ctx, namespace)
	if err != nil {
		return nil, err
	}
	kind, reach := u.GroupVersionKind().GroupKind(), &Reach{}
	if home == nil || len(s.rules.Plan(kind, s.view.lineage(home), onlySource{source})) == 0 {
		return nil, nil // its namespace is yet to be created, or it does not propagate by default there
	}
	if problem, found := s.rules.SourceProblem(s.view, kind, source); found {
		reach.Problem = problem.Message
	}
	for _, below := range tenancy.Descendants(s.view, namespace) {
		steps := s.rules.Plan(kind, s.view.lineage(below), onlySource{source})
		if !below.Terminating && len(steps) == 1 && steps[0].Action == tenancy.Create {
			reach.Namespaces++
		}
	}
	return reach, nil
}

// LiveReach is Reach for the object as it is now. It returns nil if there is none.
func (s *Sources) LiveReach(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*Reach, error) {
	if home, err := s.readSubtree(ctx, namespace); home == nil || len(s.view.Below(namespace)) == 0 {
		return nil, err
	}
	resource, err := s.kube.ResolveKind(ctx, kind)
	if err != nil {
		return nil, err
	}
	u, err := s.kube.Get(ctx, kube.Ref{Resource: resource, Namespace: namespace, Name: name})
	if err != nil {
		return nil, ignoreInvisible(err)
	}
	return s.Reach(ctx, namespace, u)
}

// readSubtree returns nil if the user sees no such namespace.
func (s *Sources) readSubtree(ctx context.Context, name string) (_ *tenancy.Namespace, err error) {
	if s.view == nil {
		if s.view, err = s.readView(ctx); err != nil {
			return nil, err
		}
	}
	if !s.view.complete {
		if err := s.readAncestors(ctx, s.view, name); err != nil {
			return nil, err
		}
		if err := s.readDescendants(ctx, s.view, name); err != nil {
			return nil, err
		}
	}
	return s.view.Namespace(name), nil
}

// onlySource is a tenancy.Objects that has one object.
type onlySource struct{ source *tenancy.Object }

func (o onlySource) Object(namespace, _ string) *tenancy.Object {
	if namespace != o.source.Namespace {
		return nil
	}
	return o.source
}

func (o onlySource) Propagating(namespace string) []*tenancy.Object {
	if namespace != o.source.Namespace {
		return nil
	}
	return []*tenancy.Object{o.source}
}
