package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
)

// A dropped connection looks to cat like the end of the file, hence the check of the size.
// The temporary file is hidden, since the kubelet would run any other in its manifests folder.
// Without -d, the sync of uutils flushes every file system. With it, a mode that is set after the data may be lost.
const writeScript = `dir=$(dirname -- "$1")
if [ -d "$1" ]; then echo "it is a folder" >&2; exit 1; fi
(umask 022; mkdir -p -- "$dir")
tmp=$(mktemp -- "$dir/.pando-write.XXXXXX")
trap 'rm -f -- "$tmp"' EXIT
trap 'exit 1' HUP PIPE TERM
chmod "$2" "$tmp"
cat >"$tmp"
size=$(stat -c %s -- "$tmp")
if [ "$size" != "$3" ]; then echo "got $size bytes of $3" >&2; exit 1; fi
sync -d -- "$tmp"
mv -f -- "$tmp" "$1"`

// WriteFile replaces path with the size bytes of r, making its folders as needed.
// Whatever fails, a power cut included, path has either the old content or the new.
func (h *Host) WriteFile(ctx context.Context, path string, mode fs.FileMode, r io.Reader, size int64) error {
	c := Script(writeScript, path, fmt.Sprintf("%o", mode.Perm()), strconv.FormatInt(size, 10))
	c.Stdin = r
	if _, err := h.Run(ctx, c); err != nil {
		return fileError("write", path, err)
	}
	return nil
}

const missingStatus = 44

// ReadFile returns the content of path, or an error that is fs.ErrNotExist.
func (h *Host) ReadFile(ctx context.Context, path string) ([]byte, error) {
	c := Script(`[ -e "$1" ] || exit "$2"; exec cat -- "$1"`, path, strconv.Itoa(missingStatus))
	c.Secret = true
	content, err := h.Run(ctx, c)
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == missingStatus {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, fileError("read", path, err)
	}
	return content, nil
}

// fileError names the file in place of the script that failed on it.
func fileError(verb, path string, err error) error {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Command = verb + " " + path
		return exit
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("%s %s: %w", verb, path, err)
}
