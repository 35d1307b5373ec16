package parts

import (
	"context"
	"os"
	"path/filepath"
)

// releasedCommit is the Pando that built the clusters which every later one has to manage.
const releasedCommit = "53675bc"

// Pando builds the checkout's own command as bin/pando, and returns its path.
func Pando(ctx context.Context) (string, error) {
	root, err := repositoryRoot(ctx)
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, "bin", "pando")
	_, err = Output(goBuild(ctx, root, "-o", program, "./cmd/pando"))
	return program, err
}

// ReleasedPando returns the released command, built from the repository's history.
func ReleasedPando(ctx context.Context) (string, error) {
	root, err := repositoryRoot(ctx)
	if err != nil {
		return "", err
	}
	dir, err := Cached("pando-released", []string{releasedCommit}, func(dir string) error {
		source := filepath.Join(dir, "source")
		const unpack = `mkdir "$3" && git -C "$1" archive "$2" | tar -x -C "$3"`
		if err := Run(ctx, "bash", "-o", "pipefail", "-c", unpack, "bash", root, releasedCommit, source); err != nil {
			return err
		}
		if _, err := Output(goBuild(ctx, source, "-o", filepath.Join(dir, "pando"), "./cmd/pando")); err != nil {
			return err
		}
		return os.RemoveAll(source)
	})
	return filepath.Join(dir, "pando"), err
}
