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
	claims map[string][]*v2.SubNamespace // by the namespace that they are in
	// whole is set when the user may list namespaces.
	whole bool
}

// look lists every namespace. For a user who may not, it reads what is above and below the names in around.
func (c *Client) look(ctx context.Context, around ...string) (*view, error) {
	v := &view{claims: map[string][]*v2.SubNamespace{}, whole: true}
	for u, err := range c.kube.List(ctx, namespaceRef("").Resource, kube.ListOptions{}) {
		if apierrors.IsForbidden(err) {
			v.whole = false
			break
		}
		if err != nil {
			return nil, err
		}
		v.Add(tenancy.NewNamespace(u))
	}
	if v.whole {
		if err := c.listClaims(ctx, v, ""); !apierrors.IsForbidden(err) {
			return v, ignoreUnseen(err)
		}
	}
	for _, name := range around {
		if err := c.climb(ctx, v, name); err != nil {
			return nil, err
		}
		if err := c.descend(ctx, v, name); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func ignoreUnseen(err error) error {
	if unseen(err) {
		return nil
	}
	return err
}

func (c *Client) listClaims(ctx context.Context, v *view, namespace string) error {
	for u, err := range c.kube.List(ctx, claimRef("", "").Resource, kube.ListOptions{Namespace: namespace}) {
		if err != nil {
			return err
		}
		claim, err := toClaim(u)
		if err != nil {
			return err
		}
		v.claims[claim.Namespace] = append(v.claims[claim.Namespace], claim)
	}
	return nil
}

// climb reads name and what is above it, as far as the user may.
func (c *Client) climb(ctx context.Context, v *view, name string) error {
	for name != "" && v.Namespace(name) == nil {
		ns, err := c.namespace(ctx, name)
		if err != nil {
			return ignoreUnseen(err)
		}
		v.Add(ns)
		name = ns.Upstream()
	}
	return nil
}

// descend follows the SubNamespaces down from name.
func (c *Client) descend(ctx context.Context, v *view, name string) error {
	if _, done := v.claims[name]; done || v.Namespace(name) == nil {
		return nil
	}
	v.claims[name] = nil
	if err := c.listClaims(ctx, v, name); ignoreUnseen(err) != nil {
		return err
	}
	for _, claim := range v.claims[name] {
		if err := c.climb(ctx, v, claim.Name); err != nil {
			return err
		}
	}
	for _, child := range v.Below(name) {
		if err := c.descend(ctx, v, child.Name); err != nil {
			return err
		}
	}
	return nil
}

// claimOf returns the SubNamespace of ns, or nil.
func (v *view) claimOf(ns *tenancy.Namespace) *v2.SubNamespace {
	claims := v.claims[ns.Parent()]
	if i := slices.IndexFunc(claims, func(claim *v2.SubNamespace) bool { return claim.Name == ns.Name }); i >= 0 {
		return claims[i]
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
