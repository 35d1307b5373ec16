package kubeapi

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/internal/cluster/network"
)

// RunningContainers has, for each pod that is ready, the ID of its first container.
type RunningContainers map[types.UID]string

// NetworkContainers returns those of the network's pods on a node.
func (c *Client) NetworkContainers(ctx context.Context, node string) (RunningContainers, error) {
	pods, err := c.networkPodsOn(ctx, node)
	running := RunningContainers{}
	for _, pod := range pods {
		if id := readyContainer(&pod); id != "" {
			running[pod.UID] = id
		}
	}
	return running, err
}

// CheckNetworkRestarted fails unless each of those pods that is still there is ready with another container.
// For a while after a boot, a pod's status is still that from before.
func (c *Client) CheckNetworkRestarted(ctx context.Context, node string, before RunningContainers) error {
	pods, err := c.networkPodsOn(ctx, node)
	for _, pod := range pods {
		if old, now := before[pod.UID], readyContainer(&pod); old != "" && (now == "" || now == old) {
			return fmt.Errorf("pod %s/%s has not been ready since the host booted", pod.Namespace, pod.Name)
		}
	}
	return err
}

func (c *Client) networkPodsOn(ctx context.Context, node string) (pods []corev1.Pod, _ error) {
	ours := metav1.ListOptions{LabelSelector: network.Label, FieldSelector: "spec.nodeName=" + node}
	for _, namespace := range []string{metav1.NamespaceSystem, network.MetalLBNamespace} {
		list, err := c.clientset.CoreV1().Pods(namespace).List(ctx, ours)
		if err != nil {
			return nil, fmt.Errorf("list the network's pods: %w", err)
		}
		pods = append(pods, list.Items...)
	}
	return pods, nil
}

func readyContainer(pod *corev1.Pod) string {
	if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].Ready && whyNotReady(pod) == "" {
		return statuses[0].ContainerID
	}
	return ""
}
