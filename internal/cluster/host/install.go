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
	"github.com/pando-k8s/pando/internal/cluster/transfer"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// installation is one Install or Configure step.
type installation struct {
	*Node
	step      cluster.Step
	seen      *Observation
	bundle    *bundle.Bundle
	transfers *transfer.Exchange
	artifacts artifacts
	record    installRecord
}

// Install gives the host the programs, images, files and services that it lacks, and nothing that it has.
// A host that lacks no program or image needs no bundle.
func (n *Node) Install(
	ctx context.Context, step cluster.Step, seen *Observation, b *bundle.Bundle, transfers *transfer.Exchange,
) error {
	in := &installation{Node: n, step: step, seen: seen, bundle: b, transfers: transfers, record: seen.installed}
	if step.Action == cluster.Install {
		if err := n.write(ctx, jsonFile(hostRecordFile, step.Record)); err != nil {
			return err
		}
	}
	programs, err := in.choosePrograms(ctx)
	if err != nil {
		return err
	}
	runtime := slices.DeleteFunc(slices.Clone(programs), func(path string) bool { return !partOfRuntime(path) })
	// The import of images takes longest, so nothing competes with what it waits for.
	if err := in.sendPrograms(ctx, runtime, inPlace); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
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
	if n.Spec.LocalProxy && (!slices.Equal(step.Backends, seen.State.Backends) || !n.proxyIntact(n.Host, seen)) {
		if err := n.SetProxyBackends(ctx, step); err != nil {
			return err
		}
	}
	if err := in.recordVersions(ctx); err != nil {
		return err
	}
	services := strings.Join(n.services(seen)[1:], " ")
	err = n.runStep(ctx, step.Action, servicesScript, in.artifacts.haproxy.Name, in.record.HAProxyRoot, services)
	if err == nil && len(step.Components) > 0 {
		err = n.rollBack(ctx, step, step.Components)
	}
	if err != nil {
		return err
	}
	return n.write(ctx, jsonFile(installRecordFile, in.record))
}

// loadArtifacts selects the part of the bundle that the host needs.
func (in *installation) loadArtifacts() error {
	if in.bundle == nil {
		return errors.New("the host lacks programs or images, and no bundle is open")
	}
	platform, err := in.bundle.Platform(in.seen.State.Facts.Arch)
	if err != nil {
		return err
	}
	in.artifacts = in.ResolvedSpec.artifactsFor(in.Host, platform)
	maps.DeleteFunc(in.artifacts.programs, func(path string, _ bundle.File) bool {
		return in.seen.isForeignProgram(path)
	})
	return nil
}

// choosePrograms returns the paths of the programs to send, and records them as Pando's.
func (in *installation) choosePrograms(ctx context.Context) ([]string, error) {
	if in.step.Action == cluster.Configure && len(in.seen.State.MissingArtifacts) == 0 {
		return nil, nil
	}
	if err := in.loadArtifacts(); err != nil {
		return nil, err
	}
	var send, entries []string
	if in.step.Action == cluster.Configure {
		send = in.chooseRepairs()
	} else {
		var err error
		if send, err = in.chooseChanged(ctx); err != nil {
			return nil, err
		}
	}
	for _, path := range send {
		entries = append(entries, "programs", path)
		if runByContainerd(path) {
			entries = append(entries, "restart", containerdService)
		}
	}
	if in.Spec.LocalProxy && !in.seen.hasHAProxy() {
		entries = append(entries, "restart", proxyService)
	}
	return send, in.recordOwned(ctx, entries)
}

// chooseChanged returns the programs that a new host needs. What an earlier install left stays, if it is the same.
func (in *installation) chooseChanged(ctx context.Context) (send []string, err error) {
	in.record = in.artifacts.toRecord(in.Spec.Version)
	var sums []byte
	if have := in.seen.report["owned-programs"]; len(have) > 0 {
		if sums, err = in.Conn.Run(ctx, ssh.Cmd(append([]string{"sha256sum", "--"}, have...)...)); err != nil {
			return nil, err
		}
	}
	for path, f := range in.artifacts.programs {
		unchanged := strings.Contains(string(sums), f.SHA256+"  "+path+"\n")
		if !slices.Contains(in.seen.report["program"], path) || !unchanged {
			send = append(send, path)
		}
	}
	return send, nil
}

