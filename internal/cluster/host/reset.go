package host

import (
	"cmp"
	"context"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// UndoJoin takes back an init or a join that did not finish. The programs and the images stay.
func (n *Node) UndoJoin(ctx context.Context, seen *Observation) error {
	record := seen.State.Record
	undone := cluster.HostRecord{Format: cluster.HostRecordFormat, Cluster: record.Cluster, Node: record.Node,
		Phase: cluster.Reserved}
	if err := n.write(ctx, jsonFile(stateDir+"/mark.undone", undone)); err != nil {
		return err
	}
	return n.removeKubernetes(ctx, cluster.UndoJoin, seen, undoScript)
}

// Reset takes off the host all that Pando and the cluster put there. It does without `kubeadm reset`,
// which deletes through a volume that it fails to unmount.
func (n *Node) Reset(ctx context.Context, seen *Observation) error {
	if record := seen.State.Record; record.Phase == cluster.Joined || record.Phase == cluster.Joining {
		record.Phase = cluster.Leaving
		if err := n.write(ctx, jsonFile(hostRecordFile, record)); err != nil {
			return err
		}
	}
	return n.removeKubernetes(ctx, cluster.Reset, seen, uninstallScript)
}

// removeKubernetes goes by the host record, not by the spec, which may have changed since.
func (n *Node) removeKubernetes(ctx context.Context, action cluster.Action, seen *Observation, script string) error {
	record := seen.State.Record
	args := []string{record.EtcdDir}
	if record.Phase != cluster.Reserved {
		args = append(args, seen.kubeadmFilesToRemove()...)
	}
	return n.runStep(ctx, action, script, args...)
}

// kubeadmFilesToRemove leaves out the files that the spec declares.
func (o *Observation) kubeadmFilesToRemove() []string {
	declared := func(path string) bool { return slices.Contains(o.report["owned-files"], path) }
	return slices.DeleteFunc(kubeadmFiles(o.State.Record), declared)
}

// kubeadmFiles lists what an init or a join leaves under /etc/kubernetes. Anything else there is someone else's.
func kubeadmFiles(record cluster.HostRecord) []string {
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
	if record.ControlPlane {
		add("/etc/kubernetes", []string{"admin", "super-admin", "controller-manager", "scheduler"}, ".conf")
		add(kubeadm.ManifestsDir, []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}, ".yaml")
		add(kubeadm.PKIDir,
			[]string{"apiserver", "apiserver-kubelet-client", "front-proxy-ca", "front-proxy-client"}, ".crt", ".key")
		add(kubeadm.PKIDir, []string{"ca.key", "sa.key", "sa.pub"}, "")
		paths = slices.Concat(paths, []string{kubeadm.EncryptionFile}, rotationFiles)
	}
	if record.HasEtcdKeys() {
		add(kubeadm.ManifestsDir, []string{"etcd"}, ".yaml")
		add(kubeadm.PKIDir, []string{"apiserver-etcd-client", "etcd/ca", "etcd/server", "etcd/peer",
			"etcd/healthcheck-client"}, ".crt", ".key")
	}
	return paths
}

// SetAside takes a control plane or a member out of its cluster as UndoJoin does, but keeps its etcd data.
func (n *Node) SetAside(ctx context.Context, step cluster.Step, seen *Observation) error {
	if err := n.write(ctx, jsonFile(stateDir+"/mark.undone", step.Record)); err != nil {
		return err
	}
	dir := cmp.Or(seen.State.Record.EtcdDir, n.Spec.EtcdDir)
	args := append([]string{dir, ""}, seen.kubeadmFilesToRemove()...)
	return n.runStep(ctx, step.Action, setAsideScript, args...)
}
