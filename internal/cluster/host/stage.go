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
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// SnapshotDir holds the snapshot of etcd from before the latest upgrade.
const SnapshotDir = stateDir + "/snapshots"

// Stage imports new images, and puts each program that differs beside the one in use. Nothing restarts.
func (n *Node) Stage(ctx context.Context, step cluster.Step, seen *Observation, b *bundle.Bundle) error {
	in := &installation{Node: n, step: step, seen: seen, bundle: b}
	if err := in.pick(); err != nil {
		return err
	}
	stale := slices.Concat([]string{receiptFile}, slices.Collect(maps.Keys(in.share.programs)), slices.Collect(maps.Keys(seen.staged.Programs)))
	if err := n.removeSuccessors(ctx, stale); err != nil {
		return err
	}
	in.chooseUpdates()
	var send, claims []string
	for path, f := range in.share.programs {
		claims = append(claims, "programs", path)
		if seen.receipt.Programs[path] != f.SHA256 || !slices.Contains(seen.report["program"], path) {
			send = append(send, path)
		}
	}
	if err := n.claim(ctx, claims); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return in.sendPrograms(groupCtx, send, successor) })
	group.Go(func() error { return in.sendImages(groupCtx) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := in.tryStagedPrograms(ctx, send); err != nil {
		return err
	}
	if root := in.receipt.HAProxyRoot; root != seen.receipt.HAProxyRoot {
		if err := n.runStep(ctx, step.Action, haproxyScript+`unpack_haproxy "$@"`, in.share.haproxy.Name, root); err != nil {
			return err
		}
	}
	return n.write(ctx, jsonFile(successor(receiptFile), in.receipt))
}

// chooseUpdates narrows the host's share to what the step changes, and writes the receipt that will then be true.
func (in *installation) chooseUpdates() {
	given, offered := in.seen.receipt, in.share.receipt(in.Spec.Version)
	upgrade := given.Kubernetes != in.Spec.Version
	if in.receipt = offered; !upgrade {
		in.receipt, in.share.images = given, nil
	}
	offered.ContainerdMajor = given.ContainerdMajor // until a new one is asked
	taken := map[cluster.Component]bool{"": upgrade}
	for _, c := range cluster.HostPrograms() {
		installed, managed := in.seen.State.Installed[c]
		// An upgrade also replaces a build of the same version, such as the copy of a distribution's that adoption made.
		rebuilt := upgrade && c != cluster.HAProxy && (!managed || in.Spec.Pins[c] == "" && !versions.Older(offered.Versions[c], installed))
		if taken[c] = rebuilt || in.step.Versions[c] != installed; taken[c] {
			in.receipt = in.receipt.with(c, offered)
		} else {
			in.receipt = in.receipt.with(c, given)
		}
	}
	maps.DeleteFunc(in.share.programs, func(path string, _ bundle.File) bool { return !taken[componentOf(path)] })
	if image := in.share.haproxy; taken[cluster.HAProxy] && !upgrade {
		in.share.images, in.receipt.Images = []bundle.Image{image}, copyMap(given.Images)
		repository := strings.TrimSuffix(image.Name, image.Tag())
		maps.DeleteFunc(in.receipt.Images, func(name, _ string) bool { return strings.HasPrefix(name, repository) })
		in.receipt.Images[image.Name] = image.Digest
	}
}

// tryStagedPrograms makes sure that the new programs run on the host. Where the bundle does not tell a version,
// the program does, and it is dropped again unless it is sure to be no downgrade.
func (in *installation) tryStagedPrograms(ctx context.Context, sent []string) error {
	given := in.seen.receipt
	for c, program := range mainPrograms {
		if !slices.Contains(sent, program) {
			in.receipt.Versions[c] = cmp.Or(in.receipt.Versions[c], given.Versions[c])
			continue
		}
		reported, err := in.askVersion(ctx, successor(program))
		if err != nil {
			return err
		}
		if c == cluster.Containerd {
			in.receipt.ContainerdMajor = major(reported)
		}
		if in.receipt.Versions[c] != "" {
			continue
		}
		in.receipt.Versions[c] = reported
		if installed := in.seen.State.Installed[c]; installed != "" && (reported == "" || versions.Older(reported, installed)) {
			in.receipt = in.receipt.with(c, given)
			err := in.removeSuccessors(ctx, slices.DeleteFunc(slices.Clone(sent), func(path string) bool { return componentOf(path) != c }))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Node) removeSuccessors(ctx context.Context, paths []string) error {
	command := []string{"rm", "-f", "--"}
	for _, path := range paths {
		command = append(command, successor(path))
	}
	_, err := n.Conn.Run(ctx, ssh.Cmd(command...))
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
