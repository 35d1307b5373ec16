package addons

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// The conditions, as kstatus reads them.
const (
	conditionReady       = "Ready"
	conditionReconciling = "Reconciling"
	conditionStalled     = "Stalled"
)

// input is what a status is about, besides the spec.
type input struct {
	revision string
	sources  []v1alpha1.AddonSourceStatus
}

const reasonEmptySelection = "EmptySelection"

// emptySelectionError keeps a typo in a selector or a label from removing an Addon's objects everywhere.
type emptySelectionError struct{ clusters []string }

func (e *emptySelectionError) Error() string {
	return fmt.Sprintf("clusterSelector no longer picks any cluster, so the objects stay on %s; fix the selector or "+
		"the clusters' labels, delete the Addon to remove the objects, or set deletionPolicy: Retain to leave them",
		shorten.List(e.clusters))
}

// summarize returns an Addon's whole status. fault is what is wrong with its sources or its selector, if anything is.
func summarize(
	addon *v1alpha1.Addon, in input, clusters []v1alpha1.AddonClusterStatus, fault error,
) v1alpha1.AddonStatus {
	ready, failed := inState(clusters, v1alpha1.AddonReady), inState(clusters, v1alpha1.AddonFailed)
	unfinished := inState(clusters, v1alpha1.AddonPending, v1alpha1.AddonProgressing, v1alpha1.AddonRemoving)
	status := v1alpha1.AddonStatus{
		ObservedGeneration: addon.Generation, Revision: in.revision, Sources: in.sources, Clusters: clusters,
		Ready:      fmt.Sprintf("%d/%d", len(ready), len(clusters)-len(inState(clusters, v1alpha1.AddonRemoving))),
		Conditions: slices.Clone(addon.Status.Conditions),
	}
	var abnormal, reason, message string
	switch {
	case errors.As(fault, new(*emptySelectionError)):
		abnormal, reason, message = conditionStalled, reasonEmptySelection, fault.Error()
	case fault != nil:
		abnormal, reason, message = conditionStalled, "InvalidInput", fault.Error()
	case overBudget(addon.Spec, clusters):
		abnormal, reason = conditionStalled, "FailureBudgetSpent"
		message = fmt.Sprintf("failed on %s, and maxFailures is %d, so no further wave starts; %s: %s",
			shorten.List(failed), addon.Spec.Rollout.MaxFailures, failed[0], byName(clusters)[failed[0]].Message)
	case len(unfinished) > 0:
		abnormal, reason, message = conditionReconciling, "Progressing", "not finished on "+shorten.List(unfinished)
		if first := byName(clusters)[unfinished[0]]; first.Message != "" {
			message += fmt.Sprintf("; %s: %s", first.Name, first.Message)
		}
	case len(failed) > 0:
		reason, message = "WithinFailureBudget", "failed on "+shorten.List(failed)
	case len(clusters) == 0:
		reason, message = "NoClusters", "the selector picks no cluster"
	default:
		reason = "Ready"
	}
	condition := metav1.Condition{Type: conditionReady, Status: metav1.ConditionTrue, Reason: reason, Message: shorten.Message(message), ObservedGeneration: addon.Generation}
	if abnormal != "" {
		condition.Status = metav1.ConditionFalse
	}
	meta.SetStatusCondition(&status.Conditions, condition)
	for _, condition.Type = range []string{conditionReconciling, conditionStalled} {
		if condition.Status = metav1.ConditionTrue; condition.Type == abnormal {
			meta.SetStatusCondition(&status.Conditions, condition)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, condition.Type)
		}
	}
	return status
}
