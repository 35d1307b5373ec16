package host

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

const (
	trialFile    = stateDir + "/trial.json"
	kubeadmPath  = "/usr/local/bin/kubeadm"
	kubeletFlags = "/var/lib/kubelet/kubeadm-flags.env"
	// recordFormat is the version of a receipt, a revision and a trial.
	recordFormat = 1
)

// revision is the first line of a component's good configuration.
type revision struct {
	Format   int              `json:"format"`
	Settings cluster.Settings `json:"settings"`
}

// revisionsFile tells the scripts which components to record as good, and at what.
func revisionsFile(revisions cluster.Revisions) file {
	var text strings.Builder
	for _, c := range append(cluster.StaticPods(), cluster.Kubelet) {
		if settings, ok := revisions[c]; ok {
			line, _ := json.Marshal(revision{recordFormat, settings}) // strings always encode
			fmt.Fprintf(&text, "%s %s\n", c, line)
		}
	}
	return file{path: runDir + "/revisions", content: text.String()}
}

// successor is where the next content of a file waits for its trial.
func successor(name string) string { return path.Dir(name) + "/." + path.Base(name) + ".pando-next" }

// target returns the receipt of the declared version, staged or in use, and the path of its kubeadm.
func (n *Node) target(seen *Observation) (installRecord, string) {
	if seen.receipt.Kubernetes != n.Spec.Version && seen.staged.Kubernetes == n.Spec.Version {
		return seen.staged, successor(kubeadmPath)
	}
	return seen.receipt, kubeadmPath
}

// Update is an update of a host that is yet to be kept or rolled back.
// Its record on the host lets a later run take it up.
type Update struct {
	node   *Node
	step   cluster.Step
	record cluster.UpdateInProgress
	// obsolete files and oldImages are needed only to roll back.
	obsolete, oldImages []string
	// haproxyRoot is set if the trial makes the other copies of HAProxy needless.
	haproxyRoot string
	// earlierCrashes are those of a kubelet that the trial leaves running.
	earlierCrashes int
}

// begin records a trial, and puts the successors of its files beside them.
func (n *Node) begin(ctx context.Context, step cluster.Step, seen *Observation, files []file, paths ...string) (*Update, error) {
	var claims []string
	for i, f := range files {
		paths, claims = append(paths, f.path), append(claims, "files", f.path)
		files[i].path = successor(f.path)
	}
	paths = slices.Compact(slices.Sorted(slices.Values(append(paths, seen.State.Update.Paths...))))
	trial := &Update{node: n, step: step, record: cluster.UpdateInProgress{
		Format: recordFormat, Version: n.Spec.Version, Components: step.Components, Paths: paths,
		Versions: step.Versions, RestartsPods: step.RestartsPods,
	}}
	if err := n.claim(ctx, claims); err != nil {
		return nil, err
	}
	if err := n.write(ctx, files...); err != nil {
		return nil, err
	}
	return trial, n.write(ctx, jsonFile(trialFile, trial.record))
}

// TryControlPlane restarts the step's static pods as declared. If it returns a Trial, that must be ended, error or not.
func (n *Node) TryControlPlane(ctx context.Context, step cluster.Step, seen *Observation) (*Update, error) {
	target, program := n.target(seen)
	if slices.Contains(step.Components, cluster.Etcd) {
		if err := versions.CheckEtcdPath(seen.State.EtcdTag, n.Kubeadm.EtcdTag(target.Tags)); err != nil {
			return nil, err
		}
	}
	stale, obsolete := n.compareFiles(n.Host, seen, seen.receipt)
	read := slices.DeleteFunc(stale, func(f file) bool {
		return !slices.ContainsFunc(step.Components, func(c cluster.Component) bool { return step.Revisions[c][kubeadm.FileKey(f.path)] != "" })
	})
	config := file{path: kubeadmFile, content: string(n.Kubeadm.Manifests(n.Host, seen.State.IP, target.Tags))}
	if err := n.write(ctx, config); err != nil {
		return nil, err
	}
	trial, err := n.begin(ctx, step, seen, read)
	if err != nil {
		return nil, err
	}
	for _, f := range obsolete {
		trial.obsolete = append(trial.obsolete, f.path)
	}
	args := append([]string{n.Host.Name, program, words(step.Components)}, trial.record.Paths...)
	return trial, n.runStep(ctx, step.Action, tryControlPlaneScript, args...)
}

