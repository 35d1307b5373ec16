// Package applyset keeps the parent of an ApplySet (KEP-3659) up to date, and finds its members.
package applyset

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/kube"
)

// The keys of KEP-3659 on a set's parent.
const (
	setIDLabel           = "applyset.kubernetes.io/id"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"

	// tooling carries the version of the parent's format, not that of a release.
	tooling = "pando/v1"
)

// Set is a named group of objects, and the parent object that records their kinds and namespaces.
type Set struct {
	*plan.Env
	input     *plan.Input
	ID        string
	ParentRef kube.Ref
	parent    *meta.Object // nil until it exists
	// others caches the names of other sets, by ID and by the namespace of a member.
	others parallel.Memo[[2]string, string]

	mu sync.Mutex
	// listed caches, by kind, the members that are not in the input, so that pruning need not list them again.
	listed map[meta.Kind][]*meta.Object
}

// Open reads the parent of the run's set. It returns nil if the run has none.
func Open(ctx context.Context, e *plan.Env, in *plan.Input) (*Set, error) {
	if e.Opts.ApplySet == "" {
		return nil, nil //nolint:nilnil // a run needs no set
	}
	s, err := parseSet(e.Opts.ApplySet, e.Opts.Namespace)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, e.Opts.Advice(plan.ReasonSetName, meta.ID{Name: e.Opts.ApplySet}))
	}
	s.Env, s.input = e, in
	if it := in.Find(s.ParentKey()); it != nil {
		return nil, it.Change.Describe(fmt.Errorf("it cannot be both a member and the parent of set %q%s",
			e.Opts.ApplySet, e.Opts.Advice(plan.ReasonSetName, s.ParentID())))
	}
	if err = s.readParent(ctx); apierrors.IsForbidden(err) && s.NamespaceItem() != nil {
		return s, nil // the permission may come with the namespace; if not, writing the parent fails
	}
	return s, err
}

// NamespaceItem returns the item of the input that creates the parent's namespace, or nil.
func (s *Set) NamespaceItem() (found *plan.Item) {
	for _, it := range s.input.Items {
		if plan.NamespaceCreatedBy(it) == s.ParentRef.Namespace && (found == nil || it.Key.Kind == meta.KindNamespace) {
			found = it
		}
	}
	return found
}

func parseSet(name, namespace string) (*Set, error) {
	resource := parentResource(false)
	if kind, rest, qualified := strings.Cut(name, "/"); qualified {
		switch name = rest; strings.ToLower(kind) {
		case "secret", "secrets":
		case "configmap", "configmaps", "cm":
			resource = parentResource(true)
		default:
			return nil, fmt.Errorf("a set's parent is a secret or a configmap, not %q", kind)
		}
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a set; use lower-case letters, digits, '-' and '.'", name)
	}
	sum := sha256.Sum256([]byte(name + "." + namespace + "." + resource.Kind + "."))
	return &Set{
		ID:        "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1",
		ParentRef: kube.Ref{Resource: resource, Namespace: namespace, Name: name},
		listed:    map[meta.Kind][]*meta.Object{},
	}, nil
}

func parentResource(configMap bool) kube.Resource {
	resource := kube.Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true,
		Verbs: []string{"create", "delete", "get", "list", "patch", "watch"}}
	if configMap {
		resource.Kind, resource.Plural = "ConfigMap", "configmaps"
	}
	return resource
}

func setName(name, namespace string) string {
	return fmt.Sprintf("%q in namespace %q", name, namespace)
}

// Name names the set in a message.
func (s *Set) Name() string { return setName(s.ParentRef.Name, s.ParentRef.Namespace) }

// ParentID returns the ID of the parent.
func (s *Set) ParentID() meta.ID {
	ref := s.ParentRef
	return meta.ID{APIVersion: "v1", Kind: ref.Resource.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// ParentKey returns the key of the parent.
func (s *Set) ParentKey() meta.Key {
	ref := s.ParentRef
	return meta.Key{Kind: meta.Kind(ref.Resource.Kind), Namespace: ref.Namespace, Name: ref.Name}
}

func (s *Set) readParent(ctx context.Context) (err error) {
	if s.parent, err = s.Reader.Get(ctx, s.ParentRef); err != nil {
		return fmt.Errorf("read the set's parent, %s: %w", s.ParentID(), err)
	}
	return s.checkParent()
}

// checkParent refuses a parent that is not this set's, or not in a format that this release knows.
func (s *Set) checkParent() error {
	if s.parent == nil {
		return nil
	}
	tool := s.parent.GetAnnotations()[toolingAnnotation]
	switch {
	case s.parent.GetLabels()[setIDLabel] != s.ID:
		return fmt.Errorf("%s exists and is not the parent of this set%s",
			s.ParentID(), s.Opts.Advice(plan.ReasonSetName, s.ParentID()))
	case tool == tooling:
	case strings.HasPrefix(tool, "pando/"):
		return fmt.Errorf("%s is in format %s, which needs a newer Pando", s.ParentID(), tool)
	case !s.Opts.ForceConflicts && !s.Opts.TakeOver:
		return fmt.Errorf("the set in %s belongs to %q%s",
			s.ParentID(), tool, s.Opts.Advice(plan.ReasonForeignSet, s.ParentID()))
	}
	return nil
}

// Parent returns the parent as it was last read or written, or nil if there is none.
func (s *Set) Parent() *meta.Object { return s.parent }

// RecordsAnyKind reports whether a parent says that its set has members.
func RecordsAnyKind(parent *meta.Object) bool { return parent.GetAnnotations()[kindsAnnotation] != "" }
