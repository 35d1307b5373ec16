package history

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// withCommit asks the user's git about the input. Without git, or outside a work tree, there is no commit.
func (s Source) withCommit(ctx context.Context, paths []string) Source {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		folder, name := path, "."
		if !info.IsDir() {
			folder, name = filepath.Dir(path), filepath.Base(path)
		}
		commit := git(ctx, folder, "rev-parse", "--verify", "HEAD")
		if s.Commit == "" {
			s.Commit = commit
		}
		if commit != "" && !s.Uncommitted {
			s.Uncommitted = commit != s.Commit || isUncommitted(ctx, folder, name)
		}
	}
	return s
}

func isUncommitted(ctx context.Context, folder, name string) bool {
	if git(ctx, folder, "ls-files", "--", name) == "" ||
		git(ctx, folder, "status", "--porcelain", "--untracked-files=normal", "--", name) != "" {
		return true
	}
	// A kustomization's bases may be anywhere in the repository.
	isKustomization := name == "." && git(ctx, folder, "ls-files", "--", "[kK]ustomization*") != ""
	return isKustomization && git(ctx, folder, "status", "--porcelain", "--untracked-files=no") != ""
}

// git returns the output of a command that only reads, or "" if it fails.
func git(ctx context.Context, folder string, args ...string) string {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...)
	cmd.Dir = folder
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}
