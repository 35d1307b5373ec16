package host

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/keys"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// newKeysFile holds the keys of the rotation that is under way, on each control plane.
const newKeysFile = stateDir + "/rotation.json"

// rotationFiles exist on a control plane only during a rotation.
var rotationFiles = []string{newKeysFile, keys.SignerFile}

var (
	rotateScript         = script("revisions", "chains", "pods", "rotate")
	finishRotationScript = script("finish-rotation")
	readKeysScript       = script("read-keys")
	tokenHeadersScript   = script("token-headers")
)

// ReadKeys returns those of the files that the host has. They stay in memory.
func (n *Node) ReadKeys(ctx context.Context, paths ...string) (keys.Files, error) {
	command := ssh.Script(readKeysScript, paths...)
	command.Secret = true
	output, err := n.Conn.Run(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("read the keys of %s: %w", n.Host.Name, err)
	}
	r, files := parseReport(string(output)), keys.Files{}
	for _, path := range paths {
		if r.has(path) {
			files[path] = r.blob(path)
		}
	}
	return files, nil
}

// keysHost describes the host to package keys.
func keysHost(seen *Observation, life time.Duration) keys.Host {
	return keys.Host{Record: seen.State.Record, Now: time.Now().Add(seen.State.Facts.ClockOffset), Life: life}
}

// BeginRotation makes the new keys, and leaves them on this control plane. Nothing uses them yet.
func (n *Node) BeginRotation(ctx context.Context, step cluster.Step, seen *Observation) error {
	rotation := step.Record.Rotation
	files, err := n.ReadKeys(ctx, keys.Paths(rotation.Kind)...)
	if err != nil {
		return err
	}
	set, err := keys.Generate(rotation, files, keysHost(seen, n.Kubeadm.CALife()), n.Spec.ManagesEtcd())
	if err != nil {
		return err
	}
	return n.storeNewKeys(ctx, set)
}

func (n *Node) storeNewKeys(ctx context.Context, set *keys.Set) error {
	data, err := set.Encode()
	if err != nil {
		return err
	}
	return n.write(ctx, file{path: newKeysFile, content: string(data)})
}

// NewKeys returns the keys of a rotation, which this control plane has.
func (n *Node) NewKeys(ctx context.Context, rotation cluster.Rotation) (*keys.Set, error) {
	data, err := n.Conn.ReadFile(ctx, newKeysFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.Host.Name, err)
	}
	set, err := keys.Decode(data, rotation)
	if err != nil {
		return nil, fmt.Errorf("%s: read %s: %w", n.Host.Name, newKeysFile, err)
	}
	return set, nil
}

// RecordStep writes the host record of a step that has been seen to work.
func (n *Node) RecordStep(ctx context.Context, step cluster.Step) error {
	return n.write(ctx, jsonFile(hostRecordFile, step.Record))
}

// ChangeKeys takes the host's files to where the action leaves them, which is the step's or a later one,
// and returns when the step's components have stopped. The host's record shows the step as started.
func (n *Node) ChangeKeys(
	ctx context.Context, step cluster.Step, seen *Observation, set *keys.Set, action cluster.Action,
) error {
	files, err := n.ReadKeys(ctx, keys.Paths(set.Kind)...)
	if err != nil {
		return err
	}
	changes, err := set.Changes(action, files, keysHost(seen, step.CertificateLife))
	if err != nil {
		return err
	}
	intent, signer := seen.State.Record, ""
	if intent.ControlPlane && action == cluster.TrustNewKey {
		if err := n.storeNewKeys(ctx, set); err != nil {
			return err
		}
	}
	if intent.ControlPlane && set.Kind == cluster.CARotation {
		if signer = path.Base(keys.SignerFile); action == cluster.DropOldKey {
			signer = path.Base(keys.ClusterCAFile)
		}
	}
	if err := n.write(ctx, jsonFile(hostRecordFile, step.Intent(intent))); err != nil {
		return err
	}
	return n.replaceKeys(ctx, step, signer, changes)
}

// SyncCredentials gives the node the CA of a control plane and a certificate from it, and restarts its kubelet.
func (n *Node) SyncCredentials(ctx context.Context, step cluster.Step, seen *Observation, controlPlane *Node) error {
	paths := keys.Paths(cluster.CARotation)
	source, err := controlPlane.ReadKeys(ctx, paths...)
	if err != nil {
		return err
	}
	files, err := n.ReadKeys(ctx, paths...)
	if err != nil {
		return err
	}
	changes, err := keys.Sync(source, files, keysHost(seen, step.CertificateLife))
	if err != nil {
		return err
	}
	// Once the host has another CA, only its record shows which cluster it belongs to.
	if err := n.write(ctx, jsonFile(hostRecordFile, step.Intent(seen.State.Record))); err != nil {
		return err
	}
	return n.replaceKeys(ctx, step, "", changes)
}

func (n *Node) replaceKeys(ctx context.Context, step cluster.Step, signer string, changes []keys.Change) error {
	var components []string
	for _, c := range step.Components {
		components = append(components, string(c))
	}
	var files []file
	args := []string{n.Host.Name, strings.Join(components, " "), signer}
	for i, change := range changes {
		files = append(files, file{path: fmt.Sprint(runDir, "/keys/", i+1), content: string(change.Content)})
		args = append(args, change.Path)
	}
	if len(step.Restarts) == 0 { // Nothing reads these files yet.
		for i := range files {
			files[i].path = changes[i].Path
		}
		return n.write(ctx, files...)
	}
	if err := n.write(ctx, files...); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, rotateScript, args...)
}

// FinishRotation records the end of a rotation on a control plane, and removes the files that it needed.
func (n *Node) FinishRotation(ctx context.Context, step cluster.Step) error {
	if err := n.write(ctx, jsonFile(stateDir+"/mark.next", step.Record)); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, finishRotationScript, rotationFiles...)
}

// PodsWithOldTokens names the pods on the host that have a token which a rotation is about to make invalid.
func (n *Node) PodsWithOldTokens(ctx context.Context, set *keys.Set) ([]string, error) {
	output, err := n.Conn.Run(ctx, ssh.Script(tokenHeadersScript))
	return parseReport(string(output)).podsWithTokens(set.IsOldToken), err
}

func (r report) podsWithTokens(matches func(header string) bool) (pods []string) {
	for _, line := range r["token"] {
		name := word(line, 0)
		for _, pod := range r["pod"] {
			if named, found := strings.CutSuffix(pod, "_"+name); found {
				name = strings.Replace(named, "_", "/", 1)
			}
		}
		if matches(word(line, 1)) && !slices.Contains(pods, name) {
			pods = append(pods, name)
		}
	}
	return pods
}

// RecordUnchanged reports whether the host has come no further in any rotation since it was observed.
func (n *Node) RecordUnchanged(ctx context.Context, seen *Observation) (bool, error) {
	data, err := n.Conn.ReadFile(ctx, hostRecordFile)
	if err != nil {
		return false, err
	}
	record, err := parseHostRecord(data)
	return record.Keys == seen.State.Record.Keys && record.Rotation == seen.State.Record.Rotation, err
}
