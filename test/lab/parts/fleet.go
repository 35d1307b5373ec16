package parts

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// ClusterAPI returns the core controller of Cluster API, and the folder with its manifests.
// Its webhook listens on every address, so run it on a lab's network only.
func ClusterAPI(ctx context.Context) (program, manifests string, err error) {
	if program, err = (goTool{module: "lab-capi", args: []string{"tool"}}).program(ctx, "core"); err != nil {
		return "", "", err
	}
	root, err := repositoryRoot(ctx)
	if err != nil {
		return "", "", err
	}
	dir, err := Output(exec.CommandContext(ctx, "go", "-C", filepath.Join(root, "tools", "lab-capi"), "list",
		"-f", "{{.Dir}}", "sigs.k8s.io/cluster-api/core"))
	return program, filepath.Join(strings.TrimSpace(dir), "config"), err
}

// Rclone returns the program whose `serve s3` is the lab's object store.
func Rclone(ctx context.Context) (string, error) {
	dir, err := conda(ctx, "rclone", "rclone=1.73.3")
	return filepath.Join(dir, "rclone"), err
}
