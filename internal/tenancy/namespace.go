// Package tenancy has the rules of tenant trees: what a namespace inherits, which objects are copied
// where, and which changes to a tree are denied. It does no I/O.
package tenancy

import (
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
	// Applied are the keys that the operator has applied, and may therefore remove.
	Applied Keys
	// shared are the keys that others have set too, and that stay when the operator stops applying them.
	shared Keys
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
		} else if entry.Subresource == "" {
			ns.shared.add(entry)
		}
	}
	return ns
}

// DeepCopy returns a Namespace that shares nothing with n.
func (n *Namespace) DeepCopy() *Namespace {
	out := *n
	out.Metadata, out.Applied, out.shared = n.clone(), n.Applied.clone(), n.shared.clone()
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

// canBeAbove reports whether n has the right type to be the parent or the template of child.
func (n *Namespace) canBeAbove(child *Namespace) bool {
	if child.Parent() != "" {
		return n.InTree()
	}
	return n.Type() == v2.TypeTemplate && n.Parent() == ""
}
