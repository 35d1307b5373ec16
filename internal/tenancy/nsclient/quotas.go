package nsclient

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
	"github.com/pando-k8s/pando/kube"
)

// Quota is the use of a SubtreeQuota or a ResourceQuota.
type Quota struct {
	Kind      string              `json:"kind"`
	Namespace string              `json:"namespace"`
	Name      string              `json:"name"`
	Hard      corev1.ResourceList `json:"hard"`
	Used      corev1.ResourceList `json:"used"`
	// Summary reads like "pods: 3/10".
	Summary string `json:"summary"`
}

var (
	subtreeQuotas = kube.Resource{
		Group: v1alpha1.GroupVersion.Group, Version: v1alpha1.GroupVersion.Version,
		Kind: "SubtreeQuota", Plural: "subtreequotas", Namespaced: true,
	}
	resourceQuotas = kube.Resource{Version: "v1", Kind: "ResourceQuota", Plural: "resourcequotas", Namespaced: true}
)

// listQuotas lists either kind, since both have spec.hard and status.used. An empty namespace is all.
func (c *Client) listQuotas(ctx context.Context, resource kube.Resource, namespace string) (found []Quota, _ error) {
	for u, err := range c.kube.List(ctx, resource, kube.ListOptions{Namespace: namespace}) {
		if err != nil {
			return nil, err
		}
		q := &v1alpha1.SubtreeQuota{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, q); err != nil {
			return nil, fmt.Errorf("read %s %s/%s: %w", resource.Kind, u.GetNamespace(), u.GetName(), err)
		}
		found = append(found, Quota{
			Kind: resource.Kind, Namespace: q.Namespace, Name: q.Name,
			Hard: q.Spec.Hard, Used: q.Status.Used, Summary: quota.Summary(q),
		})
	}
	return found, nil
}

// quotasOver returns the quotas that the user can see over the last of lineage, from the top down.
// It is complete if they may list the SubtreeQuotas in every namespace up to the root.
func (c *Client) quotasOver(
	ctx context.Context, lineage []*tenancy.Namespace,
) (quotas []Quota, complete bool, err error) {
	quotas, err = c.listQuotas(ctx, resourceQuotas, lineage[len(lineage)-1].Name)
	if ignoreInvisible(err) != nil {
		return nil, false, err
	}
	forbidden := false
	for _, ns := range slices.Backward(lineage) {
		found, err := c.listQuotas(ctx, subtreeQuotas, ns.Name)
		if ignoreInvisible(err) != nil {
			return nil, false, err
		}
		quotas, forbidden = append(found, quotas...), forbidden || apierrors.IsForbidden(err)
		if ns.Parent() == "" {
			return quotas, !forbidden, nil // a template's quota does not cover those that use it
		}
	}
	return quotas, false, nil
}

// addQuotas gives each namespace in trees the SubtreeQuotas in it, as far as the user may list them.
func (c *Client) addQuotas(ctx context.Context, trees []*Node) error {
	nodes := map[string]*Node{}
	for next := slices.Clone(trees); len(next) > 0; next = append(next[1:], next[0].Children...) {
		if next[0].exists {
			nodes[next[0].Name] = next[0]
		}
	}
	all, err := c.listQuotas(ctx, subtreeQuotas, "")
	for _, q := range all {
		if node := nodes[q.Namespace]; node != nil {
			node.Quotas = append(node.Quotas, q)
		}
	}
	if !apierrors.IsForbidden(err) {
		return ignoreInvisible(err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for name, node := range nodes {
		group.Go(func() (err error) {
			node.Quotas, err = c.listQuotas(ctx, subtreeQuotas, name)
			return ignoreInvisible(err)
		})
	}
	return group.Wait()
}
