package addons

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/operator/conditions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

const reasonEmptySelection = "EmptySelection"

// emptySelectionError keeps a typo in a selector or a label from removing an Addon's objects everywhere.
type emptySelectionError struct{ clusters []string }

func (e *emptySelectionError) Error() string {
	return fmt.Sprintf("clusterSelector no longer matches any cluster, so the objects stay on %s; fix the selector or "+
		"the clusters' labels, delete the Addon to remove the objects, or set deletionPolicy: Retain to leave them",
		shorten.List(e.clusters))
}

// completeStatus adds the count and the conditions to a status that has its revision, sources and clusters.
// invalid is the error in the Addon's sources or selector, if there is one.
func completeStatus(addon *v1alpha1.Addon, status v1alpha1.AddonStatus, invalid error) v1alpha1.AddonStatus {
	ready := rollout.InState(status.Clusters, v1alpha1.AddonReady)
	removing := rollout.InState(status.Clusters, v1alpha1.AddonRemoving)
	status.Ready = fmt.Sprintf("%d/%d", len(ready), len(status.Clusters)-len(removing))
	status.ObservedGeneration, status.Conditions = addon.Generation, slices.Clone(addon.Status.Conditions)
	state, reason, message := overallState(addon.Spec, status, invalid)
	if state != conditions.Paused {
		meta.RemoveStatusCondition(&status.Conditions, string(conditions.Paused))
	}
	conditions.SetState(&status.Conditions, addon.Generation, state, reason, message)
	return status
}

func overallState(
	spec v1alpha1.AddonSpec, status v1alpha1.AddonStatus, invalid error,
) (state conditions.State, reason, message string) {
	clusters := status.Clusters
	failed := rollout.InState(clusters, v1alpha1.AddonFailed)
	unfinished := rollout.InState(clusters, v1alpha1.AddonPending, v1alpha1.AddonProgressing, v1alpha1.AddonRemoving)
	returning := rollout.InState(clusters, v1alpha1.AddonRollingBack)
	stuck := slices.IndexFunc(clusters, func(c v1alpha1.AddonClusterStatus) bool {
		return c.State == v1alpha1.AddonRollingBack && c.Reason == v1alpha1.AddonRunFailed
	})
	switch {
	case spec.Paused:
		return conditions.Paused, "Paused", "spec.paused is true, so nothing is applied or removed"
	case errors.As(invalid, new(*emptySelectionError)):
		return conditions.Stalled, reasonEmptySelection, invalid.Error()
	case errors.As(invalid, new(*staleSourceError)):
		return conditions.Stalled, "SourceUnavailable", invalid.Error()
	case invalid != nil:
		return conditions.Stalled, "InvalidInput", invalid.Error()
	case status.RolledBack != nil && stuck >= 0:
		message = fmt.Sprintf("revision %s failed, and so does the rollback, which is retried; %s: %s",
			status.Revision, clusters[stuck].Name, clusters[stuck].Message)
		return conditions.Stalled, "RollbackFailed", message
	case status.RolledBack != nil && len(returning) > 0:
		return conditions.Reconciling, "RollingBack", fmt.Sprintf("rolling back %s, since revision %s failed on %s",
			shorten.List(returning), status.Revision, status.RolledBack.Message)
	case status.RolledBack != nil:
		return conditions.Stalled, "RolledBack", fmt.Sprintf("revision %s was rolled back, and is not tried again "+
			"until the content changes; it failed on %s", status.Revision, status.RolledBack.Message)
	case rollout.OverBudget(spec, clusters):
		message = fmt.Sprintf("failed on %s, and maxFailures is %d, so no further wave starts; %s: %s",
			shorten.List(failed), spec.Rollout.MaxFailures, failed[0], rollout.ByName(clusters)[failed[0]].Message)
		return conditions.Stalled, "FailureBudgetSpent", message
	case len(unfinished) > 0:
		message = "not finished on " + shorten.List(unfinished)
		if first := rollout.ByName(clusters)[unfinished[0]]; first.Message != "" {
			message += fmt.Sprintf("; %s: %s", first.Name, first.Message)
		}
		return conditions.Reconciling, "Progressing", message
	case len(failed) > 0:
		return conditions.Ready, "WithinFailureBudget", "failed on " + shorten.List(failed)
	case len(clusters) == 0:
		return conditions.Ready, "NoClusters", "the selector matches no cluster"
	default:
		return conditions.Ready, "Ready", ""
	}
}
