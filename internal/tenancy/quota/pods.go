package quota

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podresources "k8s.io/component-helpers/resource"
)

func measurePod(pod *corev1.Pod, o *Object) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		delete(o.usage, corev1.ResourcePods)
		return
	}
	// A pod that is stuck on a lost node must not keep its replacement from starting.
	if deleted, grace := pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds; deleted != nil && grace != nil {
		o.until = deleted.Add(time.Duration(*grace) * time.Second)
	}
	// During a resize, the larger of what the spec asks for and what the node has given is used.
	opts := podresources.PodResourcesOptions{UseStatusResources: true}
	Add(o.usage, computeUsage(podresources.PodRequests(pod, opts), podresources.PodLimits(pod, opts)))
}

// computeUsage puts requests and limits under the names that quotas have for them.
func computeUsage(requests, limits corev1.ResourceList) corev1.ResourceList {
	usage := corev1.ResourceList{}
	for name, amount := range requests {
		usage[corev1.DefaultResourceRequestsPrefix+name] = amount
		if !isExtended(string(name)) {
			usage[name] = amount
		}
	}
	for name, amount := range limits {
		if isCompute(string(name)) {
			usage["limits."+name] = amount
		}
	}
	return usage
}

// checkSpecified fails if hard limits CPU or memory, and a container of pod does not say how much it needs.
// It would otherwise use any amount, and count as none.
func checkSpecified(pod *corev1.Pod, hard corev1.ResourceList) error {
	if pod == nil || podresources.IsPodLevelResourcesSet(pod) {
		return nil
	}
	var missing []string
	for _, name := range []corev1.ResourceName{
		"cpu", "limits.cpu", "limits.memory", "memory", "requests.cpu", "requests.memory",
	} {
		if _, limited := hard[name]; !limited {
			continue
		}
		var containers []string
		for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			if _, ok := computeUsage(c.Resources.Requests, c.Resources.Limits)[name]; !ok {
				containers = append(containers, c.Name)
			}
		}
		if slices.Sort(containers); len(containers) > 0 {
			missing = append(missing, fmt.Sprintf("%s for: %s", name, strings.Join(containers, ",")))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("must specify %s", strings.Join(missing, "; "))
}
