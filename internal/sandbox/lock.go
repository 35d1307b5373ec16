package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/pando-k8s/pando/internal/poll"
)

// lockFolder keeps two calls of Up or Down from using the folder at once. It creates the folder if necessary.
func (f folder) lockFolder(ctx context.Context) (unlock func(), err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var dir *os.File
	err = poll.Until(ctx, pollInterval, func() error {
		var err error
		if dir, err = f.tryLockFolder(); err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			fail(fmt.Errorf("open the sandbox's folder: %w", err))
		}
		return err
	})
	return func() { _ = dir.Close() }, err
}

func (f folder) tryLockFolder() (*os.File, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil && !stillAt(dir, string(f)) {
		err = syscall.EWOULDBLOCK // purged between the open and the lock
	}
	if err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dir, nil
}

func stillAt(file *os.File, path string) bool {
	opened, err1 := file.Stat()
	named, err2 := os.Stat(path)
	return err1 == nil && err2 == nil && os.SameFile(opened, named)
}
