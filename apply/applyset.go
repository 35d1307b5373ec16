package apply

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/kube"
)

// The keys of KEP-3659.
const (
	partOfLabel          = "applyset.kubernetes.io/part-of"
	setIDLabel           = "applyset.kubernetes.io/id"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"

	// tooling carries the version of the parent's format, not that of a release.
	tooling = "pando/v1"
)

// extent is where a set's members may be.
type extent struct {
	kinds      sets.Set[kindName]
	namespaces sets.Set[string]
}

func (e extent) add(k key) {
	e.kinds.Insert(k.kind)
	if k.namespace != "" {
		e.namespaces.Insert(k.namespace)
	}
}

func (e extent) union(other extent) extent {
	return extent{kinds: e.kinds.Union(other.kinds), namespaces: e.namespaces.Union(other.namespaces)}
}

// applySet is a named group of objects, and the parent object that records their extent.
type applySet struct {
	id     string
	ref    kube.Ref
	parent *object // nil until it exists
	// listed holds, by kind, the members that observing met and was not looking for.
	listed map[kindName][]*object
	// home is the item of the input that makes the parent's namespace exist, if any.
	home *item
	// displaced are the members that were pruned ahead of the rest.
	displaced []*item
	// others holds the names of other sets, by id and by the namespace of a member.
	others memo[[2]string, string]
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

func (s *applySet) name() string { return setName(s.ref.Name, s.ref.Namespace) }

func parseSet(name, namespace string) (*applySet, error) {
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
	return &applySet{
		id:     "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1",
		ref:    kube.Ref{Resource: resource, Namespace: namespace, Name: name},
		listed: map[kindName][]*object{},
	}, nil
}

func (s *applySet) objectID() ObjectID {
	return ObjectID{APIVersion: "v1", Kind: s.ref.Resource.Kind, Namespace: s.ref.Namespace, Name: s.ref.Name}
}

func (s *applySet) key() key { return key{kindName(s.ref.Resource.Kind), s.ref.Namespace, s.ref.Name} }

func (s *applySet) selector() string { return partOfLabel + "=" + s.id }

func (s *applySet) records(kind kindName) bool { return s.recorded().kinds.Has(kind) }

// emptyExtent holds the parent's own namespace, which always counts.
func (s *applySet) emptyExtent() extent {
	return extent{kinds: sets.New[kindName](), namespaces: sets.New(s.ref.Namespace)}
}

func (s *applySet) recorded() extent {
	e := s.emptyExtent()
	if s.parent == nil {
		return e
	}
	isComma := func(r rune) bool { return r == ',' }
	for _, kind := range strings.FieldsFunc(s.parent.GetAnnotations()[kindsAnnotation], isComma) {
		e.kinds.Insert(kindName(kind))
	}
	e.namespaces.Insert(strings.FieldsFunc(s.parent.GetAnnotations()[namespacesAnnotation], isComma)...)
	return e
}

func (s *applySet) annotations(e extent) map[string]string {
	var kinds []string
	for _, kind := range sets.List(e.kinds) {
		kinds = append(kinds, string(kind))
	}
	return map[string]string{
		toolingAnnotation:    tooling,
		kindsAnnotation:      strings.Join(kinds, ","),
		namespacesAnnotation: strings.Join(sets.List(e.namespaces.Clone().Delete(s.ref.Namespace)), ","),
	}
}

// checkParent refuses a parent that is not this set's, or not in a format that this release knows.
func (s *applySet) checkParent(opts *Options) error {
	if s.parent == nil {
		return nil
	}
	madeBy := s.parent.GetAnnotations()[toolingAnnotation]
	switch {
	case s.parent.GetLabels()[setIDLabel] != s.id:
		return fmt.Errorf("%s exists and is not the parent of this set%s",
			s.objectID(), opts.advice(ReasonSetName, s.objectID()))
	case madeBy == tooling:
	case strings.HasPrefix(madeBy, "pando/"):
		return fmt.Errorf("%s is in format %s, which needs a newer Pando", s.objectID(), madeBy)
	case !opts.ForceConflicts && !opts.TakeOver:
		return fmt.Errorf("the set in %s belongs to %q%s",
			s.objectID(), madeBy, opts.advice(ReasonForeignSet, s.objectID()))
	}
	return nil
}

// setOf returns the id of the set that an object is labelled with, or "".
func setOf(obj *object) string { return text(obj.Object, "metadata", "labels", partOfLabel) }

// otherSetOf returns the id of the set, other than the run's, that an object is a member of, or "".
func (r *run) otherSetOf(live *object) string {
	if r.set == nil || setOf(live) == r.set.id {
		return ""
	}
	return setOf(live)
}

func (r *run) checkMembership(ctx context.Context, live *object) error {
	id := r.otherSetOf(live)
	if id == "" {
		return nil
	}
	name, _ := r.set.others.get([2]string{id, live.GetNamespace()}, func() (string, error) {
		return r.nameOfSet(ctx, id, live.GetNamespace()), nil
	})
	return fmt.Errorf("it is a member of another set, %s; remove it from one of the two inputs, "+
		"or move it by removing its label %s", name, partOfLabel)
}

// nameOfSet finds a set's parent by its id, which is a hash: in the whole cluster or, failing that, nearby.
func (r *run) nameOfSet(ctx context.Context, id, near string) (name string) {
	opts := kube.ListOptions{LabelSelector: setIDLabel + "=" + id, MetadataOnly: true}
	for _, namespace := range []string{"", near, r.set.ref.Namespace} {
		for _, prefix := range []string{"", "configmap/"} {
			// A list that fails is as good as an empty one.
			_ = r.list(ctx, parentResource(prefix != ""), []string{namespace}, opts, func(parent *object) error {
				name = setName(prefix+parent.GetName(), parent.GetNamespace())
				return errStopListing
			})
			if name != "" {
				return name
			}
		}
	}
	return "whose parent is gone or not visible to you (its id is " + id + ")"
}

// openSet reads the set's parent, if the run has a set.
func (r *run) openSet(ctx context.Context) (err error) {
	if r.opts.ApplySet == "" {
		return nil
	}
	if r.set, err = parseSet(r.opts.ApplySet, r.opts.Namespace); err != nil {
		return fmt.Errorf("%w%s", err, r.opts.advice(ReasonSetName, ObjectID{Name: r.opts.ApplySet}))
	}
	if it := r.byKey[r.set.key()]; it != nil {
		return it.change.describe(fmt.Errorf("it cannot be both a member and the parent of set %q%s",
			r.opts.ApplySet, r.opts.advice(ReasonSetName, r.set.objectID())))
	}
	for _, it := range r.items {
		if namespaceMadeBy(it) == r.set.ref.Namespace && (r.set.home == nil || it.key.kind == kindNamespace) {
			r.set.home = it
		}
	}
	if err = r.readParent(ctx); apierrors.IsForbidden(err) && r.set.home != nil {
		return nil // the right may come with the namespace; if not, writing the parent says so
	}
	return err
}

func (r *run) readParent(ctx context.Context) (err error) {
	if r.set.parent, err = r.get(ctx, r.set.ref); err != nil {
		return fmt.Errorf("read the set's parent, %s: %w", r.set.objectID(), err)
	}
	return r.set.checkParent(&r.opts)
}

func (r *run) inputExtent() extent {
	e := r.set.emptyExtent()
	for _, it := range r.items {
		e.add(it.key)
	}
	return e
}

// mergePatch sets the fields that edit has, and leaves the others.
func (r *run) mergePatch(ctx context.Context, ref kube.Ref, edit *object, opts kube.WriteOptions) (*object, error) {
	patch, err := json.Marshal(edit.Object)
	if err != nil {
		return nil, fmt.Errorf("encode the patch: %w", err)
	}
	return r.client.Patch(ctx, ref, types.MergePatchType, patch, opts)
}
