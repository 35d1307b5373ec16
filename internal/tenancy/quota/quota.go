// Package quota has the rules of SubtreeQuotas: what an object uses, and whether more fits. It does no I/O.
package quota

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// ExceededError says that a request does not fit. Its lists have only the resources that would pass their limit.
type ExceededError struct {
	// Quota is the kind, and then NAMESPACE/NAME.
	Quota                 string
	Requested, Used, Hard corev1.ResourceList
}

// Error has the form of a ResourceQuota's refusal, which clients such as CI runners look for in order to retry.
func (e *ExceededError) Error() string {
	return fmt.Sprintf("exceeded quota: %s, requested: %s, used: %s, limited: %s",
		e.Quota, format(e.Requested), format(e.Used), format(e.Hard))
}

// Check returns an *ExceededError if more, added to q's status.used, passes a limit in its spec.
// A resource of which nothing more is requested never does, even if it is over its limit already.
func Check(q *v1alpha1.SubtreeQuota, more corev1.ResourceList) error {
	return check("SubtreeQuota "+q.Namespace+"/"+q.Name, q.Spec.Hard, q.Status.Used, more)
}

func check(quota string, limits, use, more corev1.ResourceList) error {
	over := &ExceededError{
		Quota: quota, Requested: corev1.ResourceList{}, Used: corev1.ResourceList{}, Hard: corev1.ResourceList{},
	}
	for name, hard := range limits {
		requested, used := more[name], use[name]
		total := used.DeepCopy()
		total.Add(requested)
		if requested.Sign() > 0 && total.Cmp(hard) > 0 {
			over.Requested[name], over.Used[name], over.Hard[name] = requested, used, hard
		}
	}
	if len(over.Hard) == 0 {
		return nil
	}
	return over
}

// Summary returns the use of each limit, as in "pods: 3/10, requests.cpu: 500m/2". What is not counted yet is "?".
func Summary(q *v1alpha1.SubtreeQuota) string {
	var parts []string
	for _, name := range names(q.Spec.Hard) {
		hard, used := q.Spec.Hard[name], "?"
		if counted, ok := q.Status.Used[name]; ok {
			used = counted.String()
		}
		parts = append(parts, fmt.Sprintf("%s: %s/%s", name, used, hard.String()))
	}
	return strings.Join(parts, ", ")
}

func format(list corev1.ResourceList) string {
	var parts []string
	for _, name := range names(list) {
		amount := list[name]
		parts = append(parts, fmt.Sprintf("%s=%s", name, amount.String()))
	}
	return strings.Join(parts, ",")
}

func names(list corev1.ResourceList) []corev1.ResourceName { return slices.Sorted(maps.Keys(list)) }
