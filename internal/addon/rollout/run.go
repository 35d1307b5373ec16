package rollout

import "github.com/pando-k8s/pando/api/v1alpha1"

// Wave brings each cluster to its Revision, and returns an error or nil for each.
// Their State is Progressing or RollingBack.
type Wave func([]v1alpha1.AddonClusterStatus) []error

// Run takes a rollout as far as it goes without a retry, and returns where it has ended.
func Run(spec v1alpha1.AddonSpec, targets []Target, status v1alpha1.AddonStatus, wave Wave) v1alpha1.AddonStatus {
	for {
		wasRolledBack := status.RolledBack != nil
		status = Advance(spec, targets, status)
		var due []v1alpha1.AddonClusterStatus
		var indexes []int
		for i, cluster := range status.Clusters {
			if cluster.State == v1alpha1.AddonProgressing || cluster.State == v1alpha1.AddonRollingBack {
				due, indexes = append(due, cluster), append(indexes, i)
			}
		}
		if len(due) == 0 || wasRolledBack {
			return status
		}
		for i, err := range wave(due) {
			status.Clusters[indexes[i]] = Finish(due[i], "", err)
		}
	}
}
