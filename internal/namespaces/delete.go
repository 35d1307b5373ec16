package namespaces

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/brief"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// Delete plans to delete a sub-namespace and, if recursive, all below it, from the leaves up.
// timeout bounds the wait for the operator at each namespace.
func (c *Client) Delete(ctx context.Context, name string, recursive bool, timeout time.Duration) (*Plan, error) {
	plan := &Plan{Preview: Preview{Summary: "delete " + name, Effects: []Effect{}}}
	ns, v, _, err := c.open(ctx, name)
	switch {
	case apierrors.IsNotFound(err):
		plan.Summary += ", which does not exist"
		return plan, nil
	case err != nil:
		return nil, err
	case ns.Parent() == "":
		return nil, fmt.Errorf("%s is not a sub-namespace; delete it as any other namespace", name)
	}
	if children := tenancy.Children(v, name); len(children) > 0 && !recursive {
		return nil, fmt.Errorf("namespace %s has child namespaces (%s); move or delete them first, or pass --recursive", name, brief.List(children))
	}
	doomed := append([]*tenancy.Namespace{ns}, tenancy.Descendants(v, name)...)
	for _, each := range slices.Backward(doomed) {
		// One that is terminating would be created again, if it still has its SubNamespace.
		claim, err := c.claim(ctx, each.Parent(), each.Name)
		if err != nil {
			return nil, err
		}
		if claim != nil || !each.Terminating {
			plan.steps = append(plan.steps, func(ctx context.Context) error { return c.deleteOne(ctx, each, timeout) })
		}
	}
	return plan, c.foreseeDeletion(ctx, &plan.Preview, slices.DeleteFunc(doomed, func(ns *tenancy.Namespace) bool { return ns.Terminating }))
}

// deleteOne returns once the namespace is on its way out.
func (c *Client) deleteOne(ctx context.Context, ns *tenancy.Namespace, timeout time.Duration) error {
	if err := c.deleteClaim(ctx, ns.Parent(), ns.Name); err != nil {
		return err
	}
	err := await(ctx, timeout, func(ctx context.Context) (string, error) {
		claim, err := c.claim(ctx, ns.Parent(), ns.Name)
		if claim == nil || claim.DeletionTimestamp == nil {
			return "", err
		}
		return fmt.Sprintf("SubNamespace %s/%s is still there", ns.Parent(), ns.Name), nil
	})
	if err != nil {
		return err
	}
	// A namespace that was attached by its label alone has no SubNamespace to delete it.
	left, err := c.namespace(ctx, ns.Name)
	if err != nil || left.Terminating || left.UID != ns.UID || left.Parent() != ns.Parent() {
		return ignoreUnseen(err)
	}
	return c.kube.Delete(ctx, namespaceRef(ns.Name), kube.DeleteOptions{UID: left.UID, ResourceVersion: left.ResourceVersion})
}

// foreseeDeletion lists all that the user can see in the namespaces, of whatever kind.
func (c *Client) foreseeDeletion(ctx context.Context, preview *Preview, doomed []*tenancy.Namespace) error {
	discovery, err := c.kube.Discover(ctx)
	if err != nil {
		return err
	}
	for _, unavailable := range discovery.Unavailable {
		preview.missed(unavailable.String())
	}
	resources := slices.DeleteFunc(slices.Clone(discovery.Resources), func(r kube.Resource) bool {
		derived := r.Kind == "Event" || r.Kind == "Endpoints"
		return derived || !r.Namespaced || r.Subresource != "" || !slices.Contains(r.Verbs, "list") || !slices.Contains(r.Verbs, "delete")
	})
	inventories, err := c.take(ctx, resources, doomed, true)
	for _, ns := range doomed {
		preview.Effects = append(preview.Effects, Effect{ns.Name, Lost, "Namespace", ns.Name})
		for _, inv := range inventories {
			if !inv.readable(ns.Name) {
				preview.missed(inv.kind.Kind)
			}
			for _, name := range sortedKeys(inv.byNamespace[ns.Name]) {
				preview.Effects = append(preview.Effects, Effect{ns.Name, Lost, inv.kind.Kind, name})
			}
		}
	}
	return err
}
