// Package atomicfile replaces a file in one step, so that a reader, a kill or a power cut finds either the old
// content or the new. Unlike google/renameio it builds for Windows, as package kube must.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write calls write with a temporary file beside path, and then renames that to path.
// The file has mode 0600 unless write changes it. After an error, path is as it was.
func Write(path string, write func(*os.File) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	return commit(file, path, write)
}

// WriteVia is Write with a fixed name for the temporary file, so that the next write reuses what a killed
// process left behind. A file that exists keeps its mode. There must be only one writer at a time.
func WriteVia(temp, path string, write func(*os.File) error) error {
	file, err := os.OpenFile(temp, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return commit(file, path, write)
}

// Bytes returns a write function that writes data.
func Bytes(data []byte) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.Write(data)
		return err
	}
}

func commit(file *os.File, path string, write func(*os.File) error) error {
	err := write(file)
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	// Syncing the directory makes the new name survive a power cut. Not every file system can do it.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = errors.Join(dir.Sync(), dir.Close())
	}
	return nil
}
