package host

import (
	"context"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// Undo takes back an init or a join that did not finish. The programs and the images stay.
func (n *Node) Undo(ctx context.Context, seen *Observation) error {
	mark := seen.State.Record
	undone := cluster.HostRecord{Format: cluster.HostRecordFormat, Cluster: mark.Cluster, Node: mark.Node, Phase: cluster.Reserved}
	if err := n.write(ctx, jsonFile(stateDir+"/mark.undone", undone)); err != nil {
		return err
	}
	return n.scrub(ctx, cluster.UndoJoin, seen, undoScript)
}

// Reset takes off the host all that Pando and the cluster put there. It does without `kubeadm reset`,
// which deletes through a volume that it fails to unmount.
func (n *Node) Reset(ctx context.Context, seen *Observation) error {
	if mark := seen.State.Record; mark.Phase == cluster.Joined || mark.Phase == cluster.Joining {
		mark.Phase = cluster.Leaving
		if err := n.write(ctx, jsonFile(markFile, mark)); err != nil {
			return err
		}
	}
	return n.scrub(ctx, cluster.Reset, seen, uninstallScript)
}

// scrub goes by the host's mark, not by the spec, which may have changed since.
func (n *Node) scrub(ctx context.Context, action cluster.Action, seen *Observation, script string) error {
	mark := seen.State.Record
	args := []string{mark.EtcdDir}
	if mark.Phase != cluster.Reserved {
		declared := func(path string) bool { return slices.Contains(seen.report["owned-files"], path) }
		args = append(args, slices.DeleteFunc(kubeadmFiles(mark), declared)...)
	}
	return n.runStep(ctx, action, script, args...)
}

// kubeadmFiles lists what an init or a join leaves under /etc/kubernetes. Anything else there is someone else's.
func kubeadmFiles(mark cluster.HostRecord) []string {
	var paths []string
	add := func(dir string, names []string, suffixes ...string) {
		for _, name := range names {
			for _, suffix := range suffixes {
				paths = append(paths, dir+"/"+name+suffix)
			}
		}
	}
	add("/etc/kubernetes", []string{"kubelet", "bootstrap-kubelet"}, ".conf")
	add(kubeadm.PKIDir, []string{"ca"}, ".crt")
	if mark.ControlPlane {
		add("/etc/kubernetes", []string{"admin", "super-admin", "controller-manager", "scheduler"}, ".conf")
		add(kubeadm.ManifestsDir, []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}, ".yaml")
		add(kubeadm.PKIDir, []string{"apiserver", "apiserver-kubelet-client", "front-proxy-ca", "front-proxy-client"}, ".crt", ".key")
		add(kubeadm.PKIDir, []string{"ca.key", "sa.key", "sa.pub"}, "")
		paths = append(paths, kubeadm.EncryptionFile)
	}
	if mark.EtcdDir != "" {
		add(kubeadm.ManifestsDir, []string{"etcd"}, ".yaml")
		add(kubeadm.PKIDir, []string{"apiserver-etcd-client", "etcd/ca", "etcd/server", "etcd/peer", "etcd/healthcheck-client"}, ".crt", ".key")
	}
	return paths
}
