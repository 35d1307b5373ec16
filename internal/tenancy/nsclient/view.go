package nsclient

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// view is the part of the cluster's trees that the user can see.
type view struct {
	tenancy.Snapshot
	subNamespaces map[string][]*v2.SubNamespace // by the namespace that they are in
	// complete is set when the user may list namespaces.
	complete bool
}

// readView lists every namespace. For a user who may not, it reads what is above and below the names in around.
func (c *Client) readView(ctx context.Context, around ...string) (*view, error) {
	v := &view{subNamespaces: map[string][]*v2.SubNamespace{}, complete: true}
	for u, err := range c.kube.List(ctx, namespaceRef("").Resource, kube.ListOptions{}) {
		if apierrors.IsForbidden(err) {
			v.complete = false
			break
		}
		if err != nil {
			return nil, err
		}
		v.Add(tenancy.NewNamespace(u))
	}
	if v.complete {
		if err := c.listSubNamespaces(ctx, v, ""); !apierrors.IsForbidden(err) {
			return v, ignoreInvisible(err)
		}
	}
	for _, name := range around {
		if err := c.readAncestors(ctx, v, name); err != nil {
			return nil, err
		}
		if err := c.readDescendants(ctx, v, name); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func ignoreInvisible(err error) error {
	if isInvisible(err) {
		return nil
	}
	return err
}

func (c *Client) listSubNamespaces(ctx context.Context, v *view, namespace string) error {
	for u, err := range c.kube.List(ctx, subNamespaceRef("", "").Resource, kube.ListOptions{Namespace: namespace}) {
		if err != nil {
			return err
		}
		sub, err := toSubNamespace(u)
		if err != nil {
			return err
		}
		v.subNamespaces[sub.Namespace] = append(v.subNamespaces[sub.Namespace], sub)
	}
	return nil
}

// readAncestors reads name and what is above it, as far as the user may.
func (c *Client) readAncestors(ctx context.Context, v *view, name string) error {
	for name != "" && v.Namespace(name) == nil {
		ns, err := c.namespace(ctx, name)
		if err != nil {
			return ignoreInvisible(err)
		}
		v.Add(ns)
		name = ns.Upstream()
	}
	return nil
}

// readDescendants follows the SubNamespaces down from name.
func (c *Client) readDescendants(ctx context.Context, v *view, name string) error {
	if _, done := v.subNamespaces[name]; done || v.Namespace(name) == nil {
		return nil
	}
	v.subNamespaces[name] = nil
	if err := c.listSubNamespaces(ctx, v, name); ignoreInvisible(err) != nil {
		return err
	}
	for _, sub := range v.subNamespaces[name] {
		if err := c.readAncestors(ctx, v, sub.Name); err != nil {
			return err
		}
	}
	for _, child := range v.Below(name) {
		if err := c.readDescendants(ctx, v, child.Name); err != nil {
			return err
		}
	}
	return nil
}

// subNamespaceOf returns the SubNamespace of ns, or nil.
func (v *view) subNamespaceOf(ns *tenancy.Namespace) *v2.SubNamespace {
	subs := v.subNamespaces[ns.Parent()]
	if i := slices.IndexFunc(subs, func(sub *v2.SubNamespace) bool { return sub.Name == ns.Name }); i >= 0 {
		return subs[i]
	}
	return nil
}

// specOf implements tenancy.Specs.
func (v *view) specOf(ns *tenancy.Namespace) *v2.SubNamespaceSpec {
	if sub := v.subNamespaceOf(ns); sub != nil {
		return &sub.Spec
	}
	return nil
}

// lineage returns what the user sees above ns, from the top, and ns itself.
func (v *view) lineage(ns *tenancy.Namespace) []*tenancy.Namespace {
	var lineage []*tenancy.Namespace
	for ; ns != nil && !slices.Contains(lineage, ns); ns = v.Namespace(ns.Upstream()) {
		lineage = append(lineage, ns)
	}
	slices.Reverse(lineage)
	return lineage
}
