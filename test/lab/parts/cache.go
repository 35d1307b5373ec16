// Package parts builds what the lab is made of: the hosts' root file system, and bundles whose
// programs and images come from Debian, conda-forge and Go modules, so that no registry is needed.
//
// Each part is built once and kept in the user's cache folder under a hash of its recipe.
package parts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// CacheDir is where parts are kept. It is safe to remove while no lab is up.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "pando-lab")
	return dir, os.MkdirAll(dir, 0o755)
}

// Cached returns the folder that build fills for this name and recipe. It appears whole or not at all.
func Cached(name string, recipe []string, build func(dir string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("%s@%.6x", name, sha256.Sum256([]byte(strings.Join(recipe, "\x00")))))
	lock, err := Lock(filepath.Join(cache, "."+name+".lock"), true)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if os.Chtimes(dir, time.Now(), time.Now()) == nil {
		return dir, nil
	}
	DropUnused(name+"@*", 7*24*time.Hour)
	fmt.Fprintln(os.Stderr, "lab: building", name)
	unfinished := filepath.Join(cache, "."+name+".new")
	if err := errors.Join(os.RemoveAll(unfinished), os.Mkdir(unfinished, 0o755)); err != nil {
		return "", err
	}
	if err := build(unfinished); err != nil {
		return "", fmt.Errorf("build %s: %w", name, err)
	}
	return dir, os.Rename(unfinished, dir)
}

// DropUnused removes the parts whose folders match pattern, unless some checkout has used them lately.
func DropUnused(pattern string, lately time.Duration) {
	cache, err := CacheDir()
	if err != nil {
		return
	}
	others, _ := filepath.Glob(filepath.Join(cache, pattern))
	for _, other := range others {
		if info, err := os.Stat(other); err == nil && time.Since(info.ModTime()) > lately {
			_ = os.RemoveAll(other)
		}
	}
}

// Digest identifies a file by its content, for a recipe.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Lock locks path until the file is closed or the process ends.
func Lock(path string, wait bool) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	how := syscall.LOCK_EX
	if !wait {
		how |= syscall.LOCK_NB
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

// Run runs a program, and fails with all that it printed.
func Run(ctx context.Context, program string, args ...string) error {
	_, err := Output(exec.CommandContext(ctx, program, args...))
	return err
}

// Output returns cmd's standard output, and fails with all that it printed.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%w; docs/lab.md lists what the lab needs", err)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), err
}
