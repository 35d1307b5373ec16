package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Down stops the sandbox in dir, and reports whether there is one. With purge it also removes
// all that the sandbox made. It refuses to purge a folder that contains something else.
func Down(ctx context.Context, dir string, purge bool) (found bool, err error) {
	f, err := newFolder(dir)
	if err != nil {
		return false, err
	}
	if _, err := os.Stat(string(f)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	unlock, err := f.lockFolder(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	if entries, err := os.ReadDir(string(f)); err != nil || len(entries) == 0 {
		return false, err
	}
	if _, err := f.readMetadata(); err != nil {
		return false, fmt.Errorf("%w; nothing was stopped or removed", err)
	}
	if err := f.stop(); err != nil || !purge {
		return true, err
	}
	return true, f.purge()
}

// stop ends the supervisor, and then any child that a killed supervisor left behind.
func (f folder) stop() error {
	processes := f.processes()
	return errors.Join(processes.terminate(supervisor()), processes.terminateChildren(), os.RemoveAll(f.startedFile()))
}
