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
	"github.com/pando-k8s/pando/internal/redact"
)

const (
	updateRecordFile = stateDir + "/trial.json"
	kubeadmPath      = "/usr/local/bin/kubeadm"
	kubeletFlags     = "/var/lib/kubelet/kubeadm-flags.env"
	// recordFormat is the format of an install record, a revision and an update record.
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

// stagedPath is where the next content of a file waits for its update.
func stagedPath(name string) string { return path.Dir(name) + "/." + path.Base(name) + ".pando-next" }

// target returns the install record of the declared version, staged or in use, and the path of its kubeadm.
func (n *Node) target(seen *Observation) (installRecord, string) {
	if seen.installed.Kubernetes != n.Spec.Version && seen.staged.Kubernetes == n.Spec.Version {
		return seen.staged, stagedPath(kubeadmPath)
	}
	return seen.installed, kubeadmPath
}

// Update is an update of a host that has yet to be committed or rolled back.
// Its record on the host lets a later run resume it.
type Update struct {
	node   *Node
	step   cluster.Step
	record cluster.UpdateInProgress
	// obsolete files and oldImages are needed only to roll back.
	obsolete, oldImages []string
	// haproxyRoot is set if the update makes the other copies of HAProxy obsolete.
	haproxyRoot string
	// earlierCrashes are those of a kubelet that the update leaves running.
	earlierCrashes int
}

// beginUpdate stages the new files, and records that an update is in progress.
func (n *Node) beginUpdate(
	ctx context.Context, step cluster.Step, seen *Observation, files []file, paths ...string,
) (*Update, error) {
	var entries []string
	for i, f := range files {
		paths, entries = append(paths, f.path), append(entries, "files", f.path)
		files[i].path = stagedPath(f.path)
	}
	paths = slices.Compact(slices.Sorted(slices.Values(append(paths, seen.State.Update.Paths...))))
	update := &Update{node: n, step: step, record: cluster.UpdateInProgress{
		Format: recordFormat, Version: n.Spec.Version, Components: step.Components, Paths: paths,
		Versions: step.Versions, RestartsPods: step.RestartsPods,
	}}
	if err := n.recordOwned(ctx, entries); err != nil {
		return nil, err
	}
	if err := n.write(ctx, files...); err != nil {
		return nil, err
	}
	return update, n.write(ctx, jsonFile(updateRecordFile, update.record))
}

// UpdateControlPlane restarts the step's static pods as declared.
// If it returns an Update, even with an error, that must be committed or rolled back.
func (n *Node) UpdateControlPlane(ctx context.Context, step cluster.Step, seen *Observation) (*Update, error) {
	target, program := n.target(seen)
	if slices.Contains(step.Components, cluster.Etcd) {
		if err := versions.CheckEtcdPath(seen.State.EtcdTag, n.Kubeadm.EtcdTag(target.Tags)); err != nil {
			return nil, err
		}
	}
	stale, obsolete := n.compareFiles(n.Host, seen, seen.installed)
	read := slices.DeleteFunc(stale, func(f file) bool {
		reads := func(c cluster.Component) bool { return step.Revisions[c][kubeadm.FileKey(f.path)] != "" }
		return !slices.ContainsFunc(step.Components, reads)
	})
	config := file{path: kubeadmFile, content: string(n.kubeadmFor(step).Manifests(n.Host, seen.State.IP, target.Tags))}
	if err := n.write(ctx, config); err != nil {
		return nil, err
	}
	update, err := n.beginUpdate(ctx, step, seen, read)
	if err != nil {
		return nil, err
	}
	for _, f := range obsolete {
		update.obsolete = append(update.obsolete, f.path)
	}
	args := append([]string{n.Host.Name, program, words(step.Components)}, update.record.Paths...)
	return update, n.runStep(ctx, step.Action, updateControlPlaneScript, args...)
}

// UpdateNode puts the node's staged programs in place, and restarts the step's services as declared.
// If it returns an Update, even with an error, that must be committed or rolled back.
func (n *Node) UpdateNode(ctx context.Context, step cluster.Step, seen *Observation) (*Update, error) {
	var files []file
	var paths, oldImages []string
	target := seen.installed
	changes := target.Kubernetes != n.Spec.Version || !maps.Equal(step.Versions, seen.State.Installed)
	if changes && seen.staged.Kubernetes == n.Spec.Version {
		target = seen.staged
		files, _ = n.compareFiles(n.Host, seen, target)
		paths = append(slices.Collect(maps.Keys(target.Programs)), installRecordFile)
		for image := range seen.installed.Images {
			if target.Images[image] == "" && !strings.HasSuffix(image, ":"+seen.State.EtcdTag) {
				oldImages = append(oldImages, image)
			}
		}
	}
	var kubelet string
	var crashes int
	var err error
	if slices.Contains(step.Components, cluster.Kubelet) {
		kubelet, paths = kubeletService, append(paths, kubeletFlags)
		config := file{path: kubeadmFile, content: string(n.Kubeadm.Upgrade(n.Host))}
		err = n.write(ctx, append(n.kubeletPatch(), config)...)
	} else if !step.RestartsPods {
		crashes, err = n.kubeletCrashes(ctx)
	}
	if err != nil {
		return nil, err
	}
	update, err := n.beginUpdate(ctx, step, seen, files, paths...)
	if err != nil {
		return nil, err
	}
	update.oldImages, update.earlierCrashes = oldImages, crashes
	if slices.Contains(step.Components, cluster.HAProxy) {
		update.haproxyRoot = target.HAProxyRoot
	}
	// kubeadm rewrites the flags in place, so they have no staged version, but they are rolled back like the rest.
	isFlags := func(path string) bool { return path == kubeletFlags }
	replaced := slices.DeleteFunc(slices.Clone(update.record.Paths), isFlags)
	args := append([]string{n.Host.Name, kubelet, podsToStop(step)}, replaced...)
	return update, n.runStep(ctx, step.Action, updateNodeScript, args...)
}

// podsToStop tells the scripts which pods to stop while the kubelet is down.
func podsToStop(step cluster.Step) string {
	switch {
	case step.RestartsPods:
		return "all"
	case step.RestartsControlPlane:
		return "static"
	}
	return ""
}

// Commit ends the update, and records all its components as good.
func (u *Update) Commit(ctx context.Context) error {
	err := u.commit(ctx, u.step.Revisions, append([]string{"end"}, u.record.Paths...)...)
	if err == nil && len(u.obsolete) > 0 {
		_, err = u.node.Conn.Run(ctx, ssh.Cmd(append([]string{"rm", "-f", "--"}, u.obsolete...)...))
	}
	if err == nil && u.haproxyRoot != "" {
		_, err = u.node.Conn.Run(ctx, ssh.Script(haproxyScript+`prune_haproxy "$1"`, u.haproxyRoot))
	}
	if err == nil && len(u.oldImages) > 0 {
		// Unpinned, they go when the kubelet needs the room and nothing runs them.
		const unpin = `for image; do
ctr -n k8s.io images label "$image" io.cri-containerd.pinned= >/dev/null || true; done`
		_, err = u.node.Conn.Run(ctx, ssh.Script(unpin, u.oldImages...))
	}
	return err
}

// CommitEtcd commits etcd alone. Once it works it is never rolled back,
// since its data may no longer suit the old version.
func (u *Update) CommitEtcd(ctx context.Context) error {
	isEtcd := func(c cluster.Component) bool { return c == cluster.Etcd }
	u.record.Components = slices.DeleteFunc(slices.Clone(u.record.Components), isEtcd)
	return u.commit(ctx, u.step.Revisions.Of(cluster.Etcd))
}

func (u *Update) commit(ctx context.Context, revisions cluster.Revisions, args ...string) error {
	if err := u.node.write(ctx, revisionsFile(revisions)); err != nil {
		return err
	}
	return u.node.runStep(ctx, u.step.Action, commitScript, args...)
}

// RollBack ends the update, and puts back what last worked.
func (u *Update) RollBack(ctx context.Context) error {
	components := slices.DeleteFunc(slices.Clone(u.record.Components), func(c cluster.Component) bool {
		return slices.Contains(cluster.HostPrograms(), c) // these go back with their files
	})
	withAPIServer := u.node.Host.ControlPlane && slices.Contains(components, cluster.Etcd)
	if withAPIServer && !slices.Contains(components, cluster.APIServer) {
		components = append(components, cluster.APIServer)
	}
	return u.node.rollBack(ctx, u.step, components, u.record.Paths...)
}

func (n *Node) rollBack(ctx context.Context, step cluster.Step, components []cluster.Component, paths ...string) error {
	args := append([]string{n.Host.Name, words(components), podsToStop(step)}, paths...)
	return n.runStep(ctx, step.Action, rollBackScript, args...)
}

// Logs lists the log files that a static pod has written since the update restarted it: one for each start.
func (u *Update) Logs(ctx context.Context, c cluster.Component) ([]string, error) {
	const script = `find /var/log/pods/kube-system_"$1-$2"_* -name '*.log' -newer /run/pando/tried 2>/dev/null |
sort -V`
	output, err := u.node.Conn.Run(ctx, ssh.Script(script, string(c), u.node.Host.Name))
	return strings.Fields(string(output)), err
}

// Tail returns the end of a container's log, redacted and indented.
func (u *Update) Tail(ctx context.Context, log string) string {
	// The lines only add to an error, so a failure to get them is ignored.
	output, _ := u.node.Conn.Run(ctx, ssh.Script(tailScript, log))
	return indent(redact.Log(string(output)))
}

// KubeletCrashes counts how often systemd has had to start the kubelet again during the update.
func (u *Update) KubeletCrashes(ctx context.Context) (int, error) {
	crashes, err := u.node.kubeletCrashes(ctx)
	return crashes - u.earlierCrashes, err
}

func (n *Node) kubeletCrashes(ctx context.Context) (crashes int, err error) {
	output, err := n.Conn.Run(ctx, ssh.Cmd("systemctl", "show", "-p", "NRestarts", "--value", kubeletService))
	if err == nil {
		_, err = fmt.Sscan(string(output), &crashes)
	}
	return crashes, err
}

func words(components []cluster.Component) string {
	names := make([]string, len(components))
	for i, c := range components {
		names[i] = string(c)
	}
	return strings.Join(names, " ")
}