// TryNode puts the node's staged programs in place, and restarts the step's services as declared.
// If it returns a Trial, that must be ended, error or not.
func (n *Node) TryNode(ctx context.Context, step cluster.Step, seen *Observation) (*Update, error) {
	var files []file
	var paths, oldImages []string
	target := seen.receipt
	if changes := target.Kubernetes != n.Spec.Version || !maps.Equal(step.Versions, seen.State.Installed); changes && seen.staged.Kubernetes == n.Spec.Version {
		target = seen.staged
		files, _ = n.compareFiles(n.Host, seen, target)
		paths = append(slices.Collect(maps.Keys(target.Programs)), receiptFile)
		for image := range seen.receipt.Images {
			if target.Images[image] == "" && !strings.HasSuffix(image, ":"+seen.State.EtcdTag) {
				oldImages = append(oldImages, image)
			}
		}
	}
	var kubelet, node string
	if step.RestartsPods {
		node = n.Host.Name
	}
	var crashes int
	var err error
	if slices.Contains(step.Components, cluster.Kubelet) {
		kubelet, paths = kubeletService, append(paths, kubeletFlags)
		err = n.write(ctx, file{path: kubeadmFile, content: string(n.Kubeadm.Upgrade())})
	} else if !step.RestartsPods {
		crashes, err = n.kubeletCrashes(ctx)
	}
	if err != nil {
		return nil, err
	}
	trial, err := n.begin(ctx, step, seen, files, paths...)
	if err != nil {
		return nil, err
	}
	trial.oldImages, trial.earlierCrashes = oldImages, crashes
	if slices.Contains(step.Components, cluster.HAProxy) {
		trial.haproxyRoot = target.HAProxyRoot
	}
	// The flags are not replaced by a successor, but are put back like the rest.
	replaced := slices.DeleteFunc(slices.Clone(trial.record.Paths), func(path string) bool { return path == kubeletFlags })
	return trial, n.runStep(ctx, step.Action, tryNodeScript, append([]string{kubelet, node}, replaced...)...)
}

// Keep ends the trial, and records all its components as good.
func (t *Update) Keep(ctx context.Context) error {
	err := t.keep(ctx, t.step.Revisions, append([]string{"end"}, t.record.Paths...)...)
	if err == nil && len(t.obsolete) > 0 {
		_, err = t.node.Conn.Run(ctx, ssh.Cmd(append([]string{"rm", "-f", "--"}, t.obsolete...)...))
	}
	if err == nil && t.haproxyRoot != "" {
		_, err = t.node.Conn.Run(ctx, ssh.Script(haproxyScript+`prune_haproxy "$1"`, t.haproxyRoot))
	}
	if err == nil && len(t.oldImages) > 0 {
		// Unpinned, they go when the kubelet needs the room and nothing runs them.
		const unpin = `for image; do ctr -n k8s.io images label "$image" io.cri-containerd.pinned= >/dev/null || true; done`
		_, err = t.node.Conn.Run(ctx, ssh.Script(unpin, t.oldImages...))
	}
	return err
}

// KeepEtcd takes etcd out of the trial. Once it works it stays, since its data may no longer suit the old version.
func (t *Update) KeepEtcd(ctx context.Context) error {
	t.record.Components = slices.DeleteFunc(slices.Clone(t.record.Components), func(c cluster.Component) bool { return c == cluster.Etcd })
	return t.keep(ctx, t.step.Revisions.Of(cluster.Etcd))
}

