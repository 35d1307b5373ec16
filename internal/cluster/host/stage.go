package host

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/transfer"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// SnapshotDir holds the snapshot of etcd from before the latest upgrade.
const SnapshotDir = stateDir + "/snapshots"

// Stage imports new images, and puts each program that differs beside the one in use. Nothing restarts.
func (n *Node) Stage(
	ctx context.Context, step cluster.Step, seen *Observation, b *bundle.Bundle, transfers *transfer.Exchange,
) error {
	in := &installation{Node: n, step: step, seen: seen, bundle: b, transfers: transfers}
	if err := in.loadArtifacts(); err != nil {
		return err
	}
	stale := slices.Concat([]string{installRecordFile}, slices.Collect(maps.Keys(in.artifacts.programs)),
		slices.Collect(maps.Keys(seen.staged.Programs)))
	if err := in.removeStaged(ctx, stale); err != nil {
		return err
	}
	in.chooseUpdates()
	var send, entries []string
	for path, f := range in.artifacts.programs {
		entries = append(entries, "programs", path)
		if seen.installed.Programs[path] != f.SHA256 || !slices.Contains(seen.report["program"], path) {
			send = append(send, path)
		}
	}
	if err := n.recordOwned(ctx, entries); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return in.sendPrograms(groupCtx, send, stagedPath) })
	group.Go(func() error { return in.sendImages(groupCtx) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := in.checkStagedPrograms(ctx, send); err != nil {
		return err
	}
	if root := in.record.HAProxyRoot; root != seen.installed.HAProxyRoot {
		unpack := haproxyScript + `unpack_haproxy "$@"`
		if err := n.runStep(ctx, step.Action, unpack, in.artifacts.haproxy.Name, root); err != nil {
			return err
		}
	}
	return n.write(ctx, jsonFile(stagedPath(installRecordFile), in.record))
}

// chooseUpdates narrows the artifacts to what the step changes, and builds the install record for after the update.
func (in *installation) chooseUpdates() {
	current, offered := in.seen.installed, in.artifacts.toRecord(in.Spec.Version)
	upgrade := current.Kubernetes != in.Spec.Version
	if in.record = offered; !upgrade {
		in.record, in.artifacts.images = current, nil
	}
	offered.ContainerdMajor = current.ContainerdMajor // until a new one is asked
	taken := map[cluster.Component]bool{"": upgrade}
	for _, c := range cluster.HostPrograms() {
		installed, managed := in.seen.State.Installed[c]
		// An upgrade also replaces a build of the same version, such as a distribution's that adoption copied.
		replaceable := in.Spec.Pins[c] == "" && !versions.Older(offered.Versions[c], installed)
		rebuilt := upgrade && c != cluster.HAProxy && (!managed || replaceable)
		if taken[c] = rebuilt || in.step.Versions[c] != installed; taken[c] {
			in.record = in.record.with(c, offered)
		} else {
			in.record = in.record.with(c, current)
		}
	}
	maps.DeleteFunc(in.artifacts.programs, func(path string, _ bundle.File) bool { return !taken[componentOf(path)] })
	if image := in.artifacts.haproxy; taken[cluster.HAProxy] && !upgrade {
		in.artifacts.images, in.record.Images = []bundle.Image{image}, copyMap(current.Images)
		repository := strings.TrimSuffix(image.Name, image.Tag())
		maps.DeleteFunc(in.record.Images, func(name, _ string) bool { return strings.HasPrefix(name, repository) })
		in.record.Images[image.Name] = image.Digest
	}
}

// checkStagedPrograms makes sure that the new programs run on the host. Where the bundle does not list a version,
// the program is asked for it, and the program is discarded if it could be a downgrade.
func (in *installation) checkStagedPrograms(ctx context.Context, sent []string) error {
	current := in.seen.installed
	for c, program := range mainPrograms {
		if !slices.Contains(sent, program) {
			in.record.Versions[c] = cmp.Or(in.record.Versions[c], current.Versions[c])
			continue
		}
		reported, err := in.askVersion(ctx, stagedPath(program))
		if err != nil {
			return err
		}
		if c == cluster.Containerd {
			in.record.ContainerdMajor = major(reported)
		}
		if in.record.Versions[c] != "" {
			continue
		}
		in.record.Versions[c] = reported
		installed := in.seen.State.Installed[c]
		if installed != "" && (reported == "" || versions.Older(reported, installed)) {
			in.record = in.record.with(c, current)
			discarded := slices.DeleteFunc(slices.Clone(sent), func(path string) bool { return componentOf(path) != c })
			err := in.removeStaged(ctx, discarded)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *installation) removeStaged(ctx context.Context, paths []string) error {
	var staged []string
	for _, path := range paths {
		staged = append(staged, stagedPath(path))
	}
	in.transfers.Forget(in.Host.Name, staged)
	_, err := in.Conn.Run(ctx, ssh.Cmd(append([]string{"rm", "-f", "--"}, staged...)...))
	return err
}

// SaveSnapshot keeps what take writes as the host's one snapshot, if take succeeds.
func (n *Node) SaveSnapshot(ctx context.Context, take func(io.Writer) error) error {
	reader, writer := io.Pipe()
	taken := make(chan error, 1)
	go func() {
		taken <- take(writer)
		writer.Close()
	}()
	command := ssh.Script(`umask 077; mkdir -p "$1"; cat >"$1/.partial"; sync -d "$1/.partial"`, SnapshotDir)
	command.Stdin = reader
	_, err := n.Conn.Run(ctx, command)
	reader.Close()
	if err := errors.Join(err, <-taken); err != nil {
		return err
	}
	const finish = `cd "$1"; mv .partial "$2"; find . -name 'before-*.db' ! -name "$2" -delete; sync -d .`
	_, err = n.Conn.Run(ctx, ssh.Script(finish, SnapshotDir, "before-"+n.Spec.Version+".db"))
	return err
}
