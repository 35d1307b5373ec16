package ansible

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/atomicfile"
)

// executableFile names the program that installed the collection, for a controller that has no pando on its PATH.
const executableFile = "plugins/plugin_utils/executable.txt"

// InstallOptions say where the collection goes, and which Pando it comes from.
type InstallOptions struct {
	// Dir holds, or is, the folder ansible_collections. Empty means the first place where Ansible looks.
	Dir                 string
	Version, Executable string
}

// Install writes the files that differ, and removes those that only an earlier version had. It leaves all others.
func Install(opts InstallOptions) (folder string, changed bool, err error) {
	if folder, err = collectionFolder(opts.Dir); err != nil {
		return "", false, err
	}
	files, err := Files{executableFile: []byte(opts.Executable)}.complete(opts.Version)
	if err != nil {
		return "", false, err
	}
	// This comes first, since the old index is all that remembers them.
	if changed, err = removeObsolete(folder, files); err != nil {
		return "", false, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(folder, filepath.FromSlash(name))
		if current, err := os.ReadFile(path); err == nil && bytes.Equal(current, files[name]) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", false, err
		}
		err := atomicfile.Write(path, func(f *os.File) error {
			return errors.Join(f.Chmod(0o644), atomicfile.Bytes(files[name])(f))
		})
		if err != nil {
			return "", false, err
		}
		changed = true
	}
	return folder, changed, nil
}

func collectionFolder(dir string) (string, error) {
	if dir == "" {
		paths := cmp.Or(os.Getenv("ANSIBLE_COLLECTIONS_PATH"), os.Getenv("ANSIBLE_COLLECTIONS_PATHS"))
		first, _, _ := strings.Cut(paths, string(filepath.ListSeparator))
		dir = cmp.Or(first, filepath.Join(cmp.Or(os.Getenv("ANSIBLE_HOME"), "~/.ansible"), "collections"))
	}
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find %s: %w", dir, err)
		}
		dir = filepath.Join(home, rest)
	}
	if filepath.Base(dir) != "ansible_collections" {
		dir = filepath.Join(dir, "ansible_collections")
	}
	return filepath.Join(dir, "pando", "k8s"), nil
}

func removeObsolete(folder string, files Files) (changed bool, err error) {
	var old index
	if data, err := os.ReadFile(filepath.Join(folder, indexFile)); err == nil {
		_ = json.Unmarshal(data, &old) // A damaged index is replaced like any other file.
	}
	for _, entry := range old.Files {
		if _, wanted := files[entry.Name]; wanted || entry.Type != "file" || !filepath.IsLocal(entry.Name) {
			continue
		}
		if err := os.Remove(filepath.Join(folder, entry.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		changed = true
	}
	return changed, nil
}
