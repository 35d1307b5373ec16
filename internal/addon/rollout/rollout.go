// Package rollout decides which clusters get an Addon's revision next, and when a wave is rolled back.
// It does no I/O. The operator keeps the progress in the Addon's status, and the command in memory.
package rollout

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// Target is a cluster as one Addon sees it.
type Target struct {
	Name     string
	Labels   labels.Set
	Selected bool
	// Kubeconfig is the version of its kubeconfig, or empty while there is none.
	Kubeconfig string
	Paused     bool
	// WaitsFor is a dependency that is not ready on the cluster.
	WaitsFor string
}

// Usable reports whether the cluster may be acted on at all.
func (t Target) Usable() bool { return t.Kubeconfig != "" && !t.Paused }

const pausedMessage = "the cluster is paused"

// Blocker says why a cluster may not get a new revision, or returns "".
func (t Target) Blocker() string {
	switch {
	case t.Kubeconfig == "":
		return "waiting for the Secret " + t.Name + "-kubeconfig"
	case t.Paused:
		return pausedMessage
	case t.WaitsFor != "":
		return "waiting for the Addon " + t.WaitsFor
	}
	return ""
}

// Advance returns status with the state that each cluster should be in, given the one that it is in.
// status.Revision is the revision to roll out.
func Advance(spec v1alpha1.AddonSpec, targets []Target, status v1alpha1.AddonStatus) v1alpha1.AddonStatus {
	if r := status.RolledBack; r != nil && (r.Revision != status.Revision || !spec.Rollout.RollbackOnFailure) {
		status.RolledBack = nil
	}
	known, listed := ByName(status.Clusters), make([]Target, 0, len(targets))
	status.Clusters = nil
	for _, t := range targets {
		cluster := known[t.Name]
		cluster.Name = t.Name
		switch {
		case t.Selected:
			cluster = selected(spec, t, cluster, status)
		case spec.DeletionPolicy == v1alpha1.AddonDelete && cluster.Revision != "" && t.Kubeconfig != "":
			cluster = removing(t, cluster)
		default:
			continue // its objects stay, it never had any, or its kubeconfig is gone
		}
		listed, status.Clusters = append(listed, t), append(status.Clusters, cluster)
	}
	ready := holdLaterStages(spec.Rollout.Stages, listed, status.Clusters)
	switch {
	case status.RolledBack != nil:
		holdRolledBack(status)
	case len(InState(status.Clusters, v1alpha1.AddonProgressing)) > 0:
	case OverBudget(spec, status.Clusters):
		status.RolledBack = rollBack(status)
	default:
		if spec.Rollout.RollbackOnFailure {
			markGood(status.Clusters)
		}
		for _, i := range ready[:min(waveSize(spec, listed), len(ready))] {
			status.Clusters[i] = Enter(status.Clusters[i], v1alpha1.AddonProgressing, "")
			status.Clusters[i].Revision = status.Revision
		}
	}
	return status
}

// selected makes a cluster Pending if it is yet to get the revision.
func selected(
	spec v1alpha1.AddonSpec, t Target, cluster v1alpha1.AddonClusterStatus, status v1alpha1.AddonStatus,
) v1alpha1.AddonClusterStatus {
	isCurrent := cluster.Revision == status.Revision
	if !spec.Rollout.RollbackOnFailure {
		cluster.LastGoodRevision = ""
	} else if cluster.State == v1alpha1.AddonReady && !isCurrent {
		cluster.LastGoodRevision = cluster.Revision
	}
	switch cluster.State {
	case v1alpha1.AddonRollingBack, v1alpha1.AddonRolledBack:
		if status.RolledBack != nil {
			return cluster
		}
	case v1alpha1.AddonReady, v1alpha1.AddonProgressing, v1alpha1.AddonFailed:
		if isCurrent && t.Kubeconfig != "" && (!t.Paused || cluster.State == v1alpha1.AddonReady) {
			return cluster
		}
	default:
	}
	cluster = Enter(cluster, v1alpha1.AddonPending, cmp.Or(t.Blocker(), "waiting for its wave"))
	if t.Paused {
		cluster.Reason = v1alpha1.AddonClusterPaused
	}
	return cluster
}

func removing(t Target, cluster v1alpha1.AddonClusterStatus) v1alpha1.AddonClusterStatus {
	if cluster.State != v1alpha1.AddonRemoving || cluster.Reason == v1alpha1.AddonClusterPaused {
		cluster = Enter(cluster, v1alpha1.AddonRemoving, "")
		cluster.LastGoodRevision = ""
	}
	if t.Paused {
		cluster.Reason, cluster.Message = v1alpha1.AddonClusterPaused, pausedMessage
	}
	return cluster
}

func waveSize(spec v1alpha1.AddonSpec, targets []Target) int {
	count := 0
	for _, t := range targets {
		if t.Selected {
			count++
		}
	}
	size, _ := intstr.GetScaledValueFromIntOrPercent(spec.Rollout.WaveSize, count, true) // It has been validated.
	return max(size, 1)
}

// Finish returns a cluster's status after a run that ended with err. note is the message if there was none.
func Finish(cluster v1alpha1.AddonClusterStatus, note string, err error) v1alpha1.AddonClusterStatus {
	succeeded, failed := v1alpha1.AddonReady, v1alpha1.AddonFailed
	switch cluster.State {
	case v1alpha1.AddonRollingBack, v1alpha1.AddonRolledBack:
		succeeded, failed = v1alpha1.AddonRolledBack, v1alpha1.AddonRollingBack
	case v1alpha1.AddonRemoving:
		succeeded, failed = cluster.State, cluster.State
	default:
	}
	if err == nil {
		return Enter(cluster, succeeded, note)
	}
	cluster = Enter(cluster, failed, err.Error())
	cluster.Reason = v1alpha1.AddonRunFailed
	return cluster
}

// Enter returns a cluster's status in a state, without the reason that it had before.
func Enter(c v1alpha1.AddonClusterStatus, state v1alpha1.AddonState, message string) v1alpha1.AddonClusterStatus {
	c.State, c.Reason, c.Message = state, "", shorten.Message(message)
	return c
}

// DroppedByEmptySelection returns the clusters that have the objects and are still there, if none is selected.
// Those that are already being removed do not count.
func DroppedByEmptySelection(targets []Target, before []v1alpha1.AddonClusterStatus) (names []string) {
	known := ByName(before)
	for _, t := range targets {
		if t.Selected {
			return nil
		}
		status := known[t.Name]
		if status.Revision != "" && status.State != v1alpha1.AddonRemoving && t.Kubeconfig != "" {
			names = append(names, t.Name)
		}
	}
	return names
}

func ByName(clusters []v1alpha1.AddonClusterStatus) map[string]v1alpha1.AddonClusterStatus {
	statuses := make(map[string]v1alpha1.AddonClusterStatus, len(clusters))
	for _, cluster := range clusters {
		statuses[cluster.Name] = cluster
	}
	return statuses
}

// InState returns the names of the clusters that are in one of states.
func InState(clusters []v1alpha1.AddonClusterStatus, states ...v1alpha1.AddonState) (names []string) {
	for _, cluster := range clusters {
		if slices.Contains(states, cluster.State) {
			names = append(names, cluster.Name)
		}
	}
	return names
}

// OverBudget reports whether more clusters have failed than maxFailures allows.
func OverBudget(spec v1alpha1.AddonSpec, clusters []v1alpha1.AddonClusterStatus) bool {
	return len(InState(clusters, v1alpha1.AddonFailed)) > int(spec.Rollout.MaxFailures)
}
