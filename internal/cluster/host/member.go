package host

import (
	"context"
	"fmt"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// kubeadmFor returns the configuration from which a step renders the host's static pods.
func (n *Node) kubeadmFor(step cluster.Step) *kubeadm.Config {
	return n.Kubeadm.WithEtcdServers(step.Revisions[cluster.APIServer][cluster.EtcdServersKey])
}

// PrepareMember records that the node is being added to etcd. One that is no control plane then takes etcd's CA
// from peer, which is one.
func (n *Node) PrepareMember(ctx context.Context, step cluster.Step, peer *Node) error {
	intent := step.Record
	intent.EtcdJoining = true
	if err := n.write(ctx, jsonFile(hostRecordFile, intent)); err != nil || intent.ControlPlane {
		return err
	}
	files, err := peer.read(ctx, kubeadm.EtcdCAFiles)
	if err != nil {
		return fmt.Errorf("take etcd's CA from %s: %w", peer.Host.Name, err)
	}
	return n.write(ctx, files...)
}

// StartMember starts a member that has been announced to those peers. It does not wait for it.
func (n *Node) StartMember(ctx context.Context, step cluster.Step, seen *Observation, peers string) error {
	config := n.Kubeadm.WithInitialCluster(peers).Manifests(n.Host, step.Record.IP, seen.installed.Tags)
	if err := n.write(ctx, file{path: kubeadmFile, content: string(config)}); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, addMemberScript)
}

// KeepMember records that the node's member has joined.
func (n *Node) KeepMember(ctx context.Context, step cluster.Step) error {
	if err := n.write(ctx, revisionsFile(step.Revisions), jsonFile(stateDir+"/mark.next", step.Record)); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, keepMemberScript)
}

// ClearMember stops a member that has been removed from etcd, and deletes its data.
// A control plane keeps etcd's certificates, since its API server needs them.
func (n *Node) ClearMember(ctx context.Context, step cluster.Step, seen *Observation) error {
	if err := n.write(ctx, jsonFile(stateDir+"/mark.next", step.Record)); err != nil {
		return err
	}
	args := []string{n.Host.Name, seen.State.Record.EtcdDir}
	if !step.Record.HasEtcdKeys() {
		for _, name := range []string{"ca", "server", "peer", "healthcheck-client"} {
			args = append(args, kubeadm.PKIDir+"/etcd/"+name+".crt", kubeadm.PKIDir+"/etcd/"+name+".key")
		}
	}
	return n.runStep(ctx, step.Action, clearMemberScript, args...)
}
