package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

const (
	// ownedAnnotation lists the labels and taints that Pando manages, as a cluster.ManagedLabels.
	ownedAnnotation = "pando.dev/owned"
	// drainAnnotation says how far Pando has drained a Node.
	drainAnnotation = "pando.dev/drain"
	// cordonAnnotation says that Pando cordoned the Node, and so may uncordon it.
	cordonAnnotation = "pando.dev/cordoned"

	drainStarted, drainDone = "started", "done"
	recentlyRegisteredFor   = 5 * time.Minute
)

// Nodes returns all Nodes by name.
func (c *Client) Nodes(ctx context.Context) (map[string]cluster.Node, error) {
	nodes := map[string]cluster.Node{}
	for options := (metav1.ListOptions{Limit: 500}); ; {
		list, err := c.clientset.CoreV1().Nodes().List(ctx, options)
		if err != nil {
			return nil, fmt.Errorf("list nodes: %w", err)
		}
		for i := range list.Items {
			nodes[list.Items[i].Name] = describeNode(&list.Items[i])
		}
		if options.Continue = list.Continue; options.Continue == "" {
			return nodes, nil
		}
	}
}

func describeNode(n *corev1.Node) cluster.Node {
	node := cluster.Node{
		Version:            n.Status.NodeInfo.KubeletVersion,
		BootID:             n.Status.NodeInfo.BootID,
		NotReadyReason:     "its kubelet has not reported yet",
		RecentlyRegistered: time.Since(n.CreationTimestamp.Time) < recentlyRegisteredFor,
		Cordoned:           n.Annotations[drainAnnotation] != "",
		Drained:            n.Annotations[drainAnnotation] == drainDone && n.Spec.Unschedulable,
		Labels:             n.Labels,
		Managed:            managedLabels(n),
	}
	_, node.ControlPlane = n.Labels[cluster.ControlPlaneRole]
	node.PodCIDR, _ = netip.ParsePrefix(n.Spec.PodCIDR)
	for _, address := range slices.Backward(n.Status.Addresses) {
		ip, err := netip.ParseAddr(address.Address)
		if err == nil && ip.Is4() && address.Type == corev1.NodeInternalIP {
			node.IP = ip
		}
	}
	readIPv6(n, &node)
	for _, condition := range n.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Ready, node.NotReadyReason = condition.Status == corev1.ConditionTrue, condition.Message
		}
	}
	for _, taint := range n.Spec.Taints {
		node.Taints = append(node.Taints, v1alpha1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		node.Uninitialized = node.Uninitialized || taint.Key == cluster.UninitializedTaint
	}
	return node
}

func managedLabels(n *corev1.Node) cluster.ManagedLabels {
	var owned cluster.ManagedLabels
	if _, controlPlane := n.Labels[cluster.ControlPlaneRole]; controlPlane && n.Annotations[ownedAnnotation] == "" {
		// Pando manages kubeadm's label and taint, which a control plane that is also a worker must not have.
		return cluster.ManagedLabels{
			Labels: []string{corev1.LabelNodeExcludeBalancers},
			Taints: []string{
				cluster.TaintID(v1alpha1.Taint{Key: cluster.ControlPlaneRole, Effect: corev1.TaintEffectNoSchedule}),
			},
		}
	}
	if json.Unmarshal([]byte(n.Annotations[ownedAnnotation]), &owned) != nil {
		return cluster.ManagedLabels{} // nothing is then known to be Pando's, so nothing is removed
	}
	return owned
}

// updateNode edits a Node, waiting for it to exist and trying again if someone else writes it first.
func (c *Client) updateNode(ctx context.Context, name string, edit func(*corev1.Node) error) error {
	return retry.Until(ctx, func() error {
		node, err := c.clientset.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := edit(node); err != nil {
			return err
		}
		_, err = c.clientset.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{FieldManager: "pando"})
		return err
	})
}

// SyncNode gives a Node its host's labels and taints, removes those that Pando set and the host no longer declares,
// and uncordons it if Pando cordoned it.
func (c *Client) SyncNode(ctx context.Context, host *cluster.Host) error {
	return c.updateNode(ctx, host.Name, func(node *corev1.Node) error {
		previous, declared := managedLabels(node), host.ManagedLabels()
		for _, key := range previous.Labels {
			delete(node.Labels, key)
		}
		if node.Labels == nil {
			node.Labels = map[string]string{}
		}
		maps.Copy(node.Labels, host.Labels)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			id := cluster.TaintID(v1alpha1.Taint{Key: t.Key, Effect: t.Effect})
			return slices.Contains(previous.Taints, id) || slices.Contains(declared.Taints, id)
		})
		for _, taint := range host.Taints {
			node.Spec.Taints = append(node.Spec.Taints,
				corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
		if node.Annotations[cordonAnnotation] != "" {
			node.Spec.Unschedulable = false
		}
		delete(node.Annotations, cordonAnnotation)
		delete(node.Annotations, drainAnnotation)
		record, err := json.Marshal(declared)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, ownedAnnotation, string(record))
		return err
	})
}

// DeleteNode deletes a Node, if it exists.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	return retry.Until(ctx, func() error {
		if err := c.clientset.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// SetUnhealthyTaint adds or removes the taint that keeps new pods off an unhealthy Node.
func (c *Client) SetUnhealthyTaint(ctx context.Context, name string, on bool) error {
	return c.updateNode(ctx, name, func(node *corev1.Node) error {
		isUnhealthy := func(t corev1.Taint) bool { return t.Key == cluster.UnhealthyTaint }
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUnhealthy)
		if on {
			node.Spec.Taints = append(node.Spec.Taints,
				corev1.Taint{Key: cluster.UnhealthyTaint, Effect: corev1.TaintEffectNoSchedule})
		}
		return nil
	})
}

// Node returns one Node.
func (c *Client) Node(ctx context.Context, name string) (cluster.Node, error) {
	node, err := c.clientset.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return cluster.Node{}, err
	}
	return describeNode(node), nil
}
