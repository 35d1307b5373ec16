// Package release packs built programs for publication. Equal inputs give equal files.
package release

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/pando-k8s/pando/internal/ansible"
)

// entry is a file in a tar.
type entry struct {
	content []byte
	mode    fs.FileMode
}

// WriteArchive writes a tar.gz that holds files, which maps each name in it to a path.
func WriteArchive(out io.Writer, files map[string]string) error {
	entries := map[string]entry{}
	for name, path := range files {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		e := entry{mode: 0o644}
		if info.Mode()&0o100 != 0 {
			e.mode = 0o755
		}
		if e.content, err = os.ReadFile(path); err != nil {
			return err
		}
		entries[name] = e
	}
	return writeCompressed(out, entries)
}

// WriteCollection writes the collection pando.k8s as the archive that ansible-galaxy installs.
func WriteCollection(out io.Writer, version string) error {
	files, err := ansible.Collection(version)
	if err != nil {
		return err
	}
	entries := map[string]entry{}
	for name, content := range files {
		entries[name] = entry{content, 0o644}
	}
	for _, name := range files.Folders() {
		entries[name] = entry{mode: fs.ModeDir | 0o755}
	}
	return writeCompressed(out, entries)
}

func writeCompressed(out io.Writer, entries map[string]entry) error {
	compressed := gzip.NewWriter(out)
	return errors.Join(writeTar(compressed, entries), compressed.Close())
}

// writeTar leaves out times and owners.
func writeTar(out io.Writer, entries map[string]entry) error {
	archive := tar.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		header := &tar.Header{Name: name, Mode: int64(e.mode.Perm()), Size: int64(len(e.content))}
		if e.mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(e.content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func readFolder(folder fs.FS) (map[string]entry, error) {
	entries := map[string]entry{}
	return entries, fs.WalkDir(folder, ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		entries[path] = entry{content, 0o644}
		return err
	})
}
