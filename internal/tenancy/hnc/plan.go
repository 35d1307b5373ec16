package hnc

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// Snapshot is what a cluster has, before a take-over or part of the way through one.
type Snapshot struct {
	Flags Flags
	// Resources are those that HNC copies.
	Resources   []Resource
	Namespaces  []corev1.Namespace
	Hierarchies []Hierarchy
	Anchors     []Anchor
	Quotas      []Quota

	SubNamespaces []v2.SubNamespace
	SubtreeQuotas []v1alpha1.SubtreeQuota
	// Objects has every object of each kind that the result of Config watches. Only Convert needs them.
	Objects map[schema.GroupKind][]unstructured.Unstructured

	// CheckCounted, if set, compares a resource that a quota counts with what the cluster serves.
	CheckCounted func(schema.GroupResource) (warning string, err error)

	// Stopped is set once the take-over has stopped HNC, which then cannot catch up with a change any more.
	Stopped bool
}

// Change is one write.
type Change struct {
	// Object is the object to create, or else a merge patch that names the object and its resourceVersion.
	Object *unstructured.Unstructured
	Create bool
	Note   string
}

// Plan is a conversion. After any number of its changes, Convert returns the others.
// It has none for sources and copies: the operator reads HNC's annotations, and adopts the copies in place.
type Plan struct {
	Changes  []Change
	Warnings []string
	// Counted has what the converted quotas count, which the operator must be allowed to read.
	Counted []schema.GroupResource
}

type conversion struct {
	*Snapshot
	nodes    map[string]*node
	rules    *tenancy.Rules
	plan     Plan
	blockers []error
}

// Convert returns the plan for an operator with rules. It fails, with a line for each object, where that operator
// would give any namespace other objects or labels than HNC does.
func Convert(snapshot *Snapshot, rules *tenancy.Rules) (*Plan, error) {
	c := &conversion{Snapshot: snapshot, rules: rules}
	c.checkResources()
	c.buildForest()
	c.checkKeys()
	trusted := c.checkSelectors()
	covered := c.convertQuotas()
	// The SubNamespaces come before their namespaces lose the annotation that ties them to an anchor.
	specs := c.convertAnchors()
	c.checkCopies(c.convertNamespaces(specs, trusted, covered))
	c.releaseFinalizers()
	c.warnOfDifferences()
	if len(c.blockers) > 0 {
		return nil, errors.Join(c.blockers...)
	}
	return &c.plan, nil
}

func (c *conversion) refuse(id, format string, args ...any) {
	c.blockers = append(c.blockers, fmt.Errorf("%s: %s", id, fmt.Sprintf(format, args...)))
}

func (c *conversion) warn(format string, args ...any) {
	c.plan.Warnings = append(c.plan.Warnings, fmt.Sprintf(format, args...))
}

// unsettled reports something that HNC has yet to do. Once it is stopped, the operator does it instead.
func (c *conversion) unsettled(id, problem, remedy string) {
	if c.Stopped {
		c.warn("%s: %s; the operator will see to it", id, problem)
	} else {
		c.refuse(id, "%s; wait for HNC, or %s", problem, remedy)
	}
}

func newObject(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(kind)
	u.SetNamespace(namespace)
	u.SetName(name)
	return u
}

// releaseFinalizers lets HNC's objects, and the namespaces that have them, be deleted while HNC is stopped.
func (c *conversion) releaseFinalizers() {
	release := func(kind string, live metav1.ObjectMeta) {
		if !slices.ContainsFunc(live.Finalizers, isHNCFinalizer) {
			return
		}
		patch := newObject(GroupVersion.WithKind(kind), live.Namespace, live.Name)
		patch.SetResourceVersion(live.ResourceVersion)
		patch.SetFinalizers(slices.DeleteFunc(slices.Clone(live.Finalizers), isHNCFinalizer))
		c.plan.Changes = append(c.plan.Changes, Change{Object: patch, Note: "kept, without its finalizer"})
	}
	for _, anchor := range c.Anchors {
		release("SubnamespaceAnchor", anchor.ObjectMeta)
	}
	for _, hierarchy := range c.Hierarchies {
		release("HierarchyConfiguration", hierarchy.ObjectMeta)
	}
}