func (t *Update) keep(ctx context.Context, revisions cluster.Revisions, args ...string) error {
	if err := t.node.write(ctx, revisionsFile(revisions)); err != nil {
		return err
	}
	return t.node.runStep(ctx, t.step.Action, keepScript, args...)
}

// RollBack ends the trial, and puts back what last worked.
func (t *Update) RollBack(ctx context.Context) error {
	components := slices.DeleteFunc(slices.Clone(t.record.Components), func(c cluster.Component) bool {
		return slices.Contains(cluster.HostPrograms(), c) // these go back with their files
	})
	if slices.Contains(components, cluster.Etcd) && !slices.Contains(components, cluster.APIServer) {
		components = append(components, cluster.APIServer)
	}
	return t.node.restore(ctx, t.step, components, t.record.Paths...)
}

func (n *Node) restore(ctx context.Context, step cluster.Step, components []cluster.Component, paths ...string) error {
	allPods := ""
	if step.RestartsPods {
		allPods = "all"
	}
	args := append([]string{n.Host.Name, words(components), allPods}, paths...)
	return n.runStep(ctx, step.Action, rollBackScript, args...)
}

// Logs lists the log files that a static pod has written since the trial restarted it: one for each start.
func (t *Update) Logs(ctx context.Context, c cluster.Component) ([]string, error) {
	const script = `find /var/log/pods/kube-system_"$1-$2"_* -name '*.log' -newer /run/pando/tried 2>/dev/null | sort -V`
	output, err := t.node.Conn.Run(ctx, ssh.Script(script, string(c), t.node.Host.Name))
	return strings.Fields(string(output)), err
}

// Tail returns the end of a container's log, made fit to show.
func (t *Update) Tail(ctx context.Context, log string) string {
	// The lines only add to an error, so a failure to get them is not one of its own.
	output, _ := t.node.Conn.Run(ctx, ssh.Script(`tail -n 12 -- "$1" | cut -d' ' -f4- | cut -c-400`, log))
	return indent(redact(string(output)))
}

// KubeletCrashes counts how often systemd has had to start the kubelet again during the trial.
func (t *Update) KubeletCrashes(ctx context.Context) (int, error) {
	crashes, err := t.node.kubeletCrashes(ctx)
	return crashes - t.earlierCrashes, err
}

func (n *Node) kubeletCrashes(ctx context.Context) (crashes int, err error) {
	output, err := n.Conn.Run(ctx, ssh.Cmd("systemctl", "show", "-p", "NRestarts", "--value", kubeletService))
	if err == nil {
		_, err = fmt.Sscan(string(output), &crashes)
	}
	return crashes, err
}

// RunPhases runs phases of kubeadm init, such as "upload-config all", against the running cluster.
func (n *Node) RunPhases(ctx context.Context, step cluster.Step, seen *Observation, phases ...string) error {
	args, err := n.preparePhases(ctx, seen, phases...)
	if err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, publishScript, args...)
}

// KubeProxyManifests returns kube-proxy's objects as kubeadm would make them.
func (n *Node) KubeProxyManifests(ctx context.Context, seen *Observation) ([]byte, error) {
	args, err := n.preparePhases(ctx, seen, "addon kube-proxy --print-manifest")
	if err != nil {
		return nil, err
	}
	return n.Conn.Run(ctx, ssh.Script(publishScript, args...))
}

func (n *Node) preparePhases(ctx context.Context, seen *Observation, phases ...string) (args []string, err error) {
	target, program := n.target(seen)
	config := file{path: kubeadmFile, content: string(n.Kubeadm.Init(n.Host, seen.State.IP, target.Tags))}
	return append([]string{program}, phases...), n.write(ctx, config)
}

func words(components []cluster.Component) string {
	names := make([]string, len(components))
	for i, c := range components {
		names[i] = string(c)
	}
	return strings.Join(names, " ")
}
