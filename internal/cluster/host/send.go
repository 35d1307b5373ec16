package host

import (
	"context"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/transfer"
)

// nodeTransferPort is where a host that runs a kubelet receives from others.
const nodeTransferPort = 10251

// Peer describes the host to the others: where it can receive, and which programs and images it can pass on.
func (n *Node) Peer(seen *Observation) (transfer.Host, transfer.Inventory) {
	state := seen.State
	peer := transfer.Host{
		Name: n.Host.Name, Arch: state.Facts.Arch, ControlPlane: n.Host.ControlPlane, Conn: n.Conn,
		IP: state.IP, Port: nodeTransferPort,
	}
	// A new host uses the kubelet's port, which preflight has found open.
	isNew := state.Record.Phase == cluster.NoRecord || state.Record.Phase == cluster.Reserved
	if isNew && !slices.Contains(state.Facts.Listening, cluster.KubeletPort) {
		peer.Port = cluster.KubeletPort
	}
	has := transfer.Inventory{}
	for path, sum := range seen.staged.Programs {
		if sum != seen.installed.Programs[path] {
			has[sum] = stagedPath(path)
		}
	}
	for path, sum := range seen.installed.Programs {
		if slices.Contains(seen.report["program"], path) {
			has[sum] = path
		}
	}
	for _, digest := range pinnedImages(seen.report["image"]) {
		has[digest] = ""
	}
	return peer, has
}

func inPlace(path string) string { return path }

func (in *installation) sendPrograms(ctx context.Context, paths []string, destination func(string) string) error {
	var programs []transfer.Program
	for _, path := range slices.Sorted(slices.Values(paths)) {
		programs = append(programs, transfer.Program{File: in.artifacts.programs[path], Path: destination(path)})
	}
	return in.transfers.SendPrograms(ctx, in.Host.Name, in.bundle, programs)
}

// sendImages streams the images that the host lacks straight into containerd.
func (in *installation) sendImages(ctx context.Context) error {
	if len(in.artifacts.images) == 0 {
		return nil
	}
	table, err := in.Conn.Run(ctx, ssh.Cmd("ctr", "-n", "k8s.io", "images", "ls"))
	if err != nil {
		return err
	}
	have := pinnedImages(strings.Split(string(table), "\n"))
	send := slices.DeleteFunc(slices.Clone(in.artifacts.images), func(image bundle.Image) bool {
		return have[image.Name] != "" && (in.step.Action != cluster.Install || have[image.Name] == image.Digest)
	})
	return in.transfers.SendImages(ctx, in.Host.Name, in.bundle, send)
}
