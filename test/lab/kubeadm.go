//go:build linux

package lab

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"

	"github.com/pando-k8s/pando/test/lab/parts"
)

var (
	//go:embed plain/common.sh
	commonScript string
	//go:embed plain/create.sh
	createScript string
	//go:embed plain/upgrade.sh
	upgradeScript string
)

// PlainKubeadm returns a command that builds a cluster on the first hosts with kubeadm alone,
// from the same programs and images as the lab's bundle. It prints the time at each stage.
func (l *Lab) PlainKubeadm(ctx context.Context, version string, controlPlanes, workers int) (*exec.Cmd, error) {
	return l.plain(ctx, createScript, version, controlPlanes, workers)
}

// PlainUpgrade returns a command that takes such a cluster to a version, likewise.
func (l *Lab) PlainUpgrade(ctx context.Context, version string, controlPlanes, workers int) (*exec.Cmd, error) {
	return l.plain(ctx, upgradeScript, version, controlPlanes, workers)
}

func (l *Lab) plain(ctx context.Context, script, version string, controlPlanes, workers int) (*exec.Cmd, error) {
	folder, err := parts.Folder(ctx, version)
	if err != nil {
		return nil, err
	}
	args := []string{
		"-c", commonScript + script, "plain", l.KeyFile, l.KnownHostsFile, folder, version,
		parts.PauseImage(version), parts.EtcdTag(version), fmt.Sprint(controlPlanes),
	}
	for i := range controlPlanes + workers {
		args = append(args, l.Host(i+1).Address)
	}
	return l.Command(ctx, "bash", args...), nil
}
