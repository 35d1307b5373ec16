//go:build linux

package lab

import (
	"context"
	_ "embed"
	"os"
	"os/exec"
	"strconv"

	"github.com/pando-k8s/pando/test/lab/parts"
)

//go:embed namespaces.sh
var namespacesScript string

// namespaces runs a host's systemd on this machine's kernel, with an overlay on the shared root file system.
type namespaces struct{}

func (namespaces) rootFS(ctx context.Context) (string, error) { return parts.RootFS(ctx) }

// createDisk makes /var a plain folder, since containerd cannot put an overlay on an overlay.
func (namespaces) createDisk(ctx context.Context, h *Host, base string) error {
	if err := parts.Run(ctx, "cp", "-a", base+"/var", h.path("var")); err != nil {
		return err
	}
	return h.writeEtc(map[string]string{"resolv.conf": "nameserver " + networks()[0].gateway() + "\n"})
}

func (namespaces) bootScript() string { return namespacesScript }

func (namespaces) command(ctx context.Context, h *Host, argv []string) *exec.Cmd {
	pid, _ := h.pid()
	enter := []string{"--target", strconv.Itoa(pid), "--mount", "--uts", "--ipc", "--net", "--pid"}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, argv...)...)
	cmd.Env = []string{
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "TERM=" + os.Getenv("TERM"),
	}
	return cmd
}
