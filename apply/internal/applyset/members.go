package applyset

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply/internal/fetch"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/kube"
)

// Selector returns the label selector of the members.
func (s *Set) Selector() string { return meta.PartOfLabel + "=" + s.ID }

// IsMember reports whether an object was applied into the set, and does not merely have its label.
func (s *Set) IsMember(live *meta.Object) bool {
	return meta.SetOf(live) == s.ID && merge.WasAppliedToSet(live, s.Opts.FieldManager)
}

// OtherSetOf returns the ID of the other set that an object is a member of, or "". The receiver may be nil.
func (s *Set) OtherSetOf(live *meta.Object) string {
	if s == nil || meta.SetOf(live) == s.ID {
		return ""
	}
	return meta.SetOf(live)
}

// CheckMembership refuses an object that is a member of another set. The receiver may be nil.
func (s *Set) CheckMembership(ctx context.Context, live *meta.Object) error {
	id := s.OtherSetOf(live)
	if id == "" {
		return nil
	}
	name, _ := s.others.Get([2]string{id, live.GetNamespace()}, func() (string, error) {
		return s.nameOfSet(ctx, id, live.GetNamespace()), nil
	})
	return fmt.Errorf("it is a member of another set, %s; remove it from one of the two inputs, "+
		"or move it by removing its label %s", name, meta.PartOfLabel)
}

// nameOfSet finds a set's parent by its ID, which is a hash: in the whole cluster or, failing that, in the
// namespace near and in this set's own.
func (s *Set) nameOfSet(ctx context.Context, id, near string) (name string) {
	opts := kube.ListOptions{LabelSelector: setIDLabel + "=" + id, MetadataOnly: true}
	for _, namespace := range []string{"", near, s.ParentRef.Namespace} {
		for _, prefix := range []string{"", "configmap/"} {
			// A list that fails counts as empty.
			resource := parentResource(prefix != "")
			_ = s.Reader.List(ctx, resource, []string{namespace}, opts, func(parent *meta.Object) error {
				name = setName(prefix+parent.GetName(), parent.GetNamespace())
				return fetch.ErrStop
			})
			if name != "" {
				return name
			}
		}
	}
	return "whose parent is gone or not visible to you (its id is " + id + ")"
}

// ListMembers visits the objects with the set's label in the given namespaces.
func (s *Set) ListMembers(ctx context.Context, resource kube.Resource,
	namespaces sets.Set[string], metadataOnly bool, visit func(*meta.Object)) error {
	opts := kube.ListOptions{LabelSelector: s.Selector(), MetadataOnly: metadataOnly, PageSize: -1}
	return s.Reader.List(ctx, resource, sets.List(namespaces), opts, func(live *meta.Object) error {
		if live.GetNamespace() == "" || namespaces.Has(live.GetNamespace()) {
			live.SetAPIVersion(meta.APIVersionOf(resource))
			live.SetKind(resource.Kind)
			visit(live)
		}
		return nil
	})
}

// MembersOf returns the resource of a kind, and its objects with the set's label. Those in the input may be left
// out.
func (s *Set) MembersOf(ctx context.Context, kind meta.Kind) (kube.Resource, []*meta.Object, error) {
	resource, err := s.Client.ResolveKind(ctx, kind.GroupKind().WithVersion(""))
	if err != nil || resource.Kind != kind.GroupKind().Kind {
		return resource, nil, err
	}
	s.mu.Lock()
	members, listed := s.listed[kind]
	s.mu.Unlock()
	if !listed {
		metadataOnly := kind != meta.KindStatefulSet
		err = s.ListMembers(ctx, resource, s.Recorded().Namespaces, metadataOnly, func(live *meta.Object) {
			members = append(members, meta.Summary(live))
		})
	}
	if err != nil {
		return resource, nil, err
	}
	return resource, members, nil
}

// CacheMembers stores the members of a kind that are not in the input, for MembersOf.
func (s *Set) CacheMembers(kind meta.Kind, members []*meta.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed[kind] = members
}
