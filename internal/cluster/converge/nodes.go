package converge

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
)

const (
	// ownedAnnotation holds a cluster.Owned.
	ownedAnnotation = "pando.dev/owned"
	// drainAnnotation says how far Pando has drained a Node.
	drainAnnotation = "pando.dev/drain"
	// cordonAnnotation says that Pando cordoned the Node, and so may uncordon it.
	cordonAnnotation = "pando.dev/cordoned"

	drainStarted, drainDone = "started", "done"
	youngFor                = 5 * time.Minute
)

func (a *api) nodes(ctx context.Context) (map[string]cluster.Node, error) {
	nodes := map[string]cluster.Node{}
	for options := (metav1.ListOptions{Limit: 500}); ; {
		list, err := a.CoreV1().Nodes().List(ctx, options)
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
		NotReadyReason:     "its kubelet has not reported yet",
		RecentlyRegistered: time.Since(n.CreationTimestamp.Time) < youngFor,
		Cordoned:           n.Annotations[drainAnnotation] != "",
		Drained:            n.Annotations[drainAnnotation] == drainDone && n.Spec.Unschedulable,
		Labels:             n.Labels,
		Managed:            ownedOn(n),
	}
	_, node.ControlPlane = n.Labels[cluster.ControlPlaneRole]
	node.PodCIDR, _ = netip.ParsePrefix(n.Spec.PodCIDR)
	for _, address := range slices.Backward(n.Status.Addresses) {
		if ip, err := netip.ParseAddr(address.Address); err == nil && ip.Is4() && address.Type == corev1.NodeInternalIP {
			node.IP = ip
		}
	}
	for _, condition := range n.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Ready, node.NotReadyReason = condition.Status == corev1.ConditionTrue, condition.Message
		}
	}
	for _, taint := range n.Spec.Taints {
		node.Taints = append(node.Taints, v1alpha1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	return node
}

func ownedOn(n *corev1.Node) cluster.ManagedLabels {
	var owned cluster.ManagedLabels
	if _, controlPlane := n.Labels[cluster.ControlPlaneRole]; controlPlane && n.Annotations[ownedAnnotation] == "" {
		// Pando answers for what kubeadm put there, which a control plane that is also a worker must not have.
		return cluster.ManagedLabels{
			Labels: []string{corev1.LabelNodeExcludeBalancers},
			Taints: []string{cluster.TaintID(v1alpha1.Taint{Key: cluster.ControlPlaneRole, Effect: corev1.TaintEffectNoSchedule})},
		}
	}
	if json.Unmarshal([]byte(n.Annotations[ownedAnnotation]), &owned) != nil {
		return cluster.ManagedLabels{} // nothing is then known to be Pando's, so nothing is removed
	}
	return owned
}

// changeNode edits a Node, waiting for it to exist and trying again if someone else writes it first.
func (a *api) changeNode(ctx context.Context, name string, edit func(*corev1.Node) error) error {
	return retryUntilDone(ctx, func() error {
		node, err := a.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := edit(node); err != nil {
			return err
		}
		_, err = a.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{FieldManager: "pando"})
		return err
	})
}

// label gives a Node its host's labels and taints, and removes those that Pando gave it before.
func (a *api) label(ctx context.Context, host *cluster.Host) error {
	return a.changeNode(ctx, host.Name, func(node *corev1.Node) error {
		was, now := ownedOn(node), host.ManagedLabels()
		for _, key := range was.Labels {
			delete(node.Labels, key)
		}
		if node.Labels == nil {
			node.Labels = map[string]string{}
		}
		maps.Copy(node.Labels, host.Labels)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			id := cluster.TaintID(v1alpha1.Taint{Key: t.Key, Effect: t.Effect})
			return slices.Contains(was.Taints, id) || slices.Contains(now.Taints, id)
		})
		for _, taint := range host.Taints {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
		if node.Annotations[cordonAnnotation] != "" {
			node.Spec.Unschedulable = false
		}
		delete(node.Annotations, cordonAnnotation)
		delete(node.Annotations, drainAnnotation)
		record, err := json.Marshal(now)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, ownedAnnotation, string(record))
		return err
	})
}

func (a *api) deleteNode(ctx context.Context, name string) error {
	return retryUntilDone(ctx, func() error {
		if err := a.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}
