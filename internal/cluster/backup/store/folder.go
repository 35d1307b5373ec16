package store

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/pando-k8s/pando/internal/atomicfile"
)

// Folder is a Store below a folder of this machine.
type Folder struct {
	// Root must exist, so that a volume that is not mounted is noticed. Path is made below it.
	Root, Path string
}

// unfinished is where a backup is written. There is one writer, so what a killed one left is overwritten.
const unfinished = ".unfinished"

func (f Folder) file(name string) string { return filepath.Join(f.Root, f.Path, name) }

func (f Folder) Put(_ context.Context, name string, write func(io.Writer) error) error {
	if _, err := os.Stat(f.Root); err != nil {
		return err
	}
	if err := os.MkdirAll(f.file(""), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteVia(f.file(unfinished), f.file(name), func(file *os.File) error { return write(file) })
}

func (f Folder) List(context.Context) ([]string, error) {
	entries, err := os.ReadDir(f.file(""))
	var names []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f Folder) Delete(_ context.Context, name string) error { return os.Remove(f.file(name)) }

func (f Folder) Location(name string) string { return filepath.Join(f.Path, name) }
