package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

// CrashLimit is how many crashes fail an update. It allows for a component that starts before what it depends on.
const CrashLimit = 2

// StartRollout updates a workload, whose controller then replaces its pods.
func (c *Client) StartRollout(ctx context.Context, w Workload) error { return w.update(ctx, c) }

// AwaitRollout fails if no further pod is updated within timeout, or an updated one keeps crashing.
func (c *Client) AwaitRollout(ctx context.Context, w Workload, timeout time.Duration) error {
	for lastProgress, furthest := time.Now(), int32(0); ; {
		p, err := w.progress(ctx, c)
		if err == nil && p.done {
			return nil
		}
		if p.updated > furthest {
			lastProgress, furthest = time.Now(), p.updated
		}
		if err := c.crashingPod(ctx, w.selector(), p.template); err != nil {
			return err
		}
		if time.Since(lastProgress) > timeout {
			stuck := fmt.Errorf("the rollout is stuck with %d pods updated and %d available; "+
				"see the pods with label %s in kube-system", p.updated, p.available, w.selector())
			return errors.Join(stuck, err)
		}
		if err := retry.Sleep(ctx); err != nil {
			return err
		}
	}
}

// crashingPod returns an error with the log of a pod that was made from template, and keeps crashing.
func (c *Client) crashingPod(ctx context.Context, selector string, template *corev1.PodTemplateSpec) error {
	if template == nil {
		return nil
	}
	pods := c.clientset.CoreV1().Pods(metav1.NamespaceSystem)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
	if err != nil {
		return nil //nolint:nilerr // the rollout's own progress decides instead
	}
	for _, pod := range list.Items {
		current := pod.DeletionTimestamp == nil && pod.Spec.Containers[0].Image == template.Spec.Containers[0].Image &&
			pod.Annotations[revisionAnnotation] == template.Annotations[revisionAnnotation]
		for _, status := range pod.Status.ContainerStatuses {
			if current && status.RestartCount >= CrashLimit && status.State.Running == nil {
				log, _ := pods.GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: new(int64(8))}).DoRaw(ctx)
				return fmt.Errorf("pod %s on %s keeps crashing\nits log:\n%s", pod.Name, pod.Spec.NodeName, log)
			}
		}
	}
	return nil
}
