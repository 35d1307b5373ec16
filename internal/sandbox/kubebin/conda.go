package kubebin

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// install takes name, and whichever of our other binaries come with it, from conda-forge.
func (f Finder) install(ctx context.Context, name, work string) error {
	pkg := "kubernetes-server"
	if name == Kubectl {
		pkg = "kubernetes-client"
	}
	fmt.Fprintf(f.Progress, "Installing %s %s from conda-forge (once)\n", pkg, f.Version.release())
	prefix := filepath.Join(work, "env")
	cmd := exec.CommandContext(ctx, f.Conda, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", pkg+"="+f.Version.release())
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(f.Conda), err, bytes.TrimSpace(output))
	}
	if !isExecutable(filepath.Join(prefix, "bin", name)) {
		return fmt.Errorf("conda-forge's %s has no %s", pkg, name)
	}
	for _, binary := range []string{APIServer, ControllerManager, Kubectl} {
		if path := filepath.Join(prefix, "bin", binary); isExecutable(path) {
			if err := os.Rename(path, filepath.Join(f.Cache, binary)); err != nil {
				return err
			}
		}
	}
	return nil
}
