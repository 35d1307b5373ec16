package bundle

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pando-k8s/pando/internal/poll"
)

// openLocked opens or creates path for this caller alone, who may rename or remove it before closing it.
func openLocked(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
		if err != nil {
			return nil, err
		}
		// A file system without locks is no reason to fail, because checksums detect concurrent writes.
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) && stillAt(file, path) {
			return file, nil
		}
		_ = file.Close()
		if err := poll.Sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func stillAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}
