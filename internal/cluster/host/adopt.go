package host

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// inspect examines a node that Pando did not create, and describes it as Adopt would leave it.
func (n *Node) inspect(ctx context.Context, o *Observation) error {
	etcd := ""
	if o.report.has("etcd-data") {
		etcd = "etcd"
	}
	command := ssh.Script(inspectScript, etcd)
	command.Stdin, command.Secret = bytes.NewReader(n.Kubeadm.Manifests(n.Host, o.State.IP, kubeadm.Tags{})), true
	output, err := n.Conn.Run(ctx, command)
	if err != nil {
		return fmt.Errorf("inspect it for adoption: %w", err)
	}
	o.inspection = parseReport(string(output))
	n.asAdopted(n.Host, o)
	return nil
}

// KubeadmDefaults returns the default configurations as kubeadm prints them on a host that is yet to be adopted.
func (o *Observation) KubeadmDefaults() []byte { return o.inspection.blob("defaults") }

// Adopt records the node as managed by Pando, and replaces its units with Pando's. Configure then restarts them.
// member is a host with Kubespray's etcd.service, from which etcd's CA is taken, or nil.
func (n *Node) Adopt(ctx context.Context, step cluster.Step, seen *Observation, member *Node) error {
	files := []file{jsonFile(stateDir+"/mark.next", step.Record), jsonFile(installRecordFile, seen.installed),
		revisionsFile(seen.State.Revisions), n.kernelScript()}
	entries := []string{"files", kernelScriptFile} // containerd's unit does not start without it
	var programs []string
	for _, service := range []string{containerdService, kubeletService} {
		f := unit(service)
		files = append(files, file{path: runDir + "/" + path.Base(f.path), content: f.content})
		entries = append(entries, "files", f.path, "restart", service)
	}
	for _, program := range slices.Sorted(maps.Keys(seen.installed.Programs)) {
		entries, programs = append(entries, "programs", program), append(programs, path.Base(program))
	}
	script, args := adoptScript, []string(nil)
	if seen.IsKubespray() {
		more, err := n.kubesprayFiles(ctx, seen, member)
		if err != nil {
			return err
		}
		files, script = append(files, more...), adoptKubesprayScript
		args = []string{fmt.Sprint(n.takesEncryptionKey(seen.inspection))}
	}
	if err := n.write(ctx, files...); err != nil {
		return err
	}
	if err := n.recordOwned(ctx, entries); err != nil {
		return err
	}
	args = append(args, strings.Join(n.keptKubeletArguments(n.Host, seen), " "), strings.Join(programs, " "))
	for _, f := range n.files(n.Host, traits{}) {
		args = append(args, f.path)
	}
	return n.runStep(ctx, step.Action, script, args...)
}
