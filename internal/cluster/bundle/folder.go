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
func (b *builder) addFolder(ctx context.Context, request *Request, dir string) error {
	if info, err := os.Stat(dir); err != nil {
		return fmt.Errorf("build from a folder: %w", err)
	} else if !info.IsDir() {
		return fmt.Errorf("build from %s: it is not a folder", dir)
	}
	var errs []error
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && (hidden || entry.IsDir()):
			return nil
		case err == nil:
			err = b.addLocal(ctx, dir, name, request.Kubernetes)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", filepath.Join(dir, name), err))
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if len(request.Archs) == 0 {
		request.Archs = slices.DeleteFunc(slices.Sorted(maps.Keys(b.platforms)), func(arch string) bool {
			_, found := b.platforms[arch].File("bin/kubeadm")
			return !found
		})
	}
	if len(request.Archs) == 0 {
		request.Archs = []string{defaultArch}
	}
	return errors.Join(errs...)
}

func (b *builder) addLocal(ctx context.Context, dir, name, kubernetes string) error {
	base, program := path.Base(name), programName(name)
	isArchive := path.Ext(base) == ".tar" || path.Ext(base) == ".tgz" || strings.HasSuffix(base, ".tar.gz")
	if program == "" && !isArchive {
		return nil
	}
	file := filepath.Join(dir, name)
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	p := blobSource{Blob: Blob{Size: info.Size()}, path: file}
	// Image archives have checksums of their own, which are checked as the bundle is written.
	if want, listed := checksumBeside(file); listed || !isArchive {
		if p, err = fileBlob(ctx, file, 0, info.Size()); err != nil {
			return err
		}
		if listed && p.SHA256 != want {
			return errors.New("it does not match the checksum beside it")
		}
	}
	switch {
	case isProgramArchive(base):
		return b.addProgramArchive(ctx, base, p, kubernetes)
	case isArchive:
		return b.addImageFile(ctx, p)
	default:
		return b.addProgram(program, builtVersion(file), p, kubernetes)
	}
}

// checksumBeside looks for a file's checksum under the names that the official downloads give it.
func checksumBeside(file string) (string, bool) {
	stem := strings.TrimSuffix(file, filepath.Ext(file))
	for _, list := range []string{file + ".sha256", file + ".sha256sum", stem + ".sha256sum"} {
		if text, err := os.ReadFile(list); err == nil {
			if sum, ok := download.FindChecksum(text, filepath.Base(file)); ok {
				return sum, true
			}
		}
	}
	return "", false
}
