package manifest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (b *batch) addPath(ctx context.Context, path string) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		b.addFolder(ctx, path, []fs.FileInfo{info})
	} else {
		b.addFile(ctx, path)
	}
}

// addFolder follows symbolic links. ancestors, which end with dir, keep it from going in circles.
func (b *batch) addFolder(ctx context.Context, dir string, ancestors []fs.FileInfo) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		b.fail(dir, withoutPath(err))
		return
	}
	// The files beside a kustomization are its patches and parts, which must not be applied as they are.
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return isKustomizationFile(e.Name()) }); i >= 0 {
		b.fail(filepath.Join(dir, entries[i].Name()), ErrKustomization)
		return
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || ctx.Err() != nil || b.overLimit != nil {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			if !b.recursive {
				b.skippedFolders = append(b.skippedFolders, path)
			} else if !slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
				b.addFolder(ctx, path, append(ancestors, info))
			}
		case !hasManifestExtension(path):
		case err == nil && !info.Mode().IsRegular():
			b.fail(path, errors.New("this is not a regular file"))
		default:
			if isBlank := b.addFile(ctx, path); isBlank {
				b.blankFiles = append(b.blankFiles, path)
			}
		}
	}
}

func hasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func (b *batch) addFile(ctx context.Context, path string) (isBlank bool) {
	file, err := os.Open(path)
	if err != nil {
		b.fail(path, withoutPath(err))
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		b.fail(path, withoutPath(err))
	case isKustomizationFile(filepath.Base(path)):
		b.fail(path, ErrKustomization)
	default:
		return b.addStream(ctx, path, file, info.Size())
	}
	return false
}

// addStream reads r, which is expected to have size bytes, but never more than the limit allows.
func (b *batch) addStream(ctx context.Context, name string, r io.Reader, size int64) (isBlank bool) {
	if !b.fits(name, size) {
		return false
	}
	limited := io.LimitReader(r, maxInputBytes-b.bytes+1)
	data, err := unlessCancelled(ctx, func() ([]byte, error) {
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err := buffer.ReadFrom(limited)
		return buffer.Bytes(), err
	})
	if err == nil && b.decrypt != nil {
		data, err = b.decrypt(ctx, data)
	}
	if err != nil {
		b.fail(name, withoutPath(err))
		return false
	}
	b.add(name, data)
	return isBlankText(data)
}

func isBlankText(data []byte) bool { return len(bytes.TrimLeft(data, " \t\r\n-"+byteOrderMark)) == 0 }

// unlessCancelled stops waiting for work that cannot be interrupted, such as a read from a terminal.
func unlessCancelled[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var (
		result, none T
		err          error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = work()
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// withoutPath drops the path from an error whose position names it already.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
