//go:build linux

package lab

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/pando-k8s/pando/test/lab/parts"
)

var (
	//go:embed uml-disk.sh
	umlDiskScript string
	//go:embed uml-boot.sh
	umlBootScript string
)

// userModeLinux runs a host's own kernel as a process, which needs no KVM. The host's disk is a file, and its page
// cache is in that process's memory.
type userModeLinux struct{ securityModule string }

func (u userModeLinux) rootFS(ctx context.Context) (string, error) {
	return parts.ServerRootFS(ctx, u.securityModule)
}

func (u userModeLinux) createDisk(ctx context.Context, h *Host, base string) error {
	kernel, err := parts.Kernel(ctx)
	if err != nil {
		return err
	}
	if err := os.Symlink(kernel+"/linux", h.path("linux")); err != nil {
		return err
	}
	const link = "[Match]\nName=vec%d\n[Network]\nAddress=%s/24\n"
	if err := h.writeEtc(map[string]string{
		"systemd/network/0.network": fmt.Sprintf(link+"Gateway=%s\nDNS=%[3]s\n", 0, h.Address, networks()[0].gateway()),
		"systemd/network/1.network": fmt.Sprintf(link, 1, h.InternalAddress),
	}); err != nil {
		return err
	}
	return parts.Run(ctx, "unshare", "--mount", "sh", "-euc", umlDiskScript, "sh", h.dir, base, u.securityModule)
}

func (u userModeLinux) bootScript() string { return "lsm=" + u.securityModule + "\n" + umlBootScript }

func (userModeLinux) command(ctx context.Context, h *Host, argv []string) *exec.Cmd {
	// The remote shell splits the command line again.
	var line []string
	for _, word := range argv {
		line = append(line, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return h.SSH(ctx, strings.Join(line, " "))
}
