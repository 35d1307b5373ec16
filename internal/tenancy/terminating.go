package tenancy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// WhyTerminating says what blocks the deletion of a terminating namespace.
func WhyTerminating(ns *corev1.Namespace) string {
	var causes []string
	for _, condition := range ns.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			causes = append(causes, strings.Join(strings.Fields(condition.Message), " "))
		}
	}
	finalizers := append([]string{}, ns.Finalizers...)
	for _, finalizer := range ns.Spec.Finalizers {
		if finalizer != corev1.FinalizerKubernetes {
			finalizers = append(finalizers, string(finalizer))
		}
	}
	if len(finalizers) > 0 {
		causes = append(causes, "it has the finalizers "+shorten.List(finalizers))
	}
	still := "namespace " + ns.Name + " is still terminating"
	if len(causes) == 0 {
		return still
	}
	return shorten.Message(still + ": " + strings.Join(causes, "; "))
}
