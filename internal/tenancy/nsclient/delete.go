package nsclient

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
)

// DeleteOptions says how far a deletion goes, and how it waits.
type DeleteOptions struct {
	// Recursive deletes the namespaces below too, and allows a root.
	Recursive bool
	// Wait deletes each namespace only once those below it are gone. So one that is stuck keeps its ancestors,
	// with their policy, and the next run finds it.
	Wait bool
	// Timeout bounds each wait.
	Timeout time.Duration
}

// Delete plans to delete a sub-namespace or, if recursive, a namespace of a tree with all below it, from the leaves up.
func (c *Client) Delete(ctx context.Context, name string, opts DeleteOptions) (*Plan, error) {
	plan := &Plan{Preview: Preview{Summary: "delete " + name, Effects: []Effect{}}}
	ns, v, rules, err := c.readAround(ctx, name)
	if apierrors.IsNotFound(err) {
		plan.Summary += ", which does not exist"
		return plan, nil
	}
	if err != nil {
		return nil, err
	}
	if err := c.checkDeletion(ctx, v, ns, opts.Recursive); err != nil {
		return nil, err
	}
	targets := subtree(v, ns)
	d := &deletion{Client: c, DeleteOptions: opts, namespaces: targets, presence: map[string]presence{}}
	plan.deletion = d
	for _, each := range slices.Backward(targets) {
		// One that is terminating would be created again, if it still has its SubNamespace.
		var sub *v2.SubNamespace
		if each.Parent() != "" {
			if sub, err = c.subNamespace(ctx, each.Parent(), each.Name); err != nil {
				return nil, err
			}
		}
		if sub != nil || !each.Terminating {
			plan.add(func(ctx context.Context) error { return d.deleteOne(ctx, each) })
		}
	}
	active := slices.DeleteFunc(slices.Clone(targets), func(ns *tenancy.Namespace) bool { return ns.Terminating })
	return plan, c.previewDeletion(ctx, rules, &plan.Preview, active)
}

func (c *Client) checkDeletion(ctx context.Context, v *view, ns *tenancy.Namespace, recursive bool) error {
	switch children := tenancy.Children(v, ns.Name); {
	case !ns.InTree():
		return fmt.Errorf("%s is not a sub-namespace or a root; delete it as any other namespace", ns.Name)
	case ns.Parent() == "" && !recursive:
		return fmt.Errorf("%s is not a sub-namespace but a root; to delete it with its whole tree, pass --recursive",
			ns.Name)
	case ns.Parent() == "":
		return c.checkMayDeleteRoot(ctx, ns.Name)
	case len(children) > 0 && !recursive:
		return fmt.Errorf("namespace %s has child namespaces (%s); move or delete them first, or pass --recursive",
			ns.Name, shorten.List(children))
	default:
		return nil
	}
}

// checkMayDeleteRoot keeps a tenant from emptying a tree whose root they then cannot delete.
// A dry run cannot tell, since admission denies it while the root has children.
func (c *Client) checkMayDeleteRoot(ctx context.Context, name string) error {
	reviews := kube.Ref{Resource: kube.Resource{
		Group: "authorization.k8s.io", Version: "v1",
		Kind: "SelfSubjectAccessReview", Plural: "selfsubjectaccessreviews",
	}}
	request := map[string]any{"verb": "delete", "resource": "namespaces", "namespace": name, "name": name}
	body := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"resourceAttributes": request}}}
	review, err := c.kube.Create(ctx, reviews, body, kube.WriteOptions{})
	if err != nil {
		return fmt.Errorf("ask whether you may delete namespace %s: %w", name, err)
	}
	if allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed"); !allowed {
		return fmt.Errorf("%s is a root, and you may not delete that namespace, so nothing was deleted; "+
			"name one of its sub-namespaces, or ask a cluster admin", name)
	}
	return nil
}

// subtree returns top and the sub-namespaces below it, level by level. It does not follow template links.
func subtree(namespaces tenancy.Hierarchy, top *tenancy.Namespace) []*tenancy.Namespace {
	all, inside := []*tenancy.Namespace{top}, map[string]bool{top.Name: true}
	for _, ns := range tenancy.Descendants(namespaces, top.Name) {
		if inside[ns.Parent()] {
			all, inside[ns.Name] = append(all, ns), true
		}
	}
	return all
}

// previewDeletion lists all that the user can see in the namespaces, of whatever kind.
func (c *Client) previewDeletion(
	ctx context.Context, rules *tenancy.Rules, preview *Preview, targets []*tenancy.Namespace,
) error {
	discovery, err := c.kube.Discover(ctx)
	if err != nil {
		return err
	}
	for _, unavailable := range discovery.Unavailable {
		preview.addUnseen(unavailable.String())
	}
	resources := slices.DeleteFunc(slices.Clone(discovery.Resources), func(r kube.Resource) bool {
		return !isContent(r)
	})
	inventories, err := c.listObjects(ctx, rules, resources, targets, true)
	for _, ns := range targets {
		preview.Effects = append(preview.Effects, Effect{ns.Name, Lost, "Namespace", ns.Name})
		for _, inv := range inventories {
			if !inv.readable(ns.Name) {
				preview.addUnseen(inv.kind.Kind)
			}
			for _, name := range sortedKeys(inv.byNamespace[ns.Name]) {
				preview.Effects = append(preview.Effects, Effect{ns.Name, Lost, inv.kind.Kind, name})
			}
		}
	}
	return err
}