// chooseRepairs returns the programs that a node has lost. Everything else keeps its version.
func (in *installation) chooseRepairs() (send []string) {
	current, present := in.record, in.seen.report["program"]
	in.record = in.artifacts.toRecord(in.Spec.Version)
	if current.Format > 0 {
		in.record.PauseImage, in.record.Tags = current.PauseImage, current.Tags
	}
	if current.Format > 0 && in.seen.hasHAProxy() {
		in.record, in.artifacts.haproxy = in.record.with(cluster.HAProxy, current), bundle.Image{}
	}
	// containerd and its shim must be of one build.
	wholeContainerd := slices.ContainsFunc(in.seen.State.MissingArtifacts, runByContainerd)
	for path := range in.artifacts.programs {
		if !slices.Contains(present, path) || wholeContainerd && componentOf(path) == cluster.Containerd {
			send = append(send, path)
		} else {
			in.record.Programs[path] = current.Programs[path]
		}
	}
	for c, path := range mainPrograms {
		if !slices.Contains(send, path) {
			in.record.Versions[c] = current.Versions[c]
		}
	}
	return send
}

// runByContainerd reports whether containerd has to restart when the program changes.
func runByContainerd(program string) bool { return strings.HasPrefix(program, binDir+"containerd") }

// recordVersions asks the programs for the versions that the bundle does not list.
func (in *installation) recordVersions(ctx context.Context) (err error) {
	for c, path := range mainPrograms {
		if _, ours := in.artifacts.programs[path]; ours && in.record.Versions[c] == "" {
			if in.record.Versions[c], err = in.askVersion(ctx, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordOwned adds entries to the host's lists of owned programs, owned files and pending restarts.
// It takes pairs of a list's name and an entry.
func (n *Node) recordOwned(ctx context.Context, entries []string) error {
	_, err := n.Conn.Run(ctx, ssh.Script(recordOwnedScript, slices.Concat(entries, n.inlineEntries())...))
	return err
}

// recordContainerdMajor records containerd's major version, which decides the format of its configuration.
func (in *installation) recordContainerdMajor(ctx context.Context, program string) error {
	version, err := in.askVersion(ctx, program)
	if err == nil && version == "" {
		return errors.New("`containerd --version` reports no version")
	}
	in.record.ContainerdMajor = major(version)
	return err
}

// major returns the first part of the version number in text, or 0.
func major(text string) int {
	first, _, _ := strings.Cut(versions.Number(text), ".")
	number, _ := strconv.Atoi(first)
	return number
}

var keepPreviousScript = script("keep-previous")

// startRuntime writes the files that are stale, and starts containerd. A change that breaks it on a node is undone.
func (in *installation) startRuntime(ctx context.Context) error {
	if err := in.recordContainerdMajor(ctx, "containerd"); err != nil {
		return err
	}
	stale, obsolete := in.filesToRepair(in.Host, in.seen, in.record)
	var entries, remove, readByContainerd []string
	for _, f := range slices.Concat(stale, obsolete) {
		entries = append(entries, "files", f.path)
		if f.reader != "" {
			entries = append(entries, "restart", f.reader)
		}
		if f.reader == containerdService {
			readByContainerd = append(readByContainerd, f.path)
		}
	}
	for _, f := range obsolete {
		remove = append(remove, f.path)
	}
	if err := in.recordOwned(ctx, entries); err != nil {
		return err
	}
	// A new host has nothing to go back to.
	if in.step.Action == cluster.Configure && len(readByContainerd) > 0 {
		if _, err := in.Conn.Run(ctx, ssh.Script(keepPreviousScript, readByContainerd...)); err != nil {
			return err
		}
	}
	if err := in.write(ctx, stale...); err != nil {
		return err
	}
	return in.runStep(ctx, in.step.Action, runtimeScript, remove...)
}
