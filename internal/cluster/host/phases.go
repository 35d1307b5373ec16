package host

import (
	"context"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// RunPhases runs phases of kubeadm init, such as "upload-config all", against the running cluster.
func (n *Node) RunPhases(ctx context.Context, step cluster.Step, seen *Observation, phases ...string) error {
	args, err := n.preparePhases(ctx, seen, phases...)
	if err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, phasesScript, args...)
}

// KubeProxyManifests returns kube-proxy's objects as kubeadm would make them.
func (n *Node) KubeProxyManifests(ctx context.Context, seen *Observation) ([]byte, error) {
	args, err := n.preparePhases(ctx, seen, "addon kube-proxy --print-manifest")
	if err != nil {
		return nil, err
	}
	return n.Conn.Run(ctx, ssh.Script(phasesScript, args...))
}

func (n *Node) preparePhases(ctx context.Context, seen *Observation, phases ...string) (args []string, err error) {
	target, program := n.target(seen)
	text := n.Kubeadm.Init(n.Host, seen.State.IP, seen.State.Network.IPv6, target.Tags)
	config := file{path: kubeadmFile, content: string(text)}
	return append([]string{program}, phases...), n.write(ctx, config)
}
