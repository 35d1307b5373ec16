package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

// slowDrain is a little more than a pod's default grace period.
const slowDrain = 45 * time.Second

// Drain cordons a Node and evicts its pods, as their disruption budgets allow, until ctx ends.
// If that takes long, it tells waiting once which pods are left, and why.
func (c *Client) Drain(ctx context.Context, name string, waiting func(pods string)) error {
	ready := false
	err := c.updateNode(ctx, name, func(node *corev1.Node) error {
		ready = describeNode(node).Ready
		if !node.Spec.Unschedulable {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonAnnotation, "true")
		}
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, drainAnnotation, drainStarted)
		return nil
	})
	if err != nil {
		return fmt.Errorf("cordon: %w", err)
	}
	if ready {
		if err := c.awaitControllers(ctx, name); err != nil {
			return err
		}
	}
	helper := &drain.Helper{
		Ctx: ctx, Client: c.clientset, Out: io.Discard, ErrOut: io.Discard,
		GracePeriodSeconds: -1, IgnoreAllDaemonSets: true, EvictErrorRetryDelay: time.Second,
		// The plan has said that the pods go, with their emptyDir volumes.
		Force: true, DeleteEmptyDirData: true,
	}
	if !ready {
		helper.SkipWaitForDeleteTimeoutSeconds = 1 // no kubelet will confirm that they have stopped
	}
	slow := time.AfterFunc(slowDrain, func() {
		if pods := c.podsLeft(ctx, *helper, name); pods != "" {
			waiting(pods)
		}
	})
	defer slow.Stop()
	if err := retry.Until(ctx, func() error { return drain.RunNodeDrain(helper, name) }); err != nil {
		return c.explainDrain(ctx, *helper, name, err)
	}
	return c.updateNode(ctx, name, func(node *corev1.Node) error {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, drainAnnotation, drainDone)
		return nil
	})
}

// awaitControllers waits for kube-controller-manager to taint a cordoned Node. After a control plane has restarted,
// electing a leader takes a while, and until then Services would keep sending requests to evicted pods.
func (c *Client) awaitControllers(ctx context.Context, name string) error {
	return retry.Until(ctx, func() error {
		node, err := c.Node(ctx, name)
		tainted := slices.ContainsFunc(node.Taints, func(t v1alpha1.Taint) bool {
			return t.Key == corev1.TaintNodeUnschedulable
		})
		if err == nil && !tainted {
			return errors.New("kube-controller-manager has not noticed the cordon, and would not replace evicted pods")
		}
		return err
	})
}

// BlockingBudgets names the disruption budgets that cover pods and allow no eviction.
func (c *Client) BlockingBudgets(ctx context.Context) ([]string, error) {
	budgets, err := c.clientset.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, fmt.Errorf("list disruption budgets: %w", err)
	}
	var names []string
	for _, budget := range budgets.Items {
		if budget.Status.ExpectedPods > 0 && budget.Status.DisruptionsAllowed == 0 {
			names = append(names, budget.Namespace+"/"+budget.Name)
		}
	}
	return names, nil
}

// explainDrain names the pods that a drain left when its time ran out, and the budgets that block their eviction.
func (c *Client) explainDrain(ctx context.Context, helper drain.Helper, node string, cause error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	pods := c.podsLeft(context.WithoutCancel(ctx), helper, node)
	if pods == "" {
		return cause
	}
	return fmt.Errorf("time ran out for %s; the node stays cordoned: make room for them or relax their budgets", pods)
}

// podsLeft lists the pods that a drain has yet to remove, each with the reason. It is empty if that is not known.
func (c *Client) podsLeft(ctx context.Context, helper drain.Helper, node string) string {
	helper.Ctx = ctx
	left, failures := helper.GetPodsForDeletion(node)
	if len(failures) > 0 {
		return ""
	}
	var pods []string
	for _, pod := range left.Pods() {
		pods = append(pods, fmt.Sprintf("pod %s/%s (%s)", pod.Namespace, pod.Name, c.whyNotEvicted(ctx, &pod)))
	}
	return strings.Join(pods, ", ")
}

func (c *Client) whyNotEvicted(ctx context.Context, pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "still stopping"
	}
	budgets, err := c.clientset.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err == nil {
		for _, budget := range budgets.Items {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err == nil && selector.Matches(labels.Set(pod.Labels)) {
				return "blocked by PodDisruptionBudget " + budget.Name
			}
		}
	}
	return "its eviction is refused"
}
