package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/bundle"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/remote"
)

// installation is one Install or Configure step.
type installation struct {
	*Node
	step    cluster.Step
	seen    *Observation
	bundle  *bundle.Bundle
	share   share
	receipt receipt
}

// Install gives the host the programs, images, files and services that it lacks, and nothing that it has.
// A host that lacks no program or image needs no bundle.
func (n *Node) Install(ctx context.Context, step cluster.Step, seen *Observation, b *bundle.Bundle) error {
	in := &installation{Node: n, step: step, seen: seen, bundle: b, receipt: seen.receipt}
	if step.Action == cluster.Install {
		if err := n.write(ctx, jsonFile(markFile, step.Mark)); err != nil {
			return err
		}
	}
	programs, err := in.choose(ctx)
	if err != nil {
		return err
	}
	runtime := slices.DeleteFunc(slices.Clone(programs), func(path string) bool { return !partOfRuntime(path) })
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := in.sendPrograms(groupCtx, runtime, inPlace); err != nil {
			return err
		}
		if err := in.startRuntime(groupCtx); err != nil {
			return err
		}
		return in.sendImages(groupCtx)
	})
	group.Go(func() error { return in.sendPrograms(groupCtx, slices.DeleteFunc(programs, partOfRuntime), inPlace) })
	if err := group.Wait(); err != nil {
		return err
	}
	if n.Spec.LocalProxy && (!slices.Equal(step.Backends, seen.State.Backends) || !seen.proxyIntact()) {
		if err := n.Balance(ctx, step); err != nil {
			return err
		}
	}
	err = n.runStep(ctx, step.Action, asset("scripts/services.sh"), in.share.haproxy, strings.Join(n.services(seen)[1:], " "))
	if err == nil && len(step.Components) > 0 {
		err = n.restore(ctx, step.Action, step.Components)
	}
	if err != nil {
		return err
	}
	return n.write(ctx, jsonFile(receiptFile, in.receipt))
}

// pick sets the host's share of the bundle.
func (in *installation) pick() error {
	if in.bundle == nil {
		return errors.New("the host lacks programs or images, and no bundle is open; run the command again")
	}
	platform, err := in.bundle.Platform(in.seen.State.Facts.Arch)
	if err != nil {
		return err
	}
	in.share = in.Blueprint.share(in.Host, platform)
	maps.DeleteFunc(in.share.programs, func(path string, _ bundle.File) bool { return in.seen.othersProgram(path) })
	return nil
}

// choose picks the host's share of the bundle, and claims and returns the paths of the programs to send.
func (in *installation) choose(ctx context.Context) ([]string, error) {
	if in.step.Action == cluster.Configure && len(in.seen.State.Lacks) == 0 {
		return nil, nil
	}
	err := in.pick()
	if err != nil {
		return nil, err
	}
	given := in.receipt
	if in.receipt = in.share.receipt(in.Spec.Version); in.step.Action == cluster.Configure && given.Format > 0 {
		in.receipt.PauseImage, in.receipt.Tags = given.PauseImage, given.Tags // a node stays with what it runs
	}

	// What an earlier install left stays, if it is the same.
	var sums []byte
	if have := in.seen.report["owned-programs"]; in.step.Action == cluster.Install && len(have) > 0 {
		if sums, err = in.Conn.Run(ctx, remote.Cmd(append([]string{"sha256sum", "--"}, have...)...)); err != nil {
			return nil, err
		}
	}
	var send, claims []string
	for path, f := range in.share.programs {
		if slices.Contains(in.seen.report["program"], path) &&
			(in.step.Action == cluster.Configure || strings.Contains(string(sums), f.SHA256+"  "+path+"\n")) {
			continue
		}
		send, claims = append(send, path), append(claims, "programs", path)
		if in.step.Action == cluster.Install && partOfRuntime(path) {
			claims = append(claims, "restart", containerdService)
		}
	}
	return send, in.claim(ctx, claims)
}

// claim records pairs of a list's name and an entry for it.
func (n *Node) claim(ctx context.Context, claims []string) error {
	_, err := n.Conn.Run(ctx, remote.Script(asset("scripts/claim.sh"), claims...))
	return err
}

func inPlace(path string) string { return path }

func (in *installation) sendPrograms(ctx context.Context, paths []string, destination func(string) string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(3)
	for _, path := range paths {
		group.Go(func() error {
			f := in.share.programs[path]
			content, err := in.bundle.OpenFile(f)
			if err != nil {
				return err
			}
			return in.Conn.WriteFile(ctx, destination(path), 0o755, content, f.Size)
		})
	}
	return group.Wait()
}

var containerdVersionPattern = regexp.MustCompile(` v?(\d+)\.\d+\.\d+`)

// noteContainerd puts in the receipt which form of configuration containerd takes.
func (in *installation) noteContainerd(ctx context.Context, program string) error {
	output, err := in.Conn.Run(ctx, remote.Cmd(program, "--version"))
	if err != nil {
		return err
	}
	version := containerdVersionPattern.FindSubmatch(output)
	if version == nil {
		return fmt.Errorf("no version in the output of containerd --version: %q", output)
	}
	in.receipt.ContainerdMajor, err = strconv.Atoi(string(version[1]))
	return err
}

// startRuntime writes the files that are stale, and starts containerd.
func (in *installation) startRuntime(ctx context.Context) error {
	if err := in.noteContainerd(ctx, "containerd"); err != nil {
		return err
	}
	stale, obsolete := in.filesToMend(in.Host, in.seen, in.receipt)
	var claims, remove []string
	for _, f := range slices.Concat(stale, obsolete) {
		claims = append(claims, "files", f.path)
		if f.reader != "" {
			claims = append(claims, "restart", f.reader)
		}
	}
	for _, f := range obsolete {
		remove = append(remove, f.path)
	}
	if err := in.claim(ctx, claims); err != nil {
		return err
	}
	if err := in.write(ctx, stale...); err != nil {
		return err
	}
	return in.runStep(ctx, in.step.Action, asset("scripts/chains.sh", "scripts/runtime.sh"), remove...)
}

// sendImages streams the images that the host lacks straight into containerd.
func (in *installation) sendImages(ctx context.Context) error {
	if len(in.share.images) == 0 {
		return nil
	}
	table, err := in.Conn.Run(ctx, remote.Cmd("ctr", "-n", "k8s.io", "images", "ls"))
	if err != nil {
		return err
	}
	have := pinnedImages(strings.Split(string(table), "\n"))
	var send []bundle.Image
	var names []string
	for _, image := range in.share.images {
		if have[image.Name] == "" || in.step.Action == cluster.Install && have[image.Name] != image.Digest {
			send, names = append(send, image), append(names, image.Name)
		}
	}
	if len(send) == 0 {
		return nil
	}
	// Garbage collection spares pinned images, which could not be pulled again.
	command := remote.Script(`ctr -n k8s.io images import - >/dev/null
for image; do ctr -n k8s.io images label "$image" io.cri-containerd.pinned=pinned >/dev/null; done`, names...)
	if command.Stdin, err = in.bundle.ImageArchive(send...); err != nil {
		return err
	}
	_, err = in.Conn.Run(ctx, command)
	return err
}
