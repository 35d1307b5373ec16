package tenancy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// StillTerminating starts what WhyTerminating says. Admission sends that as a warning, and `pando ns delete`
// knows it by these words, so they may not change.
func StillTerminating(name string) string { return "namespace " + name + " is still terminating" }

// WhyTerminating says what keeps a namespace that has been deleted from going.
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
