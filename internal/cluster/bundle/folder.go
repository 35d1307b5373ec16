package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/download"
)

// addFolder adds whatever it recognises below dir. Programs are known by their names, and
// programs and images tell their own architecture, so the folder's layout does not matter.
func (c *contents) addFolder(ctx context.Context, request *Request, dir string) error {
	if info, err := os.Stat(dir); err != nil {
		return fmt.Errorf("build from a folder: %w", err)
	} else if !info.IsDir() {
		return fmt.Errorf("build from %s: it is not a folder", dir)
	}
	var faults []error
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && (hidden || entry.IsDir()):
			return nil
		case err == nil:
			err = c.addLocal(ctx, dir, name, request.Kubernetes)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", filepath.Join(dir, name), err))
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if len(request.Archs) == 0 {
		request.Archs = slices.DeleteFunc(slices.Sorted(maps.Keys(c.platforms)), func(arch string) bool {
			_, found := c.platforms[arch].File("bin/kubeadm")
			return !found
		})
	}
	if len(request.Archs) == 0 {
		request.Archs = []string{defaultArch}
	}
	return errors.Join(faults...)
}

func (c *contents) addLocal(ctx context.Context, dir, name, kubernetes string) error {
	base, program := path.Base(name), programName(name)
	isArchive := slices.ContainsFunc([]string{".tar", ".tar.gz", ".tgz"}, func(suffix string) bool { return strings.HasSuffix(base, suffix) })
	if program == "" && !isArchive {
		return nil
	}
	file := filepath.Join(dir, name)
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	p := piece{Blob: Blob{Size: info.Size()}, path: file}
	// Image archives hold checksums of their own, which are checked as the bundle is written.
	if want, listed := checksumBeside(file); listed || !isArchive {
		if p, err = filePiece(ctx, file, 0, info.Size()); err != nil {
			return err
		}
		if listed && p.SHA256 != want {
			return errors.New("it does not match the checksum beside it")
		}
	}
	switch {
	case isProgramArchive(base):
		return c.addProgramArchive(ctx, base, p, kubernetes)
	case isArchive:
		return c.addImageFile(ctx, p)
	default:
		return c.addProgram(program, builtVersion(file), p, kubernetes)
	}
}

// checksumBeside looks for a file's checksum under the names that the official downloads give it.
func checksumBeside(file string) (string, bool) {
	for _, list := range []string{file + ".sha256", file + ".sha256sum", strings.TrimSuffix(file, filepath.Ext(file)) + ".sha256sum"} {
		if text, err := os.ReadFile(list); err == nil {
			if sum, ok := download.FindChecksum(text, filepath.Base(file)); ok {
				return sum, true
			}
		}
	}
	return "", false
}
