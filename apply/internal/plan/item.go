package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	tenancy "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Presence is what a run knows of an item's live object.
type Presence int

// The states of an item's live object.
const (
	Unread    Presence = iota // it must be fetched before use
	Missing                   // it does not exist
	Present                   // it exists and may differ: see Item.Live
	UpToDate                  // it exists and is proven unchanged
	Forbidden                 // the user may not read it, perhaps only because its namespace is missing
)

// Item is one object of the input, or one prune candidate, during a run. One goroutine at a time works on it.
type Item struct {
	Key      meta.Key
	Source   manifest.Object
	Desired  *meta.Object // the source, normalised
	Resource kube.Resource
	// CRD is set when the input itself holds the CRD of this kind.
	CRD *meta.CRDVersion
	// Dependencies are the items that make this one's namespace or kind exist.
	Dependencies []*Item
	Rank         int // lower ones are applied first
	// ResolveLate is set when an APIService of the input has yet to serve this kind.
	ResolveLate bool

	Presence Presence
	Live     *meta.Object
	// WasTerminating is set when the run found the object being deleted.
	WasTerminating bool
	// WasMember is set when the object was in the ApplySet before the run.
	WasMember bool
	Owners    []metav1.OwnerReference
	// Creator, on a prune candidate, is the other manager that created it.
	Creator string
	// UnverifiedReason says why a dry run that passed does not prove that the write will.
	UnverifiedReason string
	Change           Change
}

// Ref addresses the item's object.
func (it *Item) Ref() kube.Ref {
	return kube.Ref{Resource: it.Resource, Namespace: it.Key.Namespace, Name: it.Key.Name}
}

// Metadata returns the desired metadata or, for a prune candidate, the live one.
func (it *Item) Metadata() map[string]any {
	return jsontree.Map(cmp.Or(it.Desired, it.Live).Object, "metadata")
}

// NoteOwners remembers the ownerReferences of the item's object.
func (it *Item) NoteOwners(obj *meta.Object) { it.Owners = obj.GetOwnerReferences() }

// SetNamespace sets the namespace of the desired object, and checks that the object can be addressed.
func (it *Item) SetNamespace(opts *Options) error {
	obj := it.Desired
	if obj.GetName() == "" {
		return errors.New("metadata.name is missing; an object is found again by its name, so generateName will not do")
	}
	for _, name := range []string{obj.GetName(), obj.GetNamespace()} {
		if problems := content.IsPathSegmentName(name); len(problems) > 0 {
			return fmt.Errorf("the name %q %s", name, problems[0])
		}
	}
	switch {
	case it.Resource.Kind == "": // its scope is not known
	case !it.Resource.Namespaced:
		obj.SetNamespace("")
	case obj.GetNamespace() == "":
		obj.SetNamespace(opts.Namespace)
	case opts.EnforceNamespace && obj.GetNamespace() != opts.Namespace:
		return fmt.Errorf("its namespace is %q, but %q was asked for%s",
			obj.GetNamespace(), opts.Namespace, opts.Advice(ReasonOtherNamespace, meta.IDOf(obj)))
	}
	return nil
}

// Model returns the schema of the item's kind.
func (it *Item) Model(ctx context.Context, schemas *openapi.Store) (*openapi.Model, error) {
	return schemas.Model(ctx, it.Desired.GroupVersionKind(), it.CRD)
}

// NamespaceCreatedBy returns the name of the namespace that exists for as long as the item's object does, or "".
func NamespaceCreatedBy(it *Item) string {
	if it.Key.Kind == meta.KindNamespace || it.Key.Kind == meta.KindSubNamespace {
		return it.Key.Name
	}
	return ""
}

// IsPolicy reports whether an object limits its namespace, or is propagated to those below.
func IsPolicy(it *Item) bool {
	switch it.Key.Kind {
	case meta.KindQuota, meta.KindLimitRange, meta.KindNetworkPolicy, "SubtreeQuota.pando.dev":
		return true
	}
	return it.isPropagated()
}

// isPropagated reports whether the item is copied into the namespaces below its own.
func (it *Item) isPropagated() bool {
	return it.Key.Kind != meta.KindSubNamespace &&
		jsontree.Text(it.Metadata(), "annotations", tenancy.AnnotationPropagate) != ""
}
