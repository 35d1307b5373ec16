package addons

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/clusterapi"
)

// target is a cluster as one Addon sees it.
type target struct {
	name     string
	selected bool
	// kubeconfig is the version of its kubeconfig Secret, or empty while there is none.
	kubeconfig string
	paused     bool
	// waitsFor is a dependency that is not ready on the cluster.
	waitsFor string
}

// usable reports whether the operator may act on the cluster at all.
func (t target) usable() bool { return t.kubeconfig != "" && !t.paused }

const pausedMessage = "the cluster is paused"

// blocker says why a cluster may not get a new revision, or returns "".
func (t target) blocker() string {
	switch {
	case t.kubeconfig == "":
		return "waiting for the Secret " + t.name + clusterapi.KubeconfigSuffix
	case t.paused:
		return pausedMessage
	case t.waitsFor != "":
		return "waiting for the Addon " + t.waitsFor
	}
	return ""
}

// advance returns the state that each cluster should be in, given the one that it is in. It does no I/O.
func advance(
	spec v1alpha1.AddonSpec, revision string, targets []target, before []v1alpha1.AddonClusterStatus,
) []v1alpha1.AddonClusterStatus {
	var after []v1alpha1.AddonClusterStatus
	var eligible []int
	selected, busy, known := 0, false, byName(before)
	for _, t := range targets {
		status := known[t.name]
		status.Name = t.name
		removable := spec.DeletionPolicy == v1alpha1.AddonDelete && status.Revision != "" && t.kubeconfig != ""
		switch {
		case !t.selected && !removable:
			continue // its objects stay, it never had any, or its kubeconfig is gone
		case !t.selected:
			if status.State != v1alpha1.AddonRemoving || status.Message == pausedMessage {
				status.State, status.Message = v1alpha1.AddonRemoving, ""
			}
			if t.paused {
				status.Message = pausedMessage
			}
		case status.Revision != revision, status.State == v1alpha1.AddonRemoving, status.State == v1alpha1.AddonPending,
			t.kubeconfig == "", t.paused && status.State != v1alpha1.AddonReady:
			status.State, status.Message = v1alpha1.AddonPending, cmp.Or(t.blocker(), "waiting for its wave")
			if t.blocker() == "" {
				eligible = append(eligible, len(after))
			}
		}
		if t.selected {
			selected++
		}
		busy = busy || status.State == v1alpha1.AddonProgressing
		after = append(after, status)
	}
	if !busy && !overBudget(spec, after) {
		// The schema has validated the size.
		size, _ := intstr.GetScaledValueFromIntOrPercent(spec.Rollout.WaveSize, selected, true)
		for _, i := range eligible[:min(max(size, 1), len(eligible))] {
			after[i].State, after[i].Revision, after[i].Message = v1alpha1.AddonProgressing, revision, ""
		}
	}
	return after
}

// droppedByEmptySelection returns the clusters that have the objects and are still there, if none is selected.
// Those that are already being removed do not count.
func droppedByEmptySelection(targets []target, before []v1alpha1.AddonClusterStatus) (names []string) {
	known := byName(before)
	for _, t := range targets {
		if t.selected {
			return nil
		}
		status := known[t.name]
		if status.Revision != "" && status.State != v1alpha1.AddonRemoving && t.kubeconfig != "" {
			names = append(names, t.name)
		}
	}
	return names
}

func byName(clusters []v1alpha1.AddonClusterStatus) map[string]v1alpha1.AddonClusterStatus {
	statuses := make(map[string]v1alpha1.AddonClusterStatus, len(clusters))
	for _, cluster := range clusters {
		statuses[cluster.Name] = cluster
	}
	return statuses
}

func inState(clusters []v1alpha1.AddonClusterStatus, states ...v1alpha1.AddonState) (names []string) {
	for _, cluster := range clusters {
		if slices.Contains(states, cluster.State) {
			names = append(names, cluster.Name)
		}
	}
	return names
}

func overBudget(spec v1alpha1.AddonSpec, clusters []v1alpha1.AddonClusterStatus) bool {
	return len(inState(clusters, v1alpha1.AddonFailed)) > int(spec.Rollout.MaxFailures)
}
