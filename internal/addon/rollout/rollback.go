package rollout

import (
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// markGood follows a wave that has ended within the failure budget. A later failure does not roll it back.
func markGood(clusters []v1alpha1.AddonClusterStatus) {
	for i, cluster := range clusters {
		if cluster.State == v1alpha1.AddonReady {
			clusters[i].LastGoodRevision = cluster.Revision
		}
	}
}

// rollBack returns the whole wave to its last good revision, if one of its clusters has failed and has such a revision.
// A cluster that fails at a revision that was good, as an unreachable one does, rolls nothing back.
func rollBack(status v1alpha1.AddonStatus) *v1alpha1.AddonRollback {
	isOnTrial := func(c v1alpha1.AddonClusterStatus) bool {
		return c.Revision == status.Revision && c.LastGoodRevision != "" && c.LastGoodRevision != c.Revision &&
			(c.State == v1alpha1.AddonReady || c.State == v1alpha1.AddonFailed)
	}
	first := slices.IndexFunc(status.Clusters, func(c v1alpha1.AddonClusterStatus) bool {
		return c.State == v1alpha1.AddonFailed && isOnTrial(c)
	})
	if first < 0 {
		return nil
	}
	cause := status.Clusters[first]
	for i, c := range status.Clusters {
		if isOnTrial(c) {
			c.Revision = c.LastGoodRevision
			status.Clusters[i] = Enter(c, v1alpha1.AddonRollingBack, "")
		}
	}
	holdRolledBack(status)
	return &v1alpha1.AddonRollback{
		Revision: status.Revision, Message: shorten.Message(cause.Name + ": " + cause.Message),
	}
}

func holdRolledBack(status v1alpha1.AddonStatus) {
	for i, cluster := range status.Clusters {
		if cluster.State == v1alpha1.AddonPending {
			status.Clusters[i].Message = "revision " + status.Revision + " was rolled back"
		}
	}
}
