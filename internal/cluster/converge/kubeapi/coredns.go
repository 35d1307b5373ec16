package kubeapi

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

// SpreadDNS moves a CoreDNS pod of a new cluster if all went to the first node that was Ready,
// since that host's loss would take DNS away for minutes.
func (c *Client) SpreadDNS(ctx context.Context, hosts []cluster.Host) error {
	repelsDNS := func(t v1alpha1.Taint) bool { return t.Key != cluster.ControlPlaneRole }
	notReady := func(t v1alpha1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h cluster.Host) bool {
		return h.State != v1alpha1.StatePresent || slices.ContainsFunc(h.Taints, repelsDNS)
	})
	if len(hosts) < 2 {
		return nil
	}
	pods := c.clientset.CoreV1().Pods(metav1.NamespaceSystem)
	return retry.Until(ctx, func() error {
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return err
		}
		for _, h := range hosts {
			if slices.ContainsFunc(nodes[h.Name].Taints, notReady) {
				return fmt.Errorf("node %s is still tainted as not ready", h.Name)
			}
		}
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
		if err != nil {
			return err
		}
		live := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		// A pod that has no node yet will be placed now that all nodes can take it.
		if len(live) < 2 || live[0].Spec.NodeName == "" || live[0].Spec.NodeName != live[1].Spec.NodeName {
			return nil
		}
		return pods.Delete(ctx, live[1].Name, metav1.DeleteOptions{})
	})
}
