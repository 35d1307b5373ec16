package tenancy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// StillTerminating is the prefix of WhyTerminating's result. It is a wire format and must not change:
// an admission warning has no code, so `pando ns delete` of any release recognizes it by this prefix.
func StillTerminating(name string) string { return "namespace " + name + " is still terminating" }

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
	if len(causes) == 0 {
		return StillTerminating(ns.Name)
	}
	return shorten.Message(StillTerminating(ns.Name) + ": " + strings.Join(causes, "; "))
}
