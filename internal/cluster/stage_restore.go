package cluster

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// restoreBackup sets every control plane and member aside, and brings one control plane back from the backup.
// The others then look like wiped hosts, which the later stages join again.
func restoreBackup(s *snapshot) Decision {
	backup := s.op.Restore
	others := s.names(func(h *hostView) bool {
		return h.hasStartedJoin() && h.ClusterID() != "" && h.ClusterID() != backup.clusterID()
	})
	if len(others) > 0 {
		return block(Problem{
			Reason: "the backup is of another cluster: its CA is not the one on " + shorten.List(others),
			Remedy: "use a backup of this cluster; or, to replace the cluster, run `pando cluster delete` first",
		})
	}
	var d Decision
	if s.running(Restore) {
		return d
	}
	for _, h := range s.hosts {
		if h.reached() && h.Record.HasStaticPods() && !h.busy() {
			step := h.step(SetAside, "its API server must not outlive the data that a backup replaces")
			if dir := h.Record.EtcdDir; dir != "" {
				step.Reason = "a backup takes the place of its etcd data, which is kept in " + dir
			}
			step.Destroys = "its containers, with their emptyDir volumes"
			step.Record = newHostRecord(s.spec.Name, h.Name, Reserved)
			step.Record.Restore = backup.ID
			d.Steps = append(d.Steps, step)
		}
	}
	if len(d.Steps) > 0 || s.any(func(h *hostView) bool { return h.Record.HasStaticPods() && h.busy() }) {
		return d
	}
	first := firstControlPlane(s)
	if first.busy() {
		return d
	}
	step := installStep(s, first)
	if installed(s, first) {
		step = joinStep(s, first, Restore, "from the backup of "+backup.Taken.UTC().Format(time.RFC3339))
		step.Destroys, step.RestoredNodes = "all changes to the cluster since then", restoredNodes(s)
		step.Record, step.RestoredCA = backup.withKeys(step.Record), backup.CA
	}
	step.Record.Restore = backup.ID
	return take(step)
}

// restoredNodes predicts the Nodes in the backup, and assumes that they are as declared.
func restoredNodes(s *snapshot) map[string]Node {
	nodes := map[string]Node{}
	for _, name := range s.op.Restore.Nodes {
		if h := s.host(name); h != nil {
			nodes[name] = Node{
				IP: h.address(), PodCIDR: h.Subnet, ControlPlane: h.ControlPlane, Version: s.spec.Version,
				Labels: h.Labels, Taints: h.Taints, Managed: h.ManagedLabels(),
				IPv6: h.Network.IPv6, IPv6PodCIDR: h.Network.IPv6Subnet,
			}
		}
	}
	return nodes
}

// checkUnreachedForRestore refuses to restore beside a host that may still be running the old cluster.
func checkUnreachedForRestore(h *hostView) []Problem {
	switch {
	case h.Reach == Refused && h.wanted():
		return []Problem{loginRefused(h)}
	case (h.ControlPlane || h.Etcd) && h.wanted():
		return []Problem{h.problem(h.Error,
			"bring it back; or make sure that it stays off, and set its state to absent")}
	}
	return nil
}

// checkWorkersForRestore refuses a backup that is older than a worker's kubelet. Control planes are reinstalled.
func checkWorkersForRestore(s *snapshot) []Problem {
	target := version.MustParseSemantic(s.spec.Version)
	newer := s.names(func(h *hostView) bool {
		current, err := version.ParseSemantic(h.Revisions[Kubelet][VersionKey])
		return h.joined() && !h.Record.HasStaticPods() && err == nil && current.GreaterThan(target)
	})
	if len(newer) == 0 {
		return nil
	}
	return []Problem{{
		Reason: fmt.Sprintf("the kubelet on %s is newer than the backup's %s, and cannot be downgraded",
			shorten.List(newer), s.spec.Version),
		Remedy: "remove those hosts with state: absent, or wipe them, before the restore; they can then rejoin",
	}}
}
