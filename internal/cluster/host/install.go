package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// installation is one Install or Configure step.
type installation struct {
	*Node
	step    cluster.Step
	seen    *Observation
	bundle  *bundle.Bundle
	share   artifacts
	receipt installRecord
}

// Install gives the host the programs, images, files and services that it lacks, and nothing that it has.
// A host that lacks no program or image needs no bundle.
func (n *Node) Install(ctx context.Context, step cluster.Step, seen *Observation, b *bundle.Bundle) error {
	in := &installation{Node: n, step: step, seen: seen, bundle: b, receipt: seen.receipt}
	if step.Action == cluster.Install {
		if err := n.write(ctx, jsonFile(markFile, step.Record)); err != nil {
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
	group.Go(func() error {
		return in.sendPrograms(groupCtx, slices.DeleteFunc(slices.Clone(programs), partOfRuntime), inPlace)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if n.Spec.LocalProxy && (!slices.Equal(step.Backends, seen.State.Backends) || !seen.proxyIntact()) {
		if err := n.Balance(ctx, step); err != nil {
			return err
		}
	}
	if err := in.noteVersions(ctx); err != nil {
		return err
	}
	services := strings.Join(n.services(seen)[1:], " ")
	err = n.runStep(ctx, step.Action, servicesScript, in.share.haproxy.Name, in.receipt.HAProxyRoot, services)
	if err == nil && len(step.Components) > 0 {
		err = n.restore(ctx, step, step.Components)
	}
	if err != nil {
		return err
	}
	return n.write(ctx, jsonFile(receiptFile, in.receipt))
}

// pick sets the host's share of the bundle.
func (in *installation) pick() error {
	if in.bundle == nil {
		return errors.New("the host lacks programs or images, and no bundle is open")
	}
	platform, err := in.bundle.Platform(in.seen.State.Facts.Arch)
	if err != nil {
		return err
	}
	in.share = in.ResolvedSpec.share(in.Host, platform)
	maps.DeleteFunc(in.share.programs, func(path string, _ bundle.File) bool { return in.seen.othersProgram(path) })
	return nil
}

// choose picks the host's share of the bundle, and claims and returns the paths of the programs to send.
func (in *installation) choose(ctx context.Context) ([]string, error) {
	if in.step.Action == cluster.Configure && len(in.seen.State.MissingArtifacts) == 0 {
		return nil, nil
	}
	if err := in.pick(); err != nil {
		return nil, err
	}
	var send, claims []string
	if in.step.Action == cluster.Configure {
		send = in.chooseRepairs()
	} else {
		var err error
		if send, err = in.chooseChanged(ctx); err != nil {
			return nil, err
		}
	}
	for _, path := range send {
		claims = append(claims, "programs", path)
		if runByContainerd(path) {
			claims = append(claims, "restart", containerdService)
		}
	}
	if in.Spec.LocalProxy && !in.seen.hasHAProxy() {
		claims = append(claims, "restart", proxyService)
	}
	return send, in.claim(ctx, claims)
}

// chooseChanged returns the programs that a new host needs. What an earlier install left stays, if it is the same.
func (in *installation) chooseChanged(ctx context.Context) (send []string, err error) {
	in.receipt = in.share.receipt(in.Spec.Version)
	var sums []byte
	if have := in.seen.report["owned-programs"]; len(have) > 0 {
		if sums, err = in.Conn.Run(ctx, ssh.Cmd(append([]string{"sha256sum", "--"}, have...)...)); err != nil {
			return nil, err
		}
	}
	for path, f := range in.share.programs {
		if !slices.Contains(in.seen.report["program"], path) || !strings.Contains(string(sums), f.SHA256+"  "+path+"\n") {
			send = append(send, path)
		}
	}
	return send, nil
}

// chooseRepairs returns the programs that a node has lost. In all else it stays with what it runs.
func (in *installation) chooseRepairs() (send []string) {
	given, present := in.receipt, in.seen.report["program"]
	in.receipt = in.share.receipt(in.Spec.Version)
	if given.Format > 0 {
		in.receipt.PauseImage, in.receipt.Tags = given.PauseImage, given.Tags
	}
	if given.Format > 0 && in.seen.hasHAProxy() {
		in.receipt, in.share.haproxy = in.receipt.with(cluster.HAProxy, given), bundle.Image{}
	}
	// containerd and its shim must be of one build.
	wholeContainerd := slices.ContainsFunc(in.seen.State.MissingArtifacts, runByContainerd)
	for path := range in.share.programs {
		if !slices.Contains(present, path) || wholeContainerd && componentOf(path) == cluster.Containerd {
			send = append(send, path)
		} else {
			in.receipt.Programs[path] = given.Programs[path]
		}
	}
	for c, path := range mainPrograms {
		if !slices.Contains(send, path) {
			in.receipt.Versions[c] = given.Versions[c]
		}
	}
	return send
}

// runByContainerd reports whether containerd has to restart when the program changes.
func runByContainerd(program string) bool { return strings.HasPrefix(program, binDir+"containerd") }

// noteVersions asks the programs for the versions that the bundle does not tell.
func (in *installation) noteVersions(ctx context.Context) (err error) {
	for c, path := range mainPrograms {
		if _, ours := in.share.programs[path]; ours && in.receipt.Versions[c] == "" {
			if in.receipt.Versions[c], err = in.askVersion(ctx, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim records pairs of a list's name and an entry for it.
func (n *Node) claim(ctx context.Context, claims []string) error {
	_, err := n.Conn.Run(ctx, ssh.Script(claimScript, claims...))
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

// noteContainerd puts in the receipt which form of configuration containerd takes.
func (in *installation) noteContainerd(ctx context.Context, program string) error {
	version, err := in.askVersion(ctx, program)
	if err == nil && version == "" {
		return errors.New("`containerd --version` reports no version")
	}
	in.receipt.ContainerdMajor = major(version)
	return err
}

// major returns the first part of the version number in text, or 0.
func major(text string) int {
	first, _, _ := strings.Cut(versions.Number(text), ".")
	number, _ := strconv.Atoi(first)
	return number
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
	return in.runStep(ctx, in.step.Action, runtimeScript, remove...)
}

// sendImages streams the images that the host lacks straight into containerd.
func (in *installation) sendImages(ctx context.Context) error {
	if len(in.share.images) == 0 {
		return nil
	}
	table, err := in.Conn.Run(ctx, ssh.Cmd("ctr", "-n", "k8s.io", "images", "ls"))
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
	command := ssh.Script(`ctr -n k8s.io images import - >/dev/null
for image; do ctr -n k8s.io images label "$image" io.cri-containerd.pinned=pinned >/dev/null; done`, names...)
	if command.Stdin, err = in.bundle.ImageArchive(send...); err != nil {
		return err
	}
	_, err = in.Conn.Run(ctx, command)
	return err
}
