package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/manifest"
)

const imageRemedy = "name one that the nodes can pull with --image, or bring it to them with " +
	"'pando bundle build --image-archive'"

// checkImage refuses, before anything is written, an image that is known not to pull. Without a ready node nothing
// can be known, and the operator may be meant to run outside the cluster, so that gets only a warning.
func (j *job) checkImage(ctx context.Context, spec Spec) (canRunPods bool, err error) {
	var nodes corev1.NodeList
	if err := j.Typed.List(ctx, &nodes); err != nil {
		return false, fmt.Errorf("list the nodes: %w", err)
	}
	switch ready := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool { return !takesPods(node) }); {
	case len(ready) == 0:
		j.result.Warnings = append(j.result.Warnings, spec.Warnings()...)
		j.result.Warnings = append(j.result.Warnings, manifest.Warning{Message: "no node is ready, so the " +
			"operator's pods cannot start yet, and it is not known whether their image can be pulled"})
		return false, nil
	case spec.Image == "" && !slices.ContainsFunc(ready, hasUnpublishedImage):
		return false, fmt.Errorf("the image %s is not published, and no node has it, so nothing was changed; %s",
			unpublishedImage, imageRemedy)
	default:
		return true, nil
	}
}

// retryPulls replaces the pods that have failed to pull the image. It may have reached their nodes since, and a kubelet
// waits up to five minutes before it looks again.
func (c *Cluster) retryPulls(ctx context.Context, image string) error {
	pods, err := c.podsOf(ctx, image)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if !errors.As(pullState(image, []corev1.Pod{pod}), &pullError{}) {
			continue
		}
		if err := c.Typed.Delete(ctx, &pod); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete pod %s, which cannot pull the operator's image: %w", pod.Name, err)
		}
	}
	return nil
}

func takesPods(node corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func hasUnpublishedImage(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Images, func(image corev1.ContainerImage) bool {
		return slices.Contains(image.Names, unpublishedImage)
	})
}

// pullError is a kubelet's report that it has failed to get the image.
type pullError struct{ error }

// awaitImage returns once a node has the operator's image, or at once when one fails to pull it.
func (c *Cluster) awaitImage(ctx context.Context, opts Options) error {
	ctx, cancel := context.WithTimeout(ctx, opts.timeout())
	defer cancel()
	var failed pullError
	err := poll.Until(ctx, 250*time.Millisecond, func() error {
		if err := c.checkPulled(ctx, cmp.Or(opts.Spec.Image, unpublishedImage)); !errors.As(err, &failed) {
			return err
		}
		return nil
	})
	return cmp.Or(failed.error, err)
}

func (c *Cluster) checkPulled(ctx context.Context, image string) error {
	pods, err := c.podsOf(ctx, image)
	if err != nil {
		return err
	}
	return pullState(image, pods)
}

// podsOf returns the operator's pods that were made to run an image.
func (c *Cluster) podsOf(ctx context.Context, image string) ([]corev1.Pod, error) {
	var sets appsv1.ReplicaSetList
	var pods corev1.PodList
	ours := client.MatchingLabels{"app.kubernetes.io/name": names.Operator}
	for _, list := range []client.ObjectList{&sets, &pods} {
		if err := c.Typed.List(ctx, list, client.InNamespace(names.Namespace), ours); err != nil {
			return nil, fmt.Errorf("look for the operator's pods: %w", err)
		}
	}
	// A pod's own spec does not tell what it was made for, since a webhook may have rewritten its image.
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !slices.ContainsFunc(sets.Items, func(set appsv1.ReplicaSet) bool {
			return metav1.IsControlledBy(&pod, &set) && set.Spec.Template.Spec.Containers[0].Image == image
		})
	}), nil
}

// pullState returns a pullError if one of the pods cannot get the image, nil if one has it, and else another error.
func pullState(image string, pods []corev1.Pod) error {
	pending := fmt.Errorf("no node has pulled the operator's image %s yet; see 'kubectl describe pods -n %s'",
		image, names.Namespace)
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			if status.Name != containerName {
				continue
			}
			switch waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{}); waiting.Reason {
			case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError",
				"RegistryUnavailable", "SignatureValidationFailed":
				return pullError{fmt.Errorf("the operator is installed, but a node cannot pull its image %s for "+
					"pod %s (%s: %s); %s", image, pod.Name, waiting.Reason, waiting.Message, imageRemedy)}
			case "CreateContainerConfigError", "CreateContainerError": // these come after the pull
				pending = nil
			}
			if status.ImageID != "" {
				pending = nil
			}
		}
	}
	return pending
}
