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

// inspect takes a closer look at a node that Pando did not make, and describes it as Adopt would leave it.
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

// Adopt records the node as Pando's, and puts Pando's units in the place of its own. Configure then restarts them.
func (n *Node) Adopt(ctx context.Context, step cluster.Step, seen *Observation) error {
	files := []file{jsonFile(stateDir+"/mark.next", step.Record), jsonFile(receiptFile, seen.receipt), revisionsFile(seen.State.Revisions)}
	var claims, programs []string
	for _, service := range []string{containerdService, kubeletService} {
		f := unit(service)
		files = append(files, file{path: runDir + "/" + path.Base(f.path), content: f.content})
		claims = append(claims, "files", f.path, "restart", service)
	}
	for _, program := range slices.Sorted(maps.Keys(seen.receipt.Programs)) {
		claims, programs = append(claims, "programs", program), append(programs, path.Base(program))
	}
	if err := n.write(ctx, files...); err != nil {
		return err
	}
	if err := n.claim(ctx, claims); err != nil {
		return err
	}
	args := []string{strings.Join(kubeletArguments(seen.inspection), " "), strings.Join(programs, " ")}
	for _, f := range n.files(n.Host, traits{}) {
		args = append(args, f.path)
	}
	return n.runStep(ctx, step.Action, adoptScript, args...)
}
