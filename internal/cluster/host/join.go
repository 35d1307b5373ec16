package host

import (
	"context"
	"fmt"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

const (
	kubeadmFile      = runDir + "/kubeadm.yaml"
	certificatesFile = runDir + "/certificates.yaml"
	manifestsFile    = runDir + "/manifests.yaml"
	discoveryFile    = runDir + "/discovery.conf"
)

// Init creates the cluster on this host.
func (n *Node) Init(ctx context.Context, step cluster.Step, seen *Observation) error {
	config := n.Kubeadm.Init(n.Host, step.Record.IP, step.Record.IPv6, seen.installed.Tags)
	files := []file{{path: kubeadmFile, content: string(config)}}
	if n.Kubeadm.OwnEncryption {
		files = append(files, file{path: kubeadm.EncryptionFile, content: string(kubeadm.NewEncryption())})
	}
	return n.runKubeadm(ctx, step, cluster.Initializing, files, "init", "--skip-token-print")
}

// Join makes the host a node, given a kubeconfig with a bootstrap token.
// A control plane first takes the cluster's keys from peer, which is one already. peerEtcd is the tag that etcd runs.
func (n *Node) Join(
	ctx context.Context, step cluster.Step, seen *Observation, discovery []byte, peer *Node, peerEtcd string,
) error {
	var files []file
	var patches string
	if n.Host.ControlPlane {
		var err error
		if files, err = peer.read(ctx, n.Kubeadm.SharedFiles()); err != nil {
			return fmt.Errorf("take the cluster's keys from %s: %w", peer.Host.Name, err)
		}
		// kubeadm would ask for the patch release that the cluster was made with, which a later bundle does not hold.
		tag := seen.installed.Tags.Etcd
		if patch := n.Kubeadm.EtcdImagePatch(tag); patch != nil && versions.Minor(tag) == versions.Minor(peerEtcd) {
			patches = kubeadm.PatchDir
			files = append(files, file{path: patches + "/etcd+json.json", content: string(patch)})
		}
	}
	joinConfig := n.Kubeadm.Join(n.Host, step.Record.IP, step.Record.IPv6, discoveryFile, patches)
	files = append(files,
		file{path: kubeadmFile, content: string(joinConfig)},
		file{path: discoveryFile, content: string(discovery)})
	command := []string{"join"}
	if step.Revisions[cluster.APIServer][cluster.EtcdServersKey] != "" {
		config := n.kubeadmFor(step).Manifests(n.Host, step.Record.IP, seen.installed.Tags)
		files = append(files, file{path: manifestsFile, content: string(config)})
		command = append(command, "--skip-phases="+n.Kubeadm.PhasesOfOwnMember())
	}
	return n.runKubeadm(ctx, step, cluster.Joining, files, command...)
}

// runKubeadm records the intent, and runs kubeadm in a unit that records the outcome.
func (n *Node) runKubeadm(
	ctx context.Context, step cluster.Step, phase cluster.Phase, files []file, command ...string,
) error {
	intent := step.Record
	intent.Phase = phase
	if err := n.write(ctx, jsonFile(hostRecordFile, intent)); err != nil {
		return err
	}
	files = append(files, jsonFile(stateDir+"/mark.next", step.Record), revisionsFile(step.Revisions))
	files = append(files, n.kubeletPatch()...)
	if n.Host.ControlPlane {
		config := n.Kubeadm.Certificates(n.Host, step.Record.IP, kubeadm.PKIDir)
		files = append(files, file{path: certificatesFile, content: string(config)})
	}
	if err := n.write(ctx, files...); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, kubeadmScript, command...)
}

// kubeletPatch returns the file from which kubeadm takes the kubelet's settings for the host's pool, if it has one.
func (n *Node) kubeletPatch() []file {
	patch := n.Kubeadm.KubeletPatch(n.Host)
	if patch == nil {
		return nil
	}
	return []file{{path: kubeadm.PatchDir + "/kubeletconfiguration+merge.json", content: string(patch)}}
}
